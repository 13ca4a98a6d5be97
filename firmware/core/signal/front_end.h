#pragma once

#include "core/signal/filter.h"

namespace hfedsl::signal {

constexpr uint32_t kRateHz = 250;  // of everything behind the front end
constexpr int16_t kMissingSample = INT16_MIN;

// Filters the sensor's samples as they come, resamples them to kRateHz, and keeps the last two
// seconds. Times count those resampled samples from the start.
class FrontEnd {
 public:
  static constexpr int32_t kHistory = 512;
  static constexpr int32_t kMaxFilterDelay = 16;

  // Once. False if a setting is out of range.
  bool start(uint32_t rate_millihz, Bytes biquads);
  void push(int16_t sample);

  // The time of the next sample to appear.
  int32_t now() const { return now_; }
  // Before the start the signal is 0, and past its end it keeps its last value.
  int16_t at(int32_t time) const {
    return history_[static_cast<uint32_t>(time < now_ ? time : now_ - 1) % kHistory];
  }
  // Whether samples were missing, flat or saturated at or after `time`.
  bool faulty_since(int32_t time) const { return last_fault_ >= time; }
  // How much later than in the sensor's signal a peak appears.
  int32_t filter_delay() const;
  float sample_seconds() const { return 1000.0F / static_cast<float>(rate_millihz_); }

 private:
  Filter filter_;
  Filter::State state_{};
  uint32_t rate_millihz_ = 0;
  uint32_t phase_ = 0;               // how far the next output lies past the previous input
  int16_t offset_ = kMissingSample;  // the first sample, so that the filter starts at rest
  int16_t held_ = 0;
  uint32_t held_for_ = 0;
  float previous_ = 0;
  int32_t now_ = 0;
  int32_t last_fault_ = INT32_MIN;
  std::array<int16_t, kHistory> history_{};
};

}  // namespace hfedsl::signal
