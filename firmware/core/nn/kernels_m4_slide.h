#pragma once

// The inner loop of kernels_m4_unpooled.cpp. It slides a stream of int16 pairs past the pairs of
// two channels, with six sums in registers: three offsets for each channel. A step loads three
// words for six SMLADs, and a group is three steps.
//
// A tile's groups are unrolled in full and count down, so no pointer moves within a tile, and a
// jump picks how many run.
//
// This header defines the routines, so only kernels_m4_unpooled.cpp includes it.

#include "core/nn/kernels_m4.h"

namespace hfedsl::nn::m4 {

// The routines read it in this order.
struct Slide {
  size_t offset_bytes;  // from one offset's sums to the next one's; the tiles' sums fill them
  size_t tile_bytes;    // from one tile's stream to the next one's
  uintptr_t jump;       // taken in each tile: `entry`, or hfedsl_slide_inputs_adding
  uintptr_t entry;
};

struct SlideRoutine {
  uintptr_t start;  // takes the sliding stream, the two channels' stream, a Slide and the sums
  uintptr_t after_groups;  // where a tile of no groups would enter
  uintptr_t group_bytes;

  uintptr_t entry(size_t groups) const { return after_groups - groups * group_bytes; }
};

// Each tile has a sliding stream of its own, and adds to its sums. A channel's lie three offsets
// after the other's. A tile may enter its first group one step late.
extern "C" const SlideRoutine hfedsl_slide_weights;
// Each tile has two channels of its own, and sets its sums, which lie side by side. Each group has
// five sliding words of its own, kSlideRows words after those of the group before.
extern "C" const SlideRoutine hfedsl_slide_inputs;
// Makes it add to the sums instead.
extern "C" void hfedsl_slide_inputs_adding();

static_assert(kSlideGroups == 16 && kSlideRows == 26);

// r0: sliding stream. r1: channels' stream. r3: the tile's sums. r4 to r9: sums, [offset][channel].
// r10 to r12: sliding words, by turns. r2, lr: the channels' words. The Slide is on the stack,
// with the end of the tiles' sums after its first member.
asm(R"(
  .pushsection .text.hfedsl_slide, "ax", %progbits
  .syntax unified
  .thumb

  .macro slide_step op, x0, x1, x2, word, step
    ldr.w \x0, [r0, 4 * (\word)]
    ldr.w r2, [r1, 8 * (\step)]
    ldr.w lr, [r1, 8 * (\step) + 4]
    slide_\op r4, \x0, r2
    slide_\op r5, \x0, lr
    slide_\op r6, \x1, r2
    slide_\op r7, \x1, lr
    slide_\op r8, \x2, r2
    slide_\op r9, \x2, lr
  .endm

  .macro slide_set sum, a, b
    smuad \sum, \a, \b
  .endm

  .macro slide_add sum, a, b
    smlad \sum, \a, \b, \sum
  .endm

  @ With a \pitch of 3, a group goes on from the one before.
  .macro slide_group op, pitch, group
    .if \pitch != 3
      ldr.w r10, [r0, 4 * \pitch * \group + 12]
      ldr.w r11, [r0, 4 * \pitch * \group + 16]
    .endif
    slide_step \op, r12, r10, r11, \pitch*\group+2, 3*\group+2
    slide_step add, r11, r12, r10, \pitch*\group+1, 3*\group+1
    slide_step add, r10, r11, r12, \pitch*\group, 3*\group
  .endm

  @ A tile starts and ends with `offset_bytes` in r2 and `tile_bytes` in r10. lr: the sums' end.
  .macro slide_groups name, pitch, last
    .subsection 0
    .global hfedsl_slide_\name
  hfedsl_slide_\name:
    .word slide_\name, .Lafter_\name + \last * .Lbytes_\name + 1, .Lbytes_\name
    .subsection 1
    .type slide_\name, %function
  slide_\name:
    ldmia r2, {r2, r10-r12}
    adds r4, r3, r2
    push {r2, r4, r10-r12, lr}
    slide_second_channel
    b .Ltile_\name
  .Lgroups_\name:
    .set .Lgroup, 16
    .rept 16 - \last
      .set .Lgroup, .Lgroup - 1
      slide_group add, \pitch, .Lgroup
    .endr
  .Lafter_\name:
    .set .Lbytes_\name, (.Lafter_\name - .Lgroups_\name) / (16 - \last)
    ldr r2, [sp]
    ldr lr, [sp, 4]
    ldr r10, [sp, 8]
  .endm

  @ Loads or stores a channel's three sums, r2 bytes apart. A store moves on to the next word.
  .macro slide_sums op, base, a, b, c
    \op \b, [\base, r2]
    \op \c, [\base, r2, lsl 1]
    .ifc \op, str
      str \a, [\base], #4
    .else
      ldr \a, [\base]
    .endif
  .endm

  .macro slide_weight_sums op
    slide_sums \op, r3, r4, r6, r8
    slide_sums \op, r12, r5, r7, r9
  .endm

  .macro slide_second_channel
    add r12, r3, r2
    add r12, r12, r2, lsl 1
  .endm

  .balign 4
  slide_groups weights, 3, 0
    slide_second_channel
    slide_weight_sums str
    add r0, r10
    cmp r3, lr
    beq .Lslide_exit
  .Ltile_weights:
    add r11, r0, r10
    slide_weight_sums ldr
    ldr r12, [r11, -12]
    ldr r10, [r11, -8]
    ldr r11, [r11, -4]
    ldr pc, [sp, 12]

  .Lslide_exit:
    add sp, 20
    pop {pc}

  slide_groups inputs, 26, 1
    slide_sums str, r3, r4, r6, r8
    slide_sums str, r3, r5, r7, r9
    add r1, r10
    cmp r3, lr
    beq .Lslide_exit
  .Ltile_inputs:
    slide_group set, 26, 0
    ldr pc, [sp, 12]

    .global hfedsl_slide_inputs_adding
    .type hfedsl_slide_inputs_adding, %function
  hfedsl_slide_inputs_adding:
    ldr r2, [sp]
    add lr, r3, 4
    slide_sums ldr, r3, r10, r11, r12
    add r4, r10
    add r6, r11
    add r8, r12
    slide_sums ldr, lr, r10, r11, r12
    add r5, r10
    add r7, r11
    add r9, r12
    ldr pc, [sp, 16]
  .popsection
)");

}  // namespace hfedsl::nn::m4
