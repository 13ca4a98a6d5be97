#pragma once

// The memory that the Cortex-M4 kernels take. Portable, so that a host can tell what fits a board.

#include <algorithm>

#include "core/nn/layer.h"

namespace hfedsl::nn::m4 {

constexpr size_t kTile = 6;              // positions that are summed at once
constexpr size_t kPairTile = 4;          // the same, for each of two or three channels
constexpr size_t kWeightRegisters = 32;  // the FPU's, which hold a segment's weights
constexpr size_t kShortWords = 4;        // of two weights each, that kernels_m4_short.cpp holds
constexpr size_t kShortPool = 4;         // the widest that it takes
constexpr size_t kSlideGroups = 16;      // of three steps, in one pass of kernels_m4_slide.h
constexpr size_t kSlideRows = 26;        // positions whose deltas are laid out for it at once

// What turns a channel's sum of raw int8 products into an output.
struct Channel {
  int32_t bias;      // less the input's zero point times the sum of the weights
  int32_t mantissa;  // twice mantissa_q31, less 2^32
  int32_t divisor;   // -2^(32 - shift)
};

// The same for kernels_m4_short.cpp, with the weights. Its routine reads it in this order.
struct ShortChannel {
  int32_t bias;
  int32_t mantissa;  // 0 in the first channel, if any channel's scale or bias is out of its range
  int32_t offset;    // the roundings and the output's zero point
  std::array<int16_t, 2 * kShortWords> weights;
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
  size_t lines = 1;          // channels that are summed at once; kernels_m4_pairs.h takes 2 or 3
  size_t rows = 0;           // of input, for those
  size_t line_segments = 0;  // that a line can add up; packing finds it from the weights

  // Takes the way that costs the fewest cycles.
  explicit Plan(const Layer& layer) {
    const size_t taps = (layer.kernel + layer.stride - 1) / layer.stride;  // a stride apart
    const auto runs_of = [&](size_t run_words) {
      const size_t span = 2 * run_words * layer.stride;
      const size_t rest = std::min<size_t>(layer.stride, layer.kernel % span);
      return (layer.kernel / span * layer.stride + rest) * layer.in_channels;
    };
    // The last tile's sums lack the shares of the inputs after it.
    const auto tiles_of = [&](size_t size, size_t lag) {
      return (positions(layer) + std::min(taps - 1, lag) + size - 1) / size;
    };
    constexpr std::array<size_t, 3> kRunCycles{8, 12, 18};
    size_t least = SIZE_MAX;
    for (size_t candidate = 1; candidate <= kRunCycles.size(); ++candidate) {
      const size_t count = runs_of(candidate);
      const size_t needed = tiles_of(kTile, candidate == 2 ? 3 : 1);
      if (needed * count * kRunCycles[candidate - 1] > least) continue;
      least = needed * count * kRunCycles[candidate - 1];
      words = candidate, runs = count, tiles = needed;
    }
    // Pairs have cheaper runs and dearer tiles. Each total is summing, then laying out, as counted
    // from the routines' instructions.
    const size_t passes = (runs * words + kWeightRegisters - 1) / kWeightRegisters;
    least = layer.out_channels * (least + passes * (15 * tiles + 45) - 6 * tiles) +
            runs * (16 * tiles + 25);
    const size_t pair_runs = runs_of(1);
    const size_t pair_tiles = tiles_of(kPairTile, 1);
    const size_t pair_rows = pair_tiles + (taps - 1) / 2;
    for (size_t count = 2; count <= (taps == 1 ? 3 : 2); ++count) {
      const size_t tile_cycles = 9 * pair_runs + pair_runs / 5 + (count == 2 ? 25 : 75);
      const size_t cycles =
          (layer.out_channels + count - 1) / count * (pair_tiles * tile_cycles + 30) +
          pair_rows * (10 * step(layer) + 20);
      if (cycles >= least) continue;
      least = cycles;
      words = 1, runs = pair_runs, tiles = pair_tiles, lines = count, rows = pair_rows;
    }
    input_words = words == 3 ? 5 : 3;
    segment_runs = kWeightRegisters / words;
    segments = (runs + segment_runs - 1) / segment_runs;
  }

