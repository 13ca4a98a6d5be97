#include "ports/native/virtual_board.h"

#include <stdexcept>

namespace hfedsl::native {
namespace {

constexpr size_t kMostSpareBytes = 1 << 20;  // two cohorts hold theirs at once

void copy_windows(const store::WindowStore& from, store::WindowStore& to) {
  std::vector<int8_t> window(from.window_bytes());
  for (uint8_t index = 0; index < kStorePages; ++index) {
    const store::WindowStore::Page& page = from.page(index);
    for (uint8_t slot = 0; slot < page.count; ++slot) {
      from.read({index, slot}, window.data());
      to.append({page.label, page.by_model},
                {reinterpret_cast<const uint8_t*>(window.data()), window.size()}, page.first_epoch);
    }
  }
}

void copy_models(const store::ModelStore& from, store::ModelStore& to) {
  for (const store::Owner owner : {store::Owner::kShared, store::Owner::kPrivate}) {
    std::vector<uint8_t> image(from.size(owner));
    if (image.empty()) continue;
    to.open(owner, image.size());
    to.append(from.load(owner, image.data()));
    to.commit();
  }
}

}  // namespace

VirtualBoard::VirtualBoard(const Crypto& crypto, Bytes provisioning, Bytes entropy)
    : crypto_(crypto),
      provisioning_(provisioning.begin(), provisioning.end()),
      entropy_(entropy.begin(), entropy.end()) {
  if (entropy.size < sizeof(Key)) throw std::invalid_argument("too little entropy");
  reset();
}

template <typename Action>
void VirtualBoard::until_power_cut(Action action) {
  try {
    action();
  } catch (const PowerCut&) {
    wearable_.reset();
  }
}

void VirtualBoard::reset() {
  ++starts_;
  reader_.reset();
  wearable_.reset();
  sensors_.restart();
  until_power_cut([&] { wearable_ = std::make_unique<Wearable>(*this, sensors_); });
}

Bytes VirtualBoard::feed(Bytes bytes) {
  sent_.clear();
  proved_ = false;
  if (!reader_) reader_ = std::make_unique<protocol::FrameReader>();
  while (powered() && bytes.size > 0) {
    until_power_cut([&] { proved_ |= wearable_->endpoint().take(reader_->next(bytes)); });
  }
  return {sent_.data(), sent_.size()};
}

Bytes VirtualBoard::answer(Bytes message) {
  sent_.clear();
  if (!powered() || !wearable_->is_bench()) return {};
  until_power_cut([&] {
    std::array<uint8_t, protocol::kMaxPacketBytes - protocol::kSealingBytes> reply;
    send({reply.data(), wearable_->endpoint().carry_out(message, reply)});
  });
  return {sent_.data(), sent_.size()};
}

void VirtualBoard::work() {
  if (powered()) until_power_cut([&] { wearable_->work(); });
}

void VirtualBoard::take_flash_of(const VirtualBoard& other) {
  const Wearable& source = other.bench_wearable();
  Key boot_key;
  entropy(boot_key);
  store::Vault vault(*this, boot_key);
  store::WindowStore windows(vault);
  store::ModelStore models(vault);
  copy_windows(source.store(), windows);
  copy_models(source.models(), models);
  reset();
}

const NonceWatch& VirtualBoard::watch_nonces() {
  if (!watch_) watch_ = std::make_unique<NonceWatch>(crypto_);
  return *watch_;
}

const Wearable& VirtualBoard::bench_wearable() const {
  if (!powered() || !wearable_->is_bench()) {
    throw std::invalid_argument("only a bench wearable shows its windows");
  }
  return *wearable_;
}

void VirtualBoard::entropy(MutableBytes out) {
  for (uint8_t& byte : out) {
    if (entropy_used_ == entropy_.size()) {
      const MutableBytes all(entropy_.data(), entropy_.size());
      crypto_.expand(crypto_.derive(Key{}, all), all);
      entropy_used_ = 0;
    }
    byte = entropy_[entropy_used_++];
  }
}

// Each region is an allocation of just its size, so that a sanitizer sees where it ends. It
// starts with junk, as on a board, so that tests see a result that depends on what it held.
uint8_t* VirtualBoard::memory(Region region, size_t bytes) {
  if (region == Region::kWork) memory(Region::kScratch, 0);
  std::vector<uint64_t>& block = regions_[static_cast<size_t>(region)];
  const size_t words = bytes / sizeof(uint64_t) + 1;
  if (block.size() != words) block = std::vector<uint64_t>(words, 0xA5A5A5A5A5A5A5A5);
  return reinterpret_cast<uint8_t*>(block.data());
}

uint8_t* VirtualBoard::spare_memory(size_t bytes) {
  const bool lends = lends_memory_ && bytes > 0 && bytes <= kMostSpareBytes;
  spare_.reset(lends ? new uint64_t[bytes / sizeof(uint64_t) + 1] : nullptr);
  return reinterpret_cast<uint8_t*>(spare_.get());
}

}  // namespace hfedsl::native
