#pragma once

// What the Cortex-M4 kernels share. Include it only where HFEDSL_KERNELS_M4 is defined.

#include <cstring>

#include "core/nn/kernels.h"
#include "core/nn/kernels_m4_layout.h"

namespace hfedsl::nn::m4 {

constexpr int32_t kField = 1 << 21;  // between the two values of a convolution's word

// Calls a routine that is written in assembly. These routines save no registers: the calling
// function does so once, not once for each channel. kFpu says that the FPU's are lost too.
template <bool kFpu = false>
[[gnu::always_inline]] inline void call(uintptr_t routine, const void* a, const void* b,
                                        const void* c, size_t d = 0) {
  register const void* r0 asm("r0") = a;
  register const void* r1 asm("r1") = b;
  register const void* r2 asm("r2") = c;
  register size_t r3 asm("r3") = d;
  register uintptr_t r4 asm("r4") = routine;
#define HFEDSL_CALL(...)                                          \
  asm volatile("blx r4"                                           \
               : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3), "+r"(r4) \
               :                                                  \
               : "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "lr", "cc", __VA_ARGS__)
  if constexpr (kFpu) {
    HFEDSL_CALL("memory", "d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7", "d8", "d9", "d10", "d11",
                "d12", "d13", "d14", "d15");
  } else {
    HFEDSL_CALL("memory");
  }
#undef HFEDSL_CALL
}

// Calls visit(0) to visit(kCount - 1) with constants, which a pragma does not promise.
template <size_t kCount, size_t kIndex = 0, typename Visit>
[[gnu::always_inline]] inline void unrolled(const Visit& visit) {
  if constexpr (kIndex < kCount) {
    visit(std::integral_constant<size_t, kIndex>());
    unrolled<kCount, kIndex + 1>(visit);
  }
}

// Covers `count` columns with blocks of the given widths, which fall to 1. Calls visit(width, first
// column), with a constant width.
template <size_t... kWidths, typename Visit>
[[gnu::always_inline]] inline void in_blocks(size_t count, const Visit& visit) {
  size_t first = 0;
  const auto cover = [&](auto width) {
    for (; first + width <= count; first += width) visit(width, first);
  };
  (cover(std::integral_constant<size_t, kWidths>()), ...);
}

// Calls visit(index, word) for four words at any address. Loads in a row take one cycle each,
// after the first.
template <typename Visit>
[[gnu::always_inline]] inline void for_four_words(const void* from, const Visit& visit) {
  const auto* source = static_cast<const uint8_t (*)[4]>(from);
  int32_t a = 0;
  int32_t b = 0;
  int32_t c = 0;
  int32_t d = 0;
  asm volatile("ldr %0, %4\n ldr %1, %5\n ldr %2, %6\n ldr %3, %7"
               : "=&r"(a), "=&r"(b), "=&r"(c), "=r"(d)
               : "m"(source[0]), "m"(source[1]), "m"(source[2]), "m"(source[3]));
  visit(0, a), visit(1, b), visit(2, c), visit(3, d);
}

// Keeps the compiler from pairing stores into STRD, which is slower.
[[gnu::always_inline]] inline void store_word(void* to, int32_t word) {
  asm("str %1, %0" : "=m"(*static_cast<uint8_t (*)[4]>(to)) : "r"(word));
}

// LDR takes any address. LDRD and LDM do not, and the compiler knows not to use them here.
inline int32_t load_word(const void* from) {
  int32_t word = 0;
  std::memcpy(&word, from, sizeof(word));
  return word;
}

inline int32_t load_half(const void* from) {
  uint16_t half = 0;
  std::memcpy(&half, from, sizeof(half));
  return half;
}

// Bytes 0 and 2, or 1 and 3, as two int16 halves.
template <int kFirst>
int32_t alternate_bytes(int32_t word) {
  asm("sxtb16 %0, %1, ror %2" : "=r"(word) : "r"(word), "i"(8 * kFirst));
  return word;
}

// The same, added to the halves of `addend`.
template <int kFirst>
int32_t alternate_bytes(int32_t word, int32_t addend) {
  asm("sxtab16 %0, %2, %1, ror %3" : "=r"(word) : "r"(word), "r"(addend), "i"(8 * kFirst));
  return word;
}

// One word from the low, or the high, halves of two.
inline int32_t low_halves(int32_t low, int32_t high) {
  asm("pkhbt %0, %1, %2, lsl 16" : "=r"(low) : "r"(low), "r"(high));
  return low;
}

inline int32_t high_halves(int32_t low, int32_t high) {
  asm("pkhtb %0, %2, %1, asr 16" : "=r"(low) : "r"(low), "r"(high));
  return low;
}

inline int32_t add_halves(int32_t sum, int32_t halves) {
  asm("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(halves), "r"(0x10001));
  return sum;
}

// addend + round(a * b / 2^32)
inline int32_t add_high(int32_t addend, int32_t a, int32_t b) {
  asm("smmlar %0, %1, %2, %3" : "=r"(addend) : "r"(a), "r"(b), "r"(addend));
  return addend;
}

// Requantizer's two roundings are one rounding multiply each. The second rounds halves up, which
// is wrong only below zero, where a ReLU hides it.
template <bool kRelu>
int8_t requantize(int32_t sum, const Channel& channel) {
  int32_t value = add_high(sum, sum, channel.mantissa);
  if (!kRelu) value += value >> 31;
  asm("smmlsr %0, %0, %1, %2\n ssat %0, 8, %0"
      : "+r"(value)
      : "r"(channel.divisor), "r"(kRelu ? -128 : 0));
  return static_cast<int8_t>(value);
}

// Copies `size` values of the input with its padding, for which it puts the zero point.
void pad_input(const Layer& layer, const int8_t* input, int8_t* padded, size_t size,
               size_t first = 0);
// The same for reach(layer) values, as int16 and less the zero point.
void center_input(const Layer& layer, const int8_t* input, int16_t* centered);

void conv_pack(const Layer& layer, const Weights& weights, int32_t* packed);
void conv_forward(const Layer& layer, const Channel* channels, const int8_t* input, int8_t* output,
                  uint8_t* route, uint8_t* scratch);
void short_pack(const Layer& layer, const Weights& weights, const Channel* channels,
                ShortChannel* packed);
// False, with nothing done, if the weights did not suit it.
bool short_forward(const Layer& layer, const ShortChannel* channels, const int8_t* input,
                   int8_t* output, uint8_t* scratch);

// The arguments of Kernels::backward. The biases' gradient is summed with the weights'.
struct Backward {
  const Layer& layer;
  const int8_t* weights;
  const int8_t* input;
  const int16_t* delta;
  const uint8_t* route;
  ConvGradients gradients;
  uint8_t* scratch;
};

// Whether the offsets in a list of deltas reach every row.
inline bool fits_lists(const Layer& layer) {
  return 2 * reach(layer) < 1U << 15 && layer.weight_count() <= 1U << 16;
}

void sparse_weight_gradient(const Backward& job);
void sparse_input_gradient(const Backward& job);
void unpooled_pack(const Layer& layer, const Weights& weights, int32_t* words);
void unpooled_weight_gradient(const Backward& job);
void unpooled_input_gradient(const Backward& job, const int32_t* words);

}  // namespace hfedsl::nn::m4
