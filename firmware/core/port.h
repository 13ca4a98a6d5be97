#pragma once

#include "core/span.h"

namespace hfedsl {

using Key = std::array<uint8_t, 32>;
using Signature = std::array<uint8_t, 64>;
using Digest = std::array<uint8_t, 64>;
using Nonce = std::array<uint8_t, 12>;
constexpr size_t kTagBytes = 16;

// The board's limits. Dry runs keep them, so what fits in a dry run fits on a board.
constexpr size_t kWorkspaceBytes = 124 * 1024;  // to train
constexpr size_t kClassifierBytes = 28 * 1024;  // for the model in use, and its working memory
constexpr size_t kPageBytes = 4096;
constexpr size_t kStorePages = 143;
constexpr size_t kLedgerPages = 2;
constexpr size_t kAlertPages = 2;
constexpr size_t kRecordPages = 2;
constexpr size_t kModelSlots = 3;
constexpr size_t kModelSlotPages = 6;
constexpr size_t kFlashPages =
    kStorePages + kLedgerPages + kAlertPages + kRecordPages + kModelSlots * kModelSlotPages;

// The memory whose size follows the recipe. All three together never take more than
// kWorkspaceBytes + kClassifierBytes.
enum class Region : uint8_t {
  kPlan,     // the layers and weights received, or a private copy that is being tuned
  kWork,     // an open round's; between rounds, the classifier's
  kScratch,  // for one window's pass, whoever runs it
};

// Cryptographic primitives, each taken from a library by the port.
class Crypto {
 public:
  // ChaCha20 (RFC 8439) keystream from block 0 with the nonce "LibsodiumDRG".
  virtual void expand(const Key& key, MutableBytes out) const = 0;
  // Keyed BLAKE2b with a 32-byte digest.
  virtual Key derive(const Key& key, Bytes context) const = 0;
  // X25519. All zeros if the public key is of low order.
  virtual Key agree(const Key& secret_key, const Key& public_key) const = 0;
  // Monocypher's EdDSA: Ed25519 with BLAKE2b as its hash.
  virtual bool verify(const Signature& signature, const Key& public_key, Bytes message) const = 0;
  // BLAKE2b with a 64-byte digest.
  virtual Digest hash(Bytes message) const = 0;
  // ChaCha20-Poly1305 (RFC 8439) in place. The last kTagBytes of `box` are for the tag.
  virtual void seal(const Key& key, const Nonce& nonce, Bytes context, MutableBytes box) const = 0;
  // False if the tag is wrong, and `box` is then spoiled.
  virtual bool open(const Key& key, const Nonce& nonce, Bytes context, MutableBytes box) const = 0;

 protected:
  ~Crypto() = default;
};

// kFlashPages of NOR flash, addressed from 0. Erased bytes read 0xFF. Writes are whole, aligned
// words, and each word is written once between erases.
class Flash {
 public:
  virtual void read(size_t address, MutableBytes out) const = 0;
  virtual void write(size_t address, Bytes words) = 0;
  virtual void erase(size_t page) = 0;

 protected:
  ~Flash() = default;
};

// All that the core needs from the machine. Spans passed in are borrowed for the call only.
class Port {
 public:
  virtual const Crypto& crypto() const = 0;
  virtual Flash& flash() = 0;
  // The core's only source of randomness.
  virtual void entropy(MutableBytes out) = 0;
  // The provisioning record (privacy/provisioning.h), or whatever stands in its page.
  virtual Bytes provisioning() const = 0;
  // 8-byte aligned, with any content, and valid until the next call for that region. A call for
  // kWork also ends kScratch.
  virtual uint8_t* memory(Region region, size_t bytes) = 0;
  // Memory beyond a board's, if the machine has any, on the same terms. It saves the core from
  // working something out twice, and no result depends on it.
  virtual uint8_t* spare_memory(size_t /*bytes*/) { return nullptr; }
  // A frame that lies in RAM, for the peer whose packet came last.
  virtual void send(Bytes bytes) = 0;

 protected:
  ~Port() = default;
};

}  // namespace hfedsl
