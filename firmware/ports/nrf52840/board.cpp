#include "ports/nrf52840/board.h"

#include "ports/nrf52840/clock.h"
#include "ports/nrf52840/wiring.h"

namespace hfedsl::nrf52840 {
namespace {

// From revision 3 on (erratum 249), the chip locks its debug port at each reset unless the firmware
// passes on what the owner has set in the UICR. Reflashing would then need a full erase.
void keep_debug_setting() {
  constexpr Register kRevision{0x10000134};
  constexpr Register kApprotectDisable{0x40000558};
  if (kRevision.read() >= 5) kApprotectDisable.write(uicr::kApprotect.read());
}

uint8_t random_byte() {
  if (s140::present()) {
    uint8_t byte = 0;
    while (s140::call<s140::kRandApplicationVectorGet>(&byte, 1) != s140::kSuccess) {
    }
    return byte;
  }
  rng::kEventsValRdy.clear();
  rng::kTasksStart.trigger();
  while (rng::kEventsValRdy.read() == 0) {
  }
  rng::kTasksStop.trigger();
  return static_cast<uint8_t>(rng::kValue.read());
}

}  // namespace

Board::Board() {
  // These peripherals are the SoftDevice's once the clocks have started.
  keep_debug_setting();
  power::kDcdcEn.write(1);  // All three boards have the inductor.
  nvmc::kICacheCnf.write(1);
  rng::kConfig.write(rng::kBiasCorrection);
  start_clocks();
  if (kWiring.uart.txd.exists()) serial_.start();
}

void Board::connect(Wearable& wearable) {
  wearable_ = &wearable;
  if (s140::present()) radio_.start();
}

bool Board::serve() {
  protocol::Endpoint& endpoint = wearable_->endpoint();
  const MutableBytes wired = kWiring.uart.txd.exists() ? serial_.receive() : MutableBytes();
  answering_radio_ = false;
  endpoint.take(wired);
  const std::optional<MutableBytes> aired = radio_.receive();
  answering_radio_ = true;
  if (aired && endpoint.take(*aired)) radio_.trust_sender();
  return wired.size > 0 || aired;
}

void Board::send(Bytes bytes) {
  if (!answering_radio_) return serial_.send(bytes);
  while ((bytes = radio_.send(bytes)).size > 0) {
    sleep(kLongestSleepMs);
    wearable_->work();  // A slow link can take longer over a reply than the sensors' rings last.
  }
}

void Board::entropy(MutableBytes out) {
  for (uint8_t& byte : out) byte = random_byte();
}

}  // namespace hfedsl::nrf52840
