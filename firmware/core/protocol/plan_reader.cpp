#include "core/protocol/plan_reader.h"

#include "core/protocol/replies.h"

namespace hfedsl::protocol {

bool PlanReader::read(const plan& message) {
  const Bytes rows = view(message.layers);
  const Bytes weights = view(message.class_weights);
  if (rows.size % sizeof(nn::Layer) != 0 || rows.size > sizeof(layers) ||
      weights.size % sizeof(float) != 0 || weights.size > sizeof(class_weights) ||
      message.augmentation.len != sizeof(asked.augmentation)) {
    return false;
  }
  std::copy(rows.begin(), rows.end(), mutable_bytes_of(layers).data);
  std::copy(weights.begin(), weights.end(), mutable_bytes_of(class_weights).data);
  asked.layers = nn::layers_in(bytes_of(layers).sub(0, rows.size));
  asked.class_weights = {class_weights.data(), weights.size / sizeof(float)};
  for (const float weight : asked.class_weights) {
    if (!within(weight, 0, 1000)) return false;
  }
  asked.window_bytes = message.window_bytes;
  asked.batch = message.batch;
  asked.multi_step = message.multi_step;
  asked.local_rate = static_cast<float>(message.local_rate);
  asked.proximal = static_cast<float>(message.proximal);
  asked.mean_of_steps = message.mean_of_steps;
  asked.augmentation = element<training::Augmentation>(view(message.augmentation), 0);
  asked.privacy = {static_cast<float>(message.noise), message.max_releases, message.min_group,
                   static_cast<float>(message.small_group_noise)};
  asked.update = {static_cast<float>(message.update_clip), message.update_bits,
                  static_cast<float>(message.dp_noise), asked.privacy.small_group_noise};
  asked.masks = message.masks;
  asked.thinned = message.thinned;
  return asked.batch > 0 && asked.batch <= training::kMaxBatch &&
         within(asked.local_rate, 0, 100) && within(asked.proximal, 0, 100) &&
         within(asked.privacy.noise, 0, 100) && asked.augmentation.fits(asked.window_bytes) &&
         asked.update.valid();
}

}  // namespace hfedsl::protocol
