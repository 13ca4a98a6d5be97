#pragma once

#include "core/store/vault.h"

namespace hfedsl::store {

// Sealed entries that fill one of two pages. When it is full, those that still matter move to the
// other. A power cut leaves an entry whole or absent, and the old page or the new.
//
// An entry is a word with its size, the sealed bytes, and a word of zeros. The first word claims
// the place before its nonce is used, and the last tells a damaged entry from a torn one.
class Journal {
 public:
  static constexpr size_t kMaxEntryBytes = 196;
  static constexpr size_t footprint(size_t bytes) { return round_up(bytes, 4) + kTagBytes + 8; }

  // The vault outlives the journal.
  Journal(Vault& vault, size_t first_page);

  // Calls visit(Bytes) for each intact entry, oldest first. Returns where the last one ends.
  template <typename Visit>
  size_t for_each(Visit visit) const {
    Box box;
    size_t intact_end = Vault::kHeaderBytes;
    for (size_t offset = intact_end; offset < open_.end; offset += 4) {
      while (const std::optional<Bytes> entry = read(offset, box)) {
        visit(*entry);
        intact_end = offset += footprint(entry->size);
      }
    }
    return intact_end;
  }

  // If the page has no room, carry() is called first, to keep() what still matters.
  template <typename Carry>
  void append(Bytes entry, Carry carry) {
    if (is_open() && !torn_ && open_.end + footprint(entry.size) <= kPageBytes) {
      write(open_, entry);
    } else {
      rewrite([&] {
        carry();
        keep(entry);
      });
    }
  }

  // Replaces all entries at once with those that carry() keeps, which must fit a page.
  template <typename Carry>
  void rewrite(Carry carry) {
    next_ = {spare_page(), Vault::kHeaderBytes};
    carry();
    turn_page();
  }
  void keep(Bytes entry) { write(next_, entry); }

  bool is_open() const { return generation_ != 0; }
  // At the start, how far written words reached past the last intact entry.
  size_t broken_tail_bytes() const { return broken_tail_bytes_; }

 private:
  using Box = std::array<uint8_t, kMaxEntryBytes + kTagBytes>;

  struct Sheet {
    Vault::Page page;
    size_t end = 0;
  };

  size_t page_of(uint32_t generation) const { return first_page_ + generation % 2; }
  Vault::Page spare_page();
  uint32_t word_at(size_t offset) const;
  std::optional<Bytes> read(size_t offset, Box& box) const;
  void write(Sheet& sheet, Bytes entry);
  void turn_page();

  Vault& vault_;
  size_t first_page_;
  uint32_t generation_ = 0;  // counts the pages opened
  Sheet open_;
  Sheet next_;
  std::optional<Vault::Page> spare_;  // erased since the start
  size_t broken_tail_bytes_ = 0;
  bool torn_ = false;  // nothing is written after a broken entry
};

}  // namespace hfedsl::store
