#pragma once

#include "core/training/plan.h"
#include "request_decode.h"

namespace hfedsl::protocol {

// A plan, with the arrays that it borrows.
struct PlanReader {
  // False if an array has the wrong size or a number is out of its range.
  bool read(const plan& message);

  training::Plan asked;
  std::array<nn::Layer, nn::kMaxLayers> layers{};
  std::array<float, training::kMaxClasses> class_weights{};
};

}  // namespace hfedsl::protocol
