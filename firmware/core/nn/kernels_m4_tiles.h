#pragma once

// The inner loop of the Cortex-M4's convolution, which does four products with each SMLAL.
//
// A word of input is x0 + x1 * 2^21, for two neighboring positions, and a word of weights is
// 2 * (w1 + w0 * 2^21), for two neighboring taps. Their 64-bit product has three 21-bit fields,
// from bit 1 up:
//
//   x0 * w1              the previous position's share
//   x0 * w0 + x1 * w1    this position's
//   x1 * w0              the next position's
//
// A field cannot overflow while the magnitudes of its weights add up to kFieldWeight at most. A
// segment's weights wait in the FPU's 32 registers, because VMOV needs no pointer and, unlike a
// load, never stalls.
//
// A routine takes one channel's weights and a stream of input, and writes a line of three such
// sums for each tile. The stream holds, for each tile, an address and each run's input. The loop is
// unrolled in full: the first run starts the sums, and the address jumps to the last n - 1 copies.
// One more address and a run of zeros end a segment. That address returns, or goes on to add the
// next segment to the same line.
//
// This header defines the routines, so only kernels_m4_conv.cpp includes it.

#include "core/nn/kernels_m4.h"

namespace hfedsl::nn::m4 {

constexpr int32_t kFieldWeight = 64 * 127;  // any one segment keeps within it

struct TileRoutine {
  uintptr_t start;  // takes the stream, the line and the weights, of which it reads 32 words
  uintptr_t next_segment;
  uintptr_t exit;
  uintptr_t run_bytes;
  uintptr_t after_runs[2];  // of a line's first segment, and of the others

  // Where the weights of a segment's run go, since the unrolled copies count down.
  static size_t slot(size_t run, size_t runs) { return run == 0 ? 0 : runs - run; }
  uintptr_t entry(size_t runs, bool adds) const {
    return after_runs[adds ? 1 : 0] - (runs - 1) * run_bytes;
  }
};

// For runs of 1, 2 and 3 words.
extern "C" const TileRoutine hfedsl_tile_routines[3];

// r0: stream. r1: line. r2 to r7: the sums. r8 to r12: input. lr: a word of weights.
asm(R"(
  .pushsection .text.hfedsl_tile_routines, "ax", %progbits
  .syntax unified
  .thumb
  .altmacro

  .macro tile_weight index
    vmov lr, s\index
  .endm

  .macro tile_products op, index, x0, x1, x2
    tile_weight %(\index)
    \op r2, r3, \x0, lr
    \op r4, r5, \x1, lr
    \op r6, r7, \x2, lr
  .endm

  .macro tile_run words, op, first, carry_op
    .if \words == 1
      tile_products \op, \first, r10, r11, r12
    .elseif \words == 2
      @ A fourth sum, r8 and r9, goes on to the next tile, which spares a fourth word of input.
      tile_weight %(\first)
      \op r4, r5, r10, lr
      \op r6, r7, r11, lr
      \carry_op r8, r9, r12, lr
      tile_products smlal, \first+1, r10, r11, r12
    .else
      tile_products \op, \first, r8, r9, r10
      tile_products smlal, \first+1, r9, r10, r11
      tile_products smlal, \first+2, r10, r11, r12
    .endif
  .endm

  @ Single loads and stores, unlike LDM and STM, follow each other without a stall.
  .macro tile_words op, base, offset, registers:vararg
    .set .Ltile_at, \offset
    .irp register, \registers
      \op \register, [\base, .Ltile_at]
      .set .Ltile_at, .Ltile_at + 4
    .endr
  .endm

  .macro tile_first_run words, further, inputs:vararg
    .if \further
      tile_words ldr, r1, 0, r2, r3, r4, r5, r6, r7
    .endif
    tile_words ldr, r0, 4, \inputs
    .if \words == 2 && \further
      adds r2, r8
      adc r3, r9
    .elseif \words == 2
      mov r2, r8
      mov r3, r9
    .endif
    .if \further
      tile_run \words, smlal, 0, smull
    .else
      tile_run \words, smull, 0, smull
    .endif
    ldr pc, [r0], #.Ltile_at
  .endm

  .macro tile_segment words, further, inputs:vararg
    vldmia r2, {s0-s31}
    tile_first_run \words, \further, \inputs
  .Ltile_runs\words\further:
    .set .Ltile_slot, 32 / \words
    .rept 32 / \words - 1
      .set .Ltile_slot, .Ltile_slot - 1
      ldmia r0!, {\inputs}
      tile_run \words, smlal, .Ltile_slot*\words, smlal
    .endr
  .Ltile_after\words\further:
    tile_words str, r1, 4, r3, r4, r5, r6, r7
    str r2, [r1], #24
    tile_first_run \words, \further, \inputs
  .endm

  .macro tile_routine words, inputs:vararg
    .type tile_start\words, %function
  tile_start\words:
    .if \words == 2
      subs r1, 8  @ its sums start a pair early
    .endif
    push {r1, r2, lr}
    tile_segment \words, 0, \inputs
  .Ltile_next\words:
    tile_words str, r1, 0, r2, r3
    tile_words ldr, sp, 0, r1, r2
    adds r2, 32 / \words * \words * 4
    str r2, [sp, 4]
    tile_segment \words, 1, \inputs
  .Ltile_exit\words:
    tile_words str, r1, 0, r2, r3
    pop {r1, r2, pc}
  .endm

  .balign 4
  .global hfedsl_tile_routines
hfedsl_tile_routines:
  .irp words, 1, 2, 3
    .word tile_start\words, .Ltile_next\words + 1, .Ltile_exit\words + 1
    .word (.Ltile_after\words\()0 - .Ltile_runs\words\()0) / (32 / \words - 1)
    .word .Ltile_after\words\()0 + 1, .Ltile_after\words\()1 + 1
  .endr
  tile_routine 1, r10, r11, r12
  tile_routine 2, r10, r11, r12
  tile_routine 3, r8, r9, r10, r11, r12

  .noaltmacro
  .popsection
)");

}  // namespace hfedsl::nn::m4
