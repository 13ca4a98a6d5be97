#include "ports/nrf52840/serial.h"

#include <algorithm>

#include "ports/nrf52840/clock.h"
#include "ports/nrf52840/wiring.h"

namespace hfedsl::nrf52840 {
namespace {

constexpr uint32_t kStallMs = 500;  // for a bridge that holds CTS high since its host has gone

void connect_pins(const Wiring::Uart& pins) {
  pins.txd.drive(true);
  pins.rts.drive(true);
  pins.rxd.configure(gpio::kInputPullUp);
  pins.cts.configure(gpio::kInputPullDown);  // clear to send, when left unwired
  uarte0::kPselRts.write(pins.rts.number);
  uarte0::kPselTxd.write(pins.txd.number);
  uarte0::kPselCts.write(pins.cts.number);
  uarte0::kPselRxd.write(pins.rxd.number);
}

// RXD.AMOUNT changes only when a buffer ends, so the timer counts RXDRDY events instead.
void start_counting() {
  timer1::kMode.write(timer1::kLowPowerCounter);
  timer1::kBitMode.write(timer1::k32Bit);
  timer1::kTasksStart.trigger();
  ppi::connect(ppi::kCountBytes, uarte0::kEventsRxdRdy, timer1::kTasksCount);
}

// RXDRDY comes a little before its byte reaches the counter and the RAM.
uint32_t bytes_arrived() {
  spin_us(4);
  timer1::kTasksCapture[0].trigger();
  spin_us(4);
  return timer1::kCc[0].read();
}

}  // namespace

void Serial::start() {
  start_fast_crystal();  // The internal oscillator may be off by more than a UART tolerates.
  connect_pins(kWiring.uart);
  start_counting();
  uarte0::kBaudrate.write(uarte0::kBaud1M);
  uarte0::kConfig.write(uarte0::kHardwareFlowControl);
  uarte0::kEnable.write(uarte0::kEnabled);
  uarte0::kRxdPtr.point_at(ring_.data());
  uarte0::kRxdMaxCnt.write(kRingBytes);
  uarte0::kShorts.write(uarte0::kEndRxStartRx);
  uarte0::kIntenSet.write(uarte0::kRxdRdyAndEndTx);
  uarte0::kTasksStartRx.trigger();
}

MutableBytes Serial::receive() {
  if (const MutableBytes packet = next_packet(); packet.size > 0) return packet;
  // Cleared first: the event of any later byte then ends the next sleep.
  uarte0::kEventsRxdRdy.clear();
  uarte0::kEventsEndTx.clear();
  const uint32_t fresh = bytes_arrived() - counted_;
  barrier();
  counted_ += fresh;
  waiting_ = std::min(fresh, kRingBytes);
  oldest_ = (oldest_ + (fresh - waiting_) % kRingBytes) % kRingBytes;
  return next_packet();
}

// What the DMA has overwritten since the count fails its checksum.
MutableBytes Serial::next_packet() {
  MutableBytes packet;
  while (packet.size == 0 && waiting_ > 0) {
    Bytes rest(&ring_[oldest_], std::min(waiting_, kRingBytes - oldest_));
    packet = reader_.next(rest);
    const auto used = static_cast<uint32_t>(rest.data - &ring_[oldest_]);
    oldest_ = (oldest_ + used) % kRingBytes;
    waiting_ -= used;
  }
  return packet;
}

void Serial::send(Bytes bytes) {
  barrier();
  uarte0::kTxdPtr.point_at(bytes.data);
  uarte0::kTxdMaxCnt.write(bytes.size);
  uarte0::kEventsEndTx.clear();
  uarte0::kTasksStartTx.trigger();
  const int64_t give_up_ms = uptime_ms() + kStallMs;
  while (uarte0::kEventsEndTx.read() == 0 && uptime_ms() < give_up_ms) {
    uarte0::kEventsRxdRdy.clear();
    sleep(kStallMs);
  }
  if (uarte0::kEventsEndTx.read() == 0) uarte0::kTasksStopTx.trigger();
  uarte0::kEventsEndTx.clear();
}

}  // namespace hfedsl::nrf52840
