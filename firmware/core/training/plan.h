#pragma once

#include "core/nn/layer.h"
#include "core/privacy/provisioning.h"
#include "core/privacy/update.h"
#include "core/training/augment.h"
#include "core/training/loss.h"

namespace hfedsl::training {

constexpr size_t kMaxBatch = 1024;

// What a recipe asks of the wearable. It borrows its two arrays.
struct Plan {
  Span<const nn::Layer> layers;
  size_t window_bytes = 0;
  size_t batch = 0;
  bool multi_step = false;
  float local_rate = 0;
  float proximal = 0;
  bool mean_of_steps = false;
  Span<const float> class_weights;  // none when the layers end at a cut
  Augmentation augmentation;
  privacy::Floor privacy;
  privacy::UpdateFormat update;
  bool masks = true;
  bool thinned = false;  // most windows will get no gradient
};

}  // namespace hfedsl::training
