#pragma once

#include <algorithm>

#include "core/span.h"

namespace hfedsl {

// Hands out consecutive, 8-byte aligned pieces of one block. Without a block it only counts, so
// one function both sizes a layout and places it.
class Arena {
 public:
  explicit Arena(uint8_t* block = nullptr) : block_(block) {}

  template <typename T>
  T* take(size_t count) {
    T* piece = block_ == nullptr ? nullptr : reinterpret_cast<T*>(block_ + used_);
    used_ += round_up(count * sizeof(T), 8);
    return piece;
  }

  // While it only counts, it gives the original.
  template <typename T>
  Span<const T> copy(Span<const T> original) {
    T* piece = take<T>(original.size);
    if (piece == nullptr) return original;
    std::copy(original.begin(), original.end(), piece);
    return {piece, original.size};
  }

  size_t used() const { return used_; }

 private:
  uint8_t* block_;
  size_t used_ = 0;
};

}  // namespace hfedsl
