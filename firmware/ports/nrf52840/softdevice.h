#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

// From nrf52840.ld.
extern "C" uint8_t code_start[], ram_start[];

// What this port uses of Nordic's S140 SoftDevice, versions 6.1.1 and 7.3.0. The names follow
// Nordic's API without its prefixes.
namespace hfedsl::nrf52840::s140 {

// An image that does not start at 0 was started by the SoftDevice below it.
inline bool present() {
  auto address = reinterpret_cast<uintptr_t>(code_start);
  asm("" : "+r"(address));  // The compiler believes that no object lies at 0.
  return address != 0;
}

enum Call : uint8_t {
  kSoftdeviceEnable = 0x10,
  kFlashPageErase = 0x28,
  kFlashWrite = 0x29,
  kRandApplicationVectorGet = 0x31,
  kAppEvtWait = 0x41,
  kClockHfclkRequest = 0x42,
  kEvtGet = 0x4B,
  kBleEnable = 0x60,
  kBleEvtGet = 0x61,
  kBleUuidVsAdd = 0x62,
  kBleOptSet = 0x67,
  kBleCfgSet = 0x69,
  kGapAdvSetConfigure = 0x72,
  kGapAdvStart = 0x73,
  kGapConnParamUpdate = 0x75,
  kGapDisconnect = 0x76,
  kGapDeviceNameSet = 0x7C,
  kGapSecParamsReply = 0x7F,
  kGapSecInfoReply = 0x86,
  kGapPhyUpdate = 0x8F,
  kGapDataLengthUpdate = 0x90,
  kGattsServiceAdd = 0xA8,
  kGattsCharacteristicAdd = 0xAA,
  kGattsHvx = 0xAE,
  kGattsSysAttrSet = 0xB1,
  kGattsExchangeMtuReply = 0xB5,
};

template <typename T>
uint32_t word_of(T value) {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return reinterpret_cast<uintptr_t>(value);
  } else {
    return value;
  }
}

// Arguments that are left out are 0, or null.
template <Call kCall, typename... Arguments>
uint32_t call(Arguments... arguments) {
  const std::array<uint32_t, 4> words{word_of(arguments)...};
  const auto [first, second, third, fourth] = words;  // Nothing may be called after this line.
  register uint32_t r0 asm("r0") = first;
  register uint32_t r1 asm("r1") = second;
  register uint32_t r2 asm("r2") = third;
  register uint32_t r3 asm("r3") = fourth;
  asm volatile("svc %4"
               : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
               : "I"(uint32_t{kCall})
               : "r12", "memory");
  return r0;
}

constexpr uint32_t kSuccess = 0;
constexpr uint32_t kErrorResources = 0x13;
constexpr uint32_t kEventInterrupt = 22;  // SWI2

// Of kEvtGet.
constexpr uint32_t kFlashSucceeded = 2;
constexpr uint32_t kFlashFailed = 3;

// Of kBleEvtGet.
struct alignas(4) Event {
  enum Id : uint16_t {
    kUserMemRequest = 0x01,
    kConnected = 0x10,
    kDisconnected = 0x11,
    kSecParamsRequest = 0x13,
    kSecInfoRequest = 0x14,
    kPhyUpdateRequest = 0x21,
    kPhyUpdate = 0x22,
    kDataLengthUpdateRequest = 0x23,
    kWrite = 0x50,
    kSysAttrMissing = 0x52,
    kExchangeMtuRequest = 0x55,
    kGattsTimeout = 0x56,
  };

  Id id;
  uint16_t length;
  uint16_t connection;
  uint16_t handle_or_mtu;
  std::array<uint8_t, 8> uuid_and_operation;
  uint16_t written_bytes;
  std::array<uint8_t, 494> written;  // room for the longest event of any kind at an MTU of 247
};
static_assert(offsetof(Event, written) == 18);

struct ClockLfCfg {
  uint8_t source = 1;  // the crystal
  uint8_t rc_ctiv = 0, rc_temp_ctiv = 0;
  uint8_t accuracy = 5;  // 50 ppm
};

// Stands for the union of all configurations. A connection's starts with its tag, in a halfword.
using Cfg = std::array<uint16_t, 6>;
constexpr uint32_t kConnCfgGap = 0x20;       // count, event length
constexpr uint32_t kConnCfgGatts = 0x22;     // notifications queued
constexpr uint32_t kConnCfgGatt = 0x23;      // MTU
constexpr uint32_t kGapCfgRoleCount = 0x40;  // in bytes: advertising sets, peripherals, centrals
constexpr uint32_t kOptConnEvtExt = 0x02;

struct Uuid {
  uint16_t value;  // bytes 12 and 13 of the base
  uint8_t base;
};

constexpr uint8_t kOpenLink = 0x11;  // security mode 1, level 1
constexpr uint8_t kNoAccess = 0;
constexpr uint8_t kPrimaryService = 1;

struct AttrMd {
  static constexpr uint8_t kVariableLength = 1;
  static constexpr uint8_t kInSoftdevice = 2;
  uint8_t read = kOpenLink, write = kOpenLink;
  uint8_t flags = kInSoftdevice;
};

struct Attr {
  const Uuid* uuid;
  const AttrMd* metadata;
  uint16_t initial_length, initial_offset, max_length;
  uint8_t* value;
};
static_assert(sizeof(Attr) == 20);

struct CharMd {
  static constexpr uint8_t kWriteWithoutResponse = 1U << 2;
  static constexpr uint8_t kNotify = 1U << 4;
  uint8_t properties = 0, extended_properties = 0;
  const uint8_t* description = nullptr;
  uint16_t description_max_size = 0, description_size = 0;
  const void* format = nullptr;
  const AttrMd *description_md = nullptr, *cccd_md = nullptr, *sccd_md = nullptr;
};
static_assert(offsetof(CharMd, cccd_md) == 20);

struct CharHandles {
  uint16_t value, description, cccd, sccd;
};

struct HvxParams {
  static constexpr uint8_t kNotification = 1;
  uint16_t handle;
  uint8_t type;
  uint16_t offset;
  uint16_t* length;
  const uint8_t* data;
};
static_assert(offsetof(HvxParams, length) == 8);

struct Data {
  const uint8_t* bytes;
  uint16_t length;
};

struct AdvData {
  Data advertisement, scan_response;
};

struct AdvParams {
  uint8_t type = 1;  // connectable, scannable and undirected
  uint8_t options = 0;
  const void* peer = nullptr;
  uint32_t interval_625us = 0;
  std::array<uint8_t, 12> limits_filter_and_phys{};  // none, none and 1M
};
static_assert(offsetof(AdvParams, interval_625us) == 8 && sizeof(AdvParams) == 24);
constexpr uint8_t kNewAdvSet = 0xFF;

struct ConnParams {
  uint16_t min_interval_1250us, max_interval_1250us, latency, timeout_10ms;
};

struct Phys {
  static constexpr uint8_t kAuto = 0;
  static constexpr uint8_t k2M = 2;
  uint8_t transmit, receive;
};

constexpr uint8_t kPairingNotSupported = 0x85;
constexpr uint8_t kRemoteUserTerminated = 0x13;

}  // namespace hfedsl::nrf52840::s140
