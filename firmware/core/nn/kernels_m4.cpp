// The Cortex-M4's table of kernels, with those that are short: dense layers and deltas.

#include "core/nn/kernels.h"

#if defined(HFEDSL_KERNELS_M4)

#include <numeric>

#include "core/nn/kernels_m4.h"
#include "core/nn/quantize.h"

namespace hfedsl::nn {
namespace m4 {

void pad_input(const Layer& layer, const int8_t* input, int8_t* padded, size_t size, size_t first) {
  const size_t padding = size_t{layer.pad_before} * layer.in_channels;
  const size_t before = std::min(size, padding - std::min(padding, first));
  const size_t skipped = std::min(layer.in_size(), first - std::min(padding, first));
  const size_t count = std::min(layer.in_size() - skipped, size - before);
  std::memset(padded, layer.in_zero, before);
  std::memcpy(padded + before, input + skipped, count);
  std::memset(padded + before + count, layer.in_zero, size - before - count);
}

[[gnu::flatten]] void center_input(const Layer& layer, const int8_t* input, int16_t* centered) {
  const size_t before = size_t{layer.pad_before} * layer.in_channels;
  const size_t count = std::min(layer.in_size(), reach(layer) - before);
  const int32_t zero = layer.in_zero;
  std::memset(centered, 0, 2 * before);
  centered += before;
  std::memset(centered + count, 0, 2 * (reach(layer) - before - count));
  const int32_t offsets = -zero * 0x10001;
  for (const int8_t* end = input + count / 16 * 16; input != end; input += 16, centered += 16) {
    for_four_words(input, [&](size_t i, int32_t word) {
      const int32_t even = alternate_bytes<0>(word, offsets);
      const int32_t odd = alternate_bytes<1>(word, offsets);
      store_word(centered + 4 * i, low_halves(even, odd));
      store_word(centered + 4 * i + 2, high_halves(even, odd));
    });
  }
  for (size_t i = 0; i < count % 16; ++i) centered[i] = static_cast<int16_t>(input[i] - zero);
}

namespace {

// Adds the products of up to three rows of weights with the input, eight at a time. The input is
// widened, each four values in the order 0 2 1 3, which is how SXTB16 yields the weights.
template <size_t kRows>
[[gnu::always_inline]] inline void dot_rows(const int32_t* input, size_t blocks, const int8_t* row,
                                            size_t fan_in, int32_t& a, int32_t& b, int32_t& c) {
  const auto take = [&](size_t half) {
    asm volatile(R"(
          .macro dense_row sum, weights, index
            .if \index < %c[rows]
              sxtb16 lr, \weights
              sxtb16 \weights, \weights, ror 8
              smlad \sum, lr, r8, \sum
              smlad \sum, \weights, r9, \sum
            .endif
          .endm
          ldr r8, [%[input], %c[at]]
          ldr r9, [%[input], %c[at] + 4]
          .if 2 < %c[rows]
            ldr r12, [%[row], %[fan_in], lsl 1]
          .endif
          .if 1 < %c[rows]
            ldr r11, [%[row], %[fan_in]]
          .endif
          ldr r10, [%[row]], #4
          dense_row %0, r10, 0
          dense_row %1, r11, 1
          dense_row %2, r12, 2
          .purgem dense_row
        )"
                 : "+r"(a), "+r"(b), "+r"(c), [row] "+&r"(row)
                 : [input] "r"(input), [fan_in] "r"(fan_in), [at] "i"(8 * half), [rows] "i"(kRows)
                 : "r8", "r9", "r10", "r11", "r12", "lr", "memory");
  };
  for (const int32_t* end = input + blocks / 4 * 16; input != end; input += 16) {
    unrolled<8>(take);
  }
  for (const int32_t* end = input + blocks % 4 * 4; input != end; input += 4) {
    unrolled<2>(take);
  }
}

[[gnu::flatten]] void dense_forward(const Layer& layer, const Weights& weights,
                                    const Channel* channels, const int8_t* input, int8_t* output,
                                    uint8_t* scratch) {
  const size_t fan_in = layer.fan_in();
  const size_t blocks = (fan_in + 7) / 8;
  // Zeros in front make whole blocks. The weights that they meet are the bytes before a row.
  const size_t lead = 8 * blocks - fan_in;
  auto* widened = reinterpret_cast<int32_t*>(scratch);
  auto* padded = reinterpret_cast<int8_t*>(widened + 4 * blocks);
  std::memset(padded, 0, 8);
  pad_input(layer, input, padded + lead, fan_in);
  for (int32_t* to = widened; to != widened + 4 * blocks; to += 4, padded += 8) {
    unrolled<2>([&](size_t half) {
      const int32_t word = load_word(padded + 4 * half);
      const int32_t even = alternate_bytes<0>(word);
      const int32_t odd = alternate_bytes<1>(word);
      store_word(to + 2 * half, even);
      store_word(to + 2 * half + 1, odd);
    });
  }
  const bool relu = layer.relu;
  const int8_t* row = weights.values - lead;
  const auto put = [&](int32_t products) {
    const int32_t sum = channels->bias + products;
    *output++ = relu ? requantize<true>(sum, *channels) : requantize<false>(sum, *channels);
    ++channels, row += fan_in;
  };
  in_blocks<3, 2, 1>(layer.out_channels, [&](auto rows, size_t /*first*/) {
    int32_t a = 0;
    int32_t b = 0;
    int32_t c = 0;
    dot_rows<rows>(widened, blocks, row, fan_in, a, b, c);
    unrolled<rows>([&](size_t i) { put(i == 0 ? a : i == 1 ? b : c); });
  });
}

int32_t sum_of(const int8_t* values, size_t count) {
  int32_t sum = 0;
  for (; count >= 4; count -= 4, values += 4) {
    const int32_t word = load_word(values);
    sum = add_halves(add_halves(sum, alternate_bytes<0>(word)), alternate_bytes<1>(word));
  }
  return std::accumulate(values, values + count, sum);
}

void pack(const Layer& layer, const Weights& weights, uint8_t* packed) {
  auto* channels = reinterpret_cast<Channel*>(packed);
  const size_t fan_in = layer.fan_in();
  for (size_t c = 0; c < layer.out_channels; ++c) {
    const int32_t sum = layer.in_zero == 0 ? 0 : sum_of(weights.values + c * fan_in, fan_in);
    const Requantizer requantizer(output_multiplier(layer, weights.scale[c]));
    channels[c] = {weights.bias[c] - layer.in_zero * sum,
                   static_cast<int32_t>(static_cast<uint32_t>(requantizer.mantissa_q31) << 1),
                   INT32_MIN >> (requantizer.shift - 1)};
  }
  if (is_dense(layer)) return;
  conv_pack(layer, weights, reinterpret_cast<int32_t*>(packed + runs_offset(layer)));
  if (is_short(layer)) {
    short_pack(layer, weights, channels,
               reinterpret_cast<ShortChannel*>(packed + short_offset(layer)));
  }
  if (is_unpooled(layer)) {
    unpooled_pack(layer, weights, reinterpret_cast<int32_t*>(channels + layer.out_channels));
  }
}

void forward(const Layer& layer, const Weights& weights, const uint8_t* packed, const int8_t* input,
             int8_t* output, uint8_t* route, uint8_t* scratch) {
  const auto* channels = reinterpret_cast<const Channel*>(packed);
  if (route == nullptr && is_short(layer)) {
    const auto* shorts = reinterpret_cast<const ShortChannel*>(packed + short_offset(layer));
    if (short_forward(layer, shorts, input, output, scratch)) return;
  }
  if (!is_dense(layer)) return conv_forward(layer, channels, input, output, route, scratch);
  dense_forward(layer, weights, channels, input, output, scratch);
  if (route != nullptr) std::memset(route, 0, layer.out_channels);
}

void backward(const Layer& layer, const Weights& weights, const uint8_t* packed,
              const int8_t* input, const int16_t* delta, const uint8_t* route,
              const ConvGradients& gradients, uint8_t* scratch) {
  const Backward job{layer, weights.values, input, delta, route, gradients, scratch};
  if (is_unpooled(layer)) {
    const auto* words =
        reinterpret_cast<const int32_t*>(packed + layer.out_channels * sizeof(Channel));
    unpooled_weight_gradient(job);
    if (gradients.input != nullptr) unpooled_input_gradient(job, words);
  } else if (fits_lists(layer)) {
    sparse_weight_gradient(job);
    if (gradients.input != nullptr) sparse_input_gradient(job);
  } else {
    plain_kernels().backward(layer, weights, nullptr, input, delta, route, gradients, nullptr);
  }
}

// A new peak is rare, so one unsigned comparison tests both signs of each value.
[[gnu::flatten]] int32_t peak(const int32_t* gradient, size_t count) {
  uint32_t largest = 0;
  const auto take = [&](int32_t value) {
    if (__builtin_expect(static_cast<uint32_t>(value) + largest > 2 * largest, 0)) {
      largest = static_cast<uint32_t>(value < 0 ? -value : value);
      asm volatile("");  // a branch that is not taken costs less than instructions that are skipped
    }
  };
  for (const int32_t* end = gradient + count / 16 * 16; gradient != end; gradient += 16) {
    unrolled<4>([&](size_t block) {
      for_four_words(gradient + 4 * block, [&](size_t /*index*/, int32_t value) { take(value); });
    });
  }
  for (size_t i = 0; i < count % 16; ++i) take(gradient[i]);
  return static_cast<int32_t>(largest);
}

[[gnu::flatten]] int32_t narrow_peak(const int8_t* gradient, size_t count) {
  uint32_t largest = 0;  // in each byte
  const auto take = [&](size_t /*index*/, int32_t word) {
    int32_t other = 0;
    asm("ssub8 %1, %3, %2\n sel %1, %1, %2\n uqsub8 %1, %1, %0\n add %0, %1"
        : "+r"(largest), "=&r"(other)
        : "r"(word), "r"(0)
        : "cc");
  };
  for (const int8_t* end = gradient + count / 32 * 32; gradient != end; gradient += 32) {
    unrolled<2>([&](size_t block) { for_four_words(gradient + 16 * block, take); });
  }
  for (size_t i = 0; i < count % 32; ++i) take(0, static_cast<uint8_t>(gradient[i]));
  const auto bytes = bit_cast<std::array<uint8_t, 4>>(largest);
  return *std::max_element(bytes.begin(), bytes.end());
}

// Goes down kWidth channels at once, with their factors in registers.
template <size_t kWidth, typename Gradient>
[[gnu::flatten, gnu::noinline]] void delta_columns(const Layer& layer, const Gradient* gradient,
                                                   const int8_t* output, const float* factor,
                                                   int16_t* delta) {
  const size_t channels = layer.out_channels;
  std::array<float, kWidth> factors;
  unrolled<kWidth>([&](size_t i) { factors[i] = factor[i]; });
  for (const int8_t* end = output + layer.out_size(); output != end;
       gradient += channels, output += channels, delta += channels) {
    uint32_t distances = 0;  // from 127, in each byte: 0 or 1 where the output was clamped
    int32_t narrow = 0;      // four gradients, if they are int8
    unrolled<kWidth>([&](auto i) {
      if constexpr (i % 4 == 0) {
        constexpr size_t kCount = std::min<size_t>(kWidth, 4);
        std::memset(delta + i, 0, kCount * sizeof(int16_t));
        std::memcpy(&distances, output + i, kCount);
        if (sizeof(Gradient) == 1) std::memcpy(&narrow, gradient + i, kCount);
        asm volatile("usub8 %0, %0, %2" : "+r"(distances), "+r"(narrow) : "r"(0x7F7F7F7F) : "cc");
      }
      if ((distances & 0xFEU << 8 * (i % 4)) == 0) return;
      const int32_t value =
          sizeof(Gradient) == 1 ? static_cast<int8_t>(narrow >> 8 * (i % 4)) : gradient[i];
      // As in round_small; the offset that it leaves lies above the 16 bits that are stored.
      delta[i] = static_cast<int16_t>(
          bit_cast<uint32_t>(static_cast<float>(value) * factors[i] + 0x1.8p23F));
    });
  }
}

template <typename Gradient>
void deltas(const Layer& layer, const Gradient* gradient, const int8_t* output, const float* factor,
            int16_t* delta) {
  in_blocks<16, 4, 1>(layer.out_channels, [&](auto width, size_t c) {
    delta_columns<width>(layer, gradient + c, output + c, factor + c, delta + c);
  });
}

constexpr Kernels kM4{packed_bytes, scratch_bytes,   pack,        forward,       backward,
                      peak,         deltas<int32_t>, narrow_peak, deltas<int8_t>};

}  // namespace
}  // namespace m4

const Kernels& m4_kernels() { return m4::kM4; }

}  // namespace hfedsl::nn

#endif
