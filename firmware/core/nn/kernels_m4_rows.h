#pragma once

// The inner loop of the Cortex-M4's sparse weight gradient: sums[i] += delta * row[i], over a
// list of deltas and int16 rows. Up to eight sums stay in registers while the list is walked.
//
// An entry of the list is a delta in its low half and its row's offset in bytes in its high half.
// A negative entry ends the list, which the addition of the offset reports in the carry flag.
//
// This header defines the routines, so only kernels_m4_sparse.cpp includes it.

#include "core/nn/kernels_m4.h"

namespace hfedsl::nn::m4 {

constexpr int32_t kEndOfList = -1;

// Each takes the list, the rows' base, the sums, and how many blocks of columns to do.
extern "C" const uintptr_t hfedsl_row_routines[8];  // for blocks of 1 to 8 columns

// r0: list. r1: base. r2, r3: the entry and its row, by turns. r4 to r11: sums. r12, lr: values.
asm(R"(
  .pushsection .text.hfedsl_row_routines, "ax", %progbits
  .syntax unified
  .thumb

  .macro row_pair count, entry, values, first, second
    .if \count > 0
      smlabb \first, \entry, \values, \first
    .endif
    .if \count > 1
      smlabt \second, \entry, \values, \second
    .endif
  .endm

  @ Loads the columns from \column on, into as many of \first, \second and \third as \count needs,
  @ and with the \last of them the next entry.
  .macro row_load count, column, last, row, index, first, second, third
    ldr \first, [\row, 2 * \column]
    .if \count > 2
      ldr \second, [\row, 2 * \column + 4]
    .endif
    .if \count > 4
      ldr \third, [\row, 2 * \column + 8]
    .endif
    .if \last
      ldr \row, [r0, 4 * \index + 4]
    .endif
  .endm

  @ Up to six columns leave a register for a third word, which spares a second stall.
  .macro row_entry width, entry, row, index
    .if \width <= 6
      row_load \width, 0, 1, \row, \index, r12, lr, r11
      row_pair (\width - 4), \entry, r11, r8, r9
    .else
      row_load 4, 0, 0, \row, \index, r12, lr
    .endif
    row_pair \width, \entry, r12, r4, r5
    row_pair (\width - 2), \entry, lr, r6, r7
    .if \width > 6
      row_load (\width - 4), 4, 1, \row, \index, r12, lr
      row_pair (\width - 4), \entry, r12, r8, r9
      row_pair (\width - 6), \entry, lr, r10, r11
    .endif
    adds \entry, r1, \row, asr 16
  .endm

  .macro row_routine width, sums:vararg
    .subsection 0
    .word rows_width\width
    .subsection 1
    .type rows_width\width, %function
  rows_width\width:
    push {r0, r2, r3, lr}
  1:
    ldmia r2, {\sums}
    ldr r2, [r0]
    adds r3, r1, r2, asr 16
  2:
    .irp index, 0, 2, 4, 6
      row_entry \width, r2, r3, \index
      bcs 3f
      row_entry \width, r3, r2, (\index + 1)
      .if \index < 6
        bcs 3f
      .endif
    .endr
    add r0, r0, 32
    bcc 2b
  3:
    ldmia sp, {r0, r2, r3}
    stmia r2!, {\sums}
    adds r1, 2 * \width
    subs r3, 1
    str r2, [sp, 4]
    str r3, [sp, 8]
    bne 1b
    add sp, 12
    pop {pc}
  .endm

  .balign 4
  .global hfedsl_row_routines
hfedsl_row_routines:
  row_routine 1, r4
  row_routine 2, r4-r5
  row_routine 3, r4-r6
  row_routine 4, r4-r7
  row_routine 5, r4-r8
  row_routine 6, r4-r9
  row_routine 7, r4-r10
  row_routine 8, r4-r11
  .popsection
)");

}  // namespace hfedsl::nn::m4
