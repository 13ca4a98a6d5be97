#include "core/privacy/random.h"

#include "core/arithmetic.h"

namespace hfedsl::privacy {

Key key_for(const Crypto& crypto, const Key& root, Purpose purpose, uint32_t round, uint32_t step) {
  const std::array<uint32_t, 3> context{static_cast<uint32_t>(purpose), round, step};
  return crypto.derive(root, bytes_of(context));
}

void Stream::resume(const Crypto& crypto, const Place& place) {
  crypto_ = &crypto;
  std::memcpy(words_.data(), place.key.data(), sizeof(Key));
  if (place.next < kWords) refill();
  next_ = place.next;
  spare_ = place.spare;
  has_spare_ = place.has_spare;
}

Stream::Place Stream::place() const {
  return {next_ < kWords ? key_ : element<Key>(bytes_of(words_), 0), static_cast<uint32_t>(next_),
          spare_, has_spare_};
}

void Stream::refill() {
  key_ = element<Key>(bytes_of(words_), 0);
  crypto_->expand(key_, mutable_bytes_of(words_));
  next_ = kKeyWords;
}

float Stream::gaussian() {
  has_spare_ = !has_spare_;
  if (!has_spare_) return spare_;
  while (true) {
    const float x = static_cast<float>(static_cast<int32_t>(word())) * 0x1p-31F;
    const float y = static_cast<float>(static_cast<int32_t>(word())) * 0x1p-31F;
    const float squared = x * x + y * y;
    if (squared >= 1 || squared == 0) continue;
    const float stretch = square_root(-2 * natural_log(squared) / squared);
    spare_ = y * stretch;
    return x * stretch;
  }
}

float Stream::jitter() {
  const uint32_t bits = word();
  const uint32_t pairs = (bits & 0x00FF00FFU) + (bits >> 8 & 0x00FF00FFU);
  const auto sum_of_bytes = static_cast<int32_t>((pairs & 0xFFFF) + (pairs >> 16));
  return static_cast<float>(sum_of_bytes - 510) * (1 / 147.8F);
}

}  // namespace hfedsl::privacy
