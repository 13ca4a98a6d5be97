#pragma once

// The host's kernels, written once for any vector unit. The including file first defines
// HFEDSL_VECTOR, the attribute that enables its instructions, and then supplies a `Unit` with:
//   Ints, Floats        vectors of kLanes 32-bit lanes
//   load, store         of the first `count` lanes, from and to values of 8, 16 or 32 bits
//   add_products        adds to each lane the two products of its int16 halves with a pair
//   multiply_q31        (a * b + 2^30) >> 31
//
// The forward pass and both gradients are the same matrix product, `multiply`. A row of its left
// side is a stretch of an int16 tensor, so overlapping windows are never copied. Zeros are
// multiplied like everything else: on a host that is cheaper than a mispredicted branch. Only
// behind a wide pool, whose routes say where the few deltas lie, is it cheaper to follow those.

#include "core/nn/kernels.h"
#include "core/nn/kernels_vector_layout.h"
#include "core/nn/quantize.h"

namespace hfedsl::nn::vector {

template <typename Unit>
class VectorKernels {
 public:
  static constexpr Kernels table() {
    return {packed_bytes, scratch_bytes, pack, forward, backward, peak, deltas};
  }

 private:
  using Ints = typename Unit::Ints;
  using Floats = typename Unit::Floats;
  static constexpr size_t kLanes = sizeof(Ints) / sizeof(int32_t);
  static constexpr uint32_t kWidePool = 8;

  // Row r's k-th pair is at left + r * left_row + k * left_step; its partners start at
  // right + k * right_step, one pair in each lane.
  struct Product {
    const int16_t* left;
    size_t left_row;
    size_t left_step;
    const int32_t* right;
    size_t right_step;
    size_t depth;
  };

  static size_t packed_bytes(const Layer& layer) { return Packed<kLanes>(layer, nullptr).bytes; }
  static size_t scratch_bytes(const Layer& layer) { return Scratch<kLanes>(layer, nullptr).bytes; }

  template <typename T>
  HFEDSL_VECTOR static Ints load(const T* from, size_t count = kLanes) {
    return Unit::load(from, count);
  }

  template <typename T>
  HFEDSL_VECTOR static void store(Ints lanes, T* to, size_t count = kLanes) {
    Unit::store(lanes, to, count);
  }

  HFEDSL_VECTOR static void add(Ints lanes, int32_t* to, size_t count) {
    store(load(to, count) + lanes, to, count);
  }

  HFEDSL_VECTOR static Ints pair_up(Ints low, Ints high) { return (low & 0xFFFF) | high * 65536; }

  // Stores or adds the first `count` lanes of each row. Rows go kRows at a time, to share each
  // load of the right side.
  template <bool kAdd, size_t kRows = 8>
  HFEDSL_VECTOR static void multiply(Product product, size_t rows, int32_t* to, size_t to_row,
                                     size_t count) {
    for (; rows >= kRows; rows -= kRows, product.left += kRows * product.left_row) {
      Ints sums[kRows] = {};
      for (size_t k = 0; k < product.depth; ++k) {
        const Ints right = load(product.right + k * product.right_step);
        const int16_t* left = product.left + k * product.left_step;
#pragma GCC unroll 8
        for (size_t r = 0; r < kRows; ++r) {
          int32_t pair = 0;
          std::memcpy(&pair, left + r * product.left_row, sizeof(pair));
          sums[r] = Unit::add_products(sums[r], right, pair);
        }
      }
#pragma GCC unroll 8
      for (size_t r = 0; r < kRows; ++r, to += to_row) {
        kAdd ? add(sums[r], to, count) : store(sums[r], to, count);
      }
    }
    if constexpr (kRows > 1) {
      if (rows > 0) multiply<kAdd, kRows / 2>(product, rows, to, to_row, count);
    }
  }

  HFEDSL_VECTOR static void pack(const Layer& layer, const Weights& weights, uint8_t* bytes) {
    const Packed<kLanes> packed(layer, bytes);
    std::memset(bytes, 0, packed.bytes);
    const size_t fan_in = layer.fan_in();
    const size_t channels = layer.out_channels;
    const size_t inputs = layer.in_channels;
    for (size_t c = 0; c < packed.width; ++c) {
      const Requantizer requantizer(c < channels ? output_multiplier(layer, weights.scale[c])
                                                 : 0.25F);
      packed.mantissa_q31[c] = requantizer.mantissa_q31;
      packed.shift[c] = requantizer.shift;
    }
    for (size_t c = 0; c < channels; ++c) {
      const int8_t* row = weights.values + c * fan_in;
      int32_t* to = packed.forward + c / kLanes * kLanes * packed.forward_depth + c % kLanes;
      for (size_t k = 0; k < fan_in / 2; ++k) {
        to[k * kLanes] = (row[2 * k] & 0xFFFF) | row[2 * k + 1] * 65536;
      }
      if (fan_in % 2 != 0) to[fan_in / 2 * kLanes] = row[fan_in - 1] & 0xFFFF;
    }
    for (size_t first = 0; first < inputs; first += kLanes) {
      for (size_t tap = 0; tap < layer.kernel; ++tap) {
        int32_t* to = packed.backward + first * packed.backward_depth +
                      (layer.kernel - 1 - tap) * packed.width / 2 * kLanes;
        for (size_t c = 0; c < channels; c += 2, to += kLanes) {
          const int8_t* from = weights.values + c * fan_in + tap * inputs + first;
          const Ints high = c + 1 < channels ? load(from + fan_in, inputs - first) : Ints{};
          store(pair_up(load(from, inputs - first), high), to);
        }
      }
    }
  }

