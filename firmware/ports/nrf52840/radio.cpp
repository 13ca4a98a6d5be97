#include "ports/nrf52840/radio.h"

#include <algorithm>
#include <utility>

#include "ports/nrf52840/clock.h"

namespace hfedsl::nrf52840 {
namespace {

constexpr int64_t kTimeToProveMs = 10'000;  // a computer's first look at the services takes seconds
constexpr int64_t kStallMs = 2000;
constexpr size_t kEventsAtOnce = 32;  // so that a flood of them cannot keep the sensors waiting

}  // namespace

std::optional<MutableBytes> Radio::receive() {
  if (!started_) return {};
  for (Peer& peer : peers_) {
    const bool is_late = uptime_ms() - peer.stranger_since_ms > kTimeToProveMs;
    if (peer.state == Peer::State::kStranger && is_late) drop(peer);
  }
  // In turns, so that one peer's frames cannot crowd out the other's.
  for (size_t events = 0; events < kEventsAtOnce; ++events) {
    Peer& other = peers_[sender_ == peers_.data() ? 1 : 0];
    const auto has_packet = [](const Peer& peer) { return peer.packet.size > 0; };
    Peer* ready = has_packet(other) ? &other : find(has_packet);
    if (ready != nullptr) {
      sender_ = ready;
      last_sent_ms_ = uptime_ms();
      return std::exchange(ready->packet, {});
    }
    if (!handle_next_event()) return {};
  }
  return MutableBytes();
}

void Radio::trust_sender() {
  if (sender_ == nullptr || sender_->state != Peer::State::kStranger) return;
  // There is one gateway, so this is a link that it has lost or left.
  if (Peer* old = find([](const Peer& peer) { return peer.state == Peer::State::kGateway; })) {
    drop(*old);
  }
  sender_->state = Peer::State::kGateway;
  const s140::Phys fast{s140::Phys::k2M, s140::Phys::k2M};
  s140::call<s140::kGapPhyUpdate>(sender_->connection, &fast);
  const s140::ConnParams brisk{12, 24, 4, 400};
  s140::call<s140::kGapConnParamUpdate>(sender_->connection, &brisk);
}

Bytes Radio::send(Bytes bytes) {
  while (bytes.size > 0 && sender_ != nullptr) {
    auto length =
        static_cast<uint16_t>(std::min<size_t>(bytes.size, sender_->mtu - gatt::kHeaderBytes));
    const s140::HvxParams notification{service_.replies, s140::HvxParams::kNotification, 0, &length,
                                       bytes.data};
    const uint32_t result = s140::call<s140::kGattsHvx>(sender_->connection, &notification);
    if (result == s140::kSuccess) {
      bytes = bytes.sub(length, bytes.size - length);
      last_sent_ms_ = uptime_ms();
      continue;
    }
    const Peer* gateway =
        find([](const Peer& peer) { return peer.state == Peer::State::kGateway; });
    if (result != s140::kErrorResources || (gateway != nullptr && gateway != sender_)) {
      sender_ = nullptr;  // It has gone, or it is a stranger for whom the gateway would wait.
    } else if (uptime_ms() - last_sent_ms_ > kStallMs) {
      drop(*std::exchange(sender_, nullptr));
    } else if (!handle_next_event()) {
      return bytes;
    }
  }
  return {};
}

bool Radio::handle_next_event() {
  s140::Event event;  // NOLINT(cppcoreguidelines-pro-type-member-init): S140 fills it
  uint16_t length = sizeof event;
  if (s140::call<s140::kBleEvtGet>(&event, &length) != s140::kSuccess) return false;
  for (Peer& peer : peers_) {
    const bool is_absent = peer.state == Peer::State::kAbsent;
    if (event.id == s140::Event::kConnected ? is_absent
                                            : !is_absent && peer.connection == event.connection) {
      handle(event, peer);
      break;
    }
  }
  return true;
}

void Radio::handle(const s140::Event& event, Peer& peer) {
  const s140::Phys any{s140::Phys::kAuto, s140::Phys::kAuto};
  switch (event.id) {
    case s140::Event::kConnected:
      peer.state = Peer::State::kStranger;
      peer.connection = event.connection;
      peer.mtu = gatt::kSmallestMtu;
      peer.stranger_since_ms = uptime_ms();
      gatt::advertise(service_);
      break;
    case s140::Event::kDisconnected:
      peer.state = Peer::State::kAbsent;
      peer.packet = {};
      peer.reader.clear();
      if (sender_ == &peer) sender_ = nullptr;
      gatt::advertise(service_);
      break;
    case s140::Event::kWrite:
      if (event.handle_or_mtu == service_.requests && peer.packet.size == 0) {
        Bytes written(event.written.data(), event.written_bytes);
        peer.packet = peer.reader.next(written);
      }
      break;
    case s140::Event::kExchangeMtuRequest:
      if (s140::call<s140::kGattsExchangeMtuReply>(peer.connection, gatt::kLargestMtu) ==
          s140::kSuccess) {
        peer.mtu = std::clamp(event.handle_or_mtu, gatt::kSmallestMtu, gatt::kLargestMtu);
      }
      break;
    case s140::Event::kPhyUpdateRequest:
      s140::call<s140::kGapPhyUpdate>(peer.connection, &any);
      break;
    case s140::Event::kPhyUpdate:  // One procedure at a time: now ask for the longest packets.
    case s140::Event::kDataLengthUpdateRequest:
      s140::call<s140::kGapDataLengthUpdate>(peer.connection);
      break;
    case s140::Event::kSysAttrMissing:
      s140::call<s140::kGattsSysAttrSet>(peer.connection);
      break;
    case s140::Event::kSecParamsRequest:  // The frames are encrypted already.
      s140::call<s140::kGapSecParamsReply>(peer.connection, s140::kPairingNotSupported);
      break;
    case s140::Event::kSecInfoRequest:
      s140::call<s140::kGapSecInfoReply>(peer.connection);
      break;
    case s140::Event::kUserMemRequest:  // for a queued write, which no gateway makes
    case s140::Event::kGattsTimeout:
      drop(peer);
      break;
    default:
      break;
  }
}

Radio::Peer* Radio::find(bool (*wanted)(const Peer&)) {
  Peer* found = std::find_if(peers_.begin(), peers_.end(), wanted);
  return found == peers_.end() ? nullptr : found;
}

void Radio::drop(Peer& peer) {
  peer.state = Peer::State::kDropped;
  s140::call<s140::kGapDisconnect>(peer.connection, s140::kRemoteUserTerminated);
}

}  // namespace hfedsl::nrf52840
