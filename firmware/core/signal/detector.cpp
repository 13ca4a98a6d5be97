#include "core/signal/detector.h"

#include "core/arithmetic.h"

namespace hfedsl::signal {
namespace {

// Intervals, in samples of 4 ms.
constexpr int32_t kRefractory = 50;
constexpr int32_t kPWaveReach = 75;
constexpr int32_t kTWaveReach = 90;
constexpr int32_t kTwinReach = 110;
constexpr int32_t kSlowestUsual = 300;
constexpr int32_t kLongestTrusted = 10 * kRateHz;  // a longer silence looks like a loose lead

// Worths and costs, in units of the logarithm of a height.
constexpr float kImpossible = 1000;
constexpr float kEarlyCost = 2;
constexpr float kGapCost = 0.5F;
constexpr float kWaveCost = 1.5F;
constexpr float kCrowdingCost = 0.3F;
constexpr float kLikenessWorth = 0.2F;
constexpr float kTwinWorth = 0.3F;
constexpr float kMostHeight = 0.2F;  // an artifact may be much taller than a beat

constexpr float kNeutralLikeness = 1.75F;
constexpr float kTwinLikeness = 2.5F;

float excess(float value) { return std::max(0.0F, value); }

}  // namespace

std::optional<Detection> Detector::next(const FrontEnd& signal, bool ended) {
  const int32_t end = signal.now() + (ended ? CandidateFinder::kDelay : 0);
  for (;;) {
    const bool due =
        waiting_count_ > 0 && (now_ - waiting_.ago(waiting_count_ - 1).candidate.time >= kDelay ||
                               waiting_count_ == kMaxWaiting || (ended && now_ >= end));
    if (due) {
      if (const auto detection = decide_oldest(signal)) return detection;
    } else if (now_ >= end) {
      return std::nullopt;
    } else if (const auto candidate = finder_.step(signal, now_++)) {
      waiting_.push({*candidate, likeness_of(*candidate, false)});
      ++waiting_count_;
    }
  }
}

// How closely it repeats one of the recent beats: about 1 by chance, and 5 for a copy.
float Detector::likeness_of(const Candidate& candidate, bool in_height_too) const {
  if (beats_.size() == 0) return 1;
  float least = 1;
  for (size_t age = 0; age < beats_.size(); ++age) {
    const Candidate& beat = beats_.ago(age);
    const float growth = in_height_too ? candidate.log_height - beat.log_height : 0;
    least = std::min(least, 1.005F - candidate.correlation(beat) + growth * growth);
  }
  return -natural_log(least);
}

// The height of a beat. Bounds that no decision enters keep a wrong one from lasting.
float Detector::log_level() const {
  const float top = finder_.log_usual_top();
  if (log_heights_.empty()) return top;
  return std::clamp(log_heights_.at_eighths(3), top - 1, top);
}

float Detector::cost_of_gap(int32_t interval) const {
  return kGapCost *
         std::min(1.0F, excess(static_cast<float>(interval) * per_usual_interval_ - 1.05F));
}

float Detector::cost(const Candidate& earlier, const Candidate& later) const {
  const int32_t interval = later.time - earlier.time;
  if (interval < kRefractory) return kImpossible;
  const float early = excess(1 - static_cast<float>(interval) * per_usual_interval_);
  const float fall = earlier.log_height - later.log_height;
  // Twins in quick succession are a tachycardia, however unlike the beats before them.
  if (interval < kTwinReach && absolute(fall) < 0.25F && earlier.correlation(later) > 0.95F)
    return -kTwinWorth;
  // A much smaller neighbor is likely the other's T or P wave.
  const float t_wave = interval < kTWaveReach ? excess(fall - 0.3F) : 0;
  const float p_wave = interval < kPWaveReach ? excess(-fall - 0.3F) : 0;
  const float crowding = excess(1 - static_cast<float>(interval) / kTWaveReach);
  return kEarlyCost * early * early + kWaveCost * (t_wave + p_wave) + kCrowdingCost * crowding +
         cost_of_gap(interval);
}

bool Detector::oldest_is_beat() const {
  const float level = log_level();
  const float clarity = level - finder_.log_background();
  // A fifth of a beat's height in silence, and more in noise, where height also tells less.
  const float threshold = natural_log(std::min(0.6F, 0.2F + 1.2F * exponential(-clarity)));
  const float weight = std::clamp(0.25F + 0.5F * clarity, 0.5F, 4.0F);
  const int32_t horizon = now_ - CandidateFinder::kDelay;

  // For each candidate, the worth of the best path that starts with it.
  std::array<float, kMaxWaiting> worth{};
  const auto best_after = [&](const Candidate* beat, size_t younger) {
    float best = beat == nullptr ? 0 : -cost_of_gap(horizon - beat->time);
    for (size_t age = 0; age < younger; ++age) {
      const float step = beat == nullptr ? 0 : cost(*beat, waiting_.ago(age).candidate);
      best = std::max(best, worth[age] - step);
    }
    return best;
  };
  for (size_t age = 0; age < waiting_count_; ++age) {
    const auto& [candidate, likeness] = waiting_.ago(age);
    const float height = std::min(candidate.log_height - level, kMostHeight);
    worth[age] = weight * (height - threshold) + kLikenessWorth * (likeness - kNeutralLikeness) +
                 best_after(&candidate, age);
  }
  const Candidate* last = beats_.size() == 0 ? nullptr : &beats_.ago(0);
  return best_after(last, waiting_count_) > best_after(last, waiting_count_ - 1);
}

std::optional<Detection> Detector::decide_oldest(const FrontEnd& signal) {
  const bool is_beat = oldest_is_beat();
  const auto& [candidate, likeness] = waiting_.ago(--waiting_count_);
  if (!is_beat) {
    // If the gain has dropped, the beats are still there, and their absence is no pause.
    doubt_ = doubt_ || (likeness > kTwinLikeness && is_overdue(candidate.time));
    return std::nullopt;
  }
  const float clarity = candidate.blunt ? 0 : candidate.log_height - finder_.log_background();
  const Gate::Verdict verdict = gate_.judge(likeness_of(candidate, true), clarity);
  const int32_t previous = beats_.size() == 0 ? 0 : beats_.ago(0).time;
  const bool unbroken =
      !doubt_ && !signal.faulty_since(previous) && candidate.time - previous <= kLongestTrusted;
  remember(candidate);
  doubt_ = verdict == Gate::Verdict::kRejected;
  if (doubt_) return std::nullopt;
  return Detection{std::max<int32_t>(0, candidate.time - signal.filter_delay()),
                   unbroken && verdict == Gate::Verdict::kTrusted};
}

// Whether a second beat should have come by this time.
bool Detector::is_overdue(int32_t time) const {
  return static_cast<float>(time - beats_.ago(0).time) * per_usual_interval_ > 1.8F;
}

void Detector::remember(const Candidate& beat) {
  if (beats_.size() > 0) {
    intervals_.push(beat.time - beats_.ago(0).time);
    per_usual_interval_ = 1 / static_cast<float>(std::min(intervals_.median(), kSlowestUsual));
  }
  beats_.push(beat);
  log_heights_.push(beat.log_height);
  finder_.learn_polarity(beat);
}

}  // namespace hfedsl::signal
