#pragma once

// The convolution's inner loop for runs of one word, when there are many. Such a run uses a word of
// input only once for each channel, so two channels share each load. The words and their products
// are those of kernels_m4_tiles.h.
//
// The input is regrouped into rows. A row holds two positions' worth: each of `step` values, in one
// word with the value a stride later. Whatever the stride, a sum's runs then read consecutive words
// from the start of its row, so no stream repeats them. A tile is two sums of each channel, half a
// line apart, and their rows are interleaved, as are the two channels' weights.
//
// This header defines the routine, so only kernels_m4_conv.cpp includes it.

#include "core/nn/kernels_m4.h"

namespace hfedsl::nn::m4 {

// The routine reads it in this order.
struct PairedRuns {
  const int32_t* words;  // the first run's, in the first row
  size_t run_bytes;      // 8 for each run
  size_t row_bytes;
  size_t half_line_bytes;
};

// Takes the PairedRuns, the first of two lines that adjoin, and the weights.
extern "C" void hfedsl_pair_routine();

[[gnu::flatten, gnu::noinline]] inline void lay_out_rows(const int8_t* padded, size_t step,
                                                         size_t rows, size_t tiles, int32_t* to) {
  const size_t half = 2 * tiles * step;
  const auto take = [&](size_t /*index*/) {
    std::array<int32_t, 4> x;
    asm volatile("ldrsb %1, [%4, %5]\n ldrsb %2, [%4, %6]\n ldrsb %3, [%4, %7]\n ldrsb %0, [%4], 1"
                 : "=&r"(x[0]), "=&r"(x[1]), "=&r"(x[2]), "=&r"(x[3]), "+&r"(padded)
                 : "r"(step), "r"(half), "r"(half + step)
                 : "memory");
    asm volatile("str %2, [%0, 4]\n str %1, [%0], 8"
                 : "+&r"(to)
                 : "r"(x[0] + x[1] * kField), "r"(x[2] + x[3] * kField)
                 : "memory");
  };
  for (; rows > 0; --rows, padded += step) {
    for (size_t left = step / 4; left > 0; --left) unrolled<4>(take);
    for (size_t left = step % 4; left > 0; --left) take(0);
  }
}

// r0: input. r1: weights. r2 to r9: the sums, in the lines' order. r10, r11: words of input. r12,
// lr: words of weights. On the stack: the tile's place in the line, the weights, their end, the way
// to the next row, one and three half lines, the last tile's end, and where a tile enters the loop.
asm(R"(
  .pushsection .text.hfedsl_pair_routine, "ax", %progbits
  .syntax unified
  .thumb

  @ 32 bytes long.
  .macro pair_run op
    ldr r11, [r0, 4]
    ldr r10, [r0], #8
    ldr lr, [r1, 4]
    ldr r12, [r1], #8
    \op r2, r3, r10, r12
    \op r4, r5, r11, r12
    \op r6, r7, r10, lr
    \op r8, r9, r11, lr
  .endm

  .macro pair_store a, b, c, d
    str \b, [r10, r11]
    str \c, [r10, r11, lsl 1]
    str \d, [r10, r12]
    str \a, [r10], #4
  .endm

  .global hfedsl_pair_routine
  .type hfedsl_pair_routine, %function
  .balign 4
hfedsl_pair_routine:
  ldmia r0, {r0, r3-r5}
  subs r4, r3
  add r6, r5, r5, lsl 1
  adds r7, r1, r5
  sub r8, r3, 8
  and r8, 31 * 8
  adr r9, 2f + 1
  sub r8, r9, r8, lsl 2
  add r3, r2
  push {r1-r8, lr}
  mov r1, r2
  b 3f
1:
  .rept 32
    pair_run smlal
  .endr
2:
  ldr r10, [sp, 8]
  cmp r1, r10
  bne 1b
  ldr r10, [sp]
  ldr r1, [sp, 4]
  ldr lr, [sp, 12]
  ldr r11, [sp, 16]
  ldr r12, [sp, 20]
  pair_store r2, r4, r6, r8
  pair_store r3, r5, r7, r9
  str r10, [sp]
  ldr r12, [sp, 24]
  add r0, lr
  cmp r10, r12
  beq 4f
3:
  pair_run smull
  ldr pc, [sp, 28]
4:
  add sp, 32
  pop {pc}
  .popsection
)");

}  // namespace hfedsl::nn::m4
