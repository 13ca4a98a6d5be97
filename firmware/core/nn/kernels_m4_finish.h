#pragma once

// Runs a tile routine (kernels_m4_tiles.h) for each channel, and turns its line of sums into
// outputs: takes the fields apart, adds the bias, pools, and requantizes the largest of each pool
// as `requantize<true>` does. It needs all 14 registers, so it is written in assembly.
//
// A position's sum is first brought to the top 21 bits of a word. The fields are signed, so what
// lies below must be rounded away. SMMLAR does that and adds the bias at once; without routes, ties
// do not matter and only a pool's largest needs it. Loads follow stores where they can, which saves
// each a cycle.
//
// This header defines the routines, so only kernels_m4_conv.cpp includes it.

#include "core/nn/kernels_m4.h"

namespace hfedsl::nn::m4 {

// The routines read it in this order.
struct Columns {
  const void* input;
  const int32_t* first_line;
  const int32_t* weights;
  uintptr_t tile_routine;
  size_t group_weight_bytes;
  size_t line_bytes;
  const int32_t* last_line;  // channels take the lines by turns, and the first one fills them all
  const int32_t* line;       // the last that was taken
  uintptr_t before_first;    // the first output's address, less `stride` and 1
  size_t stride;
  const Channel* channels;
  uintptr_t after_rounds;  // before_first, plus what the whole rounds of the unrolled loop cover
  size_t rest;             // outputs after those
  uintptr_t to_route;      // from an output to its route
  const Channel* end;
};

struct FinishRoutine {
  uint32_t pool;
  uint32_t routes;   // 1 if it writes them
  uint32_t outputs;  // in a round
  uintptr_t start;   // takes the Columns
};

extern "C" const FinishRoutine hfedsl_finish_routines[9];

// r0: line. r1: the last output. r2: stride. r3: the place of the pool's largest, or three strides.
// r4, r5: low words, by turns. r6: high word. r7: the pool's largest. r8: -128. r9 to r11: the
// Channel. r12: 2^21. lr: `to_route`, or `after_rounds`. The Columns are on the stack.
asm(R"(
  .pushsection .text.hfedsl_finish_routines, "ax", %progbits
  .syntax unified
  .thumb

  .macro finish_sum routes, index, low, next, to
    .if \index % 2 == 0
      ldr r6, [r0, 4 * \index + 4]
      ldr \next, [r0, 4 * \index + 8]
      lsrs \low, \low, 11
      orr \to, \low, r6, lsl 21
    .else
      add \to, r6, \next, lsl 10
    .endif
    .if \routes
      smmlar \to, \to, r12, r9
    .endif
  .endm

  .macro finish_output routes, outputs, output
    .if \routes == 0
      smmlar r7, r7, r12, r9
    .endif
    smmlar r7, r7, r10, r7
    smmlsr r7, r7, r11, r8
    ssat r7, 8, r7
    .if \routes || \outputs % 4
      add r1, r2
      strb r7, [r1]
    .elseif \output % 4 < 2
      strb r7, [r1, r2, lsl #(\output % 4)]
    .elseif \output % 4 == 2
      strb r7, [r1, r3]
    .else
      add r1, r1, r2, lsl 2
      strb r7, [r1]
    .endif
    .if \routes
      strb r3, [r1, lr]
    .endif
  .endm

  .macro finish_position pool, routes, outputs, index, low, next, sum
    .if \index % \pool == 0
      finish_sum \routes, \index, \low, \next, r7
    .else
      finish_sum \routes, \index, \low, \next, \sum
      .if \routes && \index % \pool == 1
        subs r3, r7, \sum
        it lt
        movlt r7, \sum
        lsrs r3, 31
      .else
        cmp \sum, r7
        .if \routes
          itt gt
          movgt r3, \index % \pool
        .else
          it gt
        .endif
        movgt r7, \sum
      .endif
    .endif
    .if \index % \pool == \pool - 1
      finish_output \routes, \outputs, (\index / \pool)
    .endif
  .endm

  @ With \exit, the last round, which stops after `rest` outputs.
  .macro finish_round pool, routes, outputs, positions, exit
    .set .Lindex, 0
    .rept \positions
      .ifnb \exit
        .if .Lindex % \pool == 0
          ldr r7, [sp, 48]
          cmp r7, .Lindex / \pool
          beq \exit
        .endif
      .endif
      .if .Lindex % 4 == 0
        finish_position \pool, \routes, \outputs, .Lindex, r4, r5, r4
      .elseif .Lindex % 4 == 1
        finish_position \pool, \routes, \outputs, .Lindex, r4, r5, r6
      .elseif .Lindex % 4 == 2
        finish_position \pool, \routes, \outputs, .Lindex, r5, r4, r5
      .else
        finish_position \pool, \routes, \outputs, .Lindex, r5, r4, r6
      .endif
      .set .Lindex, .Lindex + 1
    .endr
  .endm

  .macro finish_routine pool, routes, positions
    .subsection 0
    .word \pool, \routes, \positions / \pool, finish_pool\pool\()_routes\routes
    .subsection 1
    .type finish_pool\pool\()_routes\routes, %function
  finish_pool\pool\()_routes\routes:
    ldrd r1, r2, [r0, 52]
    push {r1, r2, lr}
    ldmia r0, {r0-r12}
    push {r0-r12}
  0:
    ldmia sp, {r0-r7}
    cmp r7, r6
    itee ne
    addne r1, r7, r5
    addeq r4, r2
    streq r4, [sp, 8]
    str r1, [sp, 28]
    it eq
    blxeq r3
    add r0, sp, 28
    ldmia r0, {r0-r3, lr}
    ldmia r3!, {r9-r11}
    adds r1, 1
    add lr, 1
    cmp r1, lr
    str r1, [sp, 32]
    str r3, [sp, 40]
    str lr, [sp, 44]
    ldr r4, [r0]
    .if \routes
      ldr lr, [sp, 52]
    .else
      add r3, r2, r2, lsl 1
    .endif
    mvn r8, 127
    mov r12, 1 << 21
    beq 2f
  1:
    finish_round \pool, \routes, (\positions / \pool), \positions
    .if \routes
      ldr r7, [sp, 44]
      cmp r1, r7
    .else
      cmp r1, lr
    .endif
    add r0, r0, 4 * \positions
    bne 1b
  2:
    finish_round \pool, \routes, (\positions / \pool), (\positions - \pool), 3f
  3:
    ldr r0, [sp, 40]
    ldr r1, [sp, 56]
    cmp r0, r1
    bne 0b
    add sp, 60
    pop {pc}
  .endm

  .balign 4
  .global hfedsl_finish_routines
hfedsl_finish_routines:
  finish_routine 1, 0, 16
  .irp routes, 0, 1
    finish_routine 2, \routes, 16
    finish_routine 3, \routes, 24
    finish_routine 4, \routes, 16
    finish_routine 8, \routes, 8
  .endr
  .popsection
)");

}  // namespace hfedsl::nn::m4
