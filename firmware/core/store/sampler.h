#pragma once

#include "core/privacy/random.h"
#include "core/store/ledger.h"
#include "core/store/window_store.h"

namespace hfedsl::store {

// Draws labelled windows in secret random order, each at most once in an epoch. Counting a page's
// epochs therefore bounds how often any of its windows has been released.
class Sampler {
 public:
  // The key is borrowed. After a reset the next epoch begins, since the draws are forgotten.
  Sampler(const Crypto& crypto, const Key& key, const WindowStore& store, Ledger& ledger);

  void restart();
  void limit_releases(uint32_t max_releases) { max_releases_ = max_releases; }
  // Fills `batch` as far as the epoch reaches, and returns the number drawn.
  size_t draw(Span<WindowId> batch);
  // Moves on to where an earlier run over the same store stood. It never moves back.
  void skip_to(uint32_t epoch, uint32_t drawn);

  bool can_draw() const { return drawable() > 0; }
  // Labelled windows that have a release left.
  uint32_t drawable() const;
  uint32_t epoch() const { return epoch_; }
  uint32_t drawn() const { return drawn_; }

 private:
  // A page's windows that were drawn in this epoch.
  struct Marks {
    uint8_t count = 0;
    std::array<uint8_t, round_up(kMaxWindowsPerPage, 8) / 8> slots{};
  };

  void open(uint32_t epoch);
  bool eligible(const WindowStore::Page& page, uint32_t epoch) const;
  uint32_t undrawn_in(size_t page) const;
  uint32_t undrawn() const;
  WindowId take(size_t page, uint32_t rank);

  const Crypto& crypto_;
  const Key& key_;
  const WindowStore& store_;
  Ledger& ledger_;
  privacy::Stream::Place order_;
  std::array<Marks, kStorePages> marks_{};
  uint32_t marked_sequence_ = 0;  // the marks of newer pages are those of the pages before them
  uint32_t epoch_ = 0;
  uint32_t drawn_ = 0;
  uint32_t max_releases_ = 0;
};

}  // namespace hfedsl::store
