#pragma once

#include "core/wearable.h"
#include "ports/nrf52840/crypto.h"
#include "ports/nrf52840/flash.h"
#include "ports/nrf52840/memory.h"
#include "ports/nrf52840/radio.h"
#include "ports/nrf52840/serial.h"

namespace hfedsl::nrf52840 {

class Board final : public Port {
 public:
  Board();
  // Starts listening on behalf of a wearable that was built on this port.
  void connect(Wearable& wearable);
  // Gives it the next packet of each link. False if no more can be waiting.
  bool serve();

  const Crypto& crypto() const override { return crypto_; }
  Flash& flash() override { return flash_; }
  void entropy(MutableBytes out) override;
  Bytes provisioning() const override { return provisioning_record(); }
  uint8_t* memory(Region region, size_t bytes) override { return memory_.take(region, bytes); }
  void send(Bytes bytes) override;

 private:
  Monocypher crypto_;
  InternalFlash flash_;
  Serial serial_;
  Radio radio_;
  Wearable* wearable_ = nullptr;
  bool answering_radio_ = false;
  Memory memory_;
};

}  // namespace hfedsl::nrf52840