  HFEDSL_VECTOR static void center(const Layer& layer, const int8_t* __restrict input,
                                   const Scratch<kLanes>& scratch) {
    const size_t before = size_t{layer.pad_before} * layer.in_channels;
    const size_t size = layer.in_size();
    const auto zero = static_cast<int16_t>(layer.in_zero);
    int16_t* __restrict to = scratch.input + before;
    std::fill(scratch.input, to, 0);
    for (size_t i = 0; i < size; ++i) to[i] = static_cast<int16_t>(input[i] - zero);
    std::fill(to + size, scratch.input + scratch.input_size, 0);
  }

  HFEDSL_VECTOR static void forward(const Layer& table_row, const Weights& weights,
                                    const uint8_t* packed_form, const int8_t* input, int8_t* output,
                                    uint8_t* route, uint8_t* memory) {
    const Layer layer = table_row;  // a copy, which stores of bytes cannot alias
    const Packed<kLanes> packed(layer, const_cast<uint8_t*>(packed_form));
    const Scratch<kLanes> scratch(layer, memory);
    center(layer, input, scratch);
    for (size_t first = 0; first < layer.out_channels; first += kLanes) {
      multiply<false>({scratch.input, scratch.step, 2,
                       packed.forward + first * packed.forward_depth, kLanes, packed.forward_depth},
                      scratch.positions, scratch.sums, kLanes, kLanes);
      const size_t count = layer.out_channels - first;
      const Ints bias = load(weights.bias + first, count);
      const Ints mantissa_q31 = load(packed.mantissa_q31 + first);
      const Ints shift = load(packed.shift + first);
      const Ints half = (Ints{} + 1) << (shift - 1);
      const int32_t* sums = scratch.sums;
      for (size_t at = first; at < layer.out_size(); at += layer.out_channels) {
        Ints largest = load(sums);
        Ints where{};
        sums += kLanes;
        for (uint32_t place = 1; place < layer.pool; ++place, sums += kLanes) {
          const Ints larger = load(sums) > largest;
          where = larger ? Ints{} + static_cast<int32_t>(place) : where;
          largest = larger ? load(sums) : largest;
        }
        const Ints high = Unit::multiply_q31(largest + bias, mantissa_q31);
        Ints value = ((high + half + (high >> 31)) >> shift) - (layer.relu ? 128 : 0);
        value = value < -128 ? Ints{} - 128 : value;
        store(value > 127 ? Ints{} + 127 : value, output + at, count);
        if (route != nullptr) store(where, reinterpret_cast<int8_t*>(route) + at, count);
      }
    }
  }

  // Undoes the pool and the stride, and sums the biases' gradient on the way.
  HFEDSL_VECTOR static void spread(const Layer& layer, const int16_t* delta, const uint8_t* route,
                                   const Scratch<kLanes>& scratch, int32_t* biases) {
    std::fill_n(scratch.spread, scratch.spread_size, 0);
    for (size_t first = 0; first < layer.out_channels; first += kLanes) {
      const size_t count = layer.out_channels - first;
      int16_t* to = scratch.first_delta + first;
      Ints total{};
      for (size_t at = first; at < layer.out_size(); at += layer.out_channels) {
        const Ints value = load(delta + at, count);
        const Ints where =
            route == nullptr ? Ints{} : load(reinterpret_cast<const int8_t*>(route) + at, count);
        total += value;
        for (uint32_t place = 0; place < layer.pool; ++place, to += scratch.delta_step) {
          store(value & (where == static_cast<int32_t>(place)), to);
        }
      }
      add(total, biases + first, count);
    }
  }

