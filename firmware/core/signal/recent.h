#pragma once

#include <algorithm>

#include "core/span.h"

namespace hfedsl::signal {

// The last N values of a series.
template <typename T, size_t N>
class Recent {
 public:
  void push(const T& value) {
    values_[next_] = value;
    next_ = (next_ + 1) % N;
    size_ = std::min(size_ + 1, N);
  }
  size_t size() const { return size_; }
  // Age 0 is the newest. Ages past the oldest give the oldest.
  const T& ago(size_t age) const { return values_[(next_ + N - 1 - std::min(age, size_ - 1)) % N]; }
  Span<const T> in_any_order() const { return {values_.data(), size_}; }

 private:
  std::array<T, N> values_{};
  size_t next_ = 0;
  size_t size_ = 0;
};

// Quantiles of the last N values. Keeping them sorted costs one pass.
template <typename T, size_t N>
class RunningQuantiles {
 public:
  void push(T value) {
    size_t kept = recent_.size();
    if (kept == N) {
      const T oldest = recent_.ago(--kept);
      for (size_t rank = 0; rank < kept; ++rank) {
        sorted_[rank] = sorted_[rank] < oldest ? sorted_[rank] : sorted_[rank + 1];
      }
    }
    T carried = value;
    for (size_t rank = 0; rank < kept; ++rank) {
      const T here = sorted_[rank];
      sorted_[rank] = std::min(here, carried);
      carried = std::max(here, carried);
    }
    sorted_[kept] = carried;
    recent_.push(value);
  }

  bool empty() const { return recent_.size() == 0; }
  T at_eighths(size_t eighths) const { return sorted_[recent_.size() * eighths / 8]; }
  T median() const { return at_eighths(4); }

 private:
  Recent<T, N> recent_;
  std::array<T, N> sorted_{};
};

// The median of the last N waves at each of their points, with no sorted copy of them.
template <size_t N, size_t Points>
class MedianWave {
 public:
  using Wave = std::array<int16_t, Points>;

  // One value comes and at most one goes, so a median moves no further than to the next value.
  void push(const Wave& wave) {
    recent_.push(wave);
    const size_t rank = recent_.size() / 2;
    for (size_t i = 0; i < Points; ++i) {
      size_t below = 0;
      size_t above = 0;
      int16_t lower = INT16_MIN;
      int16_t higher = INT16_MAX;
      for (const Wave& other : recent_.in_any_order()) {
        if (other[i] < median_[i]) ++below, lower = std::max(lower, other[i]);
        if (other[i] > median_[i]) ++above, higher = std::min(higher, other[i]);
      }
      if (rank < below) median_[i] = lower;
      if (rank >= recent_.size() - above) median_[i] = higher;
    }
  }

  bool empty() const { return recent_.size() == 0; }
  const Wave& median() const { return median_; }

 private:
  Recent<Wave, N> recent_;
  Wave median_{};
};

// The plain mean of the first `Span` values, and an exponential one from then on.
template <size_t Span>
class RunningMean {
 public:
  void push(float value) {
    count_ = std::min(count_ + 1, Span);
    mean_ += (value - mean_) / static_cast<float>(count_);
  }
  float mean() const { return mean_; }

 private:
  size_t count_ = 0;
  float mean_ = 0;
};

}  // namespace hfedsl::signal
