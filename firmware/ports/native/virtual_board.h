#pragma once

#include <memory>
#include <vector>

#include "core/wearable.h"
#include "ports/native/memory_flash.h"
#include "ports/native/nonce_watch.h"
#include "ports/native/virtual_sensors.h"

namespace hfedsl::native {

// A wearable core with a board's worth of memory around it. One thread uses it at a time. After a
// power cut it does nothing until it is reset.
class VirtualBoard final : public Port {
 public:
  // `crypto` outlives the board. When the entropy is used up, more is derived from it.
  VirtualBoard(const Crypto& crypto, Bytes provisioning, Bytes entropy);

  // Returns what the wearable sent in answer, valid until the next call.
  Bytes feed(Bytes bytes);
  // For a bench wearable: the reply to a CBOR request, without frames or cipher.
  Bytes answer(Bytes message);
  void work();
  // Loses RAM and keeps flash.
  void reset();
  void provision(Bytes record) { provisioning_.assign(record.begin(), record.end()); }
  // Restarts with a bench wearable's windows and models, sealed under this board's key.
  void take_flash_of(const VirtualBoard& other);
  // Makes training faster. Without it, the core takes a board's every step.
  void lend_spare_memory() { lends_memory_ = true; }
  // From the first call on.
  const NonceWatch& watch_nonces();

  bool powered() const { return wearable_ != nullptr; }
  uint32_t starts() const { return starts_; }
  // Whether the last bytes fed proved the link key.
  bool proved() const { return proved_; }
  VirtualSensors& sensors() { return sensors_; }
  const Wearable& bench_wearable() const;

  const Crypto& crypto() const override { return watch_ ? *watch_ : crypto_; }
  MemoryFlash& flash() override { return flash_; }
  void entropy(MutableBytes out) override;
  Bytes provisioning() const override { return {provisioning_.data(), provisioning_.size()}; }
  uint8_t* memory(Region region, size_t bytes) override;
  uint8_t* spare_memory(size_t bytes) override;
  void send(Bytes bytes) override { sent_.insert(sent_.end(), bytes.begin(), bytes.end()); }

 private:
  template <typename Action>
  void until_power_cut(Action action);

  const Crypto& crypto_;
  std::unique_ptr<NonceWatch> watch_;
  std::vector<uint8_t> provisioning_;
  std::vector<uint8_t> entropy_;
  size_t entropy_used_ = 0;
  MemoryFlash flash_;
  std::array<std::vector<uint64_t>, 3> regions_;
  std::unique_ptr<uint64_t[]> spare_;
  bool lends_memory_ = false;
  std::unique_ptr<protocol::FrameReader> reader_;  // once it is fed
  std::vector<uint8_t> sent_;
  VirtualSensors sensors_;
  std::unique_ptr<Wearable> wearable_;
  uint32_t starts_ = 0;
  bool proved_ = false;
};

}  // namespace hfedsl::native
