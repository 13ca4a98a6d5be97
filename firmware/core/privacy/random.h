#pragma once

#include <algorithm>

#include "core/port.h"

namespace hfedsl::privacy {

// Streams for different purposes share no key.
enum class Purpose : uint8_t { kOrder, kAugmentation, kCutNoise, kUpdate, kPersonal };

Key key_for(const Crypto& crypto, const Key& root, Purpose purpose, uint32_t round, uint32_t step);

// Random numbers from ChaCha20. Each refill also yields the next refill's key.
class Stream {
  static constexpr size_t kWords = 128;
  static constexpr size_t kKeyWords = sizeof(Key) / 4;

 public:
  // Where a stream stands, in a tenth of its size.
  struct Place {
    Key key{};  // of the refill that `next` counts in; or of the coming one, at the end of a refill
    uint32_t next = kWords;
    float spare = 0;
    bool has_spare = false;
  };

  Stream() = default;
  Stream(const Crypto& crypto, const Key& key) { resume(crypto, {key}); }
  Stream(const Crypto& crypto, const Place& place) { resume(crypto, place); }

  void resume(const Crypto& crypto, const Place& place);
  Place place() const;

  uint32_t word() {
    if (next_ == words_.size()) refill();
    return words_[next_++];
  }
  // From 1 to `most` words, valid until the next call.
  Span<const uint32_t> words(size_t most) {
    if (next_ == words_.size()) refill();
    const size_t count = std::min(most, words_.size() - next_);
    next_ += count;
    return {words_.data() + next_ - count, count};
  }
  // The bias is at most bound / 2^32.
  uint32_t below(uint32_t bound) { return static_cast<uint32_t>(uint64_t{word()} * bound >> 32); }
  bool chance(float probability) { return static_cast<float>(word() >> 8) < probability * 0x1p24F; }
  // Standard normal, by the polar method.
  float gaussian();
  // Mean 0, variance 1 and bell-shaped: a cheap stand-in where only the spread matters.
  float jitter();

 private:
  void refill();

  const Crypto* crypto_ = nullptr;
  Key key_{};                             // of the last refill
  std::array<uint32_t, kWords> words_{};  // the next key, then output
  size_t next_ = 0;
  float spare_ = 0;
  bool has_spare_ = false;
};

}  // namespace hfedsl::privacy
