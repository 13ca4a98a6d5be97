#pragma once

// The memory that the Cortex-M4 kernels take. Portable, so that a host can tell what fits a board.

#include <algorithm>

#include "core/nn/layer.h"

namespace hfedsl::nn::m4 {

constexpr size_t kTile = 6;              // positions that are summed at once
constexpr size_t kWeightRegisters = 32;  // the FPU's, which hold a segment's weights
constexpr size_t kSlideGroups = 16;      // of three steps, in one pass of kernels_m4_slide.h
constexpr size_t kSlideRows = 26;        // positions whose deltas are laid out for it at once

// What turns a channel's sum of raw int8 products into an output.
struct Channel {
  int32_t bias;      // less the input's zero point times the sum of the weights
  int32_t mantissa;  // twice mantissa_q31, less 2^32
  int32_t divisor;   // -2^(32 - shift)
};

inline size_t positions(const Layer& layer) { return size_t{layer.out_length} * layer.pool; }
inline size_t step(const Layer& layer) { return size_t{layer.stride} * layer.in_channels; }
inline bool is_dense(const Layer& layer) { return positions(layer) == 1; }
// From the first position's first tap to the last one's last, padding included.
inline size_t reach(const Layer& layer) {
  return (positions(layer) - 1) * step(layer) + layer.fan_in();
}

// A convolution as a sum of runs. A run is 2 * words taps of one input channel that lie `stride`
// apart, so that it slides one tap for each output whatever the stride. Run r reads channel
// r % in_channels. A segment is as many runs as the weight registers hold.
struct Plan {
  size_t words = 1;        // of weights, in a run
  size_t input_words = 0;  // that a run reads for one tile
  size_t runs = 0;
  size_t segment_runs = 0;
  size_t segments = 0;
  size_t tiles = 0;

  explicit Plan(const Layer& layer) {
    constexpr std::array<size_t, 3> kRunCycles{8, 12, 18};
    size_t least = SIZE_MAX;
    for (size_t candidate = 1; candidate <= kRunCycles.size(); ++candidate) {
      const size_t span = 2 * candidate * layer.stride;
      const size_t count =
          layer.kernel / span * layer.stride + std::min<size_t>(layer.stride, layer.kernel % span);
      // The last tile's sums lack the shares of the inputs after it.
      const size_t taps = (layer.kernel + layer.stride - 1) / layer.stride;
      const size_t lag = std::min<size_t>(taps - 1, candidate == 2 ? 3 : 1);
      const size_t needed = (positions(layer) + lag + kTile - 1) / kTile;
      if (needed * count * kRunCycles[candidate - 1] > least) continue;
      least = needed * count * kRunCycles[candidate - 1];
      words = candidate;
      runs = count * layer.in_channels;
      tiles = needed;
    }
    input_words = words == 3 ? 5 : 3;
    segment_runs = kWeightRegisters / words;
    segments = (runs + segment_runs - 1) / segment_runs;
  }

  size_t first_tap(const Layer& layer, size_t run) const {
    const size_t index = run / layer.in_channels;
    return index / layer.stride * 2 * words * layer.stride + index % layer.stride;
  }
  // Of a segment of `count` runs; kernels_m4_tiles.h has the layout.
  size_t stream_words(size_t count) const {
    return tiles * (count * input_words + 1) + input_words + 1;
  }
  size_t all_stream_words() const {
    return tiles * runs * input_words + segments * stream_words(0);
  }
  // Of the input and its padding, as far as the tiles read it.
  size_t padded_bytes(const Layer& layer) const {
    return ((tiles * kTile + 4) * layer.stride + layer.kernel) * layer.in_channels;
  }
  size_t line_words() const { return tiles * kTile + 2; }
};

// Whether kernels_m4_unpooled.cpp does the backward pass.
inline bool is_unpooled(const Layer& layer) {
  return layer.kernel == 3 && layer.stride == 1 && layer.pool == 1 && layer.out_length >= 12 &&
         layer.in_channels % 2 == 0 && layer.out_channels % 2 == 0;
}

// The channels come first, then an unpooled layer's backward weights, then the number of segments
// that a line can add up, then the runs' weights, [out channel][run][word]. Dense layers use their
// weights where they lie.
inline size_t runs_offset(const Layer& layer) {
  return layer.out_channels * sizeof(Channel) + (is_unpooled(layer) ? 2 * layer.weight_count() : 0);
}

inline size_t packed_bytes(const Layer& layer) {
  if (is_dense(layer)) return runs_offset(layer);
  const Plan plan(layer);
  // The last segment, too, is read as if it filled the registers.
  const size_t last_segment =
      (layer.out_channels - 1) * plan.runs + (plan.segments - 1) * plan.segment_runs;
  return runs_offset(layer) + 4 * (1 + last_segment * plan.words + kWeightRegisters);
}

inline size_t forward_scratch_bytes(const Layer& layer) {
  if (is_dense(layer)) return 3 * round_up(layer.fan_in(), 8);  // the input, widened and as it is
  const Plan plan(layer);
  // The padded input is dead once it is in the streams; two lines then take its place.
  return 4 * plan.all_stream_words() + std::max(8 * plan.line_words(), plan.padded_bytes(layer));
}

inline size_t backward_scratch_bytes(const Layer& layer) {
  if (!is_unpooled(layer)) {
    const size_t for_weights = 4 * (layer.out_length + 1) + 2 * (reach(layer) + 1);
    return std::max<size_t>(for_weights, 4 * layer.pool * (layer.out_channels + 1));
  }
  const size_t length = round_up(layer.out_length, 6);
  const size_t steps = std::min(length / 2, 3 * kSlideGroups);
  const size_t for_weights = 8 * steps + (4 * (steps + 2) + length + 2) * layer.in_channels + 2;
  return std::max<size_t>(for_weights, 2 * kSlideRows * layer.out_channels);
}

inline size_t scratch_bytes(const Layer& layer) {
  return std::max(forward_scratch_bytes(layer), backward_scratch_bytes(layer));
}

}  // namespace hfedsl::nn::m4
