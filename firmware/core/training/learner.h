#pragma once

#include "core/refusal.h"
#include "core/store/sampler.h"
#include "core/training/optimizer.h"
#include "core/training/plan.h"

namespace hfedsl::training {

// The wearable's side of a round. The order of calls is
//   adopt, then for each round: load..., begin, steps, finish, deliver...;
// where a step is release... then absorb..., or one call of train. Region::kWork is its own from
// begin until the last part of the update is delivered, or until the first batch proves empty.
class Learner {
 public:
  struct Release {
    size_t remaining = 0;
    Bytes labels;
    Bytes vectors;
  };

  // Everything passed in outlives the learner.
  Learner(Port& port, const Key& key, const store::WindowStore& store, store::Sampler& sampler)
      : port_(port), key_(key), store_(store), sampler_(sampler) {}

  // `needed_bytes` receives the least workspace that the plan takes on the board.
  Refusal adopt(const Plan& plan, size_t& needed_bytes);
  Refusal load(size_t offset, Bytes weights);
  // In place of `load`, once it has weights.
  Refusal amend(size_t offset, Bytes changes);
  Refusal begin(uint32_t round);
  // Gives the batch's next labels and cut vectors, in `out`. A vector that is too long for it comes
  // in parts, with its label beside the first.
  Refusal release(MutableBytes out, Release& released);
  // Takes whole gradients, or a part of one with its scale.
  Refusal absorb(Bytes scales, Bytes gradients);
  Refusal train();
  // Encodes the update, which the caller then masks.
  Refusal finish(float weight, privacy::Members group);
  // At most `most_bytes` of the update's values, valid until the next call for Port::memory.
  Refusal deliver(size_t offset, size_t most_bytes, Bytes& part);
  void forget() {
    state_ = State::kEmpty;
    batch_size_ = 0;
  }

  bool in_step() const { return state_ == State::kInStep; }
  bool in_round() const { return state_ >= State::kBetweenSteps; }
  // Once the round is finished.
  privacy::Update& update() { return update_; }
  // The workspace that the plan takes on the board.
  size_t board_bytes() const { return board_bytes_; }
  const Plan& plan() const { return plan_; }
  Span<const store::WindowId> batch() const { return {batch_, batch_size_}; }
  // Of the current step.
  privacy::Stream stream_for(privacy::Purpose purpose) const {
    return {port_.crypto(), key_for(purpose)};
  }

 private:
  enum class State : uint8_t {
    kEmpty,
    kLoading,
    kAmending,
    kLoaded,
    kDelivered,
    kBetweenSteps,
    kInStep,
    kFinished
  };

  // Each gives the bytes that it has used of its region.
  size_t lay_out_plan(uint8_t* block);
  size_t lay_out_work(uint8_t* block);
  size_t lay_out_scratch(uint8_t* block);
  size_t count_bytes();
  Key key_for(privacy::Purpose purpose) const;
  Refusal advance(size_t loaded_bytes);
  Refusal open_batch();
  void choose_room();
  void close_batch();
  void prepare_pass();
  size_t kept_bytes() const { return round_up(network_.slot_bytes(), 8); }
  int8_t* kept(size_t index) const;
  size_t width() const { return network_.last_layer().out_size(); }
  int8_t* read_window(size_t index);
  void add_noise(Span<int8_t> vectors);
  void run_backward(size_t index, float scale);
  uint8_t label_of(size_t index) const { return store_.page(batch_[index].page).label; }

  Port& port_;
  const Key& key_;
  const store::WindowStore& store_;
  store::Sampler& sampler_;
  State state_ = State::kEmpty;
  Plan plan_;
  nn::Network network_;
  Optimizer optimizer_;

  uint8_t* weights_ = nullptr;
  size_t loaded_bytes_ = 0;
  size_t board_bytes_ = 0;
  size_t scratch_bytes_ = 0;
  // Until its gradient comes, a window keeps its activations. Those for which there is no room are
  // read and run a second time if they get a gradient. A thinned plan makes room for none.
  Span<int8_t> room_to_keep_;
  int8_t* kept_ = nullptr;  // that room, or the port's spare memory
  size_t kept_count_ = 0;
  int8_t* slot_ = nullptr;    // for activations that are not kept
  int8_t* vector_ = nullptr;  // the cut vector or the gradient that is on its way
  size_t vector_bytes_moved_ = 0;
  store::WindowId* batch_ = nullptr;
  size_t batch_size_ = 0;
  size_t released_ = 0;
  size_t absorbed_ = 0;
  size_t augmented_ = 0;  // the window that augmentation_ stands before
  privacy::Stream augmentation_;
  privacy::Stream::Place augmentation_after_kept_;
  privacy::Stream::Place noise_;

  uint32_t round_ = 0;
  uint32_t scored_ = 0;
  uint32_t correct_ = 0;
  float loss_sum_ = 0;
  privacy::Update update_{};
};

}  // namespace hfedsl::training
