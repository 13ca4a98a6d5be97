#include "core/privacy/masker.h"

#include <algorithm>

namespace hfedsl::privacy {

void Masker::start(const Identity& identity) {
  identity_ = identity;
  public_key_ = crypto_.agree(identity.secret_key, Key{9});  // X25519's base point
  known_ = group_ = 0;
  session_ = 0;
}

Refusal Masker::introduce(const Certificate& certificate) {
  // A board without a provisioning record has no authority, and anyone can sign for a zero key.
  if (certificate.magic != Certificate::kMagic || certificate.slot >= kMaxGroup ||
      certificate.role != identity_.role || (certificate.bench != 0 && !identity_.bench) ||
      identity_.authority == Key{} ||
      !crypto_.verify(certificate.signature, identity_.authority, certificate.signed_part())) {
    return Refusal::kNotEnrolled;
  }
  if (certificate.public_key == public_key_) {
    cohort_ = certificate.cohort;
    slot_ = certificate.slot;
    known_ = 0;
  } else {
    if (known_ == 0 || certificate.cohort != cohort_ || certificate.slot == slot_) {
      return Refusal::kNotEnrolled;
    }
    const auto [low, high] = std::minmax(public_key_, certificate.public_key);
    const std::array<Key, 3> context{identity_.authority, low, high};
    const Key shared = crypto_.agree(identity_.secret_key, certificate.public_key);
    if (shared == Key{}) return Refusal::kNotEnrolled;
    pair_keys_[certificate.slot] = crypto_.derive(shared, bytes_of(context));
  }
  wearers_[certificate.slot] = certificate.wearer;
  known_ |= only(certificate.slot);
  group_ = 0;  // an open session was with the members as they were
  return Refusal::kNone;
}

bool Masker::has_wearers(Members members, uint32_t wanted) const {
  uint32_t distinct = 0;
  for (; members != 0 && distinct < wanted; ++distinct) {
    const uint64_t wearer = wearers_[static_cast<size_t>(__builtin_ctzll(members))];
    for_each_slot(members, [&](size_t slot) {
      if (wearers_[slot] == wearer) members &= ~only(slot);
    });
  }
  return distinct >= wanted;
}

Refusal Masker::check(uint32_t session, Members group, uint32_t min_group) const {
  if (session <= session_) return Refusal::kStaleRound;
  if ((group & only(slot_)) == 0 || (group & ~known_) != 0) return Refusal::kNotEnrolled;
  return has_wearers(group, min_group) ? Refusal::kNone : Refusal::kBelowFloor;
}

Masker::Edge Masker::edge_from(const Key& session_key) const {
  Edge edge{};
  crypto_.expand(session_key, mutable_bytes_of(edge));
  return edge;
}

void Masker::mask(uint32_t session, Members group, uint32_t min_group, Update& update) {
  session_ = session;
  group_ = group;
  fewest_ = fewest_remaining(group, min_group);
  min_group_ = min_group;
  revealed_for_ = 0;
  const std::array<uint64_t, 2> context{session, group};
  Key own_seed{};
  Key* session_key = session_keys_.data();
  for_each_slot(neighbors_of(slot_, group), [&](size_t neighbor) {
    *session_key = crypto_.derive(pair_keys_[neighbor], bytes_of(context));
    const Edge edge = edge_from(*session_key++);
    const bool higher = slot_ > neighbor;
    apply_mask(crypto_, edge.pair_seed, higher, update);
    const Key& share = edge.own_mask_share[higher ? 1 : 0];
    for (size_t i = 0; i < own_seed.size(); ++i) own_seed[i] ^= share[i];
  });
  apply_mask(crypto_, own_seed, false, update);
}

Refusal Masker::reveal(uint32_t session, Members remaining, Seeds& seeds, size_t& count) {
  if (group_ == 0 || session != session_ || (revealed_for_ != 0 && remaining != revealed_for_)) {
    return Refusal::kOutOfOrder;
  }
  if ((remaining & only(slot_)) == 0 || (remaining & ~group_) != 0 ||
      static_cast<uint32_t>(__builtin_popcountll(remaining)) < fewest_ ||
      !has_wearers(remaining, min_group_) || !in_one_piece(remaining, group_)) {
    return Refusal::kBelowFloor;
  }
  revealed_for_ = remaining;
  count = 0;
  for_each_slot(neighbors_of(slot_, group_), [&](size_t neighbor) {
    const Edge edge = edge_from(session_keys_[count / 2]);
    const size_t ours = slot_ > neighbor ? 1 : 0;
    seeds[count++] = edge.own_mask_share[ours];
    seeds[count++] =
        (remaining & only(neighbor)) != 0 ? edge.own_mask_share[1 - ours] : edge.pair_seed;
  });
  return Refusal::kNone;
}

}  // namespace hfedsl::privacy
