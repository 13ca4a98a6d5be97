#pragma once

#include "core/nn/network.h"

namespace hfedsl::inference {

// What a model reads and what its classes mean. A class that it lacks matches no beat.
struct Interface {
  uint32_t window_bytes = 0;
  uint32_t classes = 0;
  uint32_t ventricular_class = 0;
  uint32_t supraventricular_class = 0;

  bool operator==(const Interface& other) const {
    return std::memcmp(this, &other, sizeof(other)) == 0;
  }
};

// A whole model as it is sent and stored: an Interface, the number of layers, their rows, and the
// weights. docs/personalization.md has the layout. The views borrow the image.
struct ModelImage {
  Interface interface;
  Bytes description;  // all that comes before the weights
  Bytes weights;

  static constexpr size_t kRowsStart = sizeof(Interface) + sizeof(uint32_t);
  static constexpr size_t kMaxDescriptionBytes = kRowsStart + nn::kMaxLayers * sizeof(nn::Layer);

  // Configures `network`, which borrows the rows. False unless the word-aligned image is a model
  // that it can run.
  bool read(Bytes image, nn::Network& network);
  // The same from an image's start, which leaves its weights unchecked and out of view.
  bool read_description(Bytes start, size_t image_bytes, nn::Network& network);
};

}  // namespace hfedsl::inference
