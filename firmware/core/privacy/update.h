#pragma once

// Updates as bounded integers, whose sum over a group cannot wrap. Wearables and gateways share
// this code.

#include "core/privacy/group.h"
#include "core/privacy/random.h"

namespace hfedsl::privacy {

constexpr float kFew = 5;
constexpr float kCrowd = 12;
constexpr float kMaxLoss = 16;
constexpr float kMaxLocalSteps = 4096;
constexpr float kMaxNoiseMultiplier = 20;
// A tally's members get this much more noise than the values, so they cost little of the budget.
constexpr float kTallyNoiseFactor = 4;

// Fractions from 0 to 1, in units of 1 / tally_bound(): the update's weight; then, times that
// weight, its loss over kMaxLoss and its accuracy; then 1 if it was clipped; then, times the
// weight, its steps over kMaxLocalSteps.
using Tally = std::array<int32_t, 5>;

struct UpdateFormat {
  float clip = 1;
  uint32_t bits = 16;  // 16 or 32
  // Deviations of the Gaussian noise in a sum, in clip norms. Each member adds its share.
  float dp_noise = 0;
  // In a small sum one window can stand out. This noise fades as it grows from kFew to kCrowd.
  float small_group_noise = 0;

  bool valid() const;
  // Noise takes up most of the range, and float must still resolve its last bit.
  int32_t tally_bound() const { return dp_noise > 0 ? 1 << 14 : 1 << 20; }
  // What the clip norm becomes at weight 1.
  int32_t bound() const { return bits == 16 ? INT16_MAX / kMaxGroup : tally_bound(); }
};

struct Contribution {
  float weight;  // from 0 to 1
  float mean_loss;
  float accuracy;
  uint32_t fewest_members;  // of the sum that it will be part of
  uint32_t steps = 0;
};

struct Update {
  MutableBytes values;  // padded to whole words
  uint32_t bits;
  Tally tally;
};

// Clips `change` to the clip norm, weights it, rounds it without bias and adds noise, in place.
Update encode_update(Span<float> change, const UpdateFormat& format,
                     const Contribution& contribution, Stream& stream);

// Adds the mask that a seed stands for to an update, or takes it away.
void apply_mask(const Crypto& crypto, const Key& seed, bool subtract, Update& update);

}  // namespace hfedsl::privacy
