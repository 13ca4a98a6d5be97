#pragma once

// The memory that the host's kernels take. A pair is two int16 values in one 32-bit lane.

#include <algorithm>

#include "core/arena.h"
#include "core/nn/layer.h"

namespace hfedsl::nn::vector {

constexpr size_t kLineBytes = 64;

// A vector that straddles two cache lines costs two loads.
inline uint8_t* on_a_line(uint8_t* memory) {
  return memory + (0 - reinterpret_cast<uintptr_t>(memory)) % kLineBytes;
}

template <size_t kLanes>
struct Packed {
  size_t width;  // output channels, in whole vectors
  size_t forward_depth;
  size_t backward_depth;
  int32_t* mantissa_q31;
  int32_t* shift;
  int32_t* forward;   // [vector of out channels][pair along the fan-in][lane]
  int32_t* backward;  // [vector of in channels][tap, last first][pair of out channels][lane]
  size_t bytes;

  Packed(const Layer& layer, uint8_t* memory)
      : width(round_up(layer.out_channels, kLanes)),
        forward_depth((layer.fan_in() + 1) / 2),
        backward_depth(layer.kernel * width / 2) {
    Arena arena(on_a_line(memory));
    mantissa_q31 = arena.take<int32_t>(width);
    shift = arena.take<int32_t>(width);
    forward = arena.take<int32_t>(width * forward_depth);
    backward = arena.take<int32_t>(round_up(layer.in_channels, kLanes) * backward_depth);
    bytes = arena.used() + kLineBytes;
  }
};

template <size_t kLanes>
struct Scratch {
  size_t positions;   // before pooling
  size_t step;        // from one position's input to the next one's
  size_t delta_step;  // the same, in `spread`
  size_t input_pairs_size;
  size_t input_size;
  size_t spread_size;
  int16_t* input;        // less its zero point, with zeros for padding
  int32_t* sums;         // [position][lane]
  int32_t* input_pairs;  // input[i] with input[i + step]
  int16_t* delta_pairs;  // [pair of positions][out channel][2]
  // [input position][out channel]: deltas among zeros, so that the input's gradient is a
  // convolution of stride 1.
  int16_t* spread;
  int16_t* first_delta;
  size_t bytes;

  Scratch(const Layer& layer, uint8_t* memory)
      : positions(size_t{layer.out_length} * layer.pool),
        step(size_t{layer.stride} * layer.in_channels) {
    const size_t width = round_up(layer.out_channels, kLanes);
    const size_t rows = size_t{layer.length} + layer.kernel;
    delta_step = layer.stride * width;
    input_pairs_size = round_up((positions - 1) * step + round_up(layer.fan_in(), kLanes), kLanes);
    input_size = std::max(input_pairs_size + step, (rows - 1) * layer.in_channels);
    spread_size = (rows + layer.stride - 1) * width;
    Arena arena(on_a_line(memory));
    input = arena.take<int16_t>(round_up(input_size, kLineBytes / 2));
    sums = arena.take<int32_t>(positions * kLanes);
    input_pairs = arena.take<int32_t>(input_pairs_size);
    delta_pairs = arena.take<int16_t>(round_up(positions, 2) * width);
    spread = arena.take<int16_t>(spread_size);
    first_delta =
        memory == nullptr ? nullptr : spread + (layer.kernel - 1 - layer.pad_before) * width;
    bytes = arena.used() + kLineBytes;
  }
};

}  // namespace hfedsl::nn::vector
