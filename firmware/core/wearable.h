#pragma once

#include "core/live/acquisition.h"
#include "core/privacy/masker.h"
#include "core/protocol/endpoint.h"
#include "core/training/learner.h"
#include "core/training/personalizer.h"

namespace hfedsl {

// The whole wearable: it carries out the requests of protocol/wearable.cddl.
class Wearable final : private protocol::Handler {
 public:
  // Both outlive the wearable.
  explicit Wearable(Port& port, live::Sensors& sensors = live::Sensors::none());

  // Takes the packets from the gateway, and answers them through Port::send.
  protocol::Endpoint& endpoint() { return endpoint_; }
  // Takes in what the sensors hold. Call it whenever the board wakes.
  void work();

  // No message leads here. The native port shows a study its bench wearables' windows.
  bool is_bench() const { return provisioning_.is_bench(); }
  const store::WindowStore& store() const { return store_; }
  const store::ModelStore& models() const { return models_; }
  const training::Learner& learner() const { return learner_; }

 private:
  reply handle(const request& message) override;

  reply on_hello() const;
  Refusal on_erase();
  void wipe();
  Refusal on_deposit(const deposit& message);
  reply on_plan(const plan& message);
  Refusal on_begin(const begin& message);
  reply on_forward();
  reply on_train();
  reply on_finish(const finish& message);
  reply on_fetch(const fetch& message);
  Refusal on_trust(const trust& message);
  reply on_reveal(const reveal& message);
  reply on_install(const install& message);
  reply on_personalize(const personalize& message);
  reply on_conclude();
  void discard(store::Owner owner);
  reply on_list() const;
  Refusal on_sense(const sense& message);
  Refusal on_set_time(const set_time& message);
  Refusal on_label(const label& message);
  reply on_self_test();
  privacy::Identity identity_under(const Key& authority) const;

  const Crypto& crypto_;
  live::Sensors& sensors_;
  const privacy::Provisioning provisioning_;
  const Key key_;  // fresh at each start; the root of every random stream
  store::Vault vault_;
  store::WindowStore store_;
  store::Ledger ledger_;
  store::Sampler sampler_;
  training::Learner learner_;
  store::ModelStore models_;
  inference::Classifier classifier_;
  training::Personalizer personalizer_;
  privacy::Masker masker_;
  protocol::Endpoint endpoint_;
  store::RecordStore records_;
  live::Diary diary_;
  Sensor sensor_;
  live::Acquisition acquisition_;
  int64_t heard_ms_ = 0;  // the uptime of the last request
  int64_t began_ms_ = 0;  // and of the last begin
};

}  // namespace hfedsl
