#pragma once

#include <optional>

#include "core/port.h"

namespace hfedsl::store {

constexpr size_t kFirstLedgerPage = kStorePages;
constexpr size_t kFirstAlertPage = kFirstLedgerPage + kLedgerPages;
constexpr size_t kFirstRecordPage = kFirstAlertPage + kAlertPages;
constexpr size_t kFirstModelPage = kFirstRecordPage + kRecordPages;

// The flash, encrypted and authenticated under a key that depends on the board's mode.
//
// A page gets a random salt whenever it is erased. What is sealed in it takes that salt and its own
// offset as its nonce, so callers must never seal twice at one offset of one Page.
class Vault {
 public:
  using Salt = std::array<uint8_t, 10>;
  using Heading = std::array<uint32_t, 3>;  // what a page's user says about it

  struct Page {
    uint16_t index = 0;
    Salt salt{};
  };

  static constexpr size_t kHeaderBytes = 2 + sizeof(Salt) + sizeof(Heading) + kTagBytes;

  // Erases every page whose header is torn, damaged, or of another key or mode. `boot_key` is
  // random and new at each start. It and the port outlive the vault.
  Vault(Port& port, const Key& boot_key);

  // Erases a page for new use. It counts only once it has its header.
  Page renew(size_t index);
  void write_header(const Page& page, const Heading& heading);
  std::optional<Page> read_header(size_t index, Heading& heading) const;

  // `box` is whole words, of which the last kTagBytes are for the tag. write() spoils it.
  void write(const Page& page, size_t offset, MutableBytes box);
  bool read(const Page& page, size_t offset, MutableBytes box) const;

  // A page that read_header() has vouched for.
  Page page_at(size_t index) const;

  bool has_key() const { return key_ != Key{}; }
  // Whether the start found no page of ours at all.
  bool is_new() const { return is_new_; }
  Flash& flash() const { return port_.flash(); }
  // In Region::kScratch, for a box that is too large for the stack.
  MutableBytes borrow(size_t bytes) const { return {port_.memory(Region::kScratch, bytes), bytes}; }

 private:
  Port& port_;
  const Key& boot_key_;
  Key key_{};
  uint32_t salts_drawn_ = 0;
  bool is_new_ = true;
};

}  // namespace hfedsl::store
