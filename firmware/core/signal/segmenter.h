#pragma once

#include "core/arithmetic.h"
#include "core/signal/detector.h"
#include "core/signal/labeller.h"
#include "core/signal/rhythm.h"
#include "core/signal/shape.h"

namespace hfedsl::signal {

enum class WindowKind : uint8_t {
  kPlain,     // 187 samples at 125 Hz around the peak
  kRelative,  // the beat beside the wearer's template, then shape and rhythm features
};

constexpr size_t kPlainSamples = 187;
constexpr size_t kNeighborFeatures = 3;
constexpr size_t kFeatures = kShapeFeatures + kNeighborFeatures + kRhythmFeatures;
constexpr int32_t kWindowExponent = -5;

inline int8_t quantized(float value) {
  return round_to_int8(value * power_of_two(-kWindowExponent));
}

struct Peak {
  int32_t time = 0;
  Mark mark;
  bool trusted = true;  // see Detection
};

class WindowSink {
 public:
  // `window` is borrowed, and empty where the signal was missing, flat or saturated.
  virtual void take(const Peak& peak, Bytes window) = 0;

 protected:
  ~WindowSink() = default;
};

// Turns samples into windows, at detected beats or at marked ones. A window follows its beat by two
// more beats, whose intervals it needs.
class Segmenter {
 public:
  static constexpr size_t kMaxWaiting = 16;

  explicit Segmenter(WindowSink& sink) : sink_(&sink) {}

  bool start(uint32_t rate_millihz, Bytes biquads, WindowKind kind, bool detect);
  void push(int16_t sample);
  // An annotated beat peaks at the next sample.
  void mark(uint8_t label);
  // The signal has ended: gives the windows still owed.
  void flush();

  size_t window_bytes() const;
  float sample_seconds() const { return front_end_.sample_seconds(); }

 private:
  struct Beat {
    Peak peak;
    bool usable = false;
    Timing timing;
    std::array<int8_t, 2 * kWindowPoints + kShapeFeatures> start{};  // of its window
    int8_t qrs_mismatch = 0;
    int8_t mismatch_with_previous = 0;
  };

  void detect(bool ended);
  void add(const Peak& peak);
  void analyze_oldest();
  void describe(const Peak& peak);
  void emit_plain(const Peak& beat);
  void emit_relative(size_t age);

  WindowSink* sink_;
  WindowKind kind_ = WindowKind::kPlain;
  FrontEnd front_end_;
  bool detects_ = false;
  Detector detector_;
  Labeller labeller_;
  Recent<Peak, kMaxWaiting> waiting_;
  size_t waiting_count_ = 0;
  int32_t next_due_ = INT32_MAX;
  uint32_t marks_ = 0;
  Rhythm rhythm_;
  ShapeAnalyzer shapes_;
  Recent<Beat, 5> beats_;
};

}  // namespace hfedsl::signal
