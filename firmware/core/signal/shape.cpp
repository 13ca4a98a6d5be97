#include "core/signal/shape.h"

#include "core/arithmetic.h"

namespace hfedsl::signal {
namespace {

constexpr int32_t kCenterReach = 25;
constexpr int32_t kMaxShift = 3;
constexpr int32_t kFilterDelay = 2;
static_assert(ShapeAnalyzer::kLookBack ==
              kCenterReach + kMaxShift - kFilterDelay - kBeatOffsets.front());
static_assert(ShapeAnalyzer::kLookAhead ==
              kCenterReach + kMaxShift + kFilterDelay + kBeatOffsets.back());
constexpr float kOnTime = 0.03F;       // the most prematurity of a beat that enters the template
constexpr float kStepsPerHeight = 64;  // int8 steps for the height of the template's QRS
constexpr int32_t kLongestLead = 64;   // in votes

struct Range {
  size_t first;
  size_t count;
};
constexpr Range kP{4, kPPoints - 2};
constexpr Range kPSlopes{6, kPPoints - 4};
constexpr Range kQrs{kPPoints, kQrsPoints};
constexpr Range kT{kPPoints + kQrsPoints, kTPoints - 2};

// Second moments of two waves over a range, about their own means. With a `lag`, they are those of
// the waves' slopes, which the tail of the last T wave and a wandering baseline disturb less.
struct Moments {
  float aa = 1;  // never 0, since they divide
  float bb = 1;
  float ab = 0;

  Moments(const int16_t* a, const int16_t* b, Range range, size_t lag = 0) {
    const auto at = [&](const int16_t* wave, size_t i) {
      return wave[i] - (lag > 0 ? wave[i - lag] : 0);
    };
    int32_t sum_a = 0;
    int32_t sum_b = 0;
    for (size_t i = range.first; i < range.first + range.count; ++i) {
      sum_a += at(a, i);
      sum_b += at(b, i);
    }
    const auto count = static_cast<float>(range.count);
    for (size_t i = range.first; i < range.first + range.count; ++i) {
      const float x = static_cast<float>(at(a, i)) - static_cast<float>(sum_a) / count;
      const float y = static_cast<float>(at(b, i)) - static_cast<float>(sum_b) / count;
      aa += x * x / count;
      bb += y * y / count;
      ab += x * y / count;
    }
  }
  float correlation() const { return ab / square_root(aa * bb); }
  float residual() const { return square_root(std::max(0.0F, aa + bb - 2 * ab)); }
};

float mismatch(float correlation, float floor) {
  return natural_log(std::max(0.0F, 1 - correlation) + floor);
}

// The QRS complex's height, and its width as the spread in time of its slopes.
struct Outline {
  float height = 1;
  float log_width = 0;
  float log_steepness = 0;

