#include "core/signal/candidates.h"

#include <cstdlib>
#include <utility>

#include "core/arithmetic.h"

namespace hfedsl::signal {
namespace {

constexpr int32_t kSpan = 7;
constexpr int32_t kEnvelopeDelay = kSpan + 15;
constexpr int32_t kEnvelopeGain = 5 * 4 * 16 * 9;
constexpr int32_t kLeastHeight = 3 * kEnvelopeGain;  // well above the converter's rounding
constexpr int32_t kLead = 18;   // how long a peak of the envelope must stay unbeaten
constexpr int32_t kReach = 14;  // from the envelope's peak to the signal's
constexpr int32_t kSwingReach = 100;
static_assert(CandidateFinder::kDelay == kEnvelopeDelay + kLead + kReach);

float log_of(int32_t height) { return natural_log(static_cast<float>(height + 1)); }

// Each slope spans one period of 50 Hz hum.
Candidate::Slopes slopes_around(const FrontEnd& signal, int32_t peak) {
  std::array<float, std::tuple_size_v<Candidate::Slopes>> slopes{};
  float energy = 1;
  for (size_t i = 0; i < slopes.size(); ++i) {
    const int32_t time = peak - 28 + 2 * static_cast<int32_t>(i);
    slopes[i] = static_cast<float>(signal.at(time + 5) - signal.at(time));
    energy += slopes[i] * slopes[i];
  }
  const float scale = 127 / square_root(energy);
  Candidate::Slopes scaled{};
  for (size_t i = 0; i < slopes.size(); ++i) scaled[i] = round_to_int8(slopes[i] * scale);
  return scaled;
}

}  // namespace

float Candidate::correlation(const Candidate& other) const {
  int32_t sum = 0;
  for (size_t i = 0; i < slopes.size(); ++i) sum += slopes[i] * other.slopes[i];
  return std::min(1.0F, static_cast<float>(sum) * (1.0F / (127 * 127)));
}

// The second difference passes about 10 to 22 Hz, above most of the T wave and of electrode
// motion. It is below 2^17, so the result fits.
int32_t CandidateFinder::envelope(const FrontEnd& signal, int32_t time) {
  const auto at = [&](int32_t ago) { return signal.at(std::max<int32_t>(0, time - ago)); };
  const int32_t bend = at(0) - 2 * at(kSpan) + at(2 * kSpan);
  return smooth_.push(wide_.push(std::abs(without_60_hz_.push(without_50_hz_.push(bend)))));
}

void CandidateFinder::survey(int32_t height, int32_t time) {
  if (time % 16 == 15) heights_.push(height);
  top_ = std::max(top_, height);
  if (time % (2 * kRateHz) == 2 * kRateHz - 1) tops_.push(std::exchange(top_, 0));
}

float CandidateFinder::log_background() const { return log_of(heights_.at_eighths(3)); }

float CandidateFinder::log_usual_top() const {
  return log_of(tops_.empty() ? top_ : tops_.median());
}

std::optional<Candidate> CandidateFinder::step(const FrontEnd& signal, int32_t time) {
  const int32_t height = envelope(signal, time);
  survey(height, time);
  if (height > std::exchange(previous_, height) && height > peak_) {
    peak_ = height;
    peak_time_ = time;
  }
  if (peak_ == 0 || time - peak_time_ < kLead) return std::nullopt;
  const int32_t peak = std::exchange(peak_, 0);
  const int32_t center = peak_time_ - kEnvelopeDelay;
  if (peak < kLeastHeight || signal.faulty_since(center - 2 * kReach)) return std::nullopt;
  return describe(signal, center, peak);
}

Candidate CandidateFinder::describe(const FrontEnd& signal, int32_t center, int32_t height) const {
  int32_t highest = center;
  int32_t lowest = center;
  // Against the chord across the complex, so that a sloping baseline moves no peak.
  const int32_t before = signal.at(center - 2 * kReach);
  const int32_t after = signal.at(center + 2 * kReach);
  const auto above = [&](int32_t time) {
    return signal.at(time) - (before + after) / 2 -
           (after - before) * (time - center) / (4 * kReach);
  };
  for (int32_t time = center - kReach; time <= center + kReach; ++time) {
    if (above(time) > above(highest)) highest = time;
    if (above(time) < above(lowest)) lowest = time;
  }
  const auto up = static_cast<float>(std::max<int32_t>(0, above(highest)));
  const auto down = static_cast<float>(std::max<int32_t>(0, -above(lowest)));
  Candidate candidate;
  candidate.log_height = log_of(height);
  // Of an R and an S wave, annotators mark the first, even if it is somewhat smaller.
  candidate.upward = (up - down) / (up + down + 1) + (highest < lowest ? 0.25F : -0.25F);
  // The usual side wins unless the other is over twice as large.
  const float habit = std::clamp(8 * upward_.mean(), -0.4F, 0.4F);
  candidate.time = candidate.upward + habit >= 0 ? highest : lowest;
  const int32_t swing = std::abs(signal.at(center) - signal.at(center - kSwingReach));
  candidate.blunt = 40 * (height / kEnvelopeGain) < swing;
  candidate.slopes = slopes_around(signal, candidate.time);
  return candidate;
}

}  // namespace hfedsl::signal
