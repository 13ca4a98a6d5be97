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
// A kernel no longer than its stride has one tap in each run, which would leave half of each word
// of weights empty. There the two words hold three channels, the second one twice, and
// `triple_routine` works three lines out of the two.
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

// Rows are read where they lie. Only those that reach the padding are first copied, to `spare`.
[[gnu::flatten, gnu::noinline]] inline void lay_out_rows(const Layer& layer, const Plan& plan,
                                                         const int8_t* input, int8_t* spare,
                                                         int32_t* to) {
  const size_t one = step(layer);
  const size_t padding = size_t{layer.pad_before} * layer.in_channels;
  const size_t starts_inside = layer.in_size() + 1 - std::min(layer.in_size() + 1, 2 * one);
  const auto values_from = [&](size_t first, int8_t* copy) -> const int8_t* {
    if (first - padding < starts_inside) return input + (first - padding);
    pad_input(layer, input, copy, 2 * one, first);
    return copy;
  };
  const size_t half = 2 * plan.tiles * one;
  for (size_t first = 0, end = 2 * plan.rows * one; first != end; first += 2 * one) {
    const int8_t* early = values_from(first, spare);
    const int8_t* late = values_from(first + half, spare + 2 * one);
    const auto take = [&](size_t /*index*/) {
      std::array<int32_t, 4> x;
      asm volatile("ldrsb %1, [%4, %6]\n ldrsb %3, [%5, %6]\n ldrsb %0, [%4], 1\n ldrsb %2, [%5], 1"
                   : "=&r"(x[0]), "=&r"(x[1]), "=&r"(x[2]), "=&r"(x[3]), "+&r"(early), "+&r"(late)
                   : "r"(one)
                   : "memory");
      asm volatile("str %2, [%0, 4]\n str %1, [%0], 8"
                   : "+&r"(to)
                   : "r"(x[0] + x[1] * kField), "r"(x[2] + x[3] * kField)
                   : "memory");
    };
    for (size_t left = one / 8; left > 0; --left) unrolled<8>(take);
    if ((one & 4) != 0) unrolled<4>(take);
    if ((one & 2) != 0) unrolled<2>(take);
    if ((one & 1) != 0) take(0);
  }
}

// Words of a + b * 2^21 and b + c * 2^21 give sums whose fields, for positions 0 and 1, are
// (a0, a1 + b0, b1) and (b0, b1 + c0, c1). Each channel's line gets (0, x0, x1).
inline void triple_routine(const PairedRuns* runs, int32_t* line, const int32_t* weights) {
  call(reinterpret_cast<uintptr_t>(hfedsl_pair_routine), runs, line, weights);
  const size_t line_bytes = 2 * runs->half_line_bytes;
  const int32_t* end = line + line_bytes / 4;
  int32_t* highs = line + 1;
  do {
    unrolled<2>([&](size_t /*sum*/) {
      asm volatile(R"(
            ldr r4, [%[low]]
            ldr r5, [%[high]]
            ldr r6, [%[low], %[next]]
            ldr r7, [%[high], %[next]]
            sbfx r8, r6, 1, 21        @ b0
            smmulr r9, r5, %[field]   @ b1
            lsls r5, 21               @ a: the first sum, one field up, less b0
            orr r5, r5, r4, lsr 11
            sub r5, r5, r8, lsl 11
            lsls r4, 21
            smlal r6, r7, r8, %[less_low]     @ c: the second, less b0 and b1
            smlal r6, r7, r9, %[less_middle]
            lsl r9, r9, 11            @ b
            add r9, r9, r8, asr 10
            lsl r8, r8, 22
            str r6, [%[low], %[next], lsl 1]
            str r7, [%[high], %[next], lsl 1]
            str r8, [%[low], %[next]]
            str r9, [%[high], %[next]]
            str r5, [%[high]], #8
            str r4, [%[low]], #8
          )"
                   : [low] "+&r"(line), [high] "+&r"(highs)
                   : [next] "r"(line_bytes), [field] "r"(kField), [less_low] "r"(-2),
                     [less_middle] "r"(-2 * kField)
                   : "r4", "r5", "r6", "r7", "r8", "r9", "cc", "memory");
    });
  } while (line != end);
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