  explicit Outline(const int16_t* wave) {
    const int16_t* qrs = wave + kQrs.first;
    const auto [lowest, highest] = std::minmax_element(qrs, qrs + kQrs.count);
    height += static_cast<float>(*highest - *lowest);
    float energy = 1;
    float first = 0;
    float second = 0;
    for (size_t i = 1; i < kQrs.count; ++i) {
      const auto slope = static_cast<float>(qrs[i] - qrs[i - 1]);
      const auto place = static_cast<float>(i);
      energy += slope * slope;
      first += slope * slope * place;
      second += slope * slope * place * place;
    }
    const float center = first / energy;
    log_width = 0.5F * natural_log(std::max(1.0F, second / energy - center * center));
    log_steepness = 0.5F * natural_log(energy / (height * height));
  }
};

// The mean time of the slopes' energy. Annotators and the detector each mark another point of a
// wide complex, and this is nearly the same from all of them.
int32_t center_of_qrs(const FrontEnd& signal, int32_t time) {
  float energy = 1;
  float moment = 0;
  for (int32_t offset = -kCenterReach; offset <= kCenterReach; ++offset) {
    const int32_t slope = signal.at(time + offset + 1) - signal.at(time + offset - 1);
    const int32_t taper = kCenterReach * (kCenterReach + 1) - offset * offset;
    const float weight = static_cast<float>(slope) * static_cast<float>(slope * taper);
    energy += weight;
    moment += weight * static_cast<float>(offset);
  }
  return time + round_small(moment / energy);
}

}  // namespace

int32_t ShapeAnalyzer::aligned(const FrontEnd& signal, int32_t time) const {
  if (template_.empty()) return time;
  const Points& usual = template_.median();
  int32_t best_time = time;
  int64_t best = INT64_MIN;
  for (int32_t shifted = time - kMaxShift; shifted <= time + kMaxShift; ++shifted) {
    // Matching slopes, not levels, leaves the baseline out.
    int64_t match = 0;
    for (size_t i = kQrs.first + 1; i < kQrs.first + kQrs.count; ++i) {
      const int32_t slope =
          signal.at(shifted + kBeatOffsets[i]) - signal.at(shifted + kBeatOffsets[i - 1]);
      match += int64_t{slope} * (usual[i] - usual[i - 1]);
    }
    if (match <= best) continue;
    best = match;
    best_time = shifted;
  }
  return best_time;
}

ShapeAnalyzer::Kin ShapeAnalyzer::meet_kin(const Points& beat, float prematurity) {
  Remembered self{{}, round_to_int8(128 * prematurity)};
  float mean = 0;
  for (size_t i = 0; i < kQrsPoints; ++i)
    mean += static_cast<float>(beat[kQrs.first + i]) / kQrsPoints;
  const float scale = 127 / square_root(kQrsPoints * Moments(beat.data(), beat.data(), kQrs).aa);
  for (size_t i = 0; i < kQrsPoints; ++i) {
    self.qrs_direction[i] =
        round_to_int8((static_cast<float>(beat[kQrs.first + i]) - mean) * scale);
  }
  float weights = 1;
  Kin kin{0, prematurity, 1};
  for (size_t age = 0; age < remembered_.size(); ++age) {
    const Remembered& other = remembered_.ago(age);
    int32_t distance = 0;
    for (size_t i = 0; i < kQrsPoints; ++i) {
      const int32_t difference = self.qrs_direction[i] - other.qrs_direction[i];
      distance += difference * difference;
    }
    const float unlike = static_cast<float>(distance) * (0.5F / (127 * 127));  // 1 - correlation
    const float weight = std::max(0.0F, 1 - 20 * unlike);
    weights += weight;
    kin.prematurity += weight * static_cast<float>(other.prematurity_q7) * (1.0F / 128);
    if (age == 0) kin.previous_correlation = 1 - unlike;
  }
  kin.share = weights / static_cast<float>(remembered_.size() + 1);
  kin.prematurity /= weights;
  remembered_.push(self);
  return kin;
}

void ShapeAnalyzer::vote(const Points& beat, bool like_template) {
  template_lead_ = std::clamp<int32_t>(template_lead_ + (like_template ? 1 : -1), 0, kLongestLead);
  if (like_template || template_lead_ == 0) template_.push(beat);
}

Shape ShapeAnalyzer::add_beat(const FrontEnd& signal, int32_t time, float prematurity) {
  time = aligned(signal, center_of_qrs(signal, time + kFilterDelay));
  // The level just before the QRS complex is the beat's zero.
  int32_t baseline = 0;
  for (size_t i = kPPoints - 2; i < kPPoints + 2; ++i)
    baseline += signal.at(time + kBeatOffsets[i]);
  Points beat;
  for (size_t i = 0; i < kBeatPoints; ++i) {
    beat[i] = static_cast<int16_t>(
        std::clamp<int32_t>(signal.at(time + kBeatOffsets[i]) - baseline / 4, -32767, 32767));
  }
  const Points usual = template_.empty() ? beat : template_.median();

  const Outline outline(beat.data());
  const Outline usual_outline(usual.data());
  const float steps = kStepsPerHeight / usual_outline.height;
  Shape shape;
  int8_t* out = shape.signal.data();
  for (size_t i = kPPoints; i < kBeatPoints; ++i) {
    *out++ = round_to_int8(static_cast<float>(beat[i] - usual[i]) * steps * 1.5F);
    *out++ = round_to_int8(static_cast<float>(beat[i]) * steps);
  }

  const Moments p(beat.data(), usual.data(), kP);
  const Moments p_slopes(beat.data(), usual.data(), kPSlopes, 2);
  const Moments qrs(beat.data(), usual.data(), kQrs);
  const Moments t(beat.data(), usual.data(), kT);
  const float log_height = natural_log(outline.height / usual_outline.height);
  if (prematurity <= kOnTime) vote(beat, qrs.correlation() > 0.8F);
  shape.looks_usual = qrs.correlation() > 0.9F && absolute(log_height) < 0.35F;

  const auto size = [&](float value) { return natural_log(value / usual_outline.height + 0.004F); };
  const std::array<float, 5> departures{
      mismatch(p_slopes.correlation(), 0.02F) + 1.5F, mismatch(qrs.correlation(), 0.004F) + 4.0F,
      1.5F * (size(p.residual()) + 4.0F), 1.5F * (size(qrs.residual()) + 3.3F),
      1.5F * (size(t.residual()) + 3.7F)};
  float* feature = shape.features.data();
  for (size_t i = 0; i < departures.size(); ++i) {
    usual_[i].push(departures[i]);
    *feature++ = 0.8F * departures[i];
    *feature++ = departures[i] - usual_[i].mean();
  }
  const Kin kin = meet_kin(beat, prematurity);
  shape.qrs_mismatch = shape.features[2];
  shape.mismatch_with_previous = 0.8F * (mismatch(kin.previous_correlation, 0.004F) + 4.0F);
  // All are relative: absolute widths and heights tell the wearer more than the class.
  const std::array<float, kShapeFeatures - 2 * departures.size()> rest{
      5 * log_height,
      6 * (outline.log_width - usual_outline.log_width),
      8 * (outline.log_steepness - usual_outline.log_steepness),
      2 * (p_slopes.ab / p_slopes.bb - 1),
      natural_log(kin.share) + 0.5F,
      10 * kin.prematurity,
      shape.mismatch_with_previous,
  };
  std::copy(rest.begin(), rest.end(), feature);
  return shape;
}

}  // namespace hfedsl::signal