  bool paired() const { return lines > 1; }
  size_t groups(const Layer& layer) const { return (layer.out_channels + lines - 1) / lines; }
  // The weights of the channels that are summed at once: two columns of words if paired, else one.
  size_t columns() const { return paired() ? 2 : 1; }
  size_t group_words() const { return columns() * runs * words; }
  size_t first_tap(const Layer& layer, size_t run) const {
    const size_t index = run / layer.in_channels;
    return index / layer.stride * 2 * words * layer.stride + index % layer.stride;
  }
  // Of a segment of `count` runs; kernels_m4_tiles.h has the layout.
  size_t stream_words(size_t count) const {
    return tiles * (count * input_words + 1) + input_words + 1;
  }
  size_t laid_out_words(const Layer& layer) const {
    if (paired()) return 2 * rows * step(layer);
    return tiles * runs * input_words + segments * stream_words(0);
  }
  // Of the input and its padding, as far as the tiles read it; if paired, of one row.
  size_t padded_bytes(const Layer& layer) const {
    if (paired()) return 4 * step(layer);
    return ((tiles * kTile + 4) * layer.stride + layer.kernel) * layer.in_channels;
  }
  // Of all lines, as far as they are read.
  size_t line_words() const {
    return paired() ? lines * tiles * kPairTile + kTile : tiles * kTile + 2;
  }
};

// On the board, whose size_t is one word.
constexpr size_t kPlanBytes = sizeof(Plan) / sizeof(size_t) * 4;

// Whether kernels_m4_unpooled.cpp does the backward pass.
inline bool is_unpooled(const Layer& layer) {
  return layer.kernel == 3 && layer.stride == 1 && layer.pool == 1 && layer.out_length >= 12 &&
         layer.in_channels % 2 == 0 && layer.out_channels % 2 == 0;
}

inline size_t short_words(const Layer& layer) { return (layer.fan_in() + 1) / 2; }

// Whether kernels_m4_short.cpp may do the forward pass, when that writes no routes.
inline bool is_short(const Layer& layer) {
  const size_t registers = short_words(layer) + (layer.pool > 1 ? 1 : 0);  // one for the largest
  return registers <= kShortWords && layer.pool <= kShortPool && layer.relu && !is_dense(layer);
}

// The Channels come first, then an unpooled layer's backward weights, a short layer's
// ShortChannels, the Plan, and the runs' weights, [group][run][word or column]. Dense layers use
// their weights where they lie.
inline size_t short_offset(const Layer& layer) {
  return layer.out_channels * sizeof(Channel) + (is_unpooled(layer) ? 2 * layer.weight_count() : 0);
}

inline size_t runs_offset(const Layer& layer) {
  return short_offset(layer) + (is_short(layer) ? layer.out_channels * sizeof(ShortChannel) : 0);
}

inline size_t packed_bytes(const Layer& layer) {
  if (is_dense(layer)) return runs_offset(layer);
  const Plan plan(layer);
  if (plan.paired()) {
    return runs_offset(layer) + kPlanBytes + 4 * plan.groups(layer) * plan.group_words();
  }
  // The last segment, too, is read as if it filled the registers.
  const size_t last_segment =
      (layer.out_channels - 1) * plan.runs + (plan.segments - 1) * plan.segment_runs;
  return runs_offset(layer) + kPlanBytes + 4 * (last_segment * plan.words + kWeightRegisters);
}

inline size_t forward_scratch_bytes(const Layer& layer) {
  if (is_dense(layer)) return 3 * round_up(layer.fan_in(), 8);  // the input, widened and as it is
  const Plan plan(layer);
  // The padded input is dead once it is laid out; the lines and their sums then take its place.
  const size_t sums = plan.lines * round_up(positions(layer), kTile);
  const size_t for_lines = 4 * plan.laid_out_words(layer) +
                           std::max(4 * (plan.line_words() + sums), plan.padded_bytes(layer));
  if (!is_short(layer)) return for_lines;
  return std::max(for_lines, 4 * positions(layer) * short_words(layer) + reach(layer) + 1);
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
