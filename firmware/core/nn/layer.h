#pragma once

#include "core/span.h"

namespace hfedsl::nn {

constexpr size_t kMaxLayers = 16;
constexpr size_t kMaxFanIn = 4096;
constexpr size_t kMaxChannels = 512;
constexpr size_t kMaxPool = 16;        // of a pool that is fused into a convolution
constexpr int32_t kMaxBias = 1 << 24;  // with kMaxFanIn, keeps accumulators below 2^28

enum class Kind : uint8_t { kConv, kMaxPool, kAveragePool, kNormalize };

// One row of the layer table. Tensors are int8, laid out [position][channel], and a real value
// is (q - zero) * 2^exponent. A dense layer is a convolution over one position.
struct Layer {
  Kind kind = Kind::kConv;
  uint32_t source = 0;  // where its input starts among a window's activations
  uint32_t length = 0;  // input positions
  uint32_t in_channels = 0;
  uint32_t out_channels = 0;
  uint32_t kernel = 1;
  uint32_t stride = 1;
  uint32_t pad_before = 0;
  uint32_t pool = 1;        // a convolution's fused max pool, or a pooling layer's width
  uint32_t out_length = 0;  // output positions, after pooling; padding supplies what is missing
  bool relu = false;
  int32_t in_zero = 0;  // 0, or -128 after a ReLU
  int32_t in_exponent = 0;
  int32_t out_exponent = 0;

  size_t in_size() const { return size_t{length} * in_channels; }
  size_t out_size() const { return size_t{out_length} * out_channels; }
  size_t fan_in() const { return size_t{kernel} * in_channels; }
  size_t weight_count() const { return kind == Kind::kConv ? fan_in() * out_channels : 0; }
  size_t bias_count() const { return kind == Kind::kConv ? out_channels : 0; }
  // In a float vector: the weights, [out channel][tap][in channel], then the biases.
  size_t parameter_count() const { return weight_count() + bias_count(); }
  // Quantized, in the order of the members of Weights.
  size_t weight_bytes() const { return 8 * bias_count() + round_up(weight_count(), 4); }
};

// A table is sent and stored as these rows, whose members are each a word.
static_assert(sizeof(Layer) == 14 * sizeof(uint32_t));

// Borrows word-aligned rows. Nothing if they are cut short, or a kind or a flag is out of range.
inline Span<const Layer> layers_in(Bytes rows) {
  if (rows.size % sizeof(Layer) != 0) return {};
  for (size_t at = 0; at < rows.size; at += sizeof(Layer)) {
    const Bytes row = rows.sub(at, sizeof(Layer));
    if (element<uint32_t>(row, 0) > UINT8_MAX ||
        element<uint32_t>(row, offsetof(Layer, relu) / 4) > 1) {
      return {};
    }
  }
  return {reinterpret_cast<const Layer*>(rows.data), rows.size / sizeof(Layer)};
}

// A view of one convolution's quantized parameters.
struct Weights {
  const float* scale;    // of each output channel's weights
  const int32_t* bias;   // in units of scale * 2^in_exponent
  const int8_t* values;  // [out channel][tap][in channel], from -127 to 127

  Weights(const Layer& layer, const uint8_t* aligned_bytes)
      : scale(reinterpret_cast<const float*>(aligned_bytes)),
        bias(reinterpret_cast<const int32_t*>(scale + layer.bias_count())),
        values(reinterpret_cast<const int8_t*>(bias + layer.bias_count())) {}
};

}  // namespace hfedsl::nn
