#pragma once

// The inner loop of the Cortex-M4's sparse input gradient: sums[i] += delta * row[i], for up to
// four deltas and their int8 rows at once. Two rows' bytes are paired, so that one SMLAD takes
// both.
//
// An entry is a delta in its low half and its row's offset in its high half.
//
// This header defines the routines, so only kernels_m4_sparse.cpp includes it.

#include "core/nn/kernels_m4.h"

namespace hfedsl::nn::m4 {

// For 1 to 4 entries. Each takes them, the rows' base, the sums, and a multiple of 4 columns.
extern "C" const uintptr_t hfedsl_scatter_routines[4];

// r2: sums. r3: their end. r4 to r7: rows. r0, r8: two deltas each. r9 and r10, r11 and r12: four
// columns of two rows. r1: a sum. lr: one column of two rows.
asm(R"(
  .pushsection .text.hfedsl_scatter_routines, "ax", %progbits
  .syntax unified
  .thumb

  @ Each of these takes a pair of rows, of which \rows exist.
  .macro scatter_entries rows, deltas, a, b
    .if \rows > 0
      pkhbt \deltas, \a, \b, lsl 16
      add \a, r1, \a, lsr 16
    .endif
    .if \rows > 1
      add \b, r1, \b, lsr 16
    .endif
  .endm

  .macro scatter_load rows, at, a, b, first, second
    .if \rows > 0
      ldr \first, [\a, \at]
    .endif
    .if \rows > 1
      ldr \second, [\b, \at]
    .endif
  .endm

  @ Of one row, leaves the even and the odd columns. Of two, the first two columns and the last.
  .macro scatter_mix rows, first, second, low
    .if \rows == 1
      sxtb16 \low, \first
      sxtb16 \second, \first, ror 8
    .elseif \rows > 1
      pkhbt \low, \first, \second, lsl 16
      pkhtb \second, \second, \first, asr 16
    .endif
  .endm

  .macro scatter_add rows, column, half, deltas, by_parity, by_half
    .if \rows == 1
      smlab\half r1, \deltas, \by_parity, r1
    .elseif \rows > 1
      sxtb16 lr, \by_half, ror 8 * (\column % 2)
      smlad r1, \deltas, lr, r1
    .endif
  .endm

  @ Loads the next sum right after the store, which saves a cycle.
  .macro scatter_column rows, at, column, half, parity0, half0, parity1, half1
    scatter_add \rows, \column, \half, r0, \parity0, \half0
    scatter_add (\rows - 2), \column, \half, r8, \parity1, \half1
    str r1, [r2, 4 * (\at + \column)]
    .if \column < 3
      ldr r1, [r2, 4 * (\at + \column + 1)]
    .endif
  .endm

  .macro scatter_blocks rows, count
    .set .Lat, 0
    .rept \count
      scatter_load \rows, .Lat, r4, r5, r11, r10
      scatter_load (\rows - 2), .Lat, r6, r7, lr, r12
      ldr r1, [r2, 4 * .Lat]
      scatter_mix \rows, r11, r10, r9
      scatter_mix (\rows - 2), lr, r12, r11
      scatter_column \rows, .Lat, 0, b, r9, r9, r11, r11
      scatter_column \rows, .Lat, 1, b, r10, r9, r12, r11
      scatter_column \rows, .Lat, 2, t, r9, r10, r11, r12
      scatter_column \rows, .Lat, 3, t, r10, r10, r12, r12
      .set .Lat, .Lat + 4
    .endr
    .irp row, 4, 5, 6, 7
      .if \row - 4 < \rows
        adds r\row, .Lat
      .endif
    .endr
    adds r2, 4 * .Lat
  .endm

  .macro scatter_routine rows, entries:vararg
    .subsection 0
    .word scatter_rows\rows
    .subsection 1
    .type scatter_rows\rows, %function
  scatter_rows\rows:
    push {lr}
    ldmia r0, {\entries}
    scatter_entries \rows, r0, r4, r5
    scatter_entries (\rows - 2), r8, r6, r7
    add r3, r2, r3, lsl 2
    subs r3, 48
    cmp r2, r3
    bcs 2f
  1:
    scatter_blocks \rows, 4
    cmp r2, r3
    bcc 1b
  2:
    adds r3, 48
    cmp r2, r3
    bne 3f
    pop {pc}
  3:
    scatter_blocks \rows, 1
    cmp r2, r3
    bne 3b
    pop {pc}
  .endm

  .balign 4
  .global hfedsl_scatter_routines
hfedsl_scatter_routines:
  scatter_routine 1, r4
  scatter_routine 2, r4-r5
  scatter_routine 3, r4-r6
  scatter_routine 4, r4-r7
  .popsection
)");

}  // namespace hfedsl::nn::m4
