// The Cortex-M4's backward pass where most deltas are zero or were pooled away.

#include "core/nn/kernels.h"

#if defined(HFEDSL_KERNELS_M4)

#include <utility>

#include "core/nn/kernels_m4.h"
#include "core/nn/kernels_m4_rows.h"
#include "core/nn/kernels_m4_scatter.h"

namespace hfedsl::nn::m4 {
namespace {

// Lists `count` deltas that lie `stride` apart. Each one's row offset is `advance` further than the
// one before, plus `per_place` for each place of its route. Adds them up in `total`.
template <bool kRoutes>
[[gnu::flatten, gnu::noinline]] int32_t* list_deltas(int32_t* list, const int16_t* delta,
                                                     const uint8_t* route, size_t count,
                                                     size_t stride, uint32_t advance,
                                                     uint32_t per_place, int32_t& total) {
  int32_t sum = 0;
  size_t at = 0;
  uint32_t offset = -advance;
  const auto take = [&](size_t /*index*/) {
    int32_t value = 0;
    uint32_t place = 0;
    // In this order, the next loads follow a store, which saves a cycle.
    asm volatile(R"(
        ldrsh %[value], [%[delta], %[at], lsl 1]
        .if %c[routes]
          ldrb %[place], [%[route], %[at]]
        .endif
        add %[at], %[stride]
        add %[offset], %[advance]
        cbz %[value], 1f
        add %[sum], %[value]
        .if %c[routes]
          mla %[place], %[place], %[per_place], %[offset]
          pkhbt %[value], %[value], %[place], lsl 16
        .else
          pkhbt %[value], %[value], %[offset], lsl 16
        .endif
        str %[value], [%[list]], 4
      1:
      )"
                 : [value] "=&l"(value), [place] "=&r"(place), [list] "+&r"(list), [at] "+&r"(at),
                   [offset] "+&r"(offset), [sum] "+&r"(sum)
                 : [delta] "r"(delta), [route] "r"(route), [stride] "r"(stride),
                   [advance] "r"(advance), [per_place] "r"(per_place), [routes] "i"(kRoutes)
                 : "memory");
  };
  for (size_t left = count / 8; left > 0; --left) unrolled<8>(take);
  for (size_t left = count % 8; left > 0; --left) take(0);
  total += sum;
  return list;
}

// sums[i] += delta * values[i], for a layer with one position.
[[gnu::flatten, gnu::noinline]] void add_multiple(int32_t* sums, const int16_t* values,
                                                  size_t count, int32_t delta) {
  for (const int32_t* end = sums + count / 16 * 16; sums != end; sums += 16, values += 16) {
    unrolled<4>([&](size_t block) {
      asm volatile(
          R"(
          ldr r8, [%[values], %c[at] / 2]
          ldr r9, [%[values], %c[at] / 2 + 4]
          ldr r4, [%[sums], %c[at]]
          ldr r5, [%[sums], %c[at] + 4]
          ldr r6, [%[sums], %c[at] + 8]
          ldr r12, [%[sums], %c[at] + 12]
          smlabb r4, %[delta], r8, r4
          smlabt r5, %[delta], r8, r5
          smlabb r6, %[delta], r9, r6
          smlabt r12, %[delta], r9, r12
          str r4, [%[sums], %c[at]]
          str r5, [%[sums], %c[at] + 4]
          str r6, [%[sums], %c[at] + 8]
          str r12, [%[sums], %c[at] + 12]
        )"
          :
          : [sums] "r"(sums), [values] "r"(values), [delta] "r"(delta), [at] "i"(16 * block)
          : "r4", "r5", "r6", "r8", "r9", "r12", "memory");
    });
  }
  for (size_t i = 0; i < count % 16; ++i) sums[i] += delta * values[i];
}

// Twice as fast as the library's memset.
[[gnu::flatten, gnu::noinline]] void clear(int32_t* words, size_t count) {
  for (const int32_t* end = words + count / 32 * 32; words != end; words += 32) {
    unrolled<32>([&](size_t i) { store_word(words + i, 0); });
  }
  std::memset(words, 0, 4 * (count % 32));
}

