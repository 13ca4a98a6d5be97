#pragma once

#include "core/arena.h"
#include "core/nn/kernels.h"

namespace hfedsl::nn {

// Runs a layer table forward and backward, one window at a time, in memory that the caller owns.
//
// A window's activations lie in a slot: the window, each layer's output in table order, then the
// pools' routes. Outputs that lie side by side can feed one layer, which joins two branches.
class Network {
 public:
  explicit Network(const Kernels& kernels = fast_kernels()) : kernels_(&kernels) {}

  // Borrows the table. False if it is inconsistent or past the limits in layer.h.
  bool configure(Span<const Layer> layers, size_t window_bytes);
  // Takes its working memory. `batch` is the most windows whose gradients are added up, or 0 for
  // a network that only runs forward.
  void place(Arena& arena, size_t batch) {
    place_lasting(arena, batch);
    place_scratch(arena);
  }
  // The two parts of that. Scratch keeps nothing from pass to pass, and may be placed anew.
  void place_lasting(Arena& arena, size_t batch);
  void place_scratch(Arena& arena);
  // Whether weight_bytes() word-aligned bytes are in range.
  bool accepts(const uint8_t* weight_bytes) const;
  // Borrows them until the next load, if it accepts them.
  bool load(const uint8_t* weight_bytes);

  // Reads the window at the start of `slot` and returns the last layer's output.
  const int8_t* forward(int8_t* slot);
  // Adds one window's gradient, given d(loss)/d(real output) = output_gradient * scale.
  void backward(const int8_t* slot, const int8_t* output_gradient, float scale);
  void clear_gradient();
  // Turns the sum into parameter_count() floats, times `factor`, in place. They are the caller's
  // to change until the next clear_gradient().
  float* finish_gradient(float factor);

  Span<const Layer> layers() const { return layers_; }
  const Layer& last_layer() const { return layers_[layers_.size - 1]; }
  size_t slot_bytes() const { return slot_bytes_; }
  // Without the routes: all of a slot that a network which only runs forward uses.
  size_t activation_bytes() const { return activation_bytes_; }
  size_t weight_bytes() const { return weight_bytes_; }
  size_t parameter_count() const { return parameter_count_; }

 private:
  // As large on a host as on a board, so that the same plans fit.
  struct Stage {
    uint32_t output = 0;  // offsets into a slot
    uint32_t route = 0;
    uint32_t weights = 0;     // offset into the weight bytes
    uint32_t parameters = 0;  // offset into the gradient
    uint32_t packed = 0;      // offset into packed_
    float largest_scale = 0;
    float delta_limit = 0;    // keeps a whole batch's sums inside 32 bits
    int delta_exponent = 0;   // deltas and their sums count in units of 2^delta_exponent
    float gradient_unit = 0;  // of the current window's gradient at this layer's output
  };

  // The output's gradient is `narrow`, or else in its place among the activations' gradients.
  float conv_backward(size_t index, const int8_t* slot, const int8_t* narrow,
                      int32_t* input_gradient);
  void make_room(size_t index, float largest_delta);
  int32_t* gradient_at(size_t offset) { return activation_gradient_ + (offset - window_bytes_); }

  const Kernels* kernels_;
  Span<const Layer> layers_;
  size_t window_bytes_ = 0;
  size_t activation_bytes_ = 0;
  size_t slot_bytes_ = 0;
  size_t weight_bytes_ = 0;
  size_t parameter_count_ = 0;
  size_t kernel_scratch_bytes_ = 0;
  size_t most_outputs_ = 0;  // of a convolution
  size_t most_channels_ = 0;
  bool learns_ = false;
  const uint8_t* weights_ = nullptr;
  Stage* stages_ = nullptr;
  uint8_t* packed_ = nullptr;
  uint8_t* scratch_ = nullptr;
  int32_t* parameter_gradient_ = nullptr;
  int32_t* activation_gradient_ = nullptr;
  int16_t* delta_ = nullptr;
  float* channel_factor_ = nullptr;
};

}  // namespace hfedsl::nn
