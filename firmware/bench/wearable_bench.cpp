// A port for the shipped core in an emulator without peripherals. tools/arm_wearable.py fills and
// reads `Outside`, which stands for the flash, the line and the sensor.

#include <numeric>

#include "core/wearable.h"
#include "ports/nrf52840/crypto.h"
#include "ports/nrf52840/memory.h"

using namespace hfedsl;

struct Outside {
  uint32_t sent_bytes;
  std::array<size_t, 3> region_bytes;  // of each, when their sum was largest
  std::array<uint8_t, 240> provisioning;
  std::array<uint8_t, 1024> entropy;
  std::array<uint8_t, 0x2000> frame;
  std::array<uint8_t, 0x2000> sent;
  std::array<uint8_t, 0x10000> samples;
  std::array<uint8_t, kFlashPages * kPageBytes> flash;
};

namespace {

Outside* outside = nullptr;

class BenchPort final : public Port, public Flash, public live::Sensors {
 public:
  const Crypto& crypto() const override { return crypto_; }
  Flash& flash() override { return *this; }
  void entropy(MutableBytes out) override {
    for (uint8_t& byte : out) byte = outside->entropy[entropy_used_++];
  }
  Bytes provisioning() const override { return outside->provisioning; }
  uint8_t* memory(Region region, size_t bytes) override {
    uint8_t* block = memory_.take(region, bytes);
    const auto sum = [](const auto& all) {
      return std::accumulate(all.begin(), all.end(), size_t{0});
    };
    if (sum(memory_.bytes_in_use()) > sum(outside->region_bytes))
      outside->region_bytes = memory_.bytes_in_use();
    return block;
  }
  void send(Bytes bytes) override {
    std::memcpy(&outside->sent[outside->sent_bytes], bytes.data, bytes.size);
    outside->sent_bytes += bytes.size;
  }

  void read(size_t address, MutableBytes out) const override {
    std::memcpy(out.data, &outside->flash[address], out.size);
  }
  void write(size_t address, Bytes words) override {
    std::memcpy(&outside->flash[address], words.data, words.size);
  }
  void erase(size_t page) override {
    std::memset(&outside->flash[page * kPageBytes], 0xFF, kPageBytes);
  }

  Description describe(live::Source /*source*/) const override { return {rate_millihz, 32767}; }
  void start(live::Source source) override { channels_ = live::channels_of(source); }
  // The core reads until it gets nothing. That lets the next burst of samples arrive.
  Reading read(Span<int16_t> frames) override {
    const size_t frame_bytes = channels_ * sizeof(int16_t);
    const size_t count = std::min(frames.size / channels_, arrived_bytes_ / frame_bytes);
    std::memcpy(frames.data, samples_.data, count * frame_bytes);
    samples_ = samples_.sub(count * frame_bytes, samples_.size - count * frame_bytes);
    arrived_bytes_ -= count * frame_bytes;
    if (count == 0) let_burst_arrive();
    return {count, 0};
  }
  int64_t uptime_ms() override { return now_ms_; }

  void queue(Bytes samples, size_t burst_bytes, uint32_t burst_ms) {
    samples_ = samples;
    burst_bytes_ = burst_bytes;
    burst_ms_ = burst_ms;
    let_burst_arrive();
  }
  size_t queued_bytes() const { return samples_.size; }

  uint32_t rate_millihz = 0;

 private:
  void let_burst_arrive() {
    arrived_bytes_ = std::min(burst_bytes_, samples_.size);
    now_ms_ += arrived_bytes_ > 0 ? burst_ms_ : 0;
  }

  nrf52840::Monocypher crypto_;
  nrf52840::Memory memory_;
  size_t entropy_used_ = 0;
  size_t channels_ = 1;
  Bytes samples_;
  size_t arrived_bytes_ = 0;  // of those
  size_t burst_bytes_ = 0;
  uint32_t burst_ms_ = 0;
  uint32_t now_ms_ = 0;
};

BenchPort port;
protocol::FrameReader reader;

Wearable& wearable() {
  static Wearable one(port, port);
  return one;
}

}  // namespace

extern "C" {

void bench_start(Outside* memory, uint32_t rate_millihz) {
  outside = memory;
  port.rate_millihz = rate_millihz;
  outside->flash.fill(0xFF);
  wearable();
}

void bench_receive(size_t size) {
  outside->sent_bytes = 0;
  Bytes frame(outside->frame.data(), size);
  while (frame.size > 0) wearable().endpoint().take(reader.next(frame));
}

// A burst comes each time that the core looks, in a request too.
void bench_queue(size_t size, size_t burst_bytes, uint32_t burst_ms) {
  port.queue({outside->samples.data(), size}, burst_bytes, burst_ms);
}

void bench_sense() {
  while (port.queued_bytes() > 0) wearable().work();
}

}  // extern "C"
