#pragma once

#include "core/protocol/framing.h"

namespace hfedsl::nrf52840 {

// UARTE0 at 1 Mbaud. EasyDMA fills a ring and a timer counts the bytes, both without the CPU, so
// reception goes on while the core computes and while a flash erase halts the CPU.
class Serial {
 public:
  void start();
  // The next packet, valid until the next call. None once all that has arrived is taken.
  MutableBytes receive();
  // From RAM. Sleeps until they have left.
  void send(Bytes bytes);

 private:
  MutableBytes next_packet();

  // However often the gateway repeats a frame, the last copy is whole.
  static constexpr uint32_t kRingBytes = protocol::frame_bytes(protocol::kMaxPacketBytes);

  std::array<uint8_t, kRingBytes> ring_{};
  protocol::FrameReader reader_;
  uint32_t counted_ = 0;  // bytes in all, when they were last counted
  uint32_t oldest_ = 0;   // in the ring, of those that wait
  uint32_t waiting_ = 0;
};

}  // namespace hfedsl::nrf52840
