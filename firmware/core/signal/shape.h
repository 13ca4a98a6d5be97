#pragma once

#include "core/signal/front_end.h"
#include "core/signal/recent.h"

namespace hfedsl::signal {

// A beat is taken at 56 points from 352 ms before its center to 440 ms after: densely over the QRS
// complex, sparsely over the slow P and T waves.
constexpr size_t kPPoints = 16;
constexpr size_t kQrsPoints = 26;
constexpr size_t kTPoints = 14;
constexpr size_t kBeatPoints = kPPoints + kQrsPoints + kTPoints;
// A window leaves the P span to the features. Its points are mostly the T wave of the beat before,
// and a model that sees them does worse on new wearers.
constexpr size_t kWindowPoints = kBeatPoints - kPPoints;
constexpr size_t kShapeFeatures = 17;

// Each point's time from the center.
constexpr auto kBeatOffsets = [] {
  std::array<int8_t, kBeatPoints> offsets{};
  int offset = -88;
  for (size_t i = 0; i < kBeatPoints; ++i) {
    offsets[i] = static_cast<int8_t>(offset);
    offset += i < kPPoints ? 4 : (i + 1 < kPPoints + kQrsPoints ? 2 : 6);
  }
  return offsets;
}();

struct Shape {
  std::array<int8_t, 2 * kWindowPoints> signal{};  // [point][beat minus template, beat]
  std::array<float, kShapeFeatures> features{};    // scaled to a spread of about 1
  float qrs_mismatch = 0;
  float mismatch_with_previous = 0;
  bool looks_usual = false;
};

// Compares each beat with the wearer's template, the median of the last 15 beats that came on
// time, and with the recent beats that look like it. Another shape takes the template over only
// once it has outvoted it, so that a ventricular run does not become the wearer's usual beat.
class ShapeAnalyzer {
 public:
  // How far the analysis reads from a beat's time.
  static constexpr int32_t kLookBack = 114;
  static constexpr int32_t kLookAhead = 140;

  Shape add_beat(const FrontEnd& signal, int32_t time, float prematurity);

 private:
  using Points = std::array<int16_t, kBeatPoints>;

  struct Remembered {
    std::array<int8_t, kQrsPoints> qrs_direction;
    int8_t prematurity_q7;
  };
  struct Kin {
    float share;
    float prematurity;
    float previous_correlation;
  };

  int32_t aligned(const FrontEnd& signal, int32_t time) const;
  Kin meet_kin(const Points& beat, float prematurity);
  void vote(const Points& beat, bool like_template);

  MedianWave<15, kBeatPoints> template_;
  int32_t template_lead_ = 0;
  Recent<Remembered, 48> remembered_;
  std::array<RunningMean<48>, 5> usual_;
};

}  // namespace hfedsl::signal
