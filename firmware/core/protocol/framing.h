#pragma once

// A frame is a zero, COBS(packet + CRC-32), and zeros. Damage costs one frame and no more.

#include "core/span.h"

namespace hfedsl::protocol {

constexpr size_t kMaxDataBytes = 1200;  // a message's byte strings: those of the largest plan fit
constexpr size_t kMaxPacketBytes = kMaxDataBytes + 112;
constexpr size_t kCrcBytes = 4;

// Every frame is as long as COBS could make it, so that its cost does not depend on the cipher's
// output and a dry run can count it.
constexpr size_t frame_bytes(size_t packet_bytes) {
  return packet_bytes + kCrcBytes + (packet_bytes + kCrcBytes) / 254 + 3;
}

// Frames the packet, and overwrites it. It lies within `buffer`, with room for all that is added.
void wrap_in_place(MutableBytes packet, uint8_t* buffer);

template <size_t kPacketBytes>
class BasicFrameWriter {
 public:
  MutableBytes packet() { return {buffer_.data() + kHeadroom, kPacketBytes}; }
  // Frames the first `packet_bytes` of packet().
  void wrap(size_t packet_bytes) {
    wrap_in_place(packet().sub(0, packet_bytes), buffer_.data());
    frame_bytes_ = frame_bytes(packet_bytes);
  }
  Bytes frame() const { return {buffer_.data(), frame_bytes_}; }

 private:
  static constexpr size_t kHeadroom = frame_bytes(kPacketBytes) - kPacketBytes - kCrcBytes;

  std::array<uint8_t, frame_bytes(kPacketBytes)> buffer_{};
  size_t frame_bytes_ = 0;
};

using FrameWriter = BasicFrameWriter<kMaxPacketBytes>;

class FrameReader {
 public:
  // Consumes `input` up to the end of the next intact frame and returns its packet, valid until
  // the next call. Returns nothing once the input is used up.
  MutableBytes next(Bytes& input);
  // Forgets the start of a frame.
  void clear() { size_ = 0; }

 private:
  MutableBytes unwrap(size_t size);

  std::array<uint8_t, frame_bytes(kMaxPacketBytes)> buffer_{};
  size_t size_ = 0;  // past the buffer's size while an oversized frame goes by
};

}  // namespace hfedsl::protocol
