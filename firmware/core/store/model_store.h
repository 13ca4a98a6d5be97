#pragma once

#include "core/store/vault.h"

namespace hfedsl::store {

// kDraft stands for the draft, once all of it has been appended.
enum class Owner : uint32_t { kShared, kPrivate, kDraft };

// The images of two models in flash: the federation's and the wearer's own. A new one goes to the
// third slot and counts only once its first page has its header, so a power cut leaves the old or
// the new. An image is sealed in blocks, so its users read it in order.
class ModelStore {
  static constexpr size_t kBlockBytes = 488;
  static constexpr size_t kBlocksPerPage =
      (kPageBytes - Vault::kHeaderBytes) / (kBlockBytes + kTagBytes);

  using Box = std::array<uint8_t, kBlockBytes + kTagBytes>;

  struct Held {
    size_t slot = kModelSlots;
    size_t image_bytes = 0;
    Vault::Page first_page;
  };

 public:
  class Reader {
   public:
    Reader(const Vault& vault, const Held& held) : vault_(vault), held_(held) {}
    // The image's next bytes, which a null `memory` only checks. False if they are damaged.
    bool read(size_t bytes, uint8_t* memory);

   private:
    bool open_block();

    const Vault& vault_;
    const Held& held_;
    Vault::Page page_ = held_.first_page;
    size_t done_ = 0;
    Box box_{};
  };

  static constexpr size_t kMaxImageBytes = kModelSlotPages * kBlocksPerPage * kBlockBytes;

  explicit ModelStore(Vault& vault);

  // 0 if there is no image.
  size_t size(Owner owner) const { return held_[index_of(owner)].image_bytes; }
  // Valid until the store changes.
  Reader reader(Owner owner) const { return {vault_, held_[index_of(owner)]}; }
  // Fills size() bytes of `memory`. Returns nothing if the image is damaged.
  Bytes load(Owner owner, uint8_t* memory) const;

  // Starts a draft of at most kMaxImageBytes, in place of any other draft.
  void open(Owner owner, size_t image_bytes);
  bool expects(Owner owner, size_t offset, size_t bytes) const;
  void append(Bytes words);
  // Makes a whole draft its owner's image.
  void commit();
  void discard(Owner owner);

 private:
  static size_t index_of(Owner owner) { return static_cast<size_t>(owner); }
  static size_t offset_of(size_t block);
  void write_block(size_t block);
  bool is_spare(size_t slot) const { return slot != held_[0].slot && slot != held_[1].slot; }
  void erase(size_t slot, size_t skipped_pages = 0);

  Vault& vault_;
  std::array<Held, 3> held_{};
  uint32_t sequence_ = 0;
  Held draft_;
  Owner draft_owner_ = Owner::kDraft;  // while there is no draft
  size_t drafted_bytes_ = 0;
  Box block_{};  // the draft's last one, until it is full
};

}  // namespace hfedsl::store
