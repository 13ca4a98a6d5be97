#pragma once

#include "core/store/vault.h"

namespace hfedsl::store {

constexpr uint8_t kUnlabelled = 255;
constexpr size_t kMinWindowBytes = 40;
constexpr size_t kMaxWindowBytes = 1024;
constexpr size_t kMaxWindowsPerPage =
    (kPageBytes - Vault::kHeaderBytes) / (kMinWindowBytes + kTagBytes);
constexpr size_t kDailyWriteBytes = 2 * kStorePages * kPageBytes;
// Where few pages take turns, this binds first: 5,500 erases of a page in five years, of the 10,000
// that it is rated for. A page can save up kSavedErases, and has as many after a reset.
constexpr float kSecondsPerErase = 8 * 3600;
constexpr uint8_t kSavedErases = 2;

struct Label {
  uint8_t value = kUnlabelled;
  bool by_model = false;  // the wearable's own prediction
};

struct WindowId {
  uint8_t page;
  uint8_t slot;
};

// Work that cannot wait for a long job to end.
class Chore {
 public:
  virtual void run() = 0;

 protected:
  ~Chore() = default;
};

// Windows in flash. Each page holds one label, so room is made by erasing one page of the least
// wanted label, and no window is ever copied. A page ends at its first torn or damaged window, and
// takes no more after a reset, so that no nonce can be used twice.
class WindowStore {
 public:
  struct Page {
    uint32_t sequence = 0;     // 0 while the page is free
    uint32_t first_epoch = 0;  // the earliest in which its windows could be drawn
    uint8_t label = kUnlabelled;
    uint8_t count = 0;
    bool by_model = false;
    uint8_t erases_left = kSavedErases;

    bool holds(Label other) const { return label == other.value && by_model == other.by_model; }
  };

  explicit WindowStore(Vault& vault);

  // Stores a window if the write budget allows. As the budget runs low, unlabelled windows are
  // turned away first, then model-labelled ones, then those of the commonest label.
  std::optional<WindowId> admit(Label label, Bytes window, uint32_t epoch);
  void admit_copy(WindowId original, Label label, uint32_t epoch);
  // Stores a window whatever the budget. All three use Region::kScratch.
  std::optional<WindowId> append(Label label, Bytes window, uint32_t epoch);
  void let_time_pass(float seconds);
  void erase();
  // While held, no labelled window makes way for another, so their ids stay valid.
  void hold(bool held) { held_ = held; }
  // The chore may store windows, but not read them. It may use Region::kScratch.
  void before_read(Chore* chore) { chore_ = chore; }
  void run_chore() const {
    if (chore_ != nullptr) chore_->run();
  }

  bool takes(size_t window_bytes) const;
  void read(WindowId id, int8_t* window) const {
    run_chore();
    read_at_once(id, window);
  }
  // Gives zeros for a window that was damaged since the start.
  void read_at_once(WindowId id, int8_t* window) const;
  const Page& page(size_t index) const { return pages_[index]; }
  uint32_t newest_sequence() const { return sequence_; }
  size_t window_bytes() const { return window_bytes_; }
  uint32_t labelled() const;
  uint32_t model_labelled() const;  // of those
  // Windows with a real label that were not admitted or were erased to make room.
  uint32_t turned_away() const { return turned_away_; }

 private:
  size_t per_page() const;
  size_t box_bytes() const { return round_up(window_bytes_, 4) + kTagBytes; }
  size_t offset_of(size_t slot) const { return Vault::kHeaderBytes + slot * box_bytes(); }
  Label commonest_label(bool by_model) const;
  size_t oldest_page_of(Label label) const;
  size_t page_to_erase(Label label) const;
  size_t page_for(Label label, uint32_t epoch, bool spare_flash);
  std::optional<WindowId> put(Label label, Bytes window, uint32_t epoch, bool spare_flash);

  Vault& vault_;
  std::array<Page, kStorePages> pages_{};
  size_t window_bytes_ = 0;
  uint32_t sequence_ = 0;
  uint32_t sequence_at_start_ = 0;
  uint32_t turned_away_ = 0;
  float seconds_saved_ = 0;  // toward the next erase of each page
  float budget_bytes_ = kDailyWriteBytes;
  bool held_ = false;
  Chore* chore_ = nullptr;
};

}  // namespace hfedsl::store
