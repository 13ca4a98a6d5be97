#include "core/protocol/endpoint.h"

#include <algorithm>
#include <utility>

#include "core/privacy/provisioning.h"
#include "core/protocol/replies.h"

namespace hfedsl::protocol {
namespace {

enum Secret : uint8_t { kNextSeed, kChallenge, kEphemeral };

constexpr size_t kShortestPacketBytes = 5;

}  // namespace

Endpoint::Endpoint(Port& port, Handler& handler) : port_(port), handler_(handler) {
  port.entropy(seed_);
}

bool Endpoint::take(MutableBytes packet) {
  if (packet.size < kShortestPacketBytes) return false;
  if (packet[0] != kProtocolVersion) {
    packet[0] = kProtocolVersion;
    send_short(packet.sub(0, kShortestPacketBytes));
    return false;
  }
  if (packet[1] < kHello) return take_request(packet);
  return packet[1] == kHello && packet.size == sizeof(Hello) &&
         take_hello(element<Hello>(packet, 0));
}

Key Endpoint::secret(uint8_t purpose) const {
  return port_.crypto().derive(seed_, bytes_of(purpose));
}

bool Endpoint::take_hello(const Hello& hello) {
  if (hello == hello_) {
    send_short(welcome_);
    return false;
  }
  const auto provisioning = privacy::Provisioning::parse(port_.provisioning());
  const Key challenge = secret(kChallenge);
  Handshake handshake(port_.crypto(), provisioning.link_key, element<Challenge>(challenge, 0),
                      secret(kEphemeral));
  if (!provisioning.has_keys() || !handshake.read_hello(hello)) {
    bounce(hello);
    return false;
  }
  seed_ = secret(kNextSeed);
  hello_ = hello;
  const Greeting greeting =
      live_ ? Greeting{live_->id, static_cast<uint8_t>(1 - live_->slot)} : Greeting{};
  offered_ = handshake.welcome(greeting, welcome_);
  send_short(welcome_);
  return true;
}

bool Endpoint::take_request(MutableBytes packet) {
  const bool is_live = live_ && live_->slot == packet[1] / 2;
  const bool repeated = is_live && packet[1] % 2 == number_ % 2;
  const uint64_t number = is_live ? number_ + (repeated ? 0 : 1) : 0;
  const std::optional<Session>& session = is_live ? live_ : offered_;
  const std::optional<Bytes> message =
      session ? session->open(port_.crypto(), number, packet) : std::nullopt;
  if (!session || !message) {
    bounce(packet);
    return false;
  }
  if (!repeated) {
    const MutableBytes out = writer_.packet();
    const size_t size =
        kSealingBytes + carry_out(*message, out.sub(kPacketHeaderBytes, out.size - kSealingBytes));
    session->seal(port_.crypto(), number, out.sub(0, size));
    writer_.wrap(size);
    number_ = number;
    if (!is_live) live_ = std::exchange(offered_, std::nullopt);
  }
  port_.send(writer_.frame());
  return !repeated;
}

size_t Endpoint::carry_out(Bytes message, MutableBytes out) {
  request decoded{};
  size_t size = 0;
  const int error = cbor_decode_request(message.data, message.size, &decoded, &size);
  const bool whole = error == ZCBOR_SUCCESS && size == message.size;
  const reply response = whole ? handler_.handle(decoded) : outcome(Refusal::kMalformed);
  return cbor_encode_reply(out.data, out.size, &response, &size) == ZCBOR_SUCCESS ? size : 0;
}

void Endpoint::bounce(Bytes packet) {
  Bounce notice;
  std::copy(packet.end() - notice.echo.size(), packet.end(), notice.echo.begin());
  const Key challenge = secret(kChallenge);
  notice.challenge = element<Challenge>(challenge, 0);
  send_short(bytes_of(notice));
}

void Endpoint::send_short(Bytes packet) {
  BasicFrameWriter<sizeof(Welcome)> writer;
  std::copy(packet.begin(), packet.end(), writer.packet().data);
  writer.wrap(packet.size);
  port_.send(writer.frame());
}

}  // namespace hfedsl::protocol
