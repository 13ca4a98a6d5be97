#pragma once

#include "core/span.h"

namespace hfedsl::live {

// The numbers are part of the protocol. A frame holds an int16 of each channel, in the units that a
// replay of the same kind has. signal::kMissingSample stands for a lead that is off.
enum class Source : uint8_t {
  kEcg,     // one channel, in any gain
  kPulse,   // PPG in any gain, then acceleration x y z
  kMotion,  // acceleration x y z, then rotation x y z
};

constexpr size_t kSources = 3;

constexpr size_t channels_of(Source source) {
  constexpr std::array<uint8_t, kSources> kChannels{1, 4, 6};
  return kChannels[static_cast<size_t>(source)];
}

// A port keeps this much of the running source. The core reads before and after each request, and
// between the windows of a batch; what it cannot interrupt is flash erasing and key agreement.
constexpr uint32_t kRingSeconds = 3;

// What a worn device has beside Port. The defaults are those of a board that has none of it.
class Sensors {
 public:
  struct Description {
    uint32_t rate_millihz = 0;  // as the hardware gives it; 0 if the source is absent
    uint32_t full_scale = 0;    // the first channel is clipped from this magnitude on
  };

  struct Reading {
    size_t frames = 0;
    uint32_t lost = 0;  // frames that should have come between the last reading and this one
  };

  // The same from one start of the board to the next.
  virtual Description describe(Source /*source*/) const { return {}; }
  // Only a source that is present, and only while none runs. The ring starts empty.
  virtual void start(Source /*source*/) {}
  virtual void stop() {}
  // Moves the oldest whole frames out of the ring, as many as fit.
  virtual Reading read(Span<int16_t> /*frames*/) { return {}; }

  // 0 if the board runs on no battery.
  virtual uint32_t battery_millivolts() { return 0; }
  // Since the board started, sleep included. It never wraps.
  virtual int64_t uptime_ms() { return 0; }
  // The processor's; it wraps.
  virtual uint32_t cycles() { return 0; }
  // At most 32 bytes, valid for good.
  virtual Bytes build_id() const { return {}; }

  static Sensors& none() {
    static Sensors sensors;
    return sensors;
  }

 protected:
  ~Sensors() = default;
};

}  // namespace hfedsl::live
