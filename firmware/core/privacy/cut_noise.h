#pragma once

#include "core/arithmetic.h"
#include "core/nn/fixed_layers.h"
#include "core/privacy/random.h"

namespace hfedsl::privacy {

// One bit coarser than the clipped vector, which leaves room for the noise.
constexpr int32_t kNoisedExponent = nn::kNormalizedExponent + 1;

// Adds Gaussian noise of deviation `noise` to vectors of norm 1. Rounding comes after the noise.
inline void add_cut_noise(Span<int8_t> values, float noise, Stream& stream) {
  const float deviation = noise * power_of_two(-kNoisedExponent);
  const float rescale = power_of_two(nn::kNormalizedExponent - kNoisedExponent);
  for (int8_t& value : values) {
    value = round_to_int8(static_cast<float>(value) * rescale + deviation * stream.gaussian());
  }
}

}  // namespace hfedsl::privacy
