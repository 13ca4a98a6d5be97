#include "core/store/model_store.h"

#include <algorithm>

namespace hfedsl::store {
namespace {

size_t page_of(size_t slot) { return kFirstModelPage + slot * kModelSlotPages; }

}  // namespace

ModelStore::ModelStore(Vault& vault) : vault_(vault) {
  std::array<uint32_t, 2> newest{};
  for (size_t slot = 0; slot < kModelSlots; ++slot) {
    Vault::Heading heading{};
    const std::optional<Vault::Page> page = vault.read_header(page_of(slot), heading);
    const auto [sequence, owner, image_bytes] = heading;
    if (!page) continue;
    if (sequence > sequence_) draft_.slot = slot;  // so that slots take turns across resets
    sequence_ = std::max(sequence_, sequence);
    const Held held{slot, image_bytes, *page};
    if (sequence <= newest[owner] || !Reader(vault, held).read(image_bytes, nullptr)) continue;
    held_[owner] = held;
    newest[owner] = sequence;
  }
}

size_t ModelStore::offset_of(size_t block) {
  return Vault::kHeaderBytes + block % kBlocksPerPage * sizeof(Box);
}

bool ModelStore::Reader::open_block() {
  const size_t block = done_ / kBlockBytes;
  if (block > 0 && block % kBlocksPerPage == 0) {
    // Each later page names the first one's salt, so that no two images can be spliced.
    Vault::Heading heading{};
    const std::optional<Vault::Page> next = vault_.read_header(page_.index + 1U, heading);
    if (!next || element<Vault::Salt>(bytes_of(heading), 0) != held_.first_page.salt) return false;
    page_ = *next;
  }
  return vault_.read(page_, offset_of(block), box_);
}

bool ModelStore::Reader::read(size_t bytes, uint8_t* memory) {
  for (size_t filled = 0; filled < bytes;) {
    const size_t at = done_ % kBlockBytes;
    if (at == 0 && !open_block()) return false;
    const size_t count = std::min(kBlockBytes - at, bytes - filled);
    if (memory != nullptr) std::memcpy(memory + filled, &box_[at], count);
    filled += count;
    done_ += count;
  }
  return true;
}

Bytes ModelStore::load(Owner owner, uint8_t* memory) const {
  if (!reader(owner).read(size(owner), memory)) return {};
  return {memory, size(owner)};
}

void ModelStore::erase(size_t slot, size_t skipped_pages) {
  for (size_t index = page_of(slot) + skipped_pages; index < page_of(slot + 1); ++index) {
    Vault::Heading heading;
    if (vault_.read_header(index, heading)) vault_.flash().erase(index);
  }
}

void ModelStore::open(Owner owner, size_t image_bytes) {
  size_t slot = draft_.slot;
  do {
    slot = (slot + 1) % kModelSlots;
  } while (!is_spare(slot));
  draft_ = {slot, image_bytes, vault_.renew(page_of(slot))};
  erase(slot, 1 + image_bytes / (kBlocksPerPage * kBlockBytes));  // what a larger image left
  draft_owner_ = owner;
  drafted_bytes_ = 0;
  held_[index_of(Owner::kDraft)] = {};
}

bool ModelStore::expects(Owner owner, size_t offset, size_t bytes) const {
  return draft_owner_ == owner && offset == drafted_bytes_ && bytes <= draft_.image_bytes - offset;
}

void ModelStore::append(Bytes words) {
  for (const uint8_t byte : words) {
    block_[drafted_bytes_++ % kBlockBytes] = byte;
    if (drafted_bytes_ % kBlockBytes == 0 || drafted_bytes_ == draft_.image_bytes) {
      write_block((drafted_bytes_ - 1) / kBlockBytes);
    }
  }
  if (drafted_bytes_ == draft_.image_bytes) held_[index_of(Owner::kDraft)] = draft_;
}

void ModelStore::write_block(size_t block) {
  const size_t index = draft_.first_page.index + block / kBlocksPerPage;
  if (block > 0 && block % kBlocksPerPage == 0) {
    Vault::Heading heading{};
    std::memcpy(heading.data(), draft_.first_page.salt.data(), sizeof(Vault::Salt));
    vault_.write_header(vault_.renew(index), heading);
  }
  vault_.write(block < kBlocksPerPage ? draft_.first_page : vault_.page_at(index), offset_of(block),
               block_);
}

void ModelStore::commit() {
  vault_.write_header(draft_.first_page, {++sequence_, static_cast<uint32_t>(draft_owner_),
                                          static_cast<uint32_t>(draft_.image_bytes)});
  held_[index_of(draft_owner_)] = draft_;
  held_[index_of(Owner::kDraft)] = {};
  draft_owner_ = Owner::kDraft;
}

void ModelStore::discard(Owner owner) {
  Held& held = held_[index_of(owner)];
  if (held.slot == kModelSlots) return;
  // Spare slots first, so that a reset in between brings no older image back.
  for (size_t slot = 0; slot < kModelSlots; ++slot) {
    if (is_spare(slot)) erase(slot);
  }
  erase(held.slot);
  held = held_[index_of(Owner::kDraft)] = {};
  draft_owner_ = Owner::kDraft;
}

}  // namespace hfedsl::store
