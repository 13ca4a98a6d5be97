#include "core/live/diary.h"

namespace hfedsl::live {
namespace {

constexpr int64_t kLongestDelayMs = 30'000;  // from a window's middle to its arrival

uint32_t coarse(int64_t uptime_ms) { return static_cast<uint32_t>(uptime_ms >> 4); }

}  // namespace

Diary::Diary(store::RecordStore& records, store::WindowStore& store, const store::Sampler& sampler)
    : records_(records), store_(store), sampler_(sampler) {
  records_.load(store::Record::kClock, clock_);
  records_.load(store::Record::kLabels, labels_);
  ++clock_.boot;
}

void Diary::set_time(int64_t uptime_ms, int64_t unix_ms) {
  if (!clock_.set(uptime_ms, unix_ms)) return;
  claim_boot();
  label_the_past(uptime_ms);
}

bool Diary::add_label(const Range& range, uint8_t label, int64_t uptime_ms) {
  const int64_t now_ms = clock_.is_set() ? clock_.unix_ms_at(uptime_ms) : clock_.latest().unix_ms;
  if (!labels_.add(range, label, now_ms - kLongestDelayMs)) return false;
  records_.save(store::Record::kLabels, labels_);
  label_the_past(uptime_ms);
  return true;
}

void Diary::clear() {
  clock_ = {1};
  labels_ = {};
  past_ = {};
}

uint8_t Diary::label_at(int64_t uptime_ms) const {
  if (!clock_.is_set()) return store::kUnlabelled;
  const int64_t middle_ms = clock_.unix_ms_at(uptime_ms);
  return labels_.label_of({middle_ms - window_ms_ / 2, middle_ms + window_ms_ / 2 + 1});
}

void Diary::remember(store::WindowId id, int64_t uptime_ms) {
  past_[oldest_] = {coarse(uptime_ms), id, static_cast<uint16_t>(store_.page(id.page).sequence)};
  oldest_ = (oldest_ + 1) % past_.size();
}

// A page holds one label, so each window is copied. The original is never drawn, so the copy's
// releases are all that the window has. Oldest first, as that is how their pages make way.
void Diary::label_the_past(int64_t uptime_ms) {
  const size_t first = oldest_;
  for (size_t i = first; i < first + past_.size(); ++i) {
    Unlabelled& entry = past_[i % past_.size()];
    const Unlabelled window = entry;
    const uint8_t label = label_at(uptime_ms - 16 * int64_t{coarse(uptime_ms) - window.time});
    if (window.time == 0 || label == store::kUnlabelled) continue;
    entry = {};
    store_.run_chore();  // which lets new windows in
    if (static_cast<uint16_t>(store_.page(window.id.page).sequence) == window.page_sequence)
      store_.admit_copy(window.id, {label}, sampler_.epoch());
  }
}

}  // namespace hfedsl::live
