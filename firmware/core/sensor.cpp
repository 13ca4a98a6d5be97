#include "core/sensor.h"

#include "core/protocol/replies.h"

namespace hfedsl {
namespace {

using protocol::outcome;
using protocol::string_of;
using protocol::view;

constexpr size_t kMaxMarks = 64;  // in one replay, so that their classes fit one reply
constexpr uint8_t kNoClass = 255;
constexpr uint32_t kMillisecondsPerTick = 1000 / signal::kRateHz;
constexpr uint32_t kStaleAfterMs = 10'000;

struct ReplayedMark {
  uint16_t place;
  uint16_t label;
};

struct ReportedBeat {
  int32_t time;
  uint32_t mark_number;
  uint8_t predicted;
  bool trusted;
  uint16_t rate_bpm;
};

// A frame's samples last at most 12 s, which hold fewer detections than this.
static_assert((kMaxMarks + signal::Segmenter::kMaxWaiting + 2) * sizeof(ReportedBeat) <=
              protocol::kMaxDataBytes);
static_assert(store::AlertLog::kCapacity * sizeof(alerts::Alert) <= protocol::kMaxDataBytes);

}  // namespace

Sensor::Sensor(store::Vault& vault, store::WindowStore& store, const store::Sampler& sampler,
               inference::Classifier& classifier, live::Diary& diary, MutableBytes outbox)
    : store_(store),
      sampler_(sampler),
      classifier_(classifier),
      diary_(diary),
      outbox_(outbox),
      windower_(*this),
      alerts_(vault),
      episodes_(*this) {}

void Sensor::erase() {
  alerts_.erase();
  mode_ = Mode::kOff;
  unusable_ = live_windows_ = 0;
}

bool Sensor::start(const Sensing& sensing) {
  mode_ = Mode::kOff;
  confidence_ = 0;
  episodes_ = alerts::Episodes(*this);
  return windower_.start(sensing.rate_millihz, sensing.biquads, sensing.kind, sensing.detect,
                         sensing.settings);
}

void Sensor::stop() {
  windower_.flush();
  episodes_.flush();
  mode_ = Mode::kOff;
}

Refusal Sensor::start_live(const Sensing& sensing, size_t channels, float confidence) {
  if (!start(sensing) || windower_.channels() > channels) return Refusal::kMalformed;
  if (!store_.takes(windower_.window_bytes())) return Refusal::kOtherWindows;
  diary_.set_window_ms(windower_.span_ms());
  confidence_ = confidence;
  live_windows_ = 0;
  fresh_ms_ = 0;
  mode_ = Mode::kLive;
  return Refusal::kNone;
}

void Sensor::push_live(const int16_t* frame, uint32_t elapsed_ms) {
  // By the second: the write budget is a float, in which a frame's share would be lost.
  unbudgeted_ms_ += elapsed_ms;
  for (; unbudgeted_ms_ >= 1000; unbudgeted_ms_ -= 1000) store_.let_time_pass(1);
  fresh_ms_ -= std::min(fresh_ms_, elapsed_ms);
  windower_.push(frame);
}

Refusal Sensor::on_sense(const sense& message) {
  const auto kind =
      static_cast<signal::WindowKind>(std::min<uint32_t>(message.window_kind, UINT8_MAX));
  if (!start({message.rate_millihz, view(message.biquads), kind, message.detect,
              view(message.settings)}))
    return Refusal::kMalformed;
  mode_ = message.classify ? Mode::kClassifying : Mode::kStoring;
  return Refusal::kNone;
}

Refusal Sensor::on_self_label(const self_label& message) {
  const auto confidence = static_cast<float>(message.confidence);
  if (!within(confidence, 0.5F, 1)) return Refusal::kMalformed;
  if (mode_ != Mode::kStoring || !classifier_.takes(windower_.window_bytes()))
    return Refusal::kOutOfOrder;
  confidence_ = confidence;
  return Refusal::kNone;
}

Refusal Sensor::on_watch() {
  if (mode_ != Mode::kClassifying) return Refusal::kOutOfOrder;
  mode_ = Mode::kWatching;
  return Refusal::kNone;
}

reply Sensor::on_replay(const replay& message) {
  if (mode_ == Mode::kOff || mode_ == Mode::kLive) return outcome(Refusal::kOutOfOrder);
  if (mode_ != Mode::kStoring && !classifier_.ready()) return outcome(Refusal::kNoModel);
  const size_t window_bytes = windower_.window_bytes();
  if (mode_ == Mode::kStoring ? !store_.takes(window_bytes) : !classifier_.takes(window_bytes))
    return outcome(Refusal::kOtherWindows);
  const Bytes samples = view(message.samples);
  const Bytes marks = view(message.marks);
  const size_t frame_bytes = windower_.channels() * sizeof(int16_t);
  const size_t sample_count = samples.size / frame_bytes;
  const size_t mark_count = marks.size / sizeof(ReplayedMark);
  if (mark_count > kMaxMarks) return outcome(Refusal::kMalformed);

  outbox_bytes_ = 0;
  size_t pushed = 0;
  const auto push_until = [&](size_t end) {
    std::array<int16_t, signal::kMaxSensorChannels> frame{};
    for (; pushed < end; ++pushed) {
      std::memcpy(frame.data(), samples.data + pushed * frame_bytes, frame_bytes);
      windower_.push(frame.data());
    }
  };
  for (size_t i = 0; i < mark_count; ++i) {
    const auto mark = element<ReplayedMark>(marks, i);
    push_until(std::min<size_t>(mark.place, sample_count));
    windower_.mark(static_cast<uint8_t>(mark.label));
  }
  push_until(sample_count);
  store_.let_time_pass(static_cast<float>(sample_count) * windower_.sample_seconds());
  if (message.last) stop();
  if (outbox_bytes_ > outbox_.size) return outcome(Refusal::kMalformed);
  reply response{};
  response.Union_choice = reply::reply_union_beats_m_c;
  response.beats_m = {string_of(outbox_.sub(0, outbox_bytes_))};
  return response;
}

reply Sensor::on_poll(const poll& message) {
  alerts_.acknowledge(message.acknowledged);
  const Bytes waiting = alerts_.read(outbox_);
  const live::Clock& clock = diary_.clock();
  const bool fresh = mode_ == Mode::kLive && fresh_ms_ > 0;
  reply response{};
  response.Union_choice = reply::reply_union_news_m_c;
  response.news_m = {fresh || mode_ == Mode::kWatching ? episodes_.rate_bpm() : 0U,
                     alerts_.lost(),
                     alerts_.newest_number(),
                     string_of(waiting),
                     clock.count > 0 && !clock.is_set(),
                     string_of(bytes_of(clock).sub(0, waiting.size > 0 ? sizeof(clock) : 0)),
                     live_windows_,
                     string_of(bytes_of(latest_).sub(0, fresh ? sizeof(latest_) : 0))};
  return response;
}

alerts::Origin Sensor::origin_of(uint8_t predicted) const {
  if (predicted == kNoClass) return alerts::Origin::kOther;
  const inference::Interface& model = classifier_.interface();
  if (predicted == model.ventricular_class) return alerts::Origin::kVentricular;
  if (predicted == model.supraventricular_class) return alerts::Origin::kSupraventricular;
  return alerts::Origin::kOther;
}

void Sensor::keep(const signal::Peak& peak, Bytes window, const training::Verdict* verdict) {
  const bool live = mode_ == Mode::kLive;
  const int64_t uptime_ms = began_ms_ + int64_t{peak.time} * kMillisecondsPerTick;
  store::Label label{live ? diary_.label_at(uptime_ms) : peak.mark.label};
  if (label.value == store::kUnlabelled && confidence_ > 0 && peak.trusted && verdict != nullptr &&
      verdict->probability >= confidence_) {
    label = {verdict->predicted, true};
  }
  const auto id = store_.admit(label, window, sampler_.epoch());
  if (live && id && label.value == store::kUnlabelled) diary_.remember(*id, uptime_ms);
}

void Sensor::raise(const alerts::Alert& alert) {
  if (mode_ != Mode::kLive) return alerts_.raise(alert);
  alerts_.raise({began_ms_ / kMillisecondsPerTick + alert.time, alert.kind, alert.figure,
                 diary_.clock().boot});
}

void Sensor::take(const signal::Peak& peak, Bytes window) {
  const bool usable = window.size > 0;
  if (!usable) ++unusable_;
  const bool storing = mode_ == Mode::kStoring;
  const bool wants_class = !storing || (confidence_ > 0 && peak.mark.label == store::kUnlabelled);
  std::optional<training::Verdict> verdict;
  if (usable && wants_class && classifier_.takes(window.size)) verdict = classifier_.judge(window);
  if (usable && (storing || mode_ == Mode::kLive) && store_.takes(window.size))
    keep(peak, window, verdict ? &*verdict : nullptr);
  if (storing) return;

  const uint8_t predicted = verdict ? verdict->predicted : kNoClass;
  const bool trusted = usable && peak.trusted;
  if (mode_ != Mode::kClassifying && windower_.has_beats())
    episodes_.add_beat(peak.time, origin_of(predicted), trusted);
  if (mode_ == Mode::kLive) {
    latest_[live_windows_++ % latest_.size()] = {predicted, trusted};
    fresh_ms_ = kStaleAfterMs + windower_.span_ms();
    return;
  }
  const ReportedBeat beat{peak.time, peak.mark.number, predicted, trusted, episodes_.rate_bpm()};
  outbox_bytes_ += sizeof(beat);
  if (outbox_bytes_ <= outbox_.size)
    std::memcpy(&outbox_[outbox_bytes_ - sizeof(beat)], &beat, sizeof(beat));
}

}  // namespace hfedsl
