#include "core/inference/model_image.h"

#include "core/training/loss.h"

namespace hfedsl::inference {

bool ModelImage::read(Bytes image, nn::Network& network) {
  if (!read_description(image, image.size, network)) return false;
  weights = image.sub(description.size, network.weight_bytes());
  return network.accepts(weights.data);
}

bool ModelImage::read_description(Bytes start, size_t image_bytes, nn::Network& network) {
  if (start.size < kRowsStart) return false;
  interface = element<Interface>(start, 0);
  const size_t count = element<uint32_t>(start.sub(sizeof(Interface), sizeof(uint32_t)), 0);
  if (count > (start.size - kRowsStart) / sizeof(nn::Layer)) return false;
  const Bytes rows = start.sub(kRowsStart, count * sizeof(nn::Layer));
  description = start.sub(0, kRowsStart + rows.size);
  return network.configure(nn::layers_in(rows), interface.window_bytes) &&
         description.size + network.weight_bytes() == image_bytes && interface.classes >= 2 &&
         interface.classes <= training::kMaxClasses &&
         network.last_layer().out_size() == interface.classes;
}

}  // namespace hfedsl::inference
