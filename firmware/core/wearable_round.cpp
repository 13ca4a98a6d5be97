// The requests of a training round.

#include "core/protocol/plan_reader.h"
#include "core/protocol/replies.h"
#include "core/wearable.h"

namespace hfedsl {

using protocol::outcome;
using protocol::string_of;
using protocol::view;

reply Wearable::on_plan(const plan& message) {
  protocol::PlanReader reader;
  if (!reader.read(message)) return outcome(Refusal::kMalformed);
  const training::Plan& asked = reader.asked;
  const bool meets_floor = asked.masks && provisioning_.floor.admits(asked.privacy);
  if (!meets_floor && !provisioning_.is_bench()) {
    return outcome(Refusal::kBelowFloor);
  }
  personalizer_.stop();
  size_t needed_bytes = 0;
  const Refusal refusal = learner_.adopt(asked, needed_bytes);
  return outcome(refusal, needed_bytes);
}

Refusal Wearable::on_begin(const begin& message) {
  if (message.round <= ledger_.latest().round) return Refusal::kStaleRound;
  if (message.epoch > INT32_MAX) return Refusal::kMalformed;  // epochs must never wrap around
  const Refusal refusal = learner_.begin(message.round);
  if (refusal != Refusal::kNone) return refusal;
  began_ms_ = heard_ms_;
  ledger_.record({message.round, ledger_.latest().epoch});
  sampler_.skip_to(message.epoch, message.drawn);
  return Refusal::kNone;
}

reply Wearable::on_forward() {
  training::Learner::Release released;
  const Refusal refusal = learner_.release(endpoint_.outbox(), released);
  if (refusal != Refusal::kNone) return outcome(refusal);
  reply message{};
  message.Union_choice = reply::reply_union_cuts_m_c;
  message.cuts_m = {static_cast<uint32_t>(released.remaining), string_of(released.labels),
                    string_of(released.vectors)};
  return message;
}

reply Wearable::on_train() {
  const Refusal refusal = learner_.train();
  if (refusal != Refusal::kNone) return outcome(refusal);
  reply message{};
  message.Union_choice = reply::reply_union_trained_m_c;
  message.trained_m = {static_cast<uint32_t>(learner_.batch().size)};
  return message;
}

reply Wearable::on_finish(const finish& message) {
  const training::Plan& asked = learner_.plan();
  // A session lies between this round and the next, so the ledger keeps it from coming again.
  if (message.session < ledger_.latest().round) return outcome(Refusal::kStaleRound);
  Refusal refusal = Refusal::kNone;
  if (asked.masks) refusal = masker_.check(message.session, message.group, asked.privacy.min_group);
  if (refusal == Refusal::kNone)
    refusal = learner_.finish(static_cast<float>(message.weight), message.group);
  if (refusal != Refusal::kNone) return outcome(refusal);
  ledger_.record({message.session, ledger_.latest().epoch});
  privacy::Update& update = learner_.update();
  if (asked.masks) masker_.mask(message.session, message.group, asked.privacy.min_group, update);
  return protocol::chunk_of(bytes_of(update.tally));
}

Refusal Wearable::on_trust(const trust& message) {
  if (!provisioning_.is_bench()) return Refusal::kNotBench;
  masker_.start(identity_under(element<Key>(view(message.authority), 0)));
  return Refusal::kNone;
}

reply Wearable::on_reveal(const reveal& message) {
  privacy::Masker::Seeds seeds{};
  size_t count = 0;
  const Refusal refusal = masker_.reveal(message.session, message.remaining, seeds, count);
  if (refusal != Refusal::kNone) return outcome(refusal);
  const MutableBytes chunk = endpoint_.outbox().sub(0, count * sizeof(Key));
  std::memcpy(chunk.data, seeds.data(), chunk.size);
  return protocol::chunk_of(chunk);
}

reply Wearable::on_fetch(const fetch& message) {
  Bytes part;
  const Refusal refusal = learner_.deliver(message.offset, protocol::kMaxDataBytes, part);
  return refusal == Refusal::kNone ? protocol::chunk_of(part) : outcome(refusal);
}

}  // namespace hfedsl
