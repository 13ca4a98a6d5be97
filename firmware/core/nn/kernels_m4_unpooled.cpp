// The Cortex-M4's backward pass for three taps with neither pool nor stride. Only the ReLU zeroes
// deltas there, and multiplying its zeros two at a time is cheaper than listing the rest.

#include "core/nn/kernels.h"

#if defined(HFEDSL_KERNELS_M4)

#include "core/nn/kernels_m4.h"
#include "core/nn/kernels_m4_slide.h"

namespace hfedsl::nn::m4 {
namespace {

// Runs step(0) to step(7), or step(0) alone, until `count` have run. After each such stretch, `to`
// moves on by kWords for each step.
template <size_t kWords, typename Step>
[[gnu::always_inline]] inline void run_steps(size_t count, int32_t*& to, const Step& step) {
  for (const int32_t* end = to + count / 8 * 8 * kWords; to != end; to += 8 * kWords) {
    unrolled<8>(step);
  }
  for (const int32_t* end = to + count % 8 * kWords; to != end; to += kWords) step(0);
}

struct Both {
  int32_t early;
  int32_t late;
};

// Loads the word at `from` and the one `apart` bytes further, and moves on by `stride` bytes.
[[gnu::always_inline]] inline Both load_both(const void*& from, size_t apart, size_t stride) {
  int32_t early = 0;
  int32_t late = 0;
  asm volatile("ldr %0, [%2]\n ldr %1, [%2, %3]\n add %2, %4"
               : "=&r"(early), "=&r"(late), "+&r"(from)
               : "r"(apart), "r"(stride)
               : "memory");
  return {early, late};
}

// Pairs `half` + 2 rows of two input channels with those that lie `half` further. Its loads reach
// two bytes past the last row.
[[gnu::noinline, gnu::flatten]] void fold_inputs(const Layer& layer, const void* from, size_t half,
                                                 int32_t* to, size_t pitch) {
  const size_t inputs = layer.in_channels;
  const int32_t offsets = -layer.in_zero * 0x10001;
  run_steps<1>(half + 2, to, [&](size_t i) {
    const auto [early, late] = load_both(from, half * inputs, inputs);
    const int32_t both = low_halves(early, late);
    const int32_t first = alternate_bytes<0>(both, offsets);
    const int32_t second = alternate_bytes<1>(both, offsets);
    store_word(to + i, first);
    store_word(to + pitch + i, second);
  });
}

// The same for `count` rows of two channels' deltas, which it also adds to their biases' gradient.
[[gnu::noinline, gnu::flatten]] void fold_deltas(const void* from, size_t channels, size_t count,
                                                 size_t half, int32_t* to, int32_t* biases) {
  int32_t first_total = biases[0];
  int32_t second_total = biases[1];
  const auto put = [&](size_t i, bool has_late) {
    auto [early, late] = load_both(from, has_late ? 2 * half * channels : 0, 2 * channels);
    if (!has_late) late = 0;
    const int32_t first = low_halves(early, late);
    const int32_t second = high_halves(early, late);
    first_total = add_halves(first_total, first);
    second_total = add_halves(second_total, second);
    store_word(to + 2 * i, first);
    store_word(to + 2 * i + 1, second);
  };
  const int32_t* end = to + 2 * half;
  const size_t early_rows = std::min(count, half);
  const size_t late_rows = count - early_rows;
  run_steps<2>(late_rows, to, [put](size_t i) { put(i, true); });
  for (size_t i = late_rows; i < early_rows; ++i, to += 2) put(0, false);
  for (; to != end; ++to) store_word(to, 0);
  biases[0] = first_total;
  biases[1] = second_total;
}

// Lays kSlideRows or fewer positions' deltas out as [pair of channels][position]. Positions
// outside the layer are zeros; `first` wraps when it is negative.
[[gnu::noinline, gnu::flatten]] void transpose(const Layer& layer, const int16_t* delta,
                                               size_t first, size_t rows, int32_t* stream) {
  const size_t pairs = layer.out_channels / 2;
  const auto exists = [&](size_t row) { return first + row < layer.out_length; };
  const auto clear = [&](size_t row) {
    for (size_t pair = 0; pair < pairs; ++pair) stream[pair * kSlideRows + row] = 0;
  };
  size_t start = 0;
  for (; start < rows && !exists(start); ++start) clear(start);
  for (; start < rows && !exists(rows - 1); --rows) clear(rows - 1);
  in_blocks<16, 4, 1>(pairs, [&](auto width, size_t pair) {
    const int16_t* from = delta + 2 * ((first + start) * pairs + pair);
    int32_t* to = stream + pair * kSlideRows + start;
    for (const int32_t* end = to + (rows - start); to != end; ++to, from += 2 * pairs) {
      unrolled<width>([&](size_t i) { store_word(to + i * kSlideRows, load_word(from + 2 * i)); });
    }
  });
}

}  // namespace

// [pair of in channels][pair of out channels][tap, last first][in channel], for the input's
// gradient.
void unpooled_pack(const Layer& layer, const Weights& weights, int32_t* words) {
  const size_t inputs = layer.in_channels;
  const size_t fan_in = layer.fan_in();
  for (size_t first = 0; first < inputs; first += 2) {
    for (size_t c = 0; c < layer.out_channels; c += 2) {
      for (size_t tap = 3; tap-- > 0;) {
        const int8_t* from = weights.values + c * fan_in + tap * inputs + first;
        *words++ = low_halves(from[0], from[fan_in]);
        *words++ = low_halves(from[1], from[fan_in + 1]);
      }
    }
  }
}

// Sums over positions, so a pair is a position in the first half of a stretch with one in the
// second. The input slides past the deltas of two output channels.
void unpooled_weight_gradient(const Backward& job) {
  const Layer& layer = job.layer;
  const size_t inputs = layer.in_channels;
  const size_t channels = layer.out_channels;
  const SlideRoutine& routine = hfedsl_slide_weights;
  const size_t length = round_up(layer.out_length, 6);
  const size_t most_steps = std::min(length / 2, 3 * kSlideGroups);
  auto* deltas = reinterpret_cast<int32_t*>(job.scratch);
  int32_t* stream = deltas + 2 * most_steps;
  auto* padded = reinterpret_cast<int8_t*>(stream + inputs * (most_steps + 2));
  pad_input(layer, job.input, padded, (length + 2) * inputs);
  for (size_t first = 0; first < length; first += 2 * most_steps) {
    const size_t count = std::min<size_t>(2 * most_steps, layer.out_length - first);
    const size_t steps = round_up(count, 6) / 2;  // of whole groups
    const size_t half = count <= 2 * (steps - 1) ? steps - 1 : steps;
    const size_t pitch = steps + 2;
    for (size_t c = 0; c < inputs; c += 2) {
      fold_inputs(layer, padded + first * inputs + c, half, stream + c * pitch, pitch);
    }
    const uintptr_t entry = routine.entry(steps / 3) + (steps - half) * routine.group_bytes / 3;
    const Slide slide{4 * inputs, 4 * pitch, entry, entry};
    for (size_t c = 0; c < channels; c += 2) {
      fold_deltas(job.delta + first * channels + c, channels, count, half, deltas,
                  job.gradients.biases + c);
      int32_t* sums = job.gradients.weights + c * 3 * inputs;
      call(routine.start, stream, deltas, &slide, reinterpret_cast<uintptr_t>(sums));
    }
  }
}

// Sums over output channels, so a pair is two of those. For three input positions at a time, five
// positions' deltas slide past the weights of two input channels. The last three may overlap those
// before.
void unpooled_input_gradient(const Backward& job, const int32_t* words) {
  const Layer& layer = job.layer;
  const size_t inputs = layer.in_channels;
  const size_t pairs = layer.out_channels / 2;
  auto* stream = reinterpret_cast<int32_t*>(job.scratch);
  const SlideRoutine& routine = hfedsl_slide_inputs;
  // The pairs that do not fill a pass come first, and set the sums.
  const size_t first_pairs = (pairs - 1) % kSlideGroups + 1;
  const Slide setting{4 * inputs, 24 * pairs, routine.entry(first_pairs),
                      routine.entry(first_pairs)};
  const Slide adding{4 * inputs, 24 * pairs,
                     reinterpret_cast<uintptr_t>(hfedsl_slide_inputs_adding),
                     routine.entry(kSlideGroups)};
  for (size_t next = 0; next < layer.length; next += kSlideRows - 2) {
    const size_t first = std::min<size_t>(next, layer.length - 3);
    const size_t count = std::min<size_t>(kSlideRows - 2, layer.length - first);
    transpose(layer, job.delta, first + layer.pad_before - 2, count + 2, stream);
    for (size_t tile = 0; tile < count; tile += 3) {
      const size_t row = std::min(tile, count - 3);
      const auto sums = reinterpret_cast<uintptr_t>(job.gradients.input + (first + row) * inputs);
      call(routine.start, stream + row, words, &setting, sums);
      for (size_t pair = first_pairs; pair < pairs; pair += kSlideGroups) {
        call(routine.start, stream + pair * kSlideRows + row, words + 6 * pair, &adding, sums);
      }
    }
  }
}

}  // namespace hfedsl::nn::m4

#endif
