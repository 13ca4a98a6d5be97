#pragma once

#include "core/inference/classifier.h"
#include "core/store/window_store.h"
#include "core/training/optimizer.h"
#include "core/training/plan.h"

namespace hfedsl::training {

// Fine-tunes a copy of the shared model on the wearer's labelled windows: start, tune..., conclude.
// Nothing leaves the wearable, so it passes by the sampler and its release counts. It has no way to
// hand out weights or gradients, and wipes them from the workspace when it stops.
// Where the whole model is too big to train, its first layers stay as they are.
class Personalizer {
 public:
  struct Settings {
    uint32_t batch = 0;
    uint32_t hold_back = 0;  // one window in this many is kept for the check
    float rate = 0;
    float balance = 0;  // the share of draws that first pick a class, each as likely
    float pull = 0;     // towards the shared model, which knows what the first minutes lack
    Augmentation augmentation;
  };

  struct Verdict {
    bool kept = false;
    uint32_t held_back = 0;
    uint32_t frozen_layers = 0;
  };

  // Everything passed in outlives the personalizer.
  Personalizer(Port& port, const Key& key, const store::WindowStore& store,
               store::ModelStore& models, inference::Classifier& classifier)
      : port_(port), key_(key), store_(store), models_(models), classifier_(classifier) {}

  // Takes the workspace. `needed_bytes` receives how much of it the board needs.
  Refusal start(const Settings& settings, size_t& needed_bytes);
  Refusal tune(uint32_t steps);
  // Keeps the copy if it beats the model in use on the held-back windows, and stops.
  Refusal conclude(Verdict& verdict);
  // Call before the workspace or the shared model changes hands.
  void stop();

 private:
  bool divide(const nn::Network& whole, size_t frozen, const nn::Kernels& kernels);
  size_t lay_out(uint8_t* block);
  bool is_held_back(size_t slot) const { return slot % settings_.hold_back == 1; }
  size_t label_of(size_t page) const;
  void count_windows();
  store::WindowId draw(privacy::Stream& stream) const;
  Span<const int8_t> forward();
  void step(privacy::Stream& stream);

  Port& port_;
  const Key& key_;
  const store::WindowStore& store_;
  store::ModelStore& models_;
  inference::Classifier& classifier_;
  Settings settings_;
  inference::ModelImage shared_;
  nn::Network frozen_;
  nn::Network network_;  // the layers that learn; their window is all that frozen_ computes
  Bytes weights_;        // those layers' share of the shared model's
  Optimizer optimizer_;
  privacy::Stream::Place random_;
  MutableBytes workspace_;  // empty while stopped
  int8_t* slot_ = nullptr;
  std::array<uint16_t, kMaxClasses> windows_of_{};
  uint32_t windows_ = 0;
  uint32_t attempts_ = 0;
};

}  // namespace hfedsl::training
