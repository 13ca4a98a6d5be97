#include "core/signal/segmenter.h"

#include <new>

#include "core/arithmetic.h"

namespace hfedsl::signal {
namespace {

constexpr int32_t kPlainLookBack = 124;
constexpr int32_t kPlainLookAhead = 2 * kPlainSamples - kPlainLookBack;
constexpr size_t kBeatsOfDelay = 2;
// At the lowest rate, one sample moves the clock by 5.
static_assert(Detector::kDelay + 5 + FrontEnd::kMaxFilterDelay +
                  std::max(kPlainLookBack, ShapeAnalyzer::kLookBack) <=
              FrontEnd::kHistory);

int32_t look_ahead(WindowKind kind) {
  return kind == WindowKind::kPlain ? kPlainLookAhead : ShapeAnalyzer::kLookAhead;
}

}  // namespace

bool Segmenter::start(uint32_t rate_millihz, Bytes biquads, WindowKind kind, bool detect) {
  new (this) Segmenter(*sink_);  // in place: a temporary would take its size in stack
  kind_ = kind;
  detects_ = detect;
  return kind <= WindowKind::kRelative && front_end_.start(rate_millihz, biquads);
}

size_t Segmenter::window_bytes() const {
  return kind_ == WindowKind::kPlain ? kPlainSamples : 2 * kWindowPoints + kFeatures;
}

void Segmenter::push(int16_t sample) {
  front_end_.push(sample);
  if (detects_) detect(false);
  while (front_end_.now() > next_due_) analyze_oldest();
}

void Segmenter::mark(uint8_t label) {
  const Mark mark{marks_++, label};
  if (detects_) return labeller_.add(front_end_.now(), mark);
  add({front_end_.now(), mark});
}

void Segmenter::detect(bool ended) {
  while (const auto found = detector_.next(front_end_, ended))
    add({found->time, labeller_.claim(found->time), found->trusted});
}

void Segmenter::add(const Peak& peak) {
  if (waiting_count_ == kMaxWaiting) analyze_oldest();
  waiting_.push(peak);
  if (waiting_count_++ == 0) next_due_ = peak.time + look_ahead(kind_);
}

void Segmenter::flush() {
  if (detects_) detect(true);
  while (waiting_count_ > 0) analyze_oldest();
  for (size_t age = std::min(kBeatsOfDelay, beats_.size()); age-- > 0;) emit_relative(age);
}

void Segmenter::analyze_oldest() {
  const Peak oldest = waiting_.ago(--waiting_count_);
  next_due_ =
      waiting_count_ == 0 ? INT32_MAX : waiting_.ago(waiting_count_ - 1).time + look_ahead(kind_);
  if (kind_ == WindowKind::kPlain) return emit_plain(oldest);
  describe(oldest);
  if (beats_.size() > kBeatsOfDelay) emit_relative(kBeatsOfDelay);
}

// Not inlined, or its shape would lie on the stack beneath the sink's work.
[[gnu::noinline]] void Segmenter::describe(const Peak& peak) {
  Beat beat{peak, !front_end_.faulty_since(peak.time - ShapeAnalyzer::kLookBack),
            rhythm_.add_beat(peak.time)};
  const Shape shape =
      beat.usable ? shapes_.add_beat(front_end_, peak.time, beat.timing.prematurity()) : Shape();
  if (!shape.looks_usual) rhythm_.mark_unusual();
  int8_t* features = std::copy(shape.signal.begin(), shape.signal.end(), beat.start.data());
  std::transform(shape.features.begin(), shape.features.end(), features, quantized);
  beat.qrs_mismatch = quantized(shape.qrs_mismatch);
  beat.mismatch_with_previous = quantized(shape.mismatch_with_previous);
  beats_.push(beat);
}

// Scaled to its own peak, so the recorder's gain drops out.
void Segmenter::emit_plain(const Peak& beat) {
  const int32_t first = beat.time - kPlainLookBack;
  if (front_end_.faulty_since(first)) return sink_->take(beat, {});
  const auto sample = [&](size_t i) {
    return static_cast<float>(front_end_.at(first + 2 * static_cast<int32_t>(i)));
  };
  float peak = 1;
  for (size_t i = 0; i < kPlainSamples; ++i) peak = std::max(peak, absolute(sample(i)));
  std::array<int8_t, kPlainSamples> window{};
  for (size_t i = 0; i < kPlainSamples; ++i) window[i] = round_to_int8(sample(i) * (127 / peak));
  sink_->take(beat, bytes_of(window));
}

void Segmenter::emit_relative(size_t age) {
  const Beat& beat = beats_.ago(age);
  if (!beat.usable) return sink_->take(beat.peak, {});
  // At either end of the signal, the nearest beat stands in for those that are missing.
  const auto later = [&](size_t by) -> const Beat& { return beats_.ago(age - std::min(age, by)); };
  const Beat& previous = beats_.ago(age + 1);

  std::array<int8_t, 2 * kWindowPoints + kFeatures> window{};
  int8_t* out = std::copy(beat.start.begin(), beat.start.end(), window.data());
  const std::array<int8_t, kNeighborFeatures> neighbors{
      previous.qrs_mismatch, later(1).qrs_mismatch, later(1).mismatch_with_previous};
  out = std::copy(neighbors.begin(), neighbors.end(), out);
  const auto rhythm = rhythm_features({&beats_.ago(age + 2).timing, &previous.timing, &beat.timing,
                                       &later(1).timing, &later(2).timing});
  std::transform(rhythm.begin(), rhythm.end(), out, quantized);
  sink_->take(beat.peak, bytes_of(window));
}

}  // namespace hfedsl::signal
