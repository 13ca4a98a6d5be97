#include "core/store/sampler.h"

#include <algorithm>

namespace hfedsl::store {

Sampler::Sampler(const Crypto& crypto, const Key& key, const WindowStore& store, Ledger& ledger)
    : crypto_(crypto), key_(key), store_(store), ledger_(ledger) {
  restart();
}

void Sampler::restart() { open(ledger_.latest().epoch + 1); }

void Sampler::open(uint32_t epoch) {
  epoch_ = epoch;
  drawn_ = 0;
  marks_ = {};
  order_ = {privacy::key_for(crypto_, key_, privacy::Purpose::kOrder, epoch, 0)};
}

bool Sampler::eligible(const WindowStore::Page& page, uint32_t epoch) const {
  return page.label != kUnlabelled && epoch - page.first_epoch < max_releases_;
}

uint32_t Sampler::drawable() const {
  uint32_t count = 0;
  for (size_t index = 0; index < kStorePages; ++index) {
    const WindowStore::Page& page = store_.page(index);
    count += eligible(page, epoch_ + 1) ? page.count : undrawn_in(index);
  }
  return count;
}

uint32_t Sampler::undrawn_in(size_t page) const {
  const WindowStore::Page& stored = store_.page(page);
  if (!eligible(stored, epoch_)) return 0;
  return stored.count - (stored.sequence <= marked_sequence_ ? marks_[page].count : 0);
}

uint32_t Sampler::undrawn() const {
  uint32_t count = 0;
  for (size_t page = 0; page < kStorePages; ++page) count += undrawn_in(page);
  return count;
}

// Marks and returns the page's undrawn window of the given rank.
WindowId Sampler::take(size_t page, uint32_t rank) {
  Marks& marks = marks_[page];
  size_t slot = 0;
  for (uint32_t passed = 0;; ++slot) {
    passed += 1U - (marks.slots[slot / 8] >> (slot % 8) & 1U);
    if (passed > rank) break;
  }
  marks.slots[slot / 8] |= static_cast<uint8_t>(1 << (slot % 8));
  ++marks.count;
  ++drawn_;
  return {static_cast<uint8_t>(page), static_cast<uint8_t>(slot)};
}

size_t Sampler::draw(Span<WindowId> batch) {
  if (undrawn() == 0) {
    if (!can_draw()) return 0;
    open(epoch_ + 1);
  }
  ledger_.record({ledger_.latest().round, epoch_});
  std::array<uint16_t, kStorePages + 1> before{};  // undrawn windows in earlier pages
  for (size_t page = 0; page < kStorePages; ++page) {
    if (store_.page(page).sequence > marked_sequence_) marks_[page] = {};
    before[page + 1] = static_cast<uint16_t>(before[page] + undrawn_in(page));
  }
  marked_sequence_ = store_.newest_sequence();
  privacy::Stream order(crypto_, order_);
  const size_t count = std::min<size_t>(batch.size, before.back());
  for (WindowId& id : batch.sub(0, count)) {
    const uint32_t rank = order.below(before.back());
    const auto next =
        static_cast<size_t>(std::upper_bound(before.begin(), before.end(), rank) - before.begin());
    id = take(next - 1, rank - before[next - 1]);
    for (size_t page = next; page < before.size(); ++page) --before[page];
  }
  order_ = order.place();
  return count;
}

void Sampler::skip_to(uint32_t epoch, uint32_t drawn) {
  if (epoch > epoch_) open(epoch);
  std::array<WindowId, 32> discarded{};
  while (epoch == epoch_ && drawn_ < drawn && undrawn() > 0) {
    draw({discarded.data(), std::min<size_t>(discarded.size(), drawn - drawn_)});
  }
}

}  // namespace hfedsl::store
