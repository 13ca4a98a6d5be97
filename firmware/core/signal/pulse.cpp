#include "core/signal/pulse.h"

#include <new>

#include "core/arithmetic.h"

namespace hfedsl::signal {
namespace {

constexpr uint32_t kLeastRateMillihz = 16'000;
constexpr float kFlatSeconds = 0.6F;
constexpr size_t kPulsesOfDelay = 2;
constexpr int32_t kTicksPerPoint = kRateHz / kPulseRateHz;
constexpr float kTrustedLikeness = 0.9F;  // band-passed noise reaches about 0.7

}  // namespace

bool PulseWindower::start(uint32_t rate_millihz, Bytes biquads, size_t channels) {
  if ((channels != 1 && channels != 4) || rate_millihz < kLeastRateMillihz ||
      !resampler_.start(rate_millihz, biquads, channels, 1000 * kPulseRateHz)) {
    return false;
  }
  delay_seconds_ = resampler_.delay_seconds();
  return within(delay_seconds_, 0, 1);
}

void PulseWindower::push(const int16_t* frame) {
  held_seconds_ = frame[0] == held_ ? held_seconds_ + sample_seconds() : 0;
  held_ = frame[0];
  // A flat or saturated wave is as good as missing.
  constexpr std::array<int16_t, 4> kMissingFrame{kMissingSample};
  resampler_.push(held_seconds_ > kFlatSeconds ? kMissingFrame.data() : frame);
  for (Resampler::Point point{}; resampler_.next(point);) {
    if (point.missing && !in_gap_) {
      flush();
      sink_->take({point.time, {}, false}, {});  // so that the gap is counted, and is no pause
    }
    in_gap_ = point.missing;
    if (in_gap_) continue;
    const auto& values = point.values;
    const float wave = stretch_.canceller.clean(
        values[0], {values[1] * kGPerStep, values[2] * kGPerStep, values[3] * kGPerStep});
    if (const auto found = stretch_.finder.push(wave)) add(point.time, *found);
  }
}

void PulseWindower::flush() {
  for (size_t age = std::min(kPulsesOfDelay, stretch_.pulses.size()); age-- > 0;) emit(age);
  new (&stretch_) Stretch();  // in place: a temporary would take its size in stack
}

void PulseWindower::add(int32_t now, const FoundPulse& found) {
  Pulse pulse{};
  float overlap = 0;
  float usual_energy = 1e-9F;
  for (size_t i = 0; i < kPulsePoints; ++i) {
    float& usual = stretch_.usual_shape[i];
    overlap += usual * found.shape[i];
    usual_energy += usual * usual;
    usual += (found.shape[i] - usual) / 8;
    pulse.start[i] = quantized(found.shape[i]);
  }
  const float likeness = overlap / square_root(usual_energy * kPulsePoints);
  stretch_.likeness += (likeness - stretch_.likeness) / 6;
  const float log_height = natural_log(found.height);
  stretch_.log_height.push(log_height);

  const int32_t time =
      now - round_small(found.points_ago * kTicksPerPoint + delay_seconds_ * kRateHz);
  const int32_t first = time - kTicksPerPoint * static_cast<int32_t>(kPointsBeforePeak);
  const int32_t last = first + kTicksPerPoint * static_cast<int32_t>(kPulsePoints);
  pulse.peak = {time, ranges_.over(first, last), stretch_.likeness >= kTrustedLikeness};
  pulse.timing = stretch_.rhythm.add_beat(time);
  int8_t* out = pulse.start.data() + kPulsePoints;
  for (const float feature :
       {4 * pulse.timing.median_9 + 1, natural_log(std::max(1.01F - likeness, 0.01F)) + 3,
        4 * (log_height - stretch_.log_height.mean()),
        natural_log(1 + 50 * stretch_.canceller.movement_g())}) {
    *out++ = quantized(feature);
  }
  stretch_.pulses.push(pulse);
  if (stretch_.pulses.size() > kPulsesOfDelay) emit(kPulsesOfDelay);
}

void PulseWindower::emit(size_t age) {
  // At either end of a stretch, the nearest pulse stands in for those that are missing.
  const auto timing = [&](size_t of_age) { return &stretch_.pulses.ago(of_age).timing; };
  const auto later = [&](size_t by) { return timing(age - std::min(age, by)); };
  const Pulse& pulse = stretch_.pulses.ago(age);
  std::array<int8_t, kPulsePoints + kPulseFeatures> window{};
  int8_t* out = std::copy(pulse.start.begin(), pulse.start.end(), window.data());
  for (const float feature :
       rhythm_features({timing(age + 2), timing(age + 1), timing(age), later(1), later(2)})) {
    *out++ = quantized(feature);
  }
  sink_->take(pulse.peak, bytes_of(window));
}

}  // namespace hfedsl::signal
