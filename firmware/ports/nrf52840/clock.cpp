#include "ports/nrf52840/clock.h"

#include "ports/nrf52840/registers.h"
#include "ports/nrf52840/softdevice.h"
#include "ports/nrf52840/startup.h"

namespace hfedsl::nrf52840 {
namespace {

constexpr uint32_t kTicksPerSecond = 1024;
constexpr uint32_t kWatchdogSeconds = 60;  // as long as a gateway waits for an answer
constexpr uint32_t kWakingInterrupts = 1U << 2 | 1U << 17 | 1U << s140::kEventInterrupt;
constexpr uint32_t kFpuInterrupt = 38;

uint64_t ticks() {
  static uint64_t total = 0;
  total += (rtc1::kCounter.read() - static_cast<uint32_t>(total)) & kRtcMask;
  return total;
}

// Erratum 87: a floating-point exception flag keeps the CPU awake.
void clear_fpu_flags() {
  uint32_t status = 0;
  asm volatile("vmrs %0, fpscr\n bic %0, #0x9F\n vmsr fpscr, %0\n vmrs %0, fpscr" : "=r"(status));
  core::kNvicClearPending[kFpuInterrupt / 32].write(1U << (kFpuInterrupt % 32));
}

// An interrupt that becomes pending ends this even while it is disabled, so the port has no
// handlers, masks nothing and takes none of S140's priorities.
void wait_for_event() {
  if (s140::present()) {
    s140::call<s140::kAppEvtWait>();
  } else {
    asm volatile("dsb\n wfe" ::: "memory");
  }
}

}  // namespace

void start_clocks() {
  core::kScr.write(core::kSendEventOnPending);
  wdt::kCrv.write(kWatchdogSeconds * kRtcHz);
  if (s140::present()) {
    const s140::ClockLfCfg crystal;
    if (s140::call<s140::kSoftdeviceEnable>(&crystal, on_fault) != s140::kSuccess) on_fault();
  } else {
    clock::kLfclkSrc.write(clock::kCrystal);
    clock::kTasksLfclkStart.trigger();
    while (clock::kEventsLfclkStarted.read() == 0) {
    }
  }
  wdt::kTasksStart.trigger();  // Only now, since it would start the RC oscillator.
  rtc1::kPrescaler.write(kRtcHz / kTicksPerSecond - 1);
  rtc1::kIntenSet.write(rtc1::kCompare0);
  rtc1::kTasksStart.trigger();
}

void start_fast_crystal() {
  if (s140::present()) {
    s140::call<s140::kClockHfclkRequest>();
  } else {
    clock::kTasksHfclkStart.trigger();
  }
}

int64_t uptime_ms() { return static_cast<int64_t>(ticks() * 1000 / kTicksPerSecond); }

void sleep(uint32_t longest_ms) {
  // The RTC may miss a compare value that is less than two ticks ahead.
  rtc1::kCc.write((ticks() + longest_ms * kTicksPerSecond / 1000 + 3) & kRtcMask);
  clear_fpu_flags();
  while ((core::kNvicPending.read() & kWakingInterrupts) == 0) wait_for_event();
  rtc1::kEventsCompare.clear();
  core::kNvicClearPending.write(kWakingInterrupts);
}

void feed_watchdog() { wdt::kRr.write(wdt::kReload); }

}  // namespace hfedsl::nrf52840
