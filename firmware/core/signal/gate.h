#pragma once

#include <algorithm>
#include <cstdint>

namespace hfedsl::signal {

// Tells a heart from noise. Noise has peaks too, but they neither repeat one another nor stand
// clear of their surroundings. Keeping a beat takes little, since a lost beat is an error too.
// Trusting it with an alert takes more.
class Gate {
 public:
  enum class Verdict : uint8_t { kRejected, kKept, kTrusted };

  // Both are logarithms. Noise has about 1 of each, and a clean ECG 4 and 3.
  Verdict judge(float likeness, float clarity) {
    // A steady oscillation, such as mains hum, repeats itself perfectly.
    const float distinct = std::clamp(2.5F * clarity - 0.5F, 0.0F, 1.0F);
    const float score = std::min(kBest, distinct * likeness + clarity);
    lasting_ += (score - lasting_) / 16;
    recent_ += (score - recent_) / 4;
    open_ = lasting_ >= (open_ ? kClosesBelow : kOpensAt);
    const bool good = lasting_ >= kLastingTrust && recent_ >= kRecentTrust;
    probation_ = std::clamp(probation_ + (good ? -1 : 2), 0, kLongestProbation);
    if (probation_ == 0) return Verdict::kTrusted;
    return open_ || score >= kBeyondDoubt ? Verdict::kKept : Verdict::kRejected;
  }

 private:
  static constexpr float kClosesBelow = 2.6F;
  static constexpr float kRecentTrust = 4.4F;
  static constexpr float kOpensAt = 4.2F;
  static constexpr float kLastingTrust = 5.2F;
  static constexpr float kBeyondDoubt = 6;
  static constexpr float kBest = 6.5F;  // so that a clean past does not excuse noise for long
  // Noise also spoils the template that beats are classified against, for this many beats.
  static constexpr int kLongestProbation = 12;

  float lasting_ = 3.1F;
  float recent_ = 3.5F;
  bool open_ = true;
  int probation_ = 0;  // good beats still to come before trust returns
};

}  // namespace hfedsl::signal
