#include "core/protocol/endpoint.h"
#include "core/signal/windower.h"
#include "core/store/model_store.h"
#include "core/training/plan.h"
#include "ports/native/bindings.h"
#include "ports/native/host_crypto.h"

namespace hfedsl::native {
namespace {

bool verify_in_python(const Signature& signature, const Key& public_key, Bytes message) {
  const nb::gil_scoped_acquire locked;
  return nb::cast<bool>(nb::module_::import_("monocypher")
                            .attr("signature_check")(to_python(&signature, 1),
                                                     to_python(&public_key, 1),
                                                     to_python(message.data, message.size)));
}

}  // namespace
}  // namespace hfedsl::native

NB_MODULE(_native, module) {
  using namespace hfedsl;
  module.def("bind_sodium", [](const nanobind::callable& address_of) {
    native::HostCrypto::instance().bind(
        [&](const char* name) { return nanobind::cast<uintptr_t>(address_of(name)); },
        native::verify_in_python);
  });
  native::bind_alerts(module);
  native::bind_link(module);
  native::bind_model(module);
  native::bind_privacy(module);

  module.attr("PROTOCOL_VERSION") = protocol::kProtocolVersion;
  module.attr("MAX_DATA_BYTES") = protocol::kMaxDataBytes;
  module.attr("WORKSPACE_BYTES") = kWorkspaceBytes;
  module.attr("CLASSIFIER_BYTES") = kClassifierBytes;
  module.attr("MAX_IMAGE_BYTES") = store::ModelStore::kMaxImageBytes;
  module.attr("MAX_LAYERS") = nn::kMaxLayers;
  module.attr("MAX_FAN_IN") = nn::kMaxFanIn;
  module.attr("MAX_CHANNELS") = nn::kMaxChannels;
  module.attr("MAX_POOL") = nn::kMaxPool;
  module.attr("MAX_BATCH") = training::kMaxBatch;
  module.attr("MAX_GROUP") = privacy::kMaxGroup;
  module.attr("NEIGHBORS") = privacy::kNeighbors;
  module.attr("MAX_LOSS") = privacy::kMaxLoss;
  module.attr("MAX_NOISE_MULTIPLIER") = privacy::kMaxNoiseMultiplier;
  module.attr("TALLY_NOISE_FACTOR") = privacy::kTallyNoiseFactor;
  module.attr("PLAIN_SAMPLES") = signal::kPlainSamples;
  module.attr("BEAT_POINTS") = signal::kWindowPoints;
  module.attr("BEAT_OFFSETS") =
      native::to_python(&signal::kBeatOffsets[signal::kPPoints], signal::kWindowPoints);
  module.attr("RATE_HZ") = signal::kRateHz;
  module.attr("FEATURES") = signal::kFeatures;
  module.attr("MOTION_SAMPLES") = signal::kMotionSamples;
  module.attr("MOTION_POINTS") = signal::kMotionPoints;
  module.attr("MOTION_BYTES") = sizeof(signal::MotionWindow);
  module.attr("G_PER_STEP") = signal::kGPerStep;
  module.attr("RAD_S_PER_STEP") = signal::kRadPerSecondPerStep;
  module.attr("PULSE_RATE_HZ") = signal::kPulseRateHz;
  module.attr("PULSE_POINTS") = signal::kPulsePoints;
  module.attr("PULSE_FEATURES") = signal::kPulseFeatures;
  module.attr("MAX_CLASSES") = training::kMaxClasses;
  module.attr("WINDOW_EXPONENT") = signal::kWindowExponent;
}
