#include "core/store/window_store.h"

#include <algorithm>
#include <cstring>

namespace hfedsl::store {
namespace {

struct Heading {
  uint32_t sequence;  // 0 for a page that only shows that the flash is in use
  uint32_t first_epoch;
  uint16_t window_bytes;
  uint8_t label;
  uint8_t by_model;
};
static_assert(sizeof(Heading) == sizeof(Vault::Heading));

using Box = std::array<uint8_t, kMaxWindowBytes + kTagBytes>;

bool is_real(Label label) { return label.value != kUnlabelled && !label.by_model; }

Heading heading_of(const Vault& vault, size_t index) {
  Vault::Heading words{};
  vault.read_header(index, words);
  return element<Heading>(bytes_of(words), 0);
}

}  // namespace

WindowStore::WindowStore(Vault& vault) : vault_(vault) {
  for (size_t index = 0; index < kStorePages; ++index) {
    const Heading heading = heading_of(vault, index);
    if (heading.sequence == 0 || !takes(heading.window_bytes)) continue;
    window_bytes_ = heading.window_bytes;
    sequence_ = std::max(sequence_, heading.sequence);
    uint8_t count = 0;
    Box box;
    while (count < per_page() &&
           vault.read(vault.page_at(index), offset_of(count), {box.data(), box_bytes()})) {
      ++count;
    }
    if (count == 0) continue;
    pages_[index] = {heading.sequence, heading.first_epoch, heading.label, count,
                     heading.by_model != 0};
  }
  sequence_at_start_ = sequence_;
}

bool WindowStore::takes(size_t window_bytes) const {
  if (window_bytes_ != 0) return window_bytes == window_bytes_;
  return window_bytes >= kMinWindowBytes && window_bytes <= kMaxWindowBytes;
}

size_t WindowStore::per_page() const { return (kPageBytes - Vault::kHeaderBytes) / box_bytes(); }

std::optional<WindowId> WindowStore::admit(Label label, Bytes window, uint32_t epoch) {
  const float left = budget_bytes_ / kDailyWriteBytes;
  const bool real = is_real(label);
  const bool admitted = left > 0.75F || (label.by_model && left > 0.5F) || (real && left > 0.25F) ||
                        (real && left > 0 && label.value != commonest_label(false).value);
  if (!admitted) {
    turned_away_ += real ? 1 : 0;
    return {};
  }
  const std::optional<WindowId> id = put(label, window, epoch, true);
  if (id) budget_bytes_ -= static_cast<float>(window.size);
  return id;
}

void WindowStore::admit_copy(WindowId original, Label label, uint32_t epoch) {
  std::array<int8_t, kMaxWindowBytes> window;
  read_at_once(original, window.data());
  admit(label, bytes_of(window).sub(0, window_bytes_), epoch);
}

std::optional<WindowId> WindowStore::append(Label label, Bytes window, uint32_t epoch) {
  return put(label, window, epoch, false);
}

std::optional<WindowId> WindowStore::put(Label label, Bytes window, uint32_t epoch,
                                         bool spare_flash) {
  window_bytes_ = window.size;
  const size_t index = page_for(label, epoch, spare_flash);
  if (index == kStorePages) {
    turned_away_ += is_real(label) ? 1 : 0;
    return {};
  }
  const MutableBytes box = vault_.borrow(box_bytes());
  std::fill_n(std::copy(window.begin(), window.end(), box.data), 3, 0);
  const WindowId id{static_cast<uint8_t>(index), pages_[index].count++};
  vault_.write(vault_.page_at(index), offset_of(id.slot), box);
  return id;
}

Label WindowStore::commonest_label(bool by_model) const {
  std::array<uint8_t, kUnlabelled + 1> pages_of{};
  for (const Page& page : pages_) ++pages_of[page.by_model == by_model ? page.label : kUnlabelled];
  const auto* most = std::max_element(pages_of.begin(), pages_of.end() - 1);
  return {static_cast<uint8_t>(most - pages_of.begin()), by_model};
}

// Free pages count as unlabelled and as the oldest of all.
size_t WindowStore::oldest_page_of(Label label) const {
  size_t oldest = kStorePages;
  for (size_t index = 0; index < kStorePages; ++index) {
    if (!pages_[index].holds(label)) continue;
    if (oldest == kStorePages || pages_[index].sequence < pages_[oldest].sequence) oldest = index;
  }
  return oldest;
}

// Unlabelled windows make way first, then model-labelled ones, then those with a real label. None
// makes way for a lesser kind: the result is then kStorePages.
size_t WindowStore::page_to_erase(Label label) const {
  size_t index = oldest_page_of({});
  if (index != kStorePages || label.value == kUnlabelled || held_) return index;
  index = oldest_page_of(commonest_label(true));
  if (index != kStorePages || label.by_model) return index;
  return oldest_page_of(commonest_label(false));
}

size_t WindowStore::page_for(Label label, uint32_t epoch, bool spare_flash) {
  const size_t full = per_page();
  for (size_t index = 0; index < kStorePages; ++index) {
    const Page& page = pages_[index];
    if (page.count < full && page.sequence > sequence_at_start_ && page.holds(label) &&
        page.first_epoch == epoch) {
      return index;
    }
  }
  const size_t index = page_to_erase(label);
  if (index == kStorePages) return index;
  Page& page = pages_[index];
  const bool was_real = is_real({page.label, page.by_model});
  // Real labels take a page from a lesser kind only once, so that may go beyond its allowance.
  if (spare_flash && page.erases_left == 0 && (was_real || !is_real(label))) return kStorePages;
  if (spare_flash && page.erases_left > 0) --page.erases_left;
  turned_away_ += was_real ? page.count : 0;
  page = {++sequence_, epoch, label.value, 0, label.by_model, page.erases_left};
  const Heading heading{sequence_, epoch, static_cast<uint16_t>(window_bytes_), label.value,
                        static_cast<uint8_t>(label.by_model)};
  vault_.write_header(vault_.renew(index), element<Vault::Heading>(bytes_of(heading), 0));
  return index;
}

void WindowStore::let_time_pass(float seconds) {
  budget_bytes_ =
      std::min<float>(kDailyWriteBytes, budget_bytes_ + seconds * (kDailyWriteBytes / 86400.0F));
  seconds_saved_ = std::min(seconds_saved_ + seconds, kSavedErases * kSecondsPerErase);
  while (seconds_saved_ >= kSecondsPerErase) {
    seconds_saved_ -= kSecondsPerErase;
    for (Page& page : pages_) page.erases_left += page.erases_left < kSavedErases ? 1 : 0;
  }
}

void WindowStore::erase() {
  bool marked = false;
  for (size_t index = 0; index < kStorePages; ++index) {
    if (heading_of(vault_, index).sequence == 0) continue;
    const Vault::Page page = vault_.renew(index);
    // One header stays, so that a store that loses its ledger is never taken for a new one.
    if (!marked) vault_.write_header(page, {});
    marked = true;
  }
  pages_ = {};
  window_bytes_ = turned_away_ = 0;
  budget_bytes_ = kDailyWriteBytes;
  seconds_saved_ = 0;
}

void WindowStore::read_at_once(WindowId id, int8_t* window) const {
  Box box;
  if (!vault_.read(vault_.page_at(id.page), offset_of(id.slot), {box.data(), box_bytes()}))
    box = {};
  std::memcpy(window, box.data(), window_bytes_);
}

uint32_t WindowStore::labelled() const {
  uint32_t count = 0;
  for (const Page& page : pages_) count += page.label == kUnlabelled ? 0 : page.count;
  return count;
}

uint32_t WindowStore::model_labelled() const {
  uint32_t count = 0;
  for (const Page& page : pages_) count += page.by_model ? page.count : 0;
  return count;
}

}  // namespace hfedsl::store
