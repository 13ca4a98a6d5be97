#include "core/alerts/episodes.h"

#include <utility>

#include "core/signal/front_end.h"

namespace hfedsl::alerts {
namespace {

constexpr auto kSecond = static_cast<int32_t>(signal::kRateHz);

constexpr size_t kRunBeats = 3;
constexpr size_t kHighBurdenPercent = 10;
constexpr size_t kLowBurdenPercent = 5;
constexpr uint16_t kFastBpm = 120;
constexpr uint16_t kSlowBpm = 50;
constexpr int32_t kSustained = 10 * kSecond;
constexpr int32_t kPause = 3 * kSecond;
constexpr int32_t kEpisodeGap = 30 * kSecond;  // what recurs sooner is the same episode

}  // namespace

void Episodes::add_beat(int32_t time, Origin origin, bool trusted) {
  if (!trusted) return distrust();
  ++trusted_beats_;
  while (held_count_ > 0 && held_.ago(held_count_ - 1).due == trusted_beats_) raise_oldest();
  times_.push(time);
  if (const int32_t interval = time - times_.ago(1); interval >= kPause) {
    const int32_t milliseconds = std::min(interval, 65 * kSecond) * (1000 / kSecond);
    // Each pause is an episode of its own.
    hold(times_.ago(1), Kind::kPause, static_cast<uint16_t>(milliseconds));
  }
  for (Ectopy& ectopy : ectopies_) watch_run(ectopy, origin);
  unconfirmed_.push(origin);
  if (unconfirmed_.size() > kConfirmingBeats) watch_burden(unconfirmed_.ago(kConfirmingBeats));
  const uint16_t rate = rate_bpm();
  watch_rate(Kind::kTachycardia, rate > kFastBpm, fast_since_);
  watch_rate(Kind::kBradycardia, rate > 0 && rate < kSlowBpm, slow_since_);
}

void Episodes::flush() {
  while (held_count_ > 0) raise_oldest();
}

void Episodes::hold(int32_t time, Kind kind, uint16_t figure) {
  held_.push({time, kind, figure, trusted_beats_ + kConfirmingBeats});
  ++held_count_;
}

void Episodes::raise_oldest() {
  const Held& held = held_.ago(--held_count_);
  sink_->raise({held.time, held.kind, held.figure});
}

void Episodes::distrust() {
  while (held_count_ > 0) episode_end(held_.ago(--held_count_).kind) = 0;
  times_ = {};
  unconfirmed_ = {};
  fast_since_ = slow_since_ = INT32_MAX;
  for (Ectopy& ectopy : ectopies_) ectopy.in_a_row = 0;
}

uint16_t Episodes::rate_bpm() const {
  return times_.size() > kRateIntervals ? rate_bpm_over(kRateIntervals) : 0;
}

uint16_t Episodes::rate_bpm_over(size_t intervals) const {
  const int32_t span = std::max<int32_t>(times_.ago(0) - times_.ago(intervals), 2);
  return static_cast<uint16_t>((static_cast<int32_t>(intervals) * 60 * kSecond + span / 2) / span);
}

void Episodes::watch_run(Ectopy& ectopy, Origin origin) {
  ectopy.in_a_row = origin == ectopy.origin ? ectopy.in_a_row + 1 : 0;
  const int32_t onset = times_.ago(kRunBeats - 1);
  if (ectopy.in_a_row >= kRunBeats && opens_episode(ectopy.run_kind, onset))
    hold(onset, ectopy.run_kind, rate_bpm_over(kRunBeats - 1));
}

// Until there are kBurdenBeats, those still to come count as normal.
void Episodes::watch_burden(Origin confirmed) {
  const Origin leaving =
      origins_.size() == kBurdenBeats ? origins_.ago(kBurdenBeats - 1) : Origin::kOther;
  origins_.push(confirmed);
  for (Ectopy& ectopy : ectopies_) {
    if (confirmed == ectopy.origin) ++ectopy.count;
    if (leaving == ectopy.origin) --ectopy.count;
    const size_t limit = ectopy.burdened ? kLowBurdenPercent : kHighBurdenPercent;
    const bool burdened = 100 * ectopy.count >= limit * kBurdenBeats;
    if (burdened && !ectopy.burdened) {
      const auto percent = static_cast<uint16_t>(100 * ectopy.count / origins_.size());
      sink_->raise({times_.ago(0), ectopy.burden_kind, percent});
    }
    ectopy.burdened = burdened;
  }
}

void Episodes::watch_rate(Kind kind, bool beyond_limit, int32_t& since) {
  since = beyond_limit ? std::min(since, times_.ago(0)) : INT32_MAX;
  if (times_.ago(0) - since >= kSustained && opens_episode(kind, since))
    sink_->raise({since, kind, rate_bpm()});
}

// The condition holds at the latest beat, and has since `onset`.
bool Episodes::opens_episode(Kind kind, int32_t onset) {
  return onset >= std::exchange(episode_end(kind), times_.ago(0) + kEpisodeGap);
}

}  // namespace hfedsl::alerts
