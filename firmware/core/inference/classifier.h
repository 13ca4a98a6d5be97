#pragma once

#include "core/inference/model_image.h"
#include "core/refusal.h"
#include "core/store/model_store.h"
#include "core/training/loss.h"

namespace hfedsl::inference {

// Runs the installed model: the wearer's private copy, or else the shared one. Between rounds it
// lies in Region::kWork. While a round needs that, each window reads it from flash a layer at a
// time, which gives the same scores in a third of the memory.
class Classifier {
 public:
  // Both outlive the classifier.
  Classifier(Port& port, store::ModelStore& models) : port_(port), models_(models) { choose(); }

  // Takes the next part of a shared model's image; the last part puts it to use. `needed_bytes`
  // receives the size that a refusal is about.
  Refusal install(size_t image_bytes, size_t offset, Bytes part, size_t& needed_bytes);
  // Follows a change in the model store.
  void choose();
  // Call between a change of the region's owner and the next window.
  void make_way(bool for_round);

  bool takes(size_t window_bytes) const {
    return ready() && window_bytes == interface().window_bytes;
  }
  // Valid until the next call for Port::memory. Nothing if, in a round, the flash proves damaged.
  Span<const int8_t> scores(Bytes window);
  int32_t score_exponent() const { return model_.score_exponent; }
  std::optional<training::Verdict> judge(Bytes window);

  bool ready() const { return model_.resident_bytes > 0; }
  bool is_private() const { return model_.owner == store::Owner::kPrivate; }
  const Interface& interface() const { return model_.interface; }

 private:
  struct Model {
    store::Owner owner = store::Owner::kShared;
    Interface interface;
    int32_t score_exponent = 0;
    size_t description_bytes = 0;
    size_t activation_bytes = 0;
    size_t resident_bytes = 0;  // 0 if there is no image that can run
    size_t streaming_bytes = 0;
  };

  Model examine(store::Owner owner, const nn::Kernels& kernels);
  bool move_in();
  const int8_t* stream(Bytes window);

  Port& port_;
  store::ModelStore& models_;
  Model model_;
  bool makes_way_ = false;
  nn::Network network_;  // these two only while it does not
  int8_t* slot_ = nullptr;
};

}  // namespace hfedsl::inference
