// The Cortex-M4's forward convolution for a first layer's few weights. With at most 8 for each
// output, storing fields and taking them apart costs more than the products. So a channel's weights
// stay in registers as int16 pairs, and each output goes from SMLAD to memory in one pass.
//
// int16 leaves room to scale inputs and weights by powers of two. That moves every channel's result
// to the same kFractionBits, where one multiply and a saturating shift requantize it: with a ReLU,
// Requantizer's two roundings both go up, so together they only add a constant.

#include "core/nn/kernels.h"

#if defined(HFEDSL_KERNELS_M4)

#include <cstdlib>

#include "core/nn/kernels_m4.h"
#include "core/nn/quantize.h"

namespace hfedsl::nn::m4 {
namespace {

constexpr int kFractionBits = 16;
constexpr int kInputBits = 8;     // by which inputs are scaled
constexpr int kMostSumBits = 13;  // 8 products, scaled by more, could pass 2^30

// The routine reads it in this order.
struct ShortColumns {
  const int32_t* rows;     // the words of input that each position reads
  uintptr_t before_first;  // the first output's address, less `stride` and 1
  size_t stride;
  const ShortChannel* channels;
  uintptr_t entry;  // into a ShortLoop, so that its first round takes the odd outputs
  const int32_t* rows_end;
  const ShortChannel* end;
};

struct ShortLoop {
  uintptr_t after_outputs;
  uint16_t outputs;  // in a round
  uint16_t output_bytes;
};

}  // namespace

extern "C" void hfedsl_short_routine();  // takes the ShortColumns
// By words and then by pool, as far as is_short allows.
extern "C" const ShortLoop hfedsl_short_loops[(kShortWords - 1) * kShortPool + 1];

// r0: input. r1: the last output. r2: stride. r3, r8 to r12, lr: the ShortChannel. r4 to r6: words
// of input. r7: the pool's largest. The ShortColumns are on the stack.
asm(R"(
  .pushsection .text.hfedsl_short_routine, "ax", %progbits
  .syntax unified
  .thumb

  .macro short_sum words, sum
    .if \words > 3
      ldr r4, [r0, 12]
    .endif
    .if \words > 2
      ldr r6, [r0, 8]
    .endif
    .if \words > 1
      ldr r5, [r0, 4]
    .endif
    ldr \sum, [r0], #4 * \words
    smlad \sum, \sum, r10, r3
    .if \words > 1
      smlad \sum, r5, r11, \sum
    .endif
    .if \words > 2
      smlad \sum, r6, r12, \sum
    .endif
    .if \words > 3
      smlad \sum, r4, lr, \sum
    .endif
  .endm

  .macro short_loop words, pool, outputs
    .subsection 0
    .word 2f + 1
    .short \outputs, (2f - 1f) / \outputs
    .subsection 1
  1:
    .rept \outputs
      short_sum \words, r7
      .rept \pool - 1
        short_sum \words, r4
        cmp r4, r7
        it gt
        movgt r7, r4
      .endr
      smmla r7, r7, r8, r9
      ssat r7, 8, r7, asr 16
      add r1, r2
      strb r7, [r1]
    .endr
  2:
    ldr r4, [sp, 20]
    cmp r0, r4
    bne 1b
    b .Lshort_next
  .endm

  .balign 4
  .global hfedsl_short_loops
hfedsl_short_loops:
  .subsection 1
  .global hfedsl_short_routine
  .type hfedsl_short_routine, %function
hfedsl_short_routine:
  ldmia r0, {r0-r6}
  push {r0-r6, lr}
.Lshort_next:
  ldmia sp, {r0-r2, r4-r7}
  cmp r4, r7
  beq 3f
  ldmia r4!, {r3, r8-r12, lr}
  adds r1, 1
  str r1, [sp, 4]
  str r4, [sp, 12]
  bx r5
3:
  add sp, 28
  pop {pc}
  .irp words, 1, 2, 3
    short_loop \words, 1, 8
    .irp pool, 2, 3, 4
      short_loop \words, \pool, 2
    .endr
  .endr
  short_loop 4, 1, 8
  .popsection
)");

namespace {

// Each whole four values go in the order 0 2 1 3, which a mask yields.
template <size_t kWords>
[[gnu::flatten]] void lay_out_short(const int8_t* padded, size_t step, int32_t* to,
                                    const int32_t* end) {
  do {
    std::array<uint32_t, (kWords + 1) / 2> fours{};
    unrolled<kWords / 2>([&](size_t i) { fours[i] = load_word(padded + 4 * i); });
    if (kWords % 2 == 1) {
      const uint32_t last_two = load_half(padded + 2 * kWords - 2);
      fours.back() = last_two | last_two << 8;
    }
    unrolled<kWords>([&](size_t i) {
      const uint32_t four = i % 2 == 0 ? fours[i / 2] << 8 : fours[i / 2];
      store_word(to + i, static_cast<int32_t>(four & 0xFF00FF00U));
    });
    to += kWords, padded += step;
  } while (to != end);
}

}  // namespace

void short_pack(const Layer& layer, const Weights& weights, const Channel* channels,
                ShortChannel* packed) {
  const size_t fan_in = layer.fan_in();
  for (size_t c = 0; c < layer.out_channels; ++c) {
    const Requantizer requantizer(output_multiplier(layer, weights.scale[c]));
    const int needed_bits = kFractionBits + 1 - requantizer.shift;
    const int sum_bits = std::max(needed_bits, kInputBits);
    if (needed_bits < 2 || needed_bits > kMostSumBits ||
        std::abs(channels[c].bias) >= 1 << (30 - sum_bits)) {
      packed->mantissa = 0;
      return;
    }
    // A float's mantissa leaves the low 7 bits 0, so this shift loses nothing.
    packed[c] = {channels[c].bias * (1 << sum_bits),
                 requantizer.mantissa_q31 >> (sum_bits - needed_bits),
                 (1 << (needed_bits - 2)) + (1 << (kFractionBits - 1)) - (128 << kFractionBits),
                 {}};
    for (size_t i = 0; i < fan_in; ++i) {
      const bool swaps = i < short_words(layer) / 2 * 4 && (i % 4 == 1 || i % 4 == 2);
      packed[c].weights[swaps ? i ^ 3 : i] =
          static_cast<int16_t>(weights.values[c * fan_in + i] * (1 << (sum_bits - kInputBits)));
    }
  }
}

bool short_forward(const Layer& layer, const ShortChannel* channels, const int8_t* input,
                   int8_t* output, uint8_t* scratch) {
  if (channels->mantissa == 0) return false;
  const size_t words = short_words(layer);
  auto* rows = reinterpret_cast<int32_t*>(scratch);
  int32_t* rows_end = rows + positions(layer) * words;
  auto* padded = reinterpret_cast<int8_t*>(rows_end);
  pad_input(layer, input, padded, reach(layer) + 1);  // an odd fan-in's last word reads one more
  constexpr std::array kLayOut{lay_out_short<1>, lay_out_short<2>, lay_out_short<3>,
                               lay_out_short<4>};
  kLayOut[words - 1](padded, step(layer), rows, rows_end);

  const ShortLoop& loop = hfedsl_short_loops[(words - 1) * kShortPool + layer.pool - 1];
  const size_t first_round = (layer.out_length - 1) % loop.outputs + 1;
  const size_t stride = layer.out_channels;
  const ShortColumns columns{rows,
                             reinterpret_cast<uintptr_t>(output) - stride - 1,
                             stride,
                             channels,
                             loop.after_outputs - first_round * loop.output_bytes,
                             rows_end,
                             channels + stride};
  call(reinterpret_cast<uintptr_t>(hfedsl_short_routine), &columns, nullptr, nullptr);
  return true;
}

}  // namespace hfedsl::nn::m4

#endif
