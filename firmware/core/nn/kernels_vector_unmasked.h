#pragma once

#include <array>
#include <cstdint>
#include <cstring>

namespace hfedsl::nn::vector {

// Gives `load` and `store` to a unit that has no masks. It has `widen` and `narrow` instead: loads
// and truncating stores of a whole vector of int8 or int16 values.
template <typename Unit>
struct Unmasked : Unit {
  using typename Unit::Ints;
  static constexpr size_t kLanes = sizeof(Ints) / sizeof(int32_t);

  template <typename T>
  HFEDSL_VECTOR static Ints load(const T* from, size_t count) {
    Ints lanes{};
    if (count < kLanes) {
      std::array<T, kLanes> padded{};
      std::memcpy(padded.data(), from, count * sizeof(T));
      return load(padded.data(), kLanes);
    }
    if constexpr (sizeof(T) == sizeof(int32_t)) {
      std::memcpy(&lanes, from, sizeof(lanes));
    } else {
      lanes = Unit::widen(from);
    }
    return lanes;
  }

  template <typename T>
  HFEDSL_VECTOR static void store(Ints lanes, T* to, size_t count) {
    if (count < kLanes) {
      for (size_t i = 0; i < count; ++i) to[i] = static_cast<T>(lanes[i]);
    } else if constexpr (sizeof(T) == sizeof(int32_t)) {
      std::memcpy(to, &lanes, sizeof(lanes));
    } else {
      Unit::narrow(lanes, to);
    }
  }
};

}  // namespace hfedsl::nn::vector
