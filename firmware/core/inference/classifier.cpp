#include "core/inference/classifier.h"

#include "core/nn/quantize.h"

namespace hfedsl::inference {
namespace {

using store::Owner;

// A layer as a network of its own, whose window is all that lies before its output.
struct LoneLayer {
  LoneLayer(const nn::Layer& layer, size_t output_offset, const nn::Kernels& kernels, Arena arena)
      : network(kernels), weights(arena.take<uint8_t>(layer.weight_bytes())) {
    network.configure({&layer, 1}, output_offset);
    network.place(arena, 0);
    end = arena.used();
  }

  nn::Network network;
  uint8_t* weights;
  size_t end = 0;
};

}  // namespace

Refusal Classifier::install(size_t image_bytes, size_t offset, Bytes part, size_t& needed_bytes) {
  needed_bytes = image_bytes;
  if (image_bytes > store::ModelStore::kMaxImageBytes) return Refusal::kNoFlash;
  if (part.size == 0 || part.size % 4 != 0) return Refusal::kMalformed;
  if (offset == 0) models_.open(Owner::kShared, image_bytes);
  if (!models_.expects(Owner::kShared, offset, part.size)) return Refusal::kOutOfOrder;
  models_.append(part);
  if (models_.size(Owner::kDraft) == 0) return Refusal::kNone;

  // The board's kernels decide what fits, in a dry run too.
  const Model draft = examine(Owner::kDraft, nn::board_sizes());
  const bool runs = draft.resident_bytes > 0;
  // Windows are sealed in the scratch, also while a private copy fills the workspace.
  needed_bytes = draft.resident_bytes + round_up(draft.interface.window_bytes + kTagBytes, 8);
  const bool fits = runs && needed_bytes <= kClassifierBytes;
  if (fits) models_.commit();
  choose();
  if (fits) return Refusal::kNone;
  return runs ? Refusal::kTooBigToRun : Refusal::kBadModel;
}

// Moves the model in use out, to make room for a layer of this one.
Classifier::Model Classifier::examine(Owner owner, const nn::Kernels& kernels) {
  if (!makes_way_) port_.memory(Region::kWork, 0);
  const size_t image_bytes = models_.size(owner);
  alignas(nn::Layer) std::array<uint8_t, ModelImage::kMaxDescriptionBytes> buffer;
  const MutableBytes start(buffer.data(), std::min(buffer.size(), image_bytes));
  ModelImage image;
  nn::Network network(kernels);
  if (!models_.reader(owner).read(start.size, start.data) ||
      !image.read_description(start, image_bytes, network)) {
    return {};
  }
  store::ModelStore::Reader reader = models_.reader(owner);
  reader.read(image.description.size, nullptr);
  for (const nn::Layer& layer : network.layers()) {
    uint8_t* weights = port_.memory(Region::kScratch, layer.weight_bytes());
    if (!reader.read(layer.weight_bytes(), weights) ||
        !nn::in_range(layer, nn::Weights(layer, weights))) {
      return {};
    }
  }
  Model model{owner, image.interface, network.last_layer().out_exponent, image.description.size,
              network.activation_bytes()};
  Arena resident;
  resident.take<int8_t>(model.activation_bytes);
  Arena streaming = resident;
  resident.take<uint8_t>(image_bytes);
  network.place(resident, 0);
  model.resident_bytes = resident.used();
  streaming.take<uint8_t>(model.description_bytes);
  for (const nn::Layer& layer : network.layers()) {
    const LoneLayer lone(layer, layer.source + layer.in_size(), kernels, streaming);
    model.streaming_bytes = std::max(model.streaming_bytes, lone.end);
  }
  return model;
}

void Classifier::choose() {
  model_ = examine(Owner::kShared, nn::fast_kernels());
  if (!ready()) return;
  // A copy for other windows or classes waits in flash until a shared model suits it again.
  const Model copy = examine(Owner::kPrivate, nn::fast_kernels());
  if (copy.interface == model_.interface) model_ = copy;
  if (!makes_way_ && !move_in()) model_ = {};
}

void Classifier::make_way(bool for_round) {
  const bool returns = makes_way_ && !for_round;
  makes_way_ = for_round;
  if (returns && !move_in()) choose();
}

// False if its image is damaged.
bool Classifier::move_in() {
  Arena arena(port_.memory(Region::kWork, model_.resident_bytes));
  if (!ready()) return true;
  slot_ = arena.take<int8_t>(model_.activation_bytes);
  ModelImage image;
  if (!image.read(models_.load(model_.owner, arena.take<uint8_t>(models_.size(model_.owner))),
                  network_)) {
    return false;
  }
  network_.place(arena, 0);
  return network_.load(image.weights.data);
}

const int8_t* Classifier::stream(Bytes window) {
  Arena arena(port_.memory(Region::kScratch, model_.streaming_bytes));
  auto* slot = arena.take<int8_t>(model_.activation_bytes);
  std::memcpy(slot, window.data, window.size);
  store::ModelStore::Reader image = models_.reader(model_.owner);
  auto* description = arena.take<uint8_t>(model_.description_bytes);
  if (!image.read(model_.description_bytes, description)) return nullptr;
  const int8_t* output = nullptr;
  size_t offset = window.size;
  for (const nn::Layer& layer :
       nn::layers_in({description + ModelImage::kRowsStart,
                      model_.description_bytes - ModelImage::kRowsStart})) {
    LoneLayer lone(layer, offset, nn::fast_kernels(), arena);
    if (!image.read(layer.weight_bytes(), lone.weights)) return nullptr;
    lone.network.load(lone.weights);
    output = lone.network.forward(slot);
    offset += layer.out_size();
  }
  return output;
}

Span<const int8_t> Classifier::scores(Bytes window) {
  if (!makes_way_) std::memcpy(slot_, window.data, window.size);
  const int8_t* output = makes_way_ ? stream(window) : network_.forward(slot_);
  return {output, output == nullptr ? 0 : interface().classes};
}

std::optional<training::Verdict> Classifier::judge(Bytes window) {
  const Span<const int8_t> found = scores(window);
  if (found.size == 0) return {};
  return training::Verdict(found, score_exponent());
}

}  // namespace hfedsl::inference
