#pragma once

#include <optional>

#include "core/protocol/framing.h"
#include "ports/nrf52840/gatt.h"
#include "ports/nrf52840/softdevice.h"

namespace hfedsl::nrf52840 {

// Frames over BLE. Anyone may connect, so there are two links and each gathers its own frames: a
// stranger on one neither blocks nor garbles the other, and is soon dropped.
class Radio {
 public:
  // If S140 refuses, the board goes on without a radio.
  void start() { started_ = gatt::start(service_); }

  // The next packet of any peer, valid until the next call of this or send(). Nothing once all
  // events are dealt with, and an empty one if there may be more.
  std::optional<MutableBytes> receive();
  // That packet came from the gateway.
  void trust_sender();
  // Sends as many of the bytes to that packet's sender as S140 has room for, and returns the rest.
  Bytes send(Bytes bytes);

 private:
  struct Peer {
    enum class State : uint8_t { kAbsent, kStranger, kGateway, kDropped };

    State state = State::kAbsent;
    uint16_t connection = 0;
    uint16_t mtu = 0;
    int64_t stranger_since_ms = 0;
    protocol::FrameReader reader;
    MutableBytes packet;  // until it is received, the peer's further bytes are dropped
  };

  bool handle_next_event();
  void handle(const s140::Event& event, Peer& peer);
  Peer* find(bool (*wanted)(const Peer&));
  static void drop(Peer& peer);

  bool started_ = false;
  gatt::Service service_;
  std::array<Peer, gatt::kLinks> peers_;
  Peer* sender_ = nullptr;
  int64_t last_sent_ms_ = 0;
};

}  // namespace hfedsl::nrf52840
