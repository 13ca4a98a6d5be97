#pragma once

#include "core/port.h"

namespace hfedsl::nrf52840 {

// The core's regions in one block: work and then scratch from its start, and the plan at its end.
class Memory {
 public:
  uint8_t* take(Region region, size_t bytes) {
    bytes = round_up(bytes, 8);
    if (region == Region::kPlan) {
      plan_bytes_ = bytes;
      return block_.end() - bytes;
    }
    if (region == Region::kWork) work_bytes_ = bytes;
    scratch_bytes_ = region == Region::kWork ? 0 : bytes;
    return block_.data() + (region == Region::kWork ? 0 : work_bytes_);
  }

  std::array<size_t, 3> bytes_in_use() const { return {plan_bytes_, work_bytes_, scratch_bytes_}; }

 private:
  alignas(8) std::array<uint8_t, kWorkspaceBytes + kClassifierBytes> block_{};
  size_t plan_bytes_ = 0;
  size_t work_bytes_ = 0;
  size_t scratch_bytes_ = 0;
};

}  // namespace hfedsl::nrf52840
