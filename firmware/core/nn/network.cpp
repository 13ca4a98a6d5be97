#include "core/nn/network.h"

#include "core/nn/fixed_layers.h"
#include "core/nn/quantize.h"

namespace hfedsl::nn {
namespace {

constexpr size_t kMaxLength = 4096;
constexpr size_t kMaxTensor = 1 << 16;
constexpr int kNoDeltas = -100;  // the exponent of an empty sum; smaller gradients round to 0
constexpr int kEntryShift = 16;  // gives an int8 gradient the range of an inner one

bool between(size_t value, size_t low, size_t high) { return value >= low && value <= high; }

bool consistent(const Layer& layer) {
  const auto usable = [](int32_t exponent) { return exponent >= -12 && exponent <= 4; };
  if (!between(layer.length, 1, kMaxLength) || !between(layer.out_length, 1, layer.length) ||
      !between(layer.in_channels, 1, kMaxFanIn) || !between(layer.out_channels, 1, kMaxFanIn) ||
      layer.in_size() > kMaxTensor || layer.out_size() > kMaxTensor ||
      !between(layer.pool, 1, layer.length) || !usable(layer.in_exponent) ||
      !usable(layer.out_exponent) || (layer.in_zero != 0 && layer.in_zero != -128)) {
    return false;
  }
  if (layer.kind == Kind::kConv) {
    return between(layer.kernel, 1, kMaxFanIn) && layer.fan_in() <= kMaxFanIn &&
           layer.out_channels <= kMaxChannels && between(layer.stride, 1, layer.length) &&
           layer.pool <= kMaxPool && layer.pad_before < layer.kernel &&
           (layer.out_length * layer.pool - 1) * layer.stride < layer.length;
  }
  if (layer.out_channels != layer.in_channels || layer.relu) return false;
  if (layer.kind == Kind::kNormalize) {
    return layer.length == 1 && layer.in_size() <= kMaxNormalizedSize &&
           layer.out_exponent == kNormalizedExponent;
  }
  return layer.kind < Kind::kNormalize && layer.out_length == layer.length / layer.pool &&
         layer.out_exponent == layer.in_exponent;
}

bool has_route(const Layer& layer) { return layer.kind == Kind::kConv && layer.pool > 1; }

// The unread rest of an output would take whatever the scratch last held for its gradient.
bool ends_with_an_output(const Layer& layer, Span<const Layer> layers, size_t window_bytes) {
  const size_t input_end = layer.source + layer.in_size();
  size_t output_end = window_bytes;
  for (size_t i = 0; output_end < input_end; ++i) output_end += layers[i].out_size();
  return input_end <= window_bytes || input_end == output_end;
}

}  // namespace

bool Network::configure(Span<const Layer> layers, size_t window_bytes) {
  *this = Network(*kernels_);
  window_bytes_ = activation_bytes_ = window_bytes;
  if (!between(layers.size, 1, kMaxLayers) || window_bytes > kMaxTensor) return false;
  size_t route_bytes = 0;
  for (const Layer& layer : layers) {
    // An input lies wholly in the window or wholly among earlier outputs.
    const size_t end = layer.source < window_bytes ? window_bytes : activation_bytes_;
    if (!consistent(layer) || layer.source > end || layer.in_size() > end - layer.source ||
        !ends_with_an_output(layer, layers, window_bytes)) {
      return false;
    }
    activation_bytes_ += layer.out_size();
    route_bytes += has_route(layer) ? layer.out_size() : 0;
    weight_bytes_ += layer.weight_bytes();
    parameter_count_ += layer.parameter_count();
  }
  slot_bytes_ = round_up(activation_bytes_ + route_bytes, 4);
  layers_ = layers;
  return true;
}

void Network::place_lasting(Arena& arena, size_t batch) {
  learns_ = batch > 0;
  stages_ = arena.take<Stage>(layers_.size);
  Stage stage{static_cast<uint32_t>(window_bytes_), static_cast<uint32_t>(activation_bytes_)};
  for (size_t i = 0; i < layers_.size; ++i) {
    const Layer& layer = layers_[i];
    const size_t terms =
        std::max<size_t>({batch * layer.out_length, layer.weight_count() / layer.in_channels, 1});
    stage.delta_limit = static_cast<float>(std::min<size_t>(32000, INT32_MAX / 256 / terms));
    if (stages_ != nullptr) stages_[i] = stage;
    stage.output += layer.out_size();
    if (layer.kind != Kind::kConv) continue;
    stage.route += has_route(layer) ? layer.out_size() : 0;
    stage.weights += layer.weight_bytes();
    stage.parameters += layer.parameter_count();
    stage.packed += round_up(kernels_->packed_bytes(layer), 8);
    kernel_scratch_bytes_ = std::max(kernel_scratch_bytes_, kernels_->scratch_bytes(layer));
    most_outputs_ = std::max(most_outputs_, layer.out_size());
    most_channels_ = std::max<size_t>(most_channels_, layer.out_channels);
  }
  packed_ = arena.take<uint8_t>(stage.packed);
  if (learns_) parameter_gradient_ = arena.take<int32_t>(parameter_count_);
}

void Network::place_scratch(Arena& arena) {
  scratch_ = arena.take<uint8_t>(kernel_scratch_bytes_);
  if (!learns_) return;
  activation_gradient_ = arena.take<int32_t>(activation_bytes_ - window_bytes_);
  delta_ = arena.take<int16_t>(most_outputs_);
  channel_factor_ = arena.take<float>(most_channels_);
}

bool Network::accepts(const uint8_t* weight_bytes) const {
  for (const Layer& layer : layers_) {
    if (!in_range(layer, Weights(layer, weight_bytes))) return false;
    weight_bytes += layer.weight_bytes();
  }
  return true;
}

bool Network::load(const uint8_t* weight_bytes) {
  if (!accepts(weight_bytes)) return false;
  weights_ = weight_bytes;
  for (size_t i = 0; i < layers_.size; ++i) {
    const Layer& layer = layers_[i];
    if (layer.kind != Kind::kConv) continue;
    const Weights weights(layer, weights_ + stages_[i].weights);
    stages_[i].largest_scale = *std::max_element(weights.scale, weights.scale + layer.out_channels);
    kernels_->pack(layer, weights, packed_ + stages_[i].packed);
  }
  return true;
}

const int8_t* Network::forward(int8_t* slot) {
  for (size_t i = 0; i < layers_.size; ++i) {
    const Layer& layer = layers_[i];
    const Stage& stage = stages_[i];
    if (layer.kind != Kind::kConv) {
      fixed_forward(layer, slot + layer.source, slot + stage.output);
      continue;
    }
    auto* route =
        learns_ && has_route(layer) ? reinterpret_cast<uint8_t*>(slot) + stage.route : nullptr;
    kernels_->forward(layer, Weights(layer, weights_ + stage.weights), packed_ + stage.packed,
                      slot + layer.source, slot + stage.output, route, scratch_);
  }
  return slot + stages_[layers_.size - 1].output;
}

void Network::backward(const int8_t* slot, const int8_t* output_gradient, float scale) {
  for (size_t i = 0; i < layers_.size; ++i) stages_[i].gradient_unit = 0;
  Stage& last = stages_[layers_.size - 1];
  const bool stays_narrow = last_layer().kind == Kind::kConv && kernels_->narrow_peak != nullptr;
  if (!stays_narrow) {
    int32_t* entry = gradient_at(last.output);
    const size_t output_size = last_layer().out_size();
    for (size_t i = 0; i < output_size; ++i) entry[i] = output_gradient[i] * (1 << kEntryShift);
  }
  last.gradient_unit = scale * power_of_two(last_layer().out_exponent - kEntryShift);

  for (size_t i = layers_.size; i-- > 0;) {
    const Layer& layer = layers_[i];
    if (stages_[i].gradient_unit == 0) continue;
    const bool is_inner = layer.source >= window_bytes_;
    int32_t* input_gradient = is_inner ? gradient_at(layer.source) : nullptr;
    float unit = 0;
    if (layer.kind == Kind::kConv) {
      const bool is_narrow = stays_narrow && i + 1 == layers_.size;
      unit = conv_backward(i, slot, is_narrow ? output_gradient : nullptr, input_gradient);
    } else if (is_inner) {
      unit = stages_[i].gradient_unit *
             fixed_backward(layer, slot + layer.source, slot + stages_[i].output,
                            gradient_at(stages_[i].output), input_gradient);
    }
    for (size_t feeder = 0; feeder < i; ++feeder) {
      if (stages_[feeder].output - layer.source < layer.in_size()) {
        stages_[feeder].gradient_unit = unit;
      }
    }
  }
}

// Returns the unit of the input's gradient, or 0 if this window's is too small to register.
float Network::conv_backward(size_t index, const int8_t* slot, const int8_t* narrow,
                             int32_t* input_gradient) {
  const Layer& layer = layers_[index];
  const Stage& stage = stages_[index];
  const Weights weights(layer, weights_ + stage.weights);
  const int32_t* gradient = gradient_at(stage.output);

  const int32_t peak = narrow == nullptr
                           ? kernels_->peak(gradient, layer.out_size())
                           : kernels_->narrow_peak(narrow, layer.out_size()) << kEntryShift;
  const float per_scale = output_multiplier(layer, stage.gradient_unit);
  const float largest_delta = static_cast<float>(peak) * per_scale * stage.largest_scale;
  make_room(index, largest_delta);
  const float steps = power_of_two(-stage.delta_exponent);
  if (largest_delta * steps < 0.5F) return 0;

  const size_t channels = layer.out_channels;
  for (size_t c = 0; c < channels; ++c) channel_factor_[c] = weights.scale[c] * per_scale * steps;
  if (narrow == nullptr) {
    kernels_->deltas(layer, gradient, slot + stage.output, channel_factor_, delta_);
  } else {
    for (size_t c = 0; c < channels; ++c) channel_factor_[c] *= 1 << kEntryShift;
    kernels_->narrow_deltas(layer, narrow, slot + stage.output, channel_factor_, delta_);
  }
  int32_t* sums = parameter_gradient_ + stage.parameters;
  const auto* route =
      has_route(layer) ? reinterpret_cast<const uint8_t*>(slot) + stage.route : nullptr;
  kernels_->backward(layer, weights, packed_ + stage.packed, slot + layer.source, delta_, route,
                     {sums, sums + layer.weight_count(), input_gradient}, scratch_);
  return power_of_two(stage.delta_exponent);
}

// A batch's gradients span many magnitudes, so a layer's unit grows with the largest so far.
void Network::make_room(size_t index, float largest_delta) {
  Stage& stage = stages_[index];
  if (largest_delta <= stage.delta_limit * power_of_two(stage.delta_exponent)) return;
  const int exponent = std::min(100, exponent_of(largest_delta / stage.delta_limit) + 2);
  const int shift = std::min(31, exponent - stage.delta_exponent);
  if (stage.delta_exponent != kNoDeltas && shift > 0) {
    int32_t* sums = parameter_gradient_ + stage.parameters;
    const size_t count = layers_[index].parameter_count();
    for (size_t i = 0; i < count; ++i) sums[i] = ((sums[i] >> (shift - 1)) + 1) >> 1;
  }
  stage.delta_exponent = exponent;
}

void Network::clear_gradient() {
  std::memset(parameter_gradient_, 0, parameter_count_ * sizeof(int32_t));
  for (size_t i = 0; i < layers_.size; ++i) stages_[i].delta_exponent = kNoDeltas;
}

float* Network::finish_gradient(float factor) {
  const auto convert = [](int32_t* sums, size_t count, float unit) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) {
      const float value = static_cast<float>(sums[i]) * unit;
      std::memcpy(&sums[i], &value, sizeof(value));
    }
  };
  for (size_t i = 0; i < layers_.size; ++i) {
    const Layer& layer = layers_[i];
    const Weights weights(layer, weights_ + stages_[i].weights);
    int32_t* sums = parameter_gradient_ + stages_[i].parameters;
    for (size_t channel = 0; channel < layer.bias_count(); ++channel) {
      const float unit = factor * power_of_two(stages_[i].delta_exponent) / weights.scale[channel];
      convert(sums + channel * layer.fan_in(), layer.fan_in(), unit);
      convert(sums + layer.weight_count() + channel, 1, unit * power_of_two(-layer.in_exponent));
    }
  }
  return reinterpret_cast<float*>(parameter_gradient_);
}

}  // namespace hfedsl::nn
