#pragma once

#include "core/live/clock.h"
#include "core/live/label_ranges.h"
#include "core/store/record_store.h"
#include "core/store/sampler.h"

namespace hfedsl::live {

// What the gateway has told the wearable of time and labels. It outlives a reset.
class Diary {
 public:
  // Everything passed in outlives the diary.
  Diary(store::RecordStore& records, store::WindowStore& store, const store::Sampler& sampler);

  void set_time(int64_t uptime_ms, int64_t unix_ms);
  // Only once the time has been set, in this start or an earlier one. False if there is no room.
  bool add_label(const Range& range, uint8_t label, int64_t uptime_ms);
  // Call before anything is stamped with the number of this start.
  void claim_boot() { records_.save(store::Record::kClock, clock_); }
  // Forgets what is in RAM.
  void clear();

  // Of a window whose middle is at this uptime. None while the time is unknown.
  uint8_t label_at(int64_t uptime_ms) const;
  // Notes an unlabelled window, for a label that comes late.
  void remember(store::WindowId id, int64_t uptime_ms);
  void set_window_ms(uint32_t window_ms) { window_ms_ = window_ms; }
  const Clock& clock() const { return clock_; }

 private:
  struct Unlabelled {
    uint32_t time = 0;  // uptime in units of 16 ms, which wrap; 0 for no window
    store::WindowId id{};
    uint16_t page_sequence = 0;
  };

  void label_the_past(int64_t uptime_ms);

  store::RecordStore& records_;
  store::WindowStore& store_;
  const store::Sampler& sampler_;
  Clock clock_;
  LabelRanges labels_;
  uint32_t window_ms_ = 0;
  std::array<Unlabelled, 128> past_{};
  size_t oldest_ = 0;
};

}  // namespace hfedsl::live
