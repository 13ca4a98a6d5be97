// The requests that concern a worn device.

#include "core/protocol/replies.h"
#include "core/wearable.h"

namespace hfedsl {
namespace {

constexpr uint64_t kLatestMs = uint64_t{1} << 46;  // keeps sums and differences from overflowing

}  // namespace

Refusal Wearable::on_sense(const sense& message) {
  if (acquisition_.is_worn() && !is_bench()) return Refusal::kNotBench;
  acquisition_.rest();
  return sensor_.on_sense(message);
}

Refusal Wearable::on_set_time(const set_time& message) {
  if (message.unix_ms > kLatestMs) return Refusal::kMalformed;
  diary_.set_time(sensors_.uptime_ms(), static_cast<int64_t>(message.unix_ms));
  return Refusal::kNone;
}

Refusal Wearable::on_label(const label& message) {
  const bool is_class =
      message.class_number < training::kMaxClasses || message.class_number == store::kUnlabelled;
  if (!is_class || message.start_ms >= message.end_ms || message.end_ms > kLatestMs)
    return Refusal::kMalformed;
  if (diary_.clock().count == 0) return Refusal::kNoTime;
  const live::Range range{static_cast<int64_t>(message.start_ms),
                          static_cast<int64_t>(message.end_ms)};
  const bool added =
      diary_.add_label(range, static_cast<uint8_t>(message.class_number), sensors_.uptime_ms());
  return added ? Refusal::kNone : Refusal::kTooManyLabels;
}

reply Wearable::on_self_test() {
  const auto cycles_of = [&](auto job) {
    const uint32_t before = sensors_.cycles();
    job();
    return sensors_.cycles() - before;
  };
  // No secret goes in, and nothing but the time comes out.
  const Key key{9};
  const MutableBytes noise = endpoint_.outbox().sub(0, store::kMaxWindowBytes);
  reply message{};
  message.Union_choice = reply::reply_union_checks_m_c;
  message.checks_m.flash_works = acquisition_.flash_works();
  message.checks_m.agree_cycles = cycles_of([&] { crypto_.agree(key, key); });
  message.checks_m.expand_cycles = cycles_of([&] { crypto_.expand(key, noise); });
  if (classifier_.ready()) {
    const Bytes window =
        noise.sub(0, std::min<size_t>(noise.size, classifier_.interface().window_bytes));
    message.checks_m.classify_cycles = cycles_of([&] { classifier_.scores(window); });
  }
  return message;
}

}  // namespace hfedsl
