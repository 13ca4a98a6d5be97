#include "core/signal/front_end.h"

#include "core/arithmetic.h"

namespace hfedsl::signal {
namespace {

constexpr uint32_t kRateMillihz = kRateHz * 1000;
constexpr uint32_t kFlatMilliseconds = 400;

}  // namespace

bool FrontEnd::start(uint32_t rate_millihz, Bytes biquads) {
  if (rate_millihz < 50'000 || rate_millihz > 10'000'000 || !filter_.load(biquads)) return false;
  rate_millihz_ = rate_millihz;
  phase_ = kRateMillihz;
  return true;
}

// Rounded up, since it grows over the QRS band.
int32_t FrontEnd::filter_delay() const {
  const float delay = filter_.delay_samples() * sample_seconds() * kRateHz;
  return within(delay, 1, kMaxFilterDelay - 1) ? static_cast<int32_t>(delay) + 1 : 0;
}

void FrontEnd::push(int16_t sample) {
  const bool missing = sample == kMissingSample;
  held_for_ = missing || sample == held_ ? held_for_ + 1 : 0;
  if (!missing) held_ = sample;
  if (offset_ == kMissingSample) offset_ = sample;
  if (missing || held_for_ > rate_millihz_ / 1000 * kFlatMilliseconds / 1000) last_fault_ = now_;

  // The alternating trace keeps a flat signal from decaying into slow subnormal numbers.
  const float trace = (held_for_ & 1) != 0 ? 1e-9F : 0;
  const float value = filter_.apply(
      state_, offset_ == kMissingSample ? 0 : static_cast<float>(held_ - offset_) + trace);
  for (; phase_ <= kRateMillihz; phase_ += rate_millihz_) {
    const float between =
        previous_ + (value - previous_) * (static_cast<float>(phase_) * (1.0F / kRateMillihz));
    history_[static_cast<uint32_t>(now_++) % kHistory] =
        static_cast<int16_t>(round_small(std::min(32767.0F, std::max(-32767.0F, between))));
  }
  phase_ -= kRateMillihz;
  previous_ = value;
}

}  // namespace hfedsl::signal
