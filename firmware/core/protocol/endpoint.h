#pragma once

#include "core/protocol/framing.h"
#include "core/protocol/session.h"
#include "reply_encode.h"
#include "request_decode.h"

namespace hfedsl::protocol {

class Handler {
 public:
  // The reply's byte strings must stay valid until the next request.
  virtual reply handle(const request& message) = 0;

 protected:
  ~Handler() = default;
};

// Turns packets into requests, each authentic and handled once. A repeated request gets the stored
// reply again. Nothing that a peer without the link key sends or replays changes any state here.
class Endpoint {
 public:
  // Draws its randomness here, so that the number of handshakes shifts nobody else's.
  Endpoint(Port& port, Handler& handler);

  // Answers a packet, and spoils it. True if it proved the link key, which no replay does.
  bool take(MutableBytes packet);
  // Where a handler may build a reply's byte strings, in their order. It is the end of the reply's
  // own buffer, so the encoder only moves them down.
  MutableBytes outbox() {
    return writer_.packet().sub(kMaxPacketBytes - kMaxDataBytes, kMaxDataBytes);
  }

  // Returns the size of the CBOR reply in `out`. The native port calls it for a dry run's bench
  // wearables; every byte that a port receives goes through take().
  size_t carry_out(Bytes message, MutableBytes out);

 private:
  bool take_hello(const Hello& hello);
  bool take_request(MutableBytes packet);
  void bounce(Bytes packet);
  Key secret(uint8_t purpose) const;
  void send_short(Bytes packet);

  Port& port_;
  Handler& handler_;
  FrameWriter writer_;  // holds the last reply
  Key seed_{};          // replaced at each handshake, so that a hello counts once
  Hello hello_{};       // the last one accepted, and its answer
  Welcome welcome_{};
  std::optional<Session> offered_;  // takes over with its first request
  std::optional<Session> live_;
  uint64_t number_ = 0;  // of the live session's last request
};

}  // namespace hfedsl::protocol
