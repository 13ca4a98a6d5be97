#include "core/training/personalizer.h"

namespace hfedsl::training {
namespace {

struct Marks {
  uint32_t errors = 0;
  float loss = 0;

  void add(Span<const int8_t> scores, int32_t exponent, size_t label) {
    errors += best_class(scores) == label ? 0 : 1;
    loss += CrossEntropy(scores, exponent, label).loss;
  }
};

}  // namespace

// False where the division would part two branches that one layer joins.
bool Personalizer::divide(const nn::Network& whole, size_t frozen, const nn::Kernels& kernels) {
  const Span<const nn::Layer> layers = whole.layers();
  size_t input_bytes = shared_.interface.window_bytes;
  frozen_ = network_ = nn::Network(kernels);
  if (frozen > 0) frozen_.configure(layers.sub(0, frozen), input_bytes);
  for (const nn::Layer& layer : frozen_.layers()) input_bytes += layer.out_size();
  const size_t skipped = frozen_.weight_bytes();
  weights_ = shared_.weights.sub(skipped, shared_.weights.size - skipped);
  return network_.configure(layers.sub(frozen, layers.size - frozen), input_bytes);
}

size_t Personalizer::lay_out(uint8_t* block) {
  Arena arena(block);
  arena.take<uint8_t>(models_.size(store::Owner::kShared));  // start() loads the image here
  frozen_.place(arena, 0);
  network_.place(arena, settings_.batch);
  optimizer_.place(arena, network_, true);
  slot_ = arena.take<int8_t>(network_.slot_bytes());
  return arena.used();
}

Refusal Personalizer::start(const Settings& settings, size_t& needed_bytes) {
  stop();
  settings_ = settings;
  const Bytes image = models_.load(
      store::Owner::kShared, port_.memory(Region::kPlan, models_.size(store::Owner::kShared)));
  nn::Network whole;
  if (!classifier_.ready() || !shared_.read(image, whole)) return Refusal::kNoModel;
  if (!store_.takes(shared_.interface.window_bytes)) return Refusal::kOtherWindows;
  if (settings.batch < 1 || settings.batch > kMaxBatch || settings.hold_back < 2 ||
      !within(settings.rate, 0, 100) || !within(settings.balance, 0, 1) ||
      !within(settings.pull, 0, 1) || !settings.augmentation.fits(shared_.interface.window_bytes)) {
    return Refusal::kMalformed;
  }
  needed_bytes = SIZE_MAX;
  for (size_t frozen = 0; frozen < whole.layers().size && needed_bytes > kWorkspaceBytes;
       ++frozen) {
    if (divide(whole, frozen, nn::board_sizes())) needed_bytes = lay_out(nullptr);
  }
  if (needed_bytes > kWorkspaceBytes) return Refusal::kTooBig;

  divide(whole, frozen_.layers().size, nn::fast_kernels());
  const size_t bytes = lay_out(nullptr);
  workspace_ = {port_.memory(Region::kPlan, bytes), bytes};
  if (!shared_.read(models_.load(store::Owner::kShared, workspace_.data), whole)) {
    stop();
    return Refusal::kNoModel;
  }
  divide(whole, frozen_.layers().size, nn::fast_kernels());  // now over the image's new place
  lay_out(workspace_.data);
  frozen_.load(shared_.weights.data);
  network_.load(weights_.data);
  optimizer_.begin();
  random_ = {privacy::key_for(port_.crypto(), key_, privacy::Purpose::kPersonal, ++attempts_, 0)};
  return Refusal::kNone;
}

void Personalizer::stop() {
  std::fill(workspace_.begin(), workspace_.end(), 0);
  workspace_ = {};
}

// The model's own labels could neither teach nor check a copy of it.
size_t Personalizer::label_of(size_t page) const {
  return store_.page(page).by_model ? store::kUnlabelled : store_.page(page).label;
}

void Personalizer::count_windows() {
  windows_of_ = {};
  windows_ = 0;
  for (size_t page = 0; page < kStorePages; ++page) {
    if (label_of(page) >= shared_.interface.classes) continue;
    windows_of_[label_of(page)] += store_.page(page).count;
    windows_ += store_.page(page).count;
  }
}

// A page's first window is never held back, so every class that has windows can be drawn.
store::WindowId Personalizer::draw(privacy::Stream& stream) const {
  size_t label = 0;
  if (stream.chance(settings_.balance)) {
    do {
      label = stream.below(shared_.interface.classes);
    } while (windows_of_[label] == 0);
  } else {
    for (uint32_t rank = stream.below(windows_); rank >= windows_of_[label]; ++label) {
      rank -= windows_of_[label];
    }
  }
  for (;;) {
    uint32_t rank = stream.below(windows_of_[label]);
    uint8_t page = 0;
    for (; label_of(page) != label || rank >= store_.page(page).count; ++page) {
      if (label_of(page) == label) rank -= store_.page(page).count;
    }
    if (!is_held_back(rank)) return {page, static_cast<uint8_t>(rank)};
  }
}

Span<const int8_t> Personalizer::forward() {
  if (frozen_.layers().size > 0) frozen_.forward(slot_);
  return {network_.forward(slot_), shared_.interface.classes};
}

void Personalizer::step(privacy::Stream& stream) {
  optimizer_.prepare_step(network_, weights_.data, settings_.rate);
  for (size_t drawn = 0; drawn < settings_.batch; ++drawn) {
    const store::WindowId id = draw(stream);
    store_.read(id, slot_);
    settings_.augmentation.apply({slot_, shared_.interface.window_bytes}, stream);
    const size_t label = label_of(id.page);
    const Span<const int8_t> all = forward();
    // A class that has not occurred yet may still come, so it is pushed down only where it wins.
    std::array<int8_t, kMaxClasses> scores{};
    for (size_t i = 0; i < all.size; ++i) {
      scores[i] = windows_of_[i] > 0 || all[i] >= all[label] ? all[i] : int8_t{INT8_MIN};
    }
    const CrossEntropy entropy({scores.data(), all.size}, network_.last_layer().out_exponent,
                               label);
    network_.backward(slot_, entropy.gradient.data(), entropy.gradient_scale);
  }
  optimizer_.step(network_, settings_.batch, settings_.pull);
}

Refusal Personalizer::tune(uint32_t steps) {
  if (workspace_.size == 0) return Refusal::kOutOfOrder;
  // A request takes no longer than the largest batch, so the wearable keeps answering.
  if (steps > kMaxBatch / settings_.batch) return Refusal::kMalformed;
  if (!store_.takes(shared_.interface.window_bytes)) return Refusal::kOtherWindows;
  count_windows();
  privacy::Stream stream(port_.crypto(), random_);
  for (uint32_t done = 0; done < steps && windows_ > 0; ++done) step(stream);
  random_ = stream.place();
  return Refusal::kNone;
}

Refusal Personalizer::conclude(Verdict& verdict) {
  if (workspace_.size == 0) return Refusal::kOutOfOrder;
  verdict.frozen_layers = static_cast<uint32_t>(frozen_.layers().size);
  if (optimizer_.steps() == 0) {
    stop();
    return Refusal::kNone;
  }
  optimizer_.prepare_step(network_, weights_.data, settings_.rate);
  const inference::Interface& model = shared_.interface;
  Marks before;
  Marks after;
  for (uint8_t page = 0; page < kStorePages; ++page) {
    const size_t label = label_of(page);
    for (uint8_t slot = 0; label < model.classes && slot < store_.page(page).count; ++slot) {
      if (!is_held_back(slot)) continue;
      store_.read({page, slot}, slot_);
      before.add(classifier_.scores({reinterpret_cast<uint8_t*>(slot_), model.window_bytes}),
                 classifier_.score_exponent(), label);
      after.add(forward(), network_.last_layer().out_exponent, label);
      ++verdict.held_back;
    }
  }
  verdict.kept =
      after.errors == before.errors ? after.loss < before.loss : after.errors < before.errors;
  if (verdict.kept) {
    models_.open(store::Owner::kPrivate, shared_.description.size + shared_.weights.size);
    models_.append(shared_.description);
    models_.append(shared_.weights.sub(0, frozen_.weight_bytes()));
    models_.append({optimizer_.weights(), weights_.size});
    models_.commit();
    classifier_.choose();
  }
  stop();
  return Refusal::kNone;
}

}  // namespace hfedsl::training
