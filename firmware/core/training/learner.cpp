#include "core/training/learner.h"

#include "core/privacy/cut_noise.h"
#include "core/training/changes.h"

namespace hfedsl::training {

using privacy::Purpose;

size_t Learner::lay_out_plan(uint8_t* block) {
  Arena arena(block);
  plan_.layers = arena.copy(plan_.layers);
  plan_.class_weights = arena.copy(plan_.class_weights);
  weights_ = arena.take<uint8_t>(network_.weight_bytes());
  batch_ = arena.take<store::WindowId>(plan_.batch);
  return arena.used();
}

size_t Learner::lay_out_work(uint8_t* block) {
  Arena arena(block);
  network_.place_lasting(arena, plan_.batch);
  optimizer_.place(arena, network_, plan_.multi_step);
  vector_ = arena.take<int8_t>(width());
  room_to_keep_.data = arena.take<int8_t>(room_to_keep_.size);
  return arena.used();
}

size_t Learner::lay_out_scratch(uint8_t* block) {
  Arena arena(block);
  slot_ = arena.take<int8_t>(network_.slot_bytes());
  network_.place_scratch(arena);
  return arena.used();
}

size_t Learner::count_bytes() {
  const size_t lasting_bytes = lay_out_plan(nullptr) + lay_out_work(nullptr);
  return lasting_bytes + lay_out_scratch(nullptr);
}

Refusal Learner::adopt(const Plan& plan, size_t& needed_bytes) {
  forget();
  plan_ = plan;
  // The board's kernels decide what fits, in a dry run too.
  network_ = nn::Network(nn::board_sizes());
  if (!network_.configure(plan.layers, plan.window_bytes)) return Refusal::kBadModel;
  const size_t classes = plan.class_weights.size;
  if (classes == 0 ? plan.privacy.noise > 0 && network_.last_layer().kind != nn::Kind::kNormalize
                   : classes < 2 || width() != classes) {
    return Refusal::kBadModel;
  }
  room_to_keep_ = {};
  needed_bytes = count_bytes();
  if (needed_bytes > kWorkspaceBytes) return Refusal::kTooBig;
  if (classes == 0 && !plan.thinned) {
    const size_t count = std::min(plan.batch, (kWorkspaceBytes - needed_bytes) / kept_bytes());
    room_to_keep_.size = count * kept_bytes();
  }
  board_bytes_ = count_bytes();

  lay_out_plan(port_.memory(Region::kPlan, lay_out_plan(nullptr)));
  network_ = nn::Network();
  network_.configure(plan_.layers, plan.window_bytes);
  sampler_.limit_releases(plan.privacy.max_releases);
  loaded_bytes_ = 0;
  state_ = State::kLoading;
  return Refusal::kNone;
}

Refusal Learner::load(size_t offset, Bytes weights) {
  const bool continues = state_ == State::kLoading && offset == loaded_bytes_;
  if (state_ == State::kEmpty || (offset != 0 && !continues)) return Refusal::kOutOfOrder;
  if (weights.size > network_.weight_bytes() - offset) return Refusal::kMalformed;
  state_ = State::kLoading;
  std::copy(weights.begin(), weights.end(), weights_ + offset);
  return advance(offset + weights.size);
}

Refusal Learner::amend(size_t offset, Bytes changes) {
  const bool in_order = state_ == State::kAmending ? offset == loaded_bytes_
                                                   : state_ >= State::kLoaded && offset == 0;
  if (!in_order) return Refusal::kOutOfOrder;
  const size_t reached =
      apply_changes(changes, {weights_ + offset, network_.weight_bytes() - offset});
  if (reached == 0) {
    state_ = State::kLoading;
    loaded_bytes_ = 0;
    return Refusal::kMalformed;
  }
  state_ = State::kAmending;
  return advance(offset + reached);
}

Refusal Learner::advance(size_t loaded_bytes) {
  loaded_bytes_ = loaded_bytes;
  if (loaded_bytes_ < network_.weight_bytes()) return Refusal::kNone;
  if (!network_.accepts(weights_)) return Refusal::kBadModel;
  state_ = State::kLoaded;
  return Refusal::kNone;
}

Refusal Learner::begin(uint32_t round) {
  if (state_ != State::kLoaded) return Refusal::kOutOfOrder;
  lay_out_work(port_.memory(Region::kWork, lay_out_work(nullptr)));
  scratch_bytes_ = lay_out_scratch(nullptr);
  network_.load(weights_);
  round_ = round;
  scored_ = correct_ = 0;
  loss_sum_ = 0;
  optimizer_.begin();
  state_ = State::kBetweenSteps;
  return Refusal::kNone;
}

Key Learner::key_for(Purpose purpose) const {
  return privacy::key_for(port_.crypto(), key_, purpose, round_, optimizer_.steps());
}

Refusal Learner::open_batch() {
  if (state_ != State::kBetweenSteps || !optimizer_.can_step()) return Refusal::kOutOfOrder;
  if (!store_.takes(plan_.window_bytes)) return Refusal::kOtherWindows;
  batch_size_ = sampler_.draw({batch_, plan_.batch});
  released_ = absorbed_ = augmented_ = vector_bytes_moved_ = 0;
  if (batch_size_ == 0) {
    if (optimizer_.steps() == 0) state_ = State::kLoaded;  // there will be no update to wait for
    return Refusal::kNone;
  }
  choose_room();
  optimizer_.prepare_step(network_, weights_, plan_.local_rate);
  augmentation_.resume(port_.crypto(), {key_for(Purpose::kAugmentation)});
  noise_ = {key_for(Purpose::kCutNoise)};
  state_ = State::kInStep;
  return Refusal::kNone;
}

void Learner::choose_room() {
  const bool awaits_gradients = plan_.class_weights.size == 0;
  uint8_t* spare = awaits_gradients ? port_.spare_memory(batch_size_ * kept_bytes()) : nullptr;
  kept_ = spare != nullptr ? reinterpret_cast<int8_t*>(spare) : room_to_keep_.data;
  kept_count_ = spare != nullptr ? batch_size_ : room_to_keep_.size / kept_bytes();
}

// A host runs many wearables in turn, so their kept windows have left its caches.
int8_t* Learner::kept(size_t index) const {
  int8_t* slot = kept_ + index * kept_bytes();
  if (index + 1 < kept_count_) {
    for (size_t at = 0; at < kept_bytes(); at += 64) __builtin_prefetch(slot + kept_bytes() + at);
  }
  return slot;
}

void Learner::close_batch() {
  port_.spare_memory(0);
  optimizer_.step(network_, batch_size_, plan_.proximal * plan_.local_rate);
  state_ = State::kBetweenSteps;
}

// Sensing comes first, since it may classify a window in the scratch.
void Learner::prepare_pass() {
  store_.run_chore();
  lay_out_scratch(port_.memory(Region::kScratch, scratch_bytes_));
}

// Gives the window's slot. The windows come in order, but may be skipped.
int8_t* Learner::read_window(size_t index) {
  if (index < augmented_) {
    augmentation_.resume(port_.crypto(), augmentation_after_kept_);
    augmented_ = kept_count_;
  }
  for (;; ++augmented_) {
    if (augmented_ == kept_count_) augmentation_after_kept_ = augmentation_.place();
    prepare_pass();
    int8_t* slot = augmented_ < kept_count_ ? kept(augmented_) : slot_;
    if (augmented_ == index) store_.read_at_once(batch_[index], slot);
    // It draws the same numbers whatever the slot holds, so the stream keeps step.
    plan_.augmentation.apply({slot, plan_.window_bytes}, augmentation_);
    if (augmented_ != index) continue;
    ++augmented_;
    return slot;
  }
}

// Not inlined, or its stream would lie on the stack beneath sensing.
[[gnu::noinline]] void Learner::add_noise(Span<int8_t> vectors) {
  privacy::Stream stream(port_.crypto(), noise_);
  privacy::add_cut_noise(vectors, plan_.privacy.noise, stream);
  noise_ = stream.place();
}

Refusal Learner::release(MutableBytes out, Release& released) {
  if (plan_.class_weights.size != 0) return Refusal::kOutOfOrder;
  if (state_ != State::kInStep) {
    if (const Refusal refusal = open_batch(); refusal != Refusal::kNone) return refusal;
  }
  const size_t count =
      std::min(batch_size_ - released_, std::max<size_t>(1, out.size / (width() + 1)));
  const size_t part_bytes = std::min(width() - vector_bytes_moved_, out.size - 1);
  const MutableBytes labels = out.sub(0, vector_bytes_moved_ == 0 ? count : 0);
  const MutableBytes vectors = out.sub(labels.size, count * part_bytes);
  for (size_t i = 0; i < count; ++i) {
    if (vector_bytes_moved_ == 0) {
      labels[i] = label_of(released_);
      std::memcpy(vector_, network_.forward(read_window(released_)), width());
    }
    std::memcpy(&vectors[i * part_bytes], vector_ + vector_bytes_moved_, part_bytes);
    vector_bytes_moved_ = (vector_bytes_moved_ + part_bytes) % width();
    released_ += vector_bytes_moved_ == 0 ? 1 : 0;
  }
  if (plan_.privacy.noise > 0) add_noise({reinterpret_cast<int8_t*>(vectors.data), vectors.size});
  released = {batch_size_ - released_, labels, vectors};
  return Refusal::kNone;
}

void Learner::run_backward(size_t index, float scale) {
  if (scale == 0) return;
  if (index < kept_count_) {
    prepare_pass();
    return network_.backward(kept(index), vector_, scale);
  }
  int8_t* slot = read_window(index);
  network_.forward(slot);
  network_.backward(slot, vector_, scale);
}

Refusal Learner::absorb(Bytes scales, Bytes gradients) {
  if (state_ != State::kInStep || released_ < batch_size_) return Refusal::kOutOfOrder;
  const size_t count = scales.size / sizeof(float);
  const size_t part_bytes = count == 1 ? gradients.size : width();
  if (scales.size % sizeof(float) != 0 || gradients.size != count * part_bytes ||
      count > batch_size_ - absorbed_ || part_bytes == 0 ||
      part_bytes > width() - vector_bytes_moved_) {
    return Refusal::kMalformed;
  }
  for (size_t i = 0; i < count; ++i) {
    if (!within(element<float>(scales, i), 0, 1e6F)) return Refusal::kMalformed;
  }
  for (size_t i = 0; i < count; ++i) {
    std::memcpy(vector_ + vector_bytes_moved_, &gradients[i * part_bytes], part_bytes);
    vector_bytes_moved_ = (vector_bytes_moved_ + part_bytes) % width();
    if (vector_bytes_moved_ == 0) run_backward(absorbed_++, element<float>(scales, i));
  }
  if (absorbed_ == batch_size_) close_batch();
  return Refusal::kNone;
}

Refusal Learner::train() {
  const size_t classes = plan_.class_weights.size;
  if (classes == 0) return Refusal::kOutOfOrder;
  const Refusal refusal = open_batch();
  if (state_ != State::kInStep) return refusal;
  for (size_t index = 0; index < batch_size_; ++index) {
    const size_t label = label_of(index);
    augmented_ = index;  // a window of no class draws no numbers
    if (label >= classes) continue;
    int8_t* slot = read_window(index);
    const Span<const int8_t> scores(network_.forward(slot), classes);
    const CrossEntropy entropy(scores, network_.last_layer().out_exponent, label);
    network_.backward(slot, entropy.gradient.data(),
                      entropy.gradient_scale * plan_.class_weights[label]);
    ++scored_;
    correct_ += best_class(scores) == label ? 1 : 0;
    loss_sum_ += entropy.loss;
  }
  close_batch();
  return Refusal::kNone;
}

Refusal Learner::finish(float weight, privacy::Members group) {
  if (state_ != State::kBetweenSteps || optimizer_.steps() == 0) return Refusal::kOutOfOrder;
  const auto scored = static_cast<float>(std::max<uint32_t>(1, scored_));
  const privacy::Contribution contribution{
      weight, loss_sum_ / scored, static_cast<float>(correct_) / scored,
      privacy::fewest_remaining(group, plan_.privacy.min_group), optimizer_.steps()};
  if (plan_.mean_of_steps) optimizer_.average_steps();
  privacy::Stream stream = stream_for(Purpose::kUpdate);
  update_ = privacy::encode_update(optimizer_.gradient_sum(), plan_.update, contribution, stream);
  state_ = State::kFinished;
  return Refusal::kNone;
}

Refusal Learner::deliver(size_t offset, size_t most_bytes, Bytes& part) {
  if (state_ != State::kFinished) return Refusal::kOutOfOrder;
  const Bytes values = update_.values;
  if (offset > values.size) return Refusal::kMalformed;
  part = values.sub(offset, std::min(most_bytes, values.size - offset));
  if (part.end() == values.end()) state_ = State::kDelivered;
  return Refusal::kNone;
}

}  // namespace hfedsl::training