// Adds each of one output position's deltas to the list of its place, with its weights' offset.
template <bool kRoutes>
[[gnu::flatten, gnu::noinline]] void sort_deltas(const Layer& layer, const int16_t* delta,
                                                 const uint8_t* route, int32_t** ends) {
  const size_t fan_in = layer.fan_in();
  size_t offset = 0;
  in_blocks<4, 1>(layer.out_channels, [&](auto width, size_t first) {
    unrolled<width>([&](size_t i) {
      const int32_t value = delta[first + i];
      int32_t*& end = ends[kRoutes ? route[first + i] : 0];
      if (value != 0) *end++ = low_halves(value, static_cast<int32_t>(offset));
      offset += fan_in;
    });
  });
}

// sums[i] += delta * weights[offset + i], for each entry of a list.
[[gnu::always_inline]] inline void add_weights(const int32_t* list, const int32_t* end,
                                               const int8_t* weights, int32_t* sums, size_t count) {
  for (size_t i = count / 4 * 4; i < count; ++i) {
    for (const int32_t* entry = list; entry != end; ++entry) {
      sums[i] += static_cast<int16_t>(*entry) * weights[(static_cast<uint32_t>(*entry) >> 16) + i];
    }
  }
  for (; end - list > 4; list += 4) {
    call(hfedsl_scatter_routines[3], list, weights, sums, count / 4 * 4);
  }
  call(hfedsl_scatter_routines[end - list - 1], list, weights, sums, count / 4 * 4);
}

}  // namespace

// One list for each channel, whose rows are stretches of the input.
void sparse_weight_gradient(const Backward& job) {
  const Layer& layer = job.layer;
  auto* list = reinterpret_cast<int32_t*>(job.scratch);
  auto* input = reinterpret_cast<int16_t*>(list + layer.out_length + 1);
  center_input(layer, job.input, input);
  const size_t fan_in = layer.fan_in();
  const size_t whole = fan_in / 8 * 8;
  const size_t per_place = 2 * step(layer);
  int32_t* sums = job.gradients.weights;
  const size_t channels = layer.out_channels;
  const int16_t* delta = job.delta;
  int32_t* biases = job.gradients.biases;
  if (is_dense(layer)) {
    for (size_t c = 0; c < channels; ++c) {
      if (delta[c] == 0) continue;
      biases[c] += delta[c];
      add_multiple(sums + c * fan_in, input, fan_in, delta[c]);
    }
    return;
  }
  const bool pools = layer.pool > 1;
  const auto list_channel = pools ? list_deltas<true> : list_deltas<false>;
  for (size_t c = 0; c < channels; ++c, sums += fan_in) {
    int32_t* end = list_channel(list, delta + c, pools ? job.route + c : nullptr, layer.out_length,
                                channels, layer.pool * per_place, per_place, biases[c]);
    if (end == list) continue;
    *end = kEndOfList;
    if (whole > 0) call(hfedsl_row_routines[7], list, input, sums, whole / 8);
    if (whole < fan_in)
      call(hfedsl_row_routines[fan_in - whole - 1], list, input + whole, sums + whole, 1);
  }
}

// One list for each position, whose rows are the weights that meet no padding there.
void sparse_input_gradient(const Backward& job) {
  const Layer layer = job.layer;  // a copy, which the routines cannot change
  const size_t channels = layer.out_channels;
  const size_t before = size_t{layer.pad_before} * layer.in_channels;
  const size_t after = before + layer.in_size();
  auto** ends = reinterpret_cast<int32_t**>(job.scratch);
  auto* lists = reinterpret_cast<int32_t*>(ends + layer.pool);
  for (size_t place = 0; place < layer.pool; ++place) ends[place] = lists + place * channels;
  clear(job.gradients.input, layer.in_size());
  size_t start = 0;  // of a position's first tap, in the padded input
  for (size_t at = 0; at != layer.out_size(); at += channels) {
    if (layer.pool > 1) {
      sort_deltas<true>(job.layer, job.delta + at, job.route + at, ends);
    } else {
      sort_deltas<false>(job.layer, job.delta + at, nullptr, ends);
    }
    for (size_t place = 0; place < layer.pool; ++place, start += step(layer)) {
      int32_t* list = lists + place * channels;
      if (ends[place] == list) continue;
      const size_t first = std::max(start, before);
      add_weights(list, std::exchange(ends[place], list), job.weights + (first - start),
                  job.gradients.input + (first - before),
                  std::min(start + layer.fan_in(), after) - first);
    }
  }
}

}  // namespace hfedsl::nn::m4

#endif
