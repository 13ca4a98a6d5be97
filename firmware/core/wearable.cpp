#include "core/wearable.h"

#include "core/protocol/replies.h"

namespace hfedsl {
namespace {

using protocol::outcome;
using protocol::string_of;
using protocol::view;

constexpr int64_t kLongestSilenceMs = 600'000;  // a worn wearable's gateway polls each second
constexpr int64_t kLongestRoundMs = 86'400'000;

Key fresh_key(Port& port) {
  Key key;
  port.entropy(key);
  return key;
}

// Live windows come in between the reads of these, and must not take the place of what is read.
bool reads_windows(const request& message) {
  const auto kind = message.Union_choice;
  return kind == request::request_union_forward_m_c || kind == request::request_union_train_m_c ||
         kind == request::request_union_tune_m_c || kind == request::request_union_conclude_m_c;
}

}  // namespace

Wearable::Wearable(Port& port, live::Sensors& sensors)
    : crypto_(port.crypto()),
      sensors_(sensors),
      provisioning_(privacy::Provisioning::parse(port.provisioning())),
      key_(fresh_key(port)),
      vault_(port, key_),
      store_(vault_),
      ledger_(vault_),
      sampler_(port.crypto(), key_, store_, ledger_),
      learner_(port, key_, store_, sampler_),
      models_(vault_),
      classifier_(port, models_),
      personalizer_(port, key_, store_, models_, classifier_),
      masker_(port.crypto(), identity_under(provisioning_.authority)),
      endpoint_(port, *this),
      records_(vault_),
      diary_(records_, store_, sampler_),
      sensor_(vault_, store_, sampler_, classifier_, diary_, endpoint_.outbox()),
      acquisition_(sensors, records_, diary_, sensor_, endpoint_.outbox()) {
  store_.before_read(&acquisition_);
}

void Wearable::work() {
  // An open batch keeps the store from making room, and an open round makes classifying dear.
  // A gateway that has lost its wearable drops the update, so nothing is gained by keeping it.
  if (learner_.in_round() && acquisition_.is_worn()) {
    const int64_t now_ms = sensors_.uptime_ms();
    if (now_ms - heard_ms_ > kLongestSilenceMs || now_ms - began_ms_ > kLongestRoundMs)
      learner_.forget();
  }
  classifier_.make_way(learner_.in_round());
  store_.hold(learner_.in_step());
  acquisition_.run();
}

privacy::Identity Wearable::identity_under(const Key& authority) const {
  return {provisioning_.secret_key, authority, privacy::Role::kWearable, provisioning_.is_bench()};
}

reply Wearable::handle(const request& message) {
  work();
  heard_ms_ = sensors_.uptime_ms();
  store_.hold(learner_.in_step() || reads_windows(message));
  switch (message.Union_choice) {
    case request::request_union_hello_m_c:
      return on_hello();
    case request::request_union_erase_m_c:
      return outcome(on_erase());
    case request::request_union_sense_m_c:
      return outcome(on_sense(message.sense_m));
    case request::request_union_self_label_m_c:
      return outcome(sensor_.on_self_label(message.self_label_m));
    case request::request_union_replay_m_c:
      return is_bench() ? sensor_.on_replay(message.replay_m) : outcome(Refusal::kNotBench);
    case request::request_union_watch_m_c:
      return outcome(sensor_.on_watch());
    case request::request_union_poll_m_c:
      return sensor_.on_poll(message.poll_m);
    case request::request_union_deposit_m_c:
      return outcome(on_deposit(message.deposit_m));
    case request::request_union_plan_m_c:
      return on_plan(message.plan_m);
    case request::request_union_weights_m_c:
      return outcome(learner_.load(message.weights_m.offset, view(message.weights_m.data)));
    case request::request_union_amend_m_c:
      return outcome(learner_.amend(message.amend_m.offset, view(message.amend_m.changes)));
    case request::request_union_begin_m_c:
      return outcome(on_begin(message.begin_m));
    case request::request_union_forward_m_c:
      return on_forward();
    case request::request_union_backward_m_c:
      return outcome(
          learner_.absorb(view(message.backward_m.scales), view(message.backward_m.gradients)));
    case request::request_union_train_m_c:
      return on_train();
    case request::request_union_finish_m_c:
      return on_finish(message.finish_m);
    case request::request_union_fetch_m_c:
      return on_fetch(message.fetch_m);
    case request::request_union_introduce_m_c:
      return outcome(masker_.introduce(
          element<privacy::Certificate>(view(message.introduce_m.certificate), 0)));
    case request::request_union_reveal_m_c:
      return on_reveal(message.reveal_m);
    case request::request_union_trust_m_c:
      return outcome(on_trust(message.trust_m));
    case request::request_union_install_m_c:
      return on_install(message.install_m);
    case request::request_union_personalize_m_c:
      return on_personalize(message.personalize_m);
    case request::request_union_tune_m_c:
      return outcome(personalizer_.tune(message.tune_m.steps));
    case request::request_union_conclude_m_c:
      return on_conclude();
    case request::request_union_discard_m_c:
      discard(store::Owner::kPrivate);
      return outcome(Refusal::kNone);
    case request::request_union_list_m_c:
      return on_list();
    case request::request_union_wipe_m_c:
      wipe();
      return outcome(Refusal::kNone);
    case request::request_union_describe_m_c:
      return acquisition_.on_describe(classifier_.ready() ? bytes_of(classifier_.interface())
                                                          : Bytes());
    case request::request_union_set_time_m_c:
      return outcome(on_set_time(message.set_time_m));
    case request::request_union_label_m_c:
      return outcome(on_label(message.label_m));
    case request::request_union_wear_m_c:
      return outcome(acquisition_.on_wear(message.wear_m));
    case request::request_union_rest_m_c:
      acquisition_.rest();
      return outcome(Refusal::kNone);
    case request::request_union_sample_m_c:
      return outcome(acquisition_.on_sample(message.sample_m.source));
    case request::request_union_examine_m_c:
      return acquisition_.on_examine(is_bench());
    case request::request_union_self_test_m_c:
      return on_self_test();
  }
  return outcome(Refusal::kMalformed);
}

reply Wearable::on_hello() const {
  reply message{};
  message.Union_choice = reply::reply_union_status_m_c;
  message.status_m = {provisioning_.is_bench(), store_.labelled(),
                      store_.turned_away(),     sensor_.unusable(),
                      sampler_.epoch(),         sampler_.drawn(),
                      sampler_.can_draw(),      string_of(masker_.public_key()),
                      store_.model_labelled(),  sensors_.battery_millivolts(),
                      sampler_.drawable()};
  return message;
}

Refusal Wearable::on_erase() {
  if (!provisioning_.is_bench()) return Refusal::kNotBench;
  ledger_.erase();
  wipe();
  return Refusal::kNone;
}

void Wearable::wipe() {
  acquisition_.rest();
  records_.erase();
  diary_.clear();
  store_.erase();
  sampler_.restart();
  learner_.forget();
  sensor_.erase();
  discard(store::Owner::kPrivate);
  discard(store::Owner::kShared);
}

Refusal Wearable::on_deposit(const deposit& message) {
  if (!provisioning_.is_bench()) return Refusal::kNotBench;
  if (!store_.takes(message.window_bytes)) return Refusal::kOtherWindows;
  const Bytes rows = view(message.windows);
  const size_t row_bytes = 1 + message.window_bytes;
  if (rows.size % row_bytes != 0) return Refusal::kMalformed;
  for (size_t start = 0; start < rows.size; start += row_bytes) {
    store_.append({rows[start]}, rows.sub(start + 1, message.window_bytes), sampler_.epoch());
  }
  return Refusal::kNone;
}

}  // namespace hfedsl
