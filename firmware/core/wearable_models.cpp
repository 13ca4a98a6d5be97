// The requests that concern the installed models.

#include "core/protocol/replies.h"
#include "core/wearable.h"

namespace hfedsl {

using protocol::outcome;
using protocol::view;

reply Wearable::on_install(const install& message) {
  personalizer_.stop();
  size_t needed_bytes = 0;
  const Refusal refusal =
      classifier_.install(message.image_bytes, message.offset, view(message.data), needed_bytes);
  return outcome(refusal, needed_bytes);
}

reply Wearable::on_personalize(const personalize& message) {
  using Settings = training::Personalizer::Settings;
  if (message.settings.len != sizeof(Settings)) return outcome(Refusal::kMalformed);
  learner_.forget();  // or its messages could reach the private copy in the workspace
  classifier_.make_way(false);
  size_t needed_bytes = 0;
  const Refusal refusal =
      personalizer_.start(element<Settings>(view(message.settings), 0), needed_bytes);
  return outcome(refusal, needed_bytes);
}

reply Wearable::on_conclude() {
  training::Personalizer::Verdict found;
  const Refusal refusal = personalizer_.conclude(found);
  if (refusal != Refusal::kNone) return outcome(refusal);
  reply message{};
  message.Union_choice = reply::reply_union_verdict_m_c;
  message.verdict_m = {found.kept, found.held_back, found.frozen_layers};
  return message;
}

void Wearable::discard(store::Owner owner) {
  personalizer_.stop();
  models_.discard(owner);
  classifier_.choose();
}

reply Wearable::on_list() const {
  reply message{};
  message.Union_choice = reply::reply_union_models_m_c;
  message.models_m = {classifier_.ready(), models_.size(store::Owner::kPrivate) > 0,
                      classifier_.is_private()};
  return message;
}

}  // namespace hfedsl
