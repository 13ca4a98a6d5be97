#pragma once

// One member's side of secure aggregation; docs/privacy.md describes the protocol. Wearables and
// gateways share this code.

#include "core/privacy/certificate.h"
#include "core/privacy/update.h"
#include "core/refusal.h"

namespace hfedsl::privacy {

struct Identity {
  Key secret_key;
  Key authority;  // the public key that signs certificates
  Role role;
  bool bench;
};

class Masker {
 public:
  // Two seeds for each neighbor, in the order of their slots: its share of our own mask; then our
  // share of its own mask if it remains, or our pair mask's seed if it is gone.
  using Seeds = std::array<Key, 2 * kNeighbors>;

  Masker(const Crypto& crypto, const Identity& identity) : crypto_(crypto) { start(identity); }

  // Forgets the cohort.
  void start(const Identity& identity);
  // Its own certificate comes first. Each other one costs a key agreement, whose result is kept.
  Refusal introduce(const Certificate& certificate);
  // Whether `mask` may follow. Sessions must increase, so that no mask is used twice.
  Refusal check(uint32_t session, Members group, uint32_t min_group) const;
  void mask(uint32_t session, Members group, uint32_t min_group, Update& update);
  // Gives what opens the sum of those who remain. It answers for one such set only.
  Refusal reveal(uint32_t session, Members remaining, Seeds& seeds, size_t& count);

  const Key& public_key() const { return public_key_; }

 private:
  // What two neighbors derive for one session.
  struct Edge {
    Key pair_seed;
    std::array<Key, 2> own_mask_share;  // of the lower slot, then of the higher
  };

  Edge edge_from(const Key& session_key) const;
  bool has_wearers(Members members, uint32_t wanted) const;

  const Crypto& crypto_;
  Identity identity_{};
  Key public_key_{};
  uint32_t cohort_ = 0;
  size_t slot_ = 0;
  Members known_ = 0;
  std::array<Key, kMaxGroup> pair_keys_{};
  std::array<uint64_t, kMaxGroup> wearers_{};

  uint32_t session_ = 0;
  uint32_t min_group_ = 0;
  uint32_t fewest_ = 0;
  Members group_ = 0;
  Members revealed_for_ = 0;
  std::array<Key, kNeighbors> session_keys_{};  // one with each neighbor
};

}  // namespace hfedsl::privacy
