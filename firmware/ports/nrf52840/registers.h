#pragma once

#include <cstdint>

// The registers that this port uses, under the names of the nRF52840's datasheet.
namespace hfedsl::nrf52840 {

struct Register {
  uintptr_t address;

  uint32_t read() const { return *reinterpret_cast<volatile uint32_t*>(address); }
  void write(uint32_t value) const { *reinterpret_cast<volatile uint32_t*>(address) = value; }
  void point_at(const void* memory) const { write(reinterpret_cast<uintptr_t>(memory)); }
  void trigger() const { write(1); }
  // The read makes sure that the write has crossed the peripheral bus.
  void clear() const {
    write(0);
    read();
  }
  constexpr Register operator[](uint32_t index) const { return {address + 4 * index}; }
};

// Finishes all memory accesses, and keeps the compiler from moving others across.
inline void barrier() { asm volatile("dsb" ::: "memory"); }

// Waits at least this long, without a timer.
inline void spin_us(uint32_t microseconds) {
  for (uint32_t i = 0; i < 16 * microseconds; ++i) asm volatile("nop\n nop" ::: "memory");
}

// Waits for either event, but for no more than about 5 ms: a peripheral must not hang the board.
inline void spin_until(Register event, Register other) {
  for (int i = 0; i < 500 && event.read() == 0 && other.read() == 0; ++i) spin_us(10);
  barrier();
}

namespace core {
constexpr Register kDwtCtrl{0xE0001000};
constexpr Register kDwtCycCnt{0xE0001004};
constexpr Register kNvicPending{0xE000E200};
constexpr Register kNvicClearPending{0xE000E280};
constexpr Register kAircr{0xE000ED0C};
constexpr Register kScr{0xE000ED10};
constexpr Register kCpacr{0xE000ED88};
constexpr Register kDemcr{0xE000EDFC};
constexpr uint32_t kTraceEnable = 1U << 24;
constexpr uint32_t kSystemReset = 0x05FA0004;
constexpr uint32_t kSendEventOnPending = 1U << 4;
constexpr uint32_t kFpuFullAccess = 0xFU << 20;
}  // namespace core

namespace ficr {
constexpr Register kDeviceId{0x10000060};
}  // namespace ficr

namespace uicr {
constexpr Register kApprotect{0x10001208};
}  // namespace uicr

namespace clock {
constexpr Register kTasksHfclkStart{0x40000000};
constexpr Register kTasksLfclkStart{0x40000008};
constexpr Register kEventsLfclkStarted{0x40000104};
constexpr Register kLfclkSrc{0x40000518};
constexpr uint32_t kCrystal = 1;
}  // namespace clock

namespace power {
constexpr Register kDcdcEn{0x40000578};
}  // namespace power

namespace uarte0 {
constexpr Register kTasksStartRx{0x40002000};
constexpr Register kTasksStartTx{0x40002008};
constexpr Register kTasksStopTx{0x4000200C};
constexpr Register kEventsRxdRdy{0x40002108};
constexpr Register kEventsEndTx{0x40002120};
constexpr Register kShorts{0x40002200};
constexpr Register kIntenSet{0x40002304};
constexpr Register kEnable{0x40002500};
constexpr Register kPselRts{0x40002508};
constexpr Register kPselTxd{0x4000250C};
constexpr Register kPselCts{0x40002510};
constexpr Register kPselRxd{0x40002514};
constexpr Register kBaudrate{0x40002524};
constexpr Register kRxdPtr{0x40002534};
constexpr Register kRxdMaxCnt{0x40002538};
constexpr Register kTxdPtr{0x40002544};
constexpr Register kTxdMaxCnt{0x40002548};
constexpr Register kConfig{0x4000256C};
constexpr uint32_t kEndRxStartRx = 1U << 5;
constexpr uint32_t kRxdRdyAndEndTx = 1U << 2 | 1U << 8;
constexpr uint32_t kEnabled = 8;
constexpr uint32_t kBaud1M = 0x10000000;
constexpr uint32_t kHardwareFlowControl = 1;
}  // namespace uarte0

namespace twim0 {
constexpr Register kTasksStartTx{0x40003008};
constexpr Register kTasksStop{0x40003014};
constexpr Register kEventsStopped{0x40003104};
constexpr Register kEventsError{0x40003124};
constexpr Register kShorts{0x40003200};
constexpr Register kEnable{0x40003500};
constexpr Register kPselScl{0x40003508};
constexpr Register kPselSda{0x4000350C};
constexpr Register kFrequency{0x40003524};
constexpr Register kRxdPtr{0x40003534};
constexpr Register kRxdMaxCnt{0x40003538};
constexpr Register kTxdPtr{0x40003544};
constexpr Register kTxdMaxCnt{0x40003548};
constexpr Register kAddress{0x40003588};
constexpr uint32_t kLastTxStartRx = 1U << 7;
constexpr uint32_t kLastTxStop = 1U << 9;
constexpr uint32_t kLastRxStop = 1U << 12;
constexpr uint32_t kEnabled = 6;
constexpr uint32_t k250kHz = 0x04000000;
}  // namespace twim0

namespace saadc {
constexpr Register kTasksStart{0x40007000};
constexpr Register kTasksSample{0x40007004};
constexpr Register kTasksStop{0x40007008};
constexpr Register kEventsStarted{0x40007100};
constexpr Register kEventsEnd{0x40007104};
constexpr Register kEventsStopped{0x40007114};
constexpr Register kEnable{0x40007500};
constexpr Register kCh0PselP{0x40007510};
constexpr Register kCh0Config{0x40007518};
constexpr Register kCh1PselP{0x40007520};
constexpr Register kCh1Config{0x40007528};
constexpr Register kResolution{0x400075F0};
constexpr Register kOversample{0x400075F4};
constexpr Register kResultPtr{0x4000762C};
constexpr Register kResultMaxCnt{0x40007630};
constexpr uint32_t kPullDown = 1;
constexpr uint32_t kPullUp = 2;
constexpr uint32_t kRangeOfVdd = 2U << 8 | 1U << 12;  // else 3.6 V
constexpr uint32_t kAcquire10us = 2U << 16;
constexpr uint32_t kAcquire40us = 5U << 16;
constexpr uint32_t kBurst = 1U << 24;
constexpr uint32_t k14Bit = 3;
constexpr uint32_t kOver4x = 2;
}  // namespace saadc

namespace timer1 {  // S140 keeps TIMER0 for itself.
constexpr Register kTasksStart{0x40009000};
constexpr Register kTasksCount{0x40009008};
constexpr Register kTasksCapture{0x40009040};
constexpr Register kMode{0x40009504};
constexpr Register kBitMode{0x40009508};
constexpr Register kCc{0x40009540};
constexpr uint32_t kLowPowerCounter = 2;
constexpr uint32_t k32Bit = 3;
}  // namespace timer1

namespace rng {
constexpr Register kTasksStart{0x4000D000};
constexpr Register kTasksStop{0x4000D004};
constexpr Register kEventsValRdy{0x4000D100};
constexpr Register kConfig{0x4000D504};
constexpr Register kValue{0x4000D508};
constexpr uint32_t kBiasCorrection = 1;
}  // namespace rng

namespace wdt {
constexpr Register kTasksStart{0x40010000};
constexpr Register kCrv{0x40010504};
constexpr Register kRr{0x40010600};
constexpr uint32_t kReload = 0x6E524635;
}  // namespace wdt

namespace rtc1 {  // S140 keeps RTC0 for itself.
constexpr Register kTasksStart{0x40011000};
constexpr Register kEventsCompare{0x40011140};
constexpr Register kIntenSet{0x40011304};
constexpr Register kCounter{0x40011504};
constexpr Register kPrescaler{0x40011508};
constexpr Register kCc{0x40011540};
constexpr uint32_t kCompare0 = 1U << 16;
}  // namespace rtc1

namespace rtc2 {
constexpr Register kTasksStart{0x40024000};
constexpr Register kTasksStop{0x40024004};
constexpr Register kEventsTick{0x40024100};
constexpr Register kEvtenSet{0x40024344};
constexpr Register kCounter{0x40024504};
constexpr Register kPrescaler{0x40024508};
constexpr uint32_t kTick = 1;
}  // namespace rtc2

constexpr uint32_t kRtcHz = 32768;
constexpr uint32_t kRtcMask = 0xFFFFFF;

namespace nvmc {
constexpr Register kReady{0x4001E400};
constexpr Register kConfig{0x4001E504};
constexpr Register kErasePage{0x4001E508};
constexpr Register kICacheCnf{0x4001E540};
constexpr uint32_t kReadOnly = 0;
constexpr uint32_t kWriteEnabled = 1;
constexpr uint32_t kEraseEnabled = 2;
}  // namespace nvmc

namespace ppi {
constexpr Register kChEnSet{0x4001F504};
constexpr Register kChEnClr{0x4001F508};
constexpr Register kCh0Eep{0x4001F510};
constexpr Register kCh0Tep{0x4001F514};

enum Channel : uint8_t { kCountBytes, kSample, kWrapSamples };  // S140 keeps 17 to 31.

inline void connect(Channel channel, Register event, Register task) {
  kCh0Eep[2 * channel].write(event.address);
  kCh0Tep[2 * channel].write(task.address);
  kChEnSet.write(1U << channel);
}
}  // namespace ppi

namespace gpio {  // P0; P1 lies kPortStride above
constexpr Register kOutSet{0x50000508};
constexpr Register kOutClr{0x5000050C};
constexpr Register kLatch{0x50000520};
constexpr Register kPinCnf{0x50000700};
constexpr uint32_t kPortStride = 0x300;
constexpr uint32_t kOutput = 0b0011;
constexpr uint32_t kInputPullDown = 0b0100;
constexpr uint32_t kInputPullUp = 0b1100;
constexpr uint32_t kHighDrive = 3U << 8;
constexpr uint32_t kOpenDrain = 6U << 8;
constexpr uint32_t kSenseHigh = 2U << 16;
}  // namespace gpio

}  // namespace hfedsl::nrf52840
