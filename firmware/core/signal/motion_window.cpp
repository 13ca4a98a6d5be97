#include "core/signal/motion_window.h"

#include <utility>

#include "core/arithmetic.h"
#include "core/signal/resampler.h"
#include "core/signal/segmenter.h"

namespace hfedsl::signal {
namespace {

using Series = std::array<float, kMotionSamples>;

constexpr size_t kVertical = 3;
constexpr size_t kHorizontal = 4;
constexpr float kPerSample = 1.0F / kMotionSamples;
constexpr float kLeastGravityG = 0.05F;
// About a sensor's own noise, in g and rad/s. Smaller movements have no shape worth describing.
constexpr std::array<float, 2> kNoiseFloor{0.003F, 0.005F};
// The last bin of each band. Bin k has k cycles in a window.
constexpr std::array<size_t, 7> kBandEnds{3, 7, 11, 17, 27, 41, 63};

// Appends features, each scaled by its caller to a spread of about 1.
struct Writer {
  int8_t* next;
  void operator()(float value) { *next++ = quantized(value); }
};

float signed_log(float value) {
  const float size = natural_log(1 + absolute(value));
  return value < 0 ? -size : size;
}

float mean_of(const Series& series) {
  float sum = 0;
  for (const float value : series) sum += value;
  return sum * kPerSample;
}

// The mean product of `first` and `second`, which is taken `lag` samples later.
float product(const Series& first, const Series& second, size_t lag = 0) {
  float sum = 0;
#pragma GCC unroll 4
  for (size_t i = lag; i < kMotionSamples; ++i) sum += first[i - lag] * second[i];
  return sum / static_cast<float>(kMotionSamples - lag);
}

// Gives the deviation that it divided by.
float standardize(Series& series, float floor) {
  const float mean = mean_of(series);
  for (float& value : series) value -= mean;
  const float deviation = square_root(product(series, series) + floor * floor);
  for (float& value : series) value /= deviation;
  return deviation;
}

// How jerky, lopsided, spiky and periodic a standardized series is.
void write_shape(const Series& series, Writer& write) {
  float size = 0;
  float squares = 0;
  float cubes = 0;
  for (size_t i = 1; i < kMotionSamples; ++i) {
    const float change = series[i] - series[i - 1];
    size += absolute(series[i]);
    squares += change * change;
    cubes += change * change * change;
  }
  const float jerk = square_root(squares * kPerSample) + 0.05F;
  write(2 * natural_log(jerk) + 1);
  write(2 * signed_log(cubes * kPerSample / (jerk * jerk * jerk)));
  write(8 * (size * kPerSample - 0.75F));
  float highest = -1;
  float lowest = 1;
  for (size_t lag = 2; lag < kMotionSamples / 2; ++lag) {
    const float likeness = product(series, series, lag);
    if (lag >= 8) highest = std::max(highest, likeness);
    lowest = std::min(lowest, likeness);
  }
  write(4 * highest - 2);
  write(4 * lowest + 2);
}

// Whether two standardized series move together, and which of them leads.
void write_coupling(const Series& first, const Series& second, Writer& write) {
  write(2 * product(first, second));
  write(4 * (product(first, second, 1) - product(second, first, 1)));
}

// Goertzel's recurrence for each bin. Chebyshev's gives the cosines.
void write_bands(const Series& series, Writer& write) {
  constexpr float kTwoCosines = 1.99759091F;  // of one cycle in a window
  static_assert(kMotionSamples == 128);
  float earlier = 2;
  float factor = kTwoCosines;
  size_t bin = 1;
  for (const size_t last : kBandEnds) {
    float power = 0;
    for (; bin <= last; ++bin) {
      float newer = 0;
      float older = 0;
      for (const float value : series) older = std::exchange(newer, value + factor * newer - older);
      power += newer * newer + older * older - factor * newer * older;
      earlier = std::exchange(factor, kTwoCosines * factor - earlier);
    }
    write(0.8F * natural_log(absolute(power) * (2 * kPerSample * kPerSample) + 0.005F) + 2);
  }
}

}  // namespace

void MotionWindow::set_posture(const Vector& up) {
  Writer write{posture.data()};
  for (const float part : up) write(part * kStepsOfUp * power_of_two(kWindowExponent));
  for (size_t i = 0; i < 3; ++i) {
    write(4 * up[i] * up[i] - 4.0F / 3);
    write(6 * up[i] * up[(i + 1) % 3]);
  }
}

void MotionWindow::drop_gyroscope() {
  for (auto& point : signal) point[1] = {};
  features[1] = {};
  has_gyroscope = 0;
}

bool MotionAnalyzer::describe(const Frames& frames, bool has_gyroscope, MotionWindow& window) {
  // Over seconds a body's own accelerations cancel, so the mean is gravity.
  Vector up = center(frames, 0, kGPerStep);
  const float gravity = square_root(up[0] * up[0] + up[1] * up[1] + up[2] * up[2]);
  if (gravity < kLeastGravityG) return false;
  Vector tilting{};
  for (size_t axis = 0; axis < 3; ++axis) {
    up[axis] /= gravity;
    for (size_t i = kMotionSamples / 2; i < kMotionSamples; ++i)
      tilting[axis] += series_[axis][i] * (2 * kPerSample);
  }
  window.set_posture(up);
  describe_sensor(0, up, tilting, window);
  window.drop_gyroscope();
  if (!has_gyroscope) return true;
  describe_sensor(1, up, center(frames, 3, kRadPerSecondPerStep), window);
  window.has_gyroscope = quantized(1);
  return true;
}

// Fills the series of the three axes, and gives the mean that it took from them.
Vector MotionAnalyzer::center(const Frames& frames, size_t first_channel, float unit) {
  Vector mean{};
  for (size_t axis = 0; axis < 3; ++axis) {
    Series& series = series_[axis];
    for (size_t i = 0; i < kMotionSamples; ++i) series[i] = frames[i][first_channel + axis] * unit;
    mean[axis] = mean_of(series);
    for (float& value : series) value -= mean[axis];
  }
  return mean;
}

void MotionAnalyzer::describe_sensor(size_t sensor, const Vector& up, const Vector& drift,
                                     MotionWindow& window) {
  const float floor = kNoiseFloor[sensor];
  float energy = 0;
  for (size_t i = 0; i < kMotionSamples; ++i) {
    float along = 0;
    float square = 0;
    for (size_t axis = 0; axis < 3; ++axis) {
      along += series_[axis][i] * up[axis];
      square += series_[axis][i] * series_[axis][i];
    }
    series_[kVertical][i] = along;
    series_[kHorizontal][i] = square_root(absolute(square - along * along));
    energy += square;
  }
  const float intensity = square_root(energy * (kPerSample / 3) + floor * floor);

  // Half of the intensity, in decibels, stays in the signal: int8 then holds a sway and a sprint.
  const float gain = 0.5F / square_root(intensity);
  for (size_t point = 0; point < kMotionPoints; ++point) {
    for (size_t axis = 0; axis < 3; ++axis) {
      const float pair = series_[axis][2 * point] + series_[axis][2 * point + 1];
      window.signal[point][sensor][axis] = quantized(pair * gain);
    }
  }

  Writer write{window.features[sensor].data()};
  write(natural_log(intensity) + 2.2F - static_cast<float>(sensor));
  for (const float part : drift) write(signed_log(15 * part));
  for (size_t i = 0; i <= kVertical; ++i) {
    write(2.5F * natural_log(standardize(series_[i], floor) / intensity) + 0.4F);
    write_shape(series_[i], write);
  }
  standardize(series_[kHorizontal], floor);
  for (size_t axis = 0; axis < 3; ++axis)
    write_coupling(series_[axis], series_[(axis + 1) % 3], write);
  write_coupling(series_[kVertical], series_[kHorizontal], write);
  write_bands(series_[kVertical], write);
}

}  // namespace hfedsl::signal
