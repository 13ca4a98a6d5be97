#pragma once

#include "core/alerts/alert.h"
#include "core/signal/recent.h"

namespace hfedsl::alerts {

enum class Origin : uint8_t { kOther, kVentricular, kSupraventricular };

// Follows the classified beats and raises one alert for each episode.
// docs/monitoring.md states the definitions.
class Episodes {
 public:
  // The sink outlives this.
  explicit Episodes(AlertSink& sink) : sink_(&sink) {}

  // Unless `trusted`, neither the beat nor the interval before it counts for anything.
  void add_beat(int32_t time, Origin origin, bool trusted);
  // The signal has ended: raises the alerts that wait for more beats.
  void flush();
  // Over the last eight intervals; 0 until there are that many in a row.
  uint16_t rate_bpm() const;

 private:
  static constexpr size_t kRateIntervals = 8;
  static constexpr size_t kBurdenBeats = 300;
  // Until the gate has noticed it, the start of noise passes for ectopic beats or a pause.
  static constexpr uint32_t kConfirmingBeats = 8;

  struct Ectopy {
    Origin origin;
    Kind run_kind;
    Kind burden_kind;
    size_t in_a_row = 0;
    size_t count = 0;  // among origins_
    bool burdened = false;
  };

  struct Held {
    int32_t time;
    Kind kind;
    uint16_t figure;
    uint32_t due;  // in trusted beats
  };

  void hold(int32_t time, Kind kind, uint16_t figure);
  void raise_oldest();
  void distrust();
  uint16_t rate_bpm_over(size_t intervals) const;
  void watch_run(Ectopy& ectopy, Origin origin);
  void watch_burden(Origin confirmed);
  void watch_rate(Kind kind, bool beyond_limit, int32_t& since);
  int32_t& episode_end(Kind kind) { return episode_ends_[static_cast<size_t>(kind)]; }
  bool opens_episode(Kind kind, int32_t onset);

  AlertSink* sink_;
  signal::Recent<int32_t, kRateIntervals + 1> times_;  // since the last beat not trusted
  signal::Recent<Origin, kConfirmingBeats + 1> unconfirmed_;
  signal::Recent<Origin, kBurdenBeats> origins_;
  std::array<Ectopy, 2> ectopies_{{
      {Origin::kVentricular, Kind::kVentricularRun, Kind::kVentricularBurden},
      {Origin::kSupraventricular, Kind::kSupraventricularRun, Kind::kSupraventricularBurden},
  }};
  signal::Recent<Held, 2 * kConfirmingBeats> held_;  // a beat adds at most a pause and a run
  size_t held_count_ = 0;
  uint32_t trusted_beats_ = 0;
  int32_t fast_since_ = INT32_MAX;
  int32_t slow_since_ = INT32_MAX;
  std::array<int32_t, static_cast<size_t>(Kind::kPause) + 1> episode_ends_{};
};

}  // namespace hfedsl::alerts
