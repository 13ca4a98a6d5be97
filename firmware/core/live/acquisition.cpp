#include "core/live/acquisition.h"

#include "core/arithmetic.h"
#include "core/protocol/replies.h"

namespace hfedsl::live {
namespace {

using protocol::string_of;

constexpr uint32_t kLongestStretchMs = 1U << 31;  // 25 days; the windower's clock would wrap at 99
constexpr uint32_t kLongestGapSeconds = 20;       // a longer gap tells the windower nothing more
constexpr uint32_t kLongestSampleSeconds = 60;    // should the gateway not end it

template <typename T>
bool same_bytes(const T& one, const T& other) {
  return std::memcmp(bytes_of(one).data, bytes_of(other).data, sizeof(T)) == 0;
}

}  // namespace

Acquisition::Acquisition(Sensors& sensors, store::RecordStore& records, Diary& diary,
                         Sensor& sensor, MutableBytes outbox)
    : sensors_(sensors), records_(records), diary_(diary), sensor_(sensor), outbox_(outbox) {
  records_.load(store::Record::kSettings, settings_);
}

void Acquisition::run() {
  if (state_ == State::kResuming || sensed_ms_ >= kLongestStretchMs) {
    stop();
    if (is_worn() && sense(settings_) == Refusal::kNone) diary_.claim_boot();
  }
  if (state_ == State::kSampling && meter_.seconds() >= kLongestSampleSeconds) stop();
  if (state_ == State::kStopped) return;
  const uint32_t rate_hz = rate_millihz_ / 1000 + 1;
  // No more than a ring, so that requests are answered however slow the work is.
  for (size_t taken = 0; taken <= kRingSeconds * rate_hz;) {
    std::array<int16_t, 16 * signal::kMaxSensorChannels> frames;
    const Sensors::Reading reading = sensors_.read(frames);
    std::array<int16_t, signal::kMaxSensorChannels> missing;
    missing.fill(signal::kMissingSample);
    lost_ += reading.lost;
    for (size_t i = std::min(reading.lost, kLongestGapSeconds * rate_hz); i > 0; --i)
      push(missing.data());
    for (size_t i = 0; i < reading.frames; ++i) push(&frames[i * channels_]);
    if (reading.frames == 0) {
      // A sensor has its own oscillator, so the count of frames is tied to the clock anew each
      // time.
      if (taken > 0) sensor_.began_at(sensors_.uptime_ms() - sensed_ms_);
      return;
    }
    taken += reading.frames;
  }
}

void Acquisition::push(const int16_t* frame) {
  meter_.push(frame[0]);
  if (state_ != State::kSensing) return;
  sensed_remainder_ += 1'000'000;
  const uint32_t elapsed_ms = sensed_remainder_ / rate_millihz_;
  sensed_remainder_ %= rate_millihz_;
  sensed_ms_ += elapsed_ms;
  sensor_.push_live(frame, elapsed_ms);
}

Refusal Acquisition::on_wear(const wear& message) {
  Settings asked;
  asked.confidence = static_cast<float>(message.confidence);
  if (message.source >= kSources || message.window_kind > UINT8_MAX ||
      message.biquads.len > asked.biquads.size() ||
      message.settings.len > asked.window_settings.size() ||
      (asked.confidence != 0 && !within(asked.confidence, 0.5F, 1))) {
    return Refusal::kMalformed;
  }
  if (!diary_.clock().is_set()) return Refusal::kNoTime;
  asked.rate_millihz = message.rate_millihz;
  asked.worn = static_cast<uint8_t>(message.source + 1);
  asked.window_kind = static_cast<signal::WindowKind>(message.window_kind);
  asked.detect = message.detect;
  asked.biquad_bytes = static_cast<uint8_t>(message.biquads.len);
  asked.window_setting_bytes = static_cast<uint32_t>(message.settings.len);
  std::copy_n(message.biquads.value, message.biquads.len, asked.biquads.data());
  std::copy_n(message.settings.value, message.settings.len, asked.window_settings.data());
  if (state_ == State::kSensing && same_bytes(asked, settings_)) return Refusal::kNone;

  const Refusal refusal = sense(asked);
  if (refusal == Refusal::kNone) {
    settings_ = asked;
    records_.save(store::Record::kSettings, settings_);
  } else if (state_ == State::kStopped) {
    state_ = State::kResuming;  // with the settings that it had
  }
  return refusal;
}

Refusal Acquisition::sense(const Settings& settings) {
  const auto source = static_cast<Source>(settings.worn - 1);
  const uint32_t rate_millihz = sensors_.describe(source).rate_millihz;
  if (rate_millihz == 0) return Refusal::kNoSensor;
  if (rate_millihz != settings.rate_millihz) return Refusal::kMalformed;
  stop();
  const Refusal refusal =
      sensor_.start_live({rate_millihz,
                          {settings.biquads.data(), settings.biquad_bytes},
                          settings.window_kind,
                          settings.detect,
                          {settings.window_settings.data(), settings.window_setting_bytes}},
                         channels_of(source), settings.confidence);
  if (refusal != Refusal::kNone) return refusal;
  start(source);
  state_ = State::kSensing;
  sensor_.began_at(sensors_.uptime_ms());
  return Refusal::kNone;
}

Refusal Acquisition::on_sample(uint32_t source) {
  if (source > kSources) return Refusal::kMalformed;
  if (state_ == State::kSensing) return Refusal::kOutOfOrder;
  stop();
  if (source == kSources) return Refusal::kNone;
  if (sensors_.describe(static_cast<Source>(source)).rate_millihz == 0) return Refusal::kNoSensor;
  start(static_cast<Source>(source));
  return Refusal::kNone;
}

void Acquisition::start(Source source) {
  const Sensors::Description description = sensors_.describe(source);
  channels_ = channels_of(source);
  rate_millihz_ = description.rate_millihz;
  meter_.start(description);
  sensors_.start(source);
  state_ = State::kSampling;
}

void Acquisition::stop() {
  if (state_ == State::kSensing) sensor_.stop();
  if (state_ >= State::kSampling) {
    sensors_.stop();
    meter_.start({1, 1});
  }
  state_ = State::kStopped;
  lost_ = sensed_ms_ = sensed_remainder_ = 0;
}

void Acquisition::rest() {
  stop();
  if (!is_worn()) return;
  settings_ = {};
  records_.save(store::Record::kSettings, settings_);
}

reply Acquisition::on_describe(Bytes model) const {
  constexpr size_t kRowBytes = sizeof(Sensors::Description);
  for (size_t i = 0; i < kSources; ++i) {
    const Sensors::Description row = sensors_.describe(static_cast<Source>(i));
    std::memcpy(outbox_.data + i * kRowBytes, &row, kRowBytes);
  }
  reply message{};
  message.Union_choice = reply::reply_union_description_m_c;
  message.description_m = {string_of(sensors_.build_id()),
                           string_of(outbox_.sub(0, kSources * kRowBytes)), settings_.worn,
                           string_of(model)};
  return message;
}

reply Acquisition::on_examine(bool with_waveform) const {
  reply message{};
  message.Union_choice = reply::reply_union_quality_m_c;
  message.quality_m = {meter_.seconds(), lost_, string_of(bytes_of(meter_.quality())),
                       string_of(with_waveform ? meter_.waveform(outbox_) : Bytes())};
  return message;
}

bool Acquisition::flash_works() {
  Settings stored;
  stored.rate_millihz = ~settings_.rate_millihz;
  records_.save(store::Record::kSettings, settings_);
  return records_.load(store::Record::kSettings, stored) && same_bytes(stored, settings_);
}

}  // namespace hfedsl::live
