// Compares tuned kernels with the plain ones over seeded shapes and extreme values. On a host it
// is a program. For Arm, the test calls sweep_case() in an emulator.

#include <cstdio>
#include <cstdlib>

#include "core/nn/network.h"
#include "core/nn/quantize.h"

namespace hfedsl::nn {
namespace {

// What a case returns; test_kernels.py has the names.
enum Verdict : uint8_t {
  kAgree,
  kOutput,
  kRoute,
  kPeak,
  kDelta,
  kWeights,
  kBiases,
  kInput,
  kOverrun,
  kBadShape
};

class Random {
 public:
  explicit Random(uint32_t seed) : state_(seed) {}

  uint32_t next() {
    uint32_t x = state_ += 0x9E3779B9U;
    x = (x ^ x >> 16) * 0x85EBCA6BU;
    x = (x ^ x >> 13) * 0xC2B2AE35U;
    return x ^ x >> 16;
  }
  uint32_t from(uint32_t low, uint32_t high) { return low + next() % (high - low + 1); }
  bool one_in(uint32_t n) { return next() % n == 0; }

  // In one of five styles: anything, the two limits, one limit, near zero (for ties), sparse.
  template <typename T>
  void fill(Span<T> values, int32_t low, int32_t high) {
    const uint32_t style = next() % 7;
    const int32_t limit = one_in(2) ? low : high;
    for (T& value : values) {
      int32_t drawn = low + static_cast<int32_t>(from(0, static_cast<uint32_t>(high - low)));
      if (style == 0) drawn = one_in(2) ? low : high;
      if (style == 1) drawn = limit;
      if (style == 2) drawn %= 2;
      if (style == 3 && !one_in(4)) drawn = 0;
      value = static_cast<T>(drawn);
    }
  }

 private:
  uint32_t state_;
};

// Buffers of exact size, full of junk. AddressSanitizer guards them on a host; on Arm, the bytes
// around them are checked.
class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() {
    for (size_t i = 0; i < count_; ++i) release(blocks_[i].data);
  }

  template <typename T>
  Span<T> take(size_t count, size_t misalignment = 0) {
    const size_t size = count * sizeof(T) + misalignment;
    uint8_t* block = acquire(size + 2 * kGuard);
    std::memset(block, kJunk, size + 2 * kGuard);
    blocks_[count_++] = {block, size + 2 * kGuard};
    return {reinterpret_cast<T*>(block + kGuard + misalignment), count};
  }

  template <typename T>
  Span<T> copy(Span<T> original) {
    const Span<T> twin = take<T>(original.size);
    std::copy(original.begin(), original.end(), twin.begin());
    return twin;
  }

  bool intact() const {
    const auto junk = [](uint8_t byte) { return byte == kJunk; };
    return std::all_of(blocks_.begin(), blocks_.begin() + count_, [&](MutableBytes block) {
      return std::all_of(block.begin(), block.begin() + kGuard, junk) &&
             std::all_of(block.end() - kGuard, block.end(), junk);
    });
  }

