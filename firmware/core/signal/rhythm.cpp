#include "core/signal/rhythm.h"

#include "core/arithmetic.h"
#include "core/signal/front_end.h"

namespace hfedsl::signal {
namespace {

constexpr float kLeastChange = 0.01F;  // about the resolution of an interval
constexpr float kRunOnset = 0.15F;
constexpr float kRunOnsetChanges = 6;  // so that an irregular rhythm starts few runs
constexpr float kRunEnd = 0.05F;
// After this many beats, a run has become the wearer's rhythm.
constexpr uint32_t kLongestRun = 8;
constexpr uint32_t kLongestTachycardia = 256;
constexpr float kTachycardia = -0.51F;  // the log interval at 100 beats a minute
constexpr uint32_t kIntervalsBeforeRuns = 8;

// Linear near 0 and logarithmic far from it, so that both 3% and 50% register in int8.
float compress(float value) {
  const float size = 1.5F * natural_log(1 + absolute(value));
  return value < 0 ? -size : size;
}

std::array<float, 2> quartile_and_median(const RunningQuantiles<float, 32>& changes) {
  return {changes.at_eighths(2) + kLeastChange, changes.median() + kLeastChange};
}

}  // namespace

void Rhythm::follow_run(float interval) {
  const uint32_t longest = interval < kTachycardia ? kLongestTachycardia : kLongestRun;
  const bool goes_on = last_.pace_before_run - interval > kRunEnd && last_.run_beats < longest;
  if (last_.run_beats > 0 && goes_on) {
    ++last_.run_beats;
    return;
  }
  // Missed beats slow the pace, and their end is no run.
  const float pace = std::min(last_.median_9, last_.mean_256 + kRunOnset);
  const bool abrupt = intervals_ >= kIntervalsBeforeRuns &&
                      std::min(pace, last_.interval) - interval > kRunOnset &&
                      pace - interval > kRunOnsetChanges * last_.usual_change[0];
  last_.run_beats = abrupt ? 1 : 0;
  last_.pace_before_run = pace;
}

Timing Rhythm::add_beat(int32_t time) {
  const int32_t elapsed = time - last_time_;
  const bool first = last_time_ < 0;
  last_time_ = time;
  // By now it is known how the beats around the last change looked.
  if (first || usual_in_a_row_ >= 3) usual_changes_.push(last_change_);
  ++usual_in_a_row_;
  if (first || elapsed > static_cast<int32_t>(6 * kRateHz)) {
    // With no earlier beat in reach, the beat counts as on time.
    last_.interval = last_.pair = last_.median_9;
    last_.run_beats = 0;
  } else {
    const float seconds = std::max(0.1F, static_cast<float>(elapsed) / kRateHz);
    const float interval = natural_log(seconds);
    follow_run(interval);
    if (intervals_ > 0) last_change_ = absolute(interval - last_.interval);
    last_.interval = interval;
    last_.pair = intervals_++ > 0 ? natural_log((seconds + last_seconds_) / 2) : interval;
    last_seconds_ = seconds;
    pairs_.push(last_.pair);
    last_32_.push(interval);
    mean_16_.push(interval);
    mean_256_.push(interval);
    last_.median_9 = pairs_.median();
    last_.median_32 = last_32_.median();
    last_.upper_32 = last_32_.at_eighths(7);
    last_.mean_16 = mean_16_.mean();
    last_.mean_256 = mean_256_.mean();
  }
  changes_.push(last_change_);
  last_.change = quartile_and_median(changes_);
  last_.usual_change = quartile_and_median(usual_changes_);
  return last_;
}

std::array<float, kRhythmFeatures> rhythm_features(const std::array<const Timing*, 5>& beats) {
  const Timing& beat = *beats[2];
  const auto ratio = [](float difference) { return compress(12 * difference); };
  const auto surprise = [&](float early) { return compress(0.5F * early / beat.change[0]); };
  // The very first beat has no interval and no references.
  const auto timing = [&](size_t i) -> const Timing& {
    return beats[i]->mean_256 == 0 || beat.mean_256 == 0 ? beat : *beats[i];
  };
  const float before = beat.interval;
  const float after = timing(3).interval;
  const bool in_run = beat.run_beats > 0;
  const float early = (in_run ? beat.pace_before_run : beat.median_9) - before;
  return {
      in_run ? ratio(early) : 0,
      natural_log(static_cast<float>(1 + beat.run_beats)),
      surprise(early),
      surprise(beat.prematurity()),
      2 * natural_log(beat.change[0] / 0.03F),
      1.5F * natural_log(beat.change[1] / 0.05F),
      2 * natural_log(beat.usual_change[0] / 0.03F),
      1.5F * natural_log(beat.usual_change[1] / 0.05F),
      ratio(before - beat.upper_32),
      ratio(before - beat.mean_256),
      ratio(after - beat.mean_256),
      ratio(after - before),
      ratio(before - timing(1).interval),
      ratio(2 * (timing(3).pair - beat.median_9)),  // 0 if a pause makes up for an early beat
      ratio(beat.mean_16 - beat.mean_256),
      ratio(timing(0).interval - beat.median_32),
      ratio(timing(1).interval - beat.median_32),
      ratio(before - beat.median_32),
      ratio(after - beat.median_32),
      ratio(timing(4).interval - beat.median_32),
  };
}

}  // namespace hfedsl::signal
