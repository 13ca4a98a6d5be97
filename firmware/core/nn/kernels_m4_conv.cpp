// The Cortex-M4's forward convolution: lay the input out as streams or rows, then, for one to three
// channels at a time, run a tile routine over them and turn its lines of sums into outputs.

#include "core/nn/kernels.h"

#if defined(HFEDSL_KERNELS_M4)

#include <cstdlib>
#include <new>

#include "core/nn/kernels_m4.h"
#include "core/nn/kernels_m4_finish.h"
#include "core/nn/kernels_m4_pairs.h"
#include "core/nn/kernels_m4_streams.h"
#include "core/nn/kernels_m4_tiles.h"

namespace hfedsl::nn::m4 {
namespace {

void lay_out_streams(const Layer& layer, const Plan& plan, const int8_t* input, int8_t* spare,
                     int32_t* stream) {
  const int8_t* padded = input;
  if (const size_t bytes = plan.padded_bytes(layer);
      layer.pad_before > 0 || bytes > layer.in_size()) {
    pad_input(layer, input, spare, bytes);
    padded = spare;
  }
  const TileRoutine& routine = hfedsl_tile_routines[plan.words - 1];
  const size_t words = plan.input_words;
  for (size_t segment = 0; segment < plan.segments; ++segment) {
    const size_t first = segment * plan.segment_runs;
    const size_t runs = std::min(plan.segment_runs, plan.runs - first);
    const size_t tile_words = runs * words + 1;
    const Tiling tiling{step(layer), 4 * tile_words, plan.tiles};
    for (size_t run = 0, count = 0; run < runs; run += count) {
      const size_t channel = (first + run) % layer.in_channels;
      count = std::min<size_t>(runs - run, layer.in_channels - channel);
      call(hfedsl_lay_out_routines[words == 5 ? 1 : 0],
           padded + plan.first_tap(layer, first + run) * layer.in_channels + channel,
           stream + 1 + run * words, &tiling, count);
    }
    const size_t in_line = segment % plan.line_segments;
    const auto entry = static_cast<int32_t>(routine.entry(runs, in_line > 0));
    for (int32_t* end = stream + plan.tiles * tile_words; stream != end; stream += tile_words)
      *stream = entry;
    const bool ends_line = in_line + 1 == plan.line_segments || segment + 1 == plan.segments;
    *stream++ = static_cast<int32_t>(ends_line ? routine.exit : routine.next_segment);
    for (size_t i = 0; i < words; ++i) store_word(stream++, 0);
  }
}

void pack_taps(const Layer& layer, const Plan& plan, const int8_t* values, int32_t* words) {
  const size_t group_words = plan.group_words();
  if (plan.paired()) {  // an odd channel's partner has weights of 0
    std::fill_n(words + (plan.groups(layer) - 1) * group_words, group_words, 0);
  }
  for (size_t run = 0; run < plan.runs; ++run) {
    const size_t first = run - run % plan.segment_runs;
    const size_t runs = std::min(plan.segment_runs, plan.runs - first);
    const size_t slot = plan.paired() ? 2 * run : first + TileRoutine::slot(run - first, runs);
    size_t at = plan.first_tap(layer, run) * layer.in_channels + run % layer.in_channels;
    for (size_t word = 0; word < plan.words; ++word, at += 2 * step(layer)) {
      const size_t fan_in = layer.fan_in();
      const size_t next = at + step(layer);
      // A tap past the kernel's end reads the row's first weight, times 0.
      const size_t early = at < fan_in ? at : 0;
      const size_t late = next < fan_in ? next : 0;
      const int32_t early_factor = at < fan_in ? 2 * kField : 0;
      const int32_t late_factor = next < fan_in ? 2 : 0;
      int32_t* to = words + slot * plan.words + word;
      const int8_t* row = values;
      size_t to_next = plan.paired() ? 1 : group_words;  // in pairs, near and far by turns
      const size_t to_next_but_one = 2 * plan.runs * plan.words;
      for (size_t left = layer.out_channels; left > 0; --left, row += fan_in) {
        *to = row[early] * early_factor + row[late] * late_factor;
        to += to_next;
        to_next = to_next_but_one - to_next;
      }
    }
  }
}

// Each run is one weight of a row. Channels past the last have weights of 0.
void pack_triples(const Layer& layer, const int8_t* values, int32_t* words) {
  const size_t fan_in = layer.fan_in();
  for (size_t first = 0; first < layer.out_channels; first += 3, values += 2 * fan_in) {
    const size_t count = layer.out_channels - first;
    for (const int8_t* end = values + fan_in; values != end; ++values) {
      const int32_t second = count > 1 ? values[fan_in] : 0;
      const int32_t third = count > 2 ? values[2 * fan_in] : 0;
      *words++ = 2 * (*values + second * kField);
      *words++ = 2 * (second + third * kField);
    }
  }
}

// Whether no input can overflow a field, if each line adds up `line_words` of a column's weights.
bool fields_hold(const Plan& plan, const int32_t* all_words, size_t groups, size_t line_words) {
  const size_t column_words = plan.runs * plan.words;
  const size_t apart = plan.columns();
  for (size_t column = 0; column < groups * apart; ++column) {
    const int32_t* words = all_words + column / apart * plan.group_words() + column % apart;
    for (size_t first = 0; first < column_words; first += line_words) {
      int32_t weight = 0;
      for (const int32_t* end = words + apart * std::min(line_words, column_words - first);
           words != end; words += apart) {
        const int32_t late = static_cast<int8_t>(*words >> 1);
        weight += std::abs(late) + std::abs((*words + kField) >> 22);
      }
      if (weight > kFieldWeight) return false;
    }
  }
  return true;
}

// Layers with one line, a ReLU and a common pool go from the line to the output in one pass.
const FinishRoutine* one_pass(const Layer& layer, bool one_line, bool routes) {
  if (!one_line || !layer.relu) return nullptr;
  for (const FinishRoutine& routine : hfedsl_finish_routines) {
    if (routine.pool == layer.pool && (routine.routes != 0) == routes) return &routine;
  }
  return nullptr;
}

// The others add up their lines, taken apart as in kernels_m4_finish.h, and then pool.
template <bool kFirst>
[[gnu::noinline, gnu::flatten]] void add_line(const int32_t* line, size_t count, int32_t bias,
                                              int32_t* sums) {
  int32_t low = line[0];
  for (const int32_t* end = sums + count; sums != end; sums += kTile, line += kTile) {
    unrolled<kTile / 2>([&](auto pair) {
      constexpr size_t kAt = 2 * pair;
      int32_t even = kFirst ? bias : sums[kAt];
      int32_t odd = kFirst ? bias : sums[kAt + 1];
      const auto middle = static_cast<uint32_t>(low) >> 11;
      uint32_t high = 0;
      asm("ldr %0, %2\n ldr %1, %3"
          : "=&r"(high), "=r"(low)
          : "m"(line[kAt + 1]), "m"(line[kAt + 2]));
      even = add_high(even, static_cast<int32_t>(middle | high << 21), kField);
      odd = add_high(odd, static_cast<int32_t>(high + (static_cast<uint32_t>(low) << 10)), kField);
      store_word(sums + kAt, even);
      store_word(sums + kAt + 1, odd);
    });
  }
}

// A kPool of 0 stands for the layer's own.
template <size_t kPool, bool kRelu>
[[gnu::flatten]] void finish_sums(const Layer& layer, const int32_t* sums, const Channel& constants,
                                  int8_t* output, uint8_t* route) {
  const Channel channel = constants;
  const size_t pool = kPool > 0 ? kPool : layer.pool;
  const size_t stride = layer.out_channels;
  for (size_t at = 0, end = layer.out_size(); at != end; at += stride, sums += pool) {
    int32_t largest = sums[0];
    size_t where = 0;
    const auto take = [&](size_t place) {
      if (sums[place] > largest) where = place;
      largest = std::max(largest, sums[place]);
    };
    unrolled<kPool>(take);
    for (size_t place = 1; kPool == 0 && place < pool; ++place) take(place);
    output[at] = requantize<kRelu>(largest, channel);
    if (route != nullptr) route[at] = static_cast<uint8_t>(where);
  }
}

auto second_pass(const Layer& layer) {
  constexpr std::array kByPool{finish_sums<0, true>, finish_sums<1, true>, finish_sums<2, true>,
                               finish_sums<3, true>, finish_sums<4, true>};
  if (!layer.relu) return finish_sums<0, false>;
  return kByPool[layer.pool < kByPool.size() ? layer.pool : 0];
}

}  // namespace

void conv_pack(const Layer& layer, const Weights& weights, int32_t* packed) {
  Plan plan(layer);
  int32_t* words = packed + kPlanBytes / 4;
  if (plan.lines == 3) {
    pack_triples(layer, weights.values, words);
  } else {
    pack_taps(layer, plan, weights.values, words);
  }
  // Trained weights are mostly far below 127, so a line usually holds several segments.
  size_t segments = plan.segments;
  while (segments > 1 &&
         !fields_hold(plan, words, plan.groups(layer), segments * plan.segment_runs * plan.words)) {
    segments = (segments + 1) / 2;
  }
  plan.line_segments = segments;
  new (packed) Plan(plan);
}

void conv_forward(const Layer& layer, const Channel* channels, const int8_t* input, int8_t* output,
                  uint8_t* route, uint8_t* scratch) {
  const auto* packed = reinterpret_cast<const uint8_t*>(channels) + runs_offset(layer);
  const Plan& plan = *reinterpret_cast<const Plan*>(packed);
  const auto* weights = reinterpret_cast<const int32_t*>(packed + kPlanBytes);
  const size_t line_segments = plan.line_segments;
  auto* stream = reinterpret_cast<int32_t*>(scratch);
  int32_t* written = stream + plan.laid_out_words(layer);
  auto* spare = reinterpret_cast<int8_t*>(written);
  const int32_t* line = written + (plan.words == 2 ? 2 : 0);  // those sums start a pair early
  const size_t to_next_line = plan.paired() ? plan.tiles * kPairTile : 0;
  uintptr_t tiles = hfedsl_tile_routines[plan.words - 1].start;
  if (plan.paired()) {
    tiles = plan.lines == 3 ? reinterpret_cast<uintptr_t>(triple_routine)
                            : reinterpret_cast<uintptr_t>(hfedsl_pair_routine);
    lay_out_rows(layer, plan, input, spare, stream);
    written[plan.lines * to_next_line] = 0;  // the next sum's share of the last position
  } else {
    lay_out_streams(layer, plan, input, spare, stream);
  }
  PairedRuns paired{};
  // What the tile routine reads for the line that starts with this segment.
  const auto input_from = [&](size_t segment) -> const void* {
    if (!plan.paired()) return stream + segment * plan.stream_words(plan.segment_runs);
    const size_t first = segment * plan.segment_runs;
    const size_t runs = std::min(line_segments * plan.segment_runs, plan.runs - first);
    paired = {stream + 2 * first, 8 * runs, 8 * step(layer), 2 * to_next_line};
    return &paired;
  };

  const size_t stride = layer.out_channels;
  if (const FinishRoutine* finish =
          one_pass(layer, line_segments == plan.segments, route != nullptr)) {
    const auto address = reinterpret_cast<uintptr_t>(output);
    const size_t rest = layer.out_length % finish->outputs;
    const uintptr_t before = address - stride - 1;
    const int32_t* last_line = line + (plan.lines - 1) * to_next_line;
    const Columns columns{input_from(0),
                          line,
                          weights,
                          tiles,
                          4 * plan.group_words(),
                          4 * to_next_line,
                          last_line,
                          last_line,
                          before,
                          stride,
                          channels,
                          before + (layer.out_length - rest) * stride,
                          rest,
                          reinterpret_cast<uintptr_t>(route) - address,
                          channels + stride};
    return call<true>(finish->start, &columns, nullptr, nullptr);
  }
  const auto finish = second_pass(layer);
  int32_t* sums = written + plan.line_words();
  const size_t sum_words = round_up(positions(layer), kTile);
  const size_t segment_words = plan.columns() * plan.segment_runs * plan.words;
  for (size_t c = 0; c < stride; c += plan.lines, weights += plan.group_words()) {
    const size_t count = std::min(plan.lines, stride - c);
    for (size_t segment = 0; segment < plan.segments; segment += line_segments) {
      call<true>(tiles, input_from(segment), line, weights + segment * segment_words);
      for (size_t i = 0; i < count; ++i) {
        const auto add = segment == 0 ? add_line<true> : add_line<false>;
        add(line + i * to_next_line, sum_words, channels[c + i].bias, sums + i * sum_words);
      }
    }
    for (size_t i = 0; i < count; ++i) {
      finish(layer, sums + i * sum_words, channels[c + i], output + c + i,
             route == nullptr ? nullptr : route + c + i);
    }
  }
}

}  // namespace hfedsl::nn::m4

#endif