 private:
  static constexpr uint8_t kJunk = 0xA5;
#if defined(HFEDSL_KERNELS_M4)
  static constexpr size_t kGuard = 32;
  uint8_t* acquire(size_t size) {
    alignas(8) static uint8_t block[240 * 1024];
    uint8_t* piece = block + used_;
    used_ += round_up(size, 8);
    if (used_ > sizeof(block)) __builtin_trap();
    return piece;
  }
  static void release(uint8_t* /*block*/) {}
  size_t used_ = 0;
#else
  static constexpr size_t kGuard = 0;
  static uint8_t* acquire(size_t size) { return new uint8_t[size]; }
  static void release(const uint8_t* block) { delete[] block; }
#endif
  std::array<MutableBytes, 24> blocks_{};
  size_t count_ = 0;
};

// Small enough for the board's RAM, and quick to emulate.
Layer draw_layer(Random& random) {
  for (;;) {
    Layer layer;
    const bool dense = random.one_in(5);
    const uint32_t multiple = 1U << random.from(0, 2);
    layer.length = dense ? 1 : random.from(1, random.one_in(4) ? 200 : 40);
    layer.in_channels = multiple * random.from(1, dense || random.one_in(8) ? 50 : 6);
    layer.out_channels = random.one_in(3) ? 8 * random.from(1, 4) : random.from(1, 21);
    if (random.one_in(12)) layer.out_channels = 2 * random.from(17, 36);
    layer.kernel = dense && !random.one_in(8) ? 1 : random.from(1, random.one_in(6) ? 17 : 7);
    if (!dense && random.one_in(4)) layer.kernel = 3;
    const bool few_weights = !dense && random.one_in(6);  // as a first layer has
    if (few_weights) {
      layer.in_channels = random.from(1, 4);
      layer.kernel = random.from(1, 8 / layer.in_channels);
    }
    if (random.one_in(60)) {
      layer.in_channels = kMaxFanIn / layer.kernel;
      layer.out_channels = random.from(1, 2);
    }
    if (random.one_in(60)) layer.out_channels = kMaxChannels;
    layer.stride = random.one_in(3) ? random.from(1, std::min<uint32_t>(layer.length, 5)) : 1;
    layer.pad_before = random.from(0, layer.kernel - 1);
    const uint32_t positions = (layer.length - 1) / layer.stride + 1;
    layer.pool = std::min(positions, random.from(1, random.one_in(3) ? kMaxPool : 2));
    if (random.one_in(12)) layer.pool = std::min<uint32_t>(positions, 8);
    if (few_weights) layer.pool = std::min(positions, random.from(1, 4));
    layer.out_length = positions / layer.pool;
    if (random.one_in(3)) layer.out_length = random.from(1, layer.out_length);
    layer.relu = few_weights || random.one_in(2);
    layer.in_zero = random.one_in(2) ? -128 : 0;
    layer.in_exponent = -static_cast<int32_t>(random.from(0, 8));
    layer.out_exponent = -static_cast<int32_t>(random.from(0, 8));
    if (layer.weight_count() <= 8192 && layer.in_size() <= 8192 && layer.out_size() <= 3072 &&
        layer.weight_count() * positions <= 100000 && board_sizes().scratch_bytes(layer) <= 65536) {
      return layer;
    }
  }
}

Weights draw_weights(Random& random, const Layer& layer, Memory& memory) {
  const size_t channels = layer.out_channels;
  const Weights weights(layer, memory.take<uint8_t>(layer.weight_bytes()).data);
  random.fill(Span(const_cast<int8_t*>(weights.values), layer.weight_count()), -127, 127);
  const int32_t most_bias = random.one_in(4) ? kMaxBias : 1 << random.from(0, 14);
  random.fill(Span(const_cast<int32_t*>(weights.bias), channels), -most_bias, most_bias);
  // Some kernels take a layer only if all its channels' scales suit them.
  const uint32_t alike = random.one_in(2) ? random.from(4, 16) : 0;
  for (size_t c = 0; c < channels; ++c) {
    // Powers of two make exact halves common.
    const float mantissa =
        random.one_in(3) ? 1.0F : 1.0F + static_cast<float>(random.next() >> 9) * 0x1p-23F;
    float multiplier =
        mantissa * power_of_two(-static_cast<int>(random.from(2, random.one_in(4) ? 24 : 12)));
    if (random.one_in(20)) multiplier = random.one_in(2) ? 0x1p-24F : 0.499F;
    if (alike > 0)
      multiplier = mantissa * power_of_two(-static_cast<int>(random.from(alike, alike + 1)));
    const_cast<float*>(weights.scale)[c] =
        std::min(multiplier, 0.499F) / output_multiplier(layer, 1.0F);
  }
  return weights;
}

template <typename T>
bool differ(Span<T> a, Span<T> b) {
  return !std::equal(a.begin(), a.end(), b.begin());
}

Verdict compare(const Kernels& fast, uint32_t seed) {
  const Kernels& plain = plain_kernels();
  Random random(Random(seed).next());
  Memory memory;
  const Layer layer = draw_layer(random);
  const Weights weights = draw_weights(random, layer, memory);
  if (!Network().configure({&layer, 1}, layer.in_size()) || !in_range(layer, weights))
    return kBadShape;
  const size_t size = layer.out_size();
  const auto input = memory.take<int8_t>(layer.in_size(), random.from(0, 3));
  random.fill(input, -128, 127);
  if (random.one_in(6)) {  // sums just under or just over 2^20, where the Cortex-M4's fields end
    const size_t magnitude = std::min<size_t>(127, 8192 / layer.fan_in() + random.from(0, 1));
    const size_t lone = random.from(0, 2 * layer.out_channels);  // one channel, or past them, all
    for (size_t c = 0; c < layer.out_channels; ++c) {
      std::fill_n(const_cast<int8_t*>(weights.values) + c * layer.fan_in(), layer.fan_in(),
                  static_cast<int8_t>(c == lone || lone >= layer.out_channels ? -magnitude : 0));
    }
    std::fill(input.begin(), input.end(), -128);
  }
  uint8_t* packed = memory.take<uint8_t>(fast.packed_bytes(layer)).data;
  const auto scratch = memory.take<uint8_t>(fast.scratch_bytes(layer));
  fast.pack(layer, weights, packed);

  const auto output = memory.take<int8_t>(size, random.from(0, 3));
  const auto route =
      layer.pool > 1 ? memory.take<uint8_t>(size, random.from(0, 3)) : Span<uint8_t>();
  const auto plain_output = memory.copy(output);
  const auto plain_route = layer.pool > 1 ? memory.copy(route) : route;
  plain.forward(layer, weights, nullptr, input.data, plain_output.data, plain_route.data, nullptr);
  for (uint8_t* wanted : {static_cast<uint8_t*>(nullptr), route.data}) {
    std::fill(output.begin(), output.end(), 77);
    fast.forward(layer, weights, packed, input.data, output.data, wanted, scratch.data);
    if (differ(output, plain_output)) return kOutput;
  }
  if (differ(route, plain_route)) return kRoute;

  // The largest delta that Network allows for a batch of two.
  const size_t terms = std::max(2 * layer.out_length, layer.kernel * layer.out_channels);
  const auto limit = static_cast<float>(std::min<size_t>(32000, INT32_MAX / 256 / terms));
  const int32_t most = (1 << random.from(1, 30)) - 1;
  const auto gradient = memory.take<int32_t>(size);
  const auto factor = memory.take<float>(layer.out_channels);
  random.fill(gradient, -most, most);
  for (float& value : factor)
    value = std::min(random.one_in(2) ? 0.5F : limit, limit / static_cast<float>(most));
  if (fast.peak(gradient.data, size) != plain.peak(gradient.data, size)) return kPeak;
  if (random.one_in(2)) random.fill(output, -128, 127);  // or saturation would hide most deltas
  const auto delta = memory.take<int16_t>(size);
  const auto plain_delta = memory.copy(delta);
  fast.deltas(layer, gradient.data, output.data, factor.data, delta.data);
  plain.deltas(layer, gradient.data, output.data, factor.data, plain_delta.data);
  if (differ(delta, plain_delta)) return kDelta;

  if (fast.narrow_peak != nullptr) {
    const auto narrow = memory.take<int8_t>(size, random.from(0, 3));
    const auto narrow_delta = memory.copy(delta);
    random.fill(narrow, -128, 127);
    std::copy(narrow.begin(), narrow.end(), gradient.begin());
    for (float& value : factor) value = std::min(random.one_in(2) ? 0.5F : limit, limit / 128);
    if (fast.narrow_peak(narrow.data, size) != plain.peak(gradient.data, size)) return kPeak;
    fast.narrow_deltas(layer, narrow.data, output.data, factor.data, narrow_delta.data);
    plain.deltas(layer, gradient.data, output.data, factor.data, plain_delta.data);
    if (differ(narrow_delta, plain_delta)) return kDelta;
    std::copy(delta.begin(), delta.end(), plain_delta.begin());
  }

  const auto sums = memory.take<int32_t>(layer.weight_count());
  const auto biases = memory.take<int32_t>(layer.out_channels);
  random.fill(sums, -1000, 1000);
  random.fill(biases, -1000, 1000);
  const auto inputs = random.one_in(4) ? Span<int32_t>() : memory.take<int32_t>(layer.in_size());
  const auto plain_sums = memory.copy(sums);
  const auto plain_biases = memory.copy(biases);
  const auto plain_inputs = inputs.size > 0 ? memory.copy(inputs) : inputs;
  std::fill(scratch.begin(), scratch.end(), 0x5A);
  fast.backward(layer, weights, packed, input.data, delta.data, route.data,
                {sums.data, biases.data, inputs.data}, scratch.data);
  plain.backward(layer, weights, nullptr, input.data, delta.data, route.data,
                 {plain_sums.data, plain_biases.data, plain_inputs.data}, nullptr);
  if (differ(sums, plain_sums)) return kWeights;
  if (differ(biases, plain_biases)) return kBiases;
  if (differ(inputs, plain_inputs)) return kInput;
  return memory.intact() ? kAgree : kOverrun;
}

}  // namespace
}  // namespace hfedsl::nn

#if defined(HFEDSL_KERNELS_M4)

extern "C" int sweep_case(uint32_t seed) {
  return hfedsl::nn::compare(hfedsl::nn::fast_kernels(), seed);
}

#else

// Takes the number of cases. Prints "variant seed verdict" for each one that fails.
int main(int /*count*/, char** arguments) {
  using namespace hfedsl::nn;
  const auto cases = static_cast<uint32_t>(std::strtoul(arguments[1], nullptr, 10));
  const auto sweep = [&](const char* name, const Kernels& kernels) {
    for (uint32_t seed = 0; seed < cases; ++seed) {
      const Verdict verdict = compare(kernels, seed);
      if (verdict != kAgree) std::printf("%s %u %d\n", name, seed, verdict);
    }
  };
  sweep("portable", portable_kernels());
#if defined(HFEDSL_KERNELS_AVX2)
  if (__builtin_cpu_supports("avx2")) sweep("avx2", avx2_kernels());
  if (__builtin_cpu_supports("avx512vnni")) sweep("avx512", avx512_kernels());
#endif
}

#endif