  // Each delta goes straight to the position that won its pool.
  HFEDSL_VECTOR static void backward_routed(const Layer layer, const Weights& weights,
                                            const int16_t* delta, const uint8_t* route,
                                            const ConvGradients& gradients,
                                            const Scratch<kLanes> scratch) {
    const size_t fan_in = layer.fan_in();
    const size_t size = layer.out_size();
    int32_t* padded = scratch.input_pairs;  // the input's gradient, with its padding's
    std::fill_n(padded, scratch.input_pairs_size, 0);
    for (size_t c = 0; c < layer.out_channels; ++c) {
      for (size_t at = c; at < size; at += layer.out_channels) gradients.biases[c] += delta[at];
      for (size_t first = 0; first < fan_in; first += kLanes) {
        const Ints row = load(weights.values + c * fan_in + first, fan_in - first);
        Ints sums{};
        for (size_t at = c, pool = 0; at < size; at += layer.out_channels, pool += layer.pool) {
          const size_t start = (pool + route[at]) * scratch.step + first;
          const int32_t alone = delta[at] & 0xFFFF;  // paired with 0, so that signs drop out
          sums = Unit::add_products(sums, load(scratch.input + start), alone);
          store(Unit::add_products(load(padded + start), row, alone), padded + start);
        }
        add(sums, gradients.weights + c * fan_in + first, fan_in - first);
      }
    }
    if (gradients.input == nullptr) return;
    const size_t before = size_t{layer.pad_before} * layer.in_channels;
    const size_t reached = std::min(layer.in_size(), scratch.input_pairs_size - before);
    std::copy_n(padded + before, reached, gradients.input);
    std::fill(gradients.input + reached, gradients.input + layer.in_size(), 0);
  }

  HFEDSL_VECTOR static void backward(const Layer& table_row, const Weights& weights,
                                     const uint8_t* packed_form, const int8_t* input,
                                     const int16_t* delta, const uint8_t* route,
                                     const ConvGradients& gradients, uint8_t* memory) {
    const Layer layer = table_row;
    const Packed<kLanes> packed(layer, const_cast<uint8_t*>(packed_form));
    const Scratch<kLanes> scratch(layer, memory);
    center(layer, input, scratch);
    if (route != nullptr && layer.pool >= kWidePool)
      return backward_routed(layer, weights, delta, route, gradients, scratch);
    spread(layer, delta, route, scratch, gradients.biases);

    // The weights' gradient sums over positions, so both sides pair each with the next.
    const size_t pairs = (scratch.positions + 1) / 2;
    for (size_t i = 0; i < scratch.input_pairs_size; i += kLanes) {
      store(pair_up(load(scratch.input + i), load(scratch.input + i + scratch.step)),
            scratch.input_pairs + i);
    }
    for (size_t k = 0; k < pairs; ++k) {
      const int16_t* from = scratch.first_delta + 2 * k * scratch.delta_step;
      for (size_t c = 0; c < packed.width; c += kLanes) {
        const Ints both = pair_up(load(from + c), load(from + scratch.delta_step + c));
        std::memcpy(scratch.delta_pairs + 2 * (k * packed.width + c), &both, sizeof(both));
      }
    }
    for (size_t first = 0; first < layer.fan_in(); first += kLanes) {
      multiply<true>({scratch.delta_pairs, 2, 2 * packed.width, scratch.input_pairs + first,
                      2 * scratch.step, pairs},
                     layer.out_channels, gradients.weights + first, layer.fan_in(),
                     layer.fan_in() - first);
    }
    if (gradients.input == nullptr) return;
    for (size_t first = 0; first < layer.in_channels; first += kLanes) {
      multiply<false>(
          {scratch.spread, packed.width, 2, packed.backward + first * packed.backward_depth, kLanes,
           packed.backward_depth},
          layer.length, gradients.input + first, layer.in_channels, layer.in_channels - first);
    }
  }

  HFEDSL_VECTOR static int32_t peak(const int32_t* gradient, size_t count) {
    int32_t largest = 0;
    for (size_t i = 0; i < count; ++i)
      largest = std::max(largest, gradient[i] < 0 ? -gradient[i] : gradient[i]);
    return largest;
  }

  HFEDSL_VECTOR static void deltas(const Layer& layer, const int32_t* gradient,
                                   const int8_t* output, const float* factor, int16_t* delta) {
    const size_t channels = layer.out_channels;
    const size_t size = layer.out_size();
    for (size_t first = 0; first < channels; first += kLanes) {
      const size_t count = channels - first;
      const auto factors = reinterpret_cast<Floats>(load(factor + first, count));
      for (size_t at = first; at < size; at += channels) {
        const Ints value = load(output + at, count);
        // As in round_small; the offset that it leaves lies above the 16 bits that are stored.
        const Floats rounded =
            __builtin_convertvector(load(gradient + at, count), Floats) * factors + 0x1.8p23F;
        store(reinterpret_cast<Ints>(rounded) & (value != -128) & (value != 127), delta + at,
              count);
      }
    }
  }
};

}  // namespace hfedsl::nn::vector
