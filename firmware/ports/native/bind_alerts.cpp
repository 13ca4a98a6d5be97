// The definitions of episodes, for beats that did not come from a wearable.

#include "core/alerts/episodes.h"
#include "ports/native/bindings.h"

namespace hfedsl::native {
namespace {

struct AlertList final : alerts::AlertSink {
  void raise(const alerts::Alert& alert) override { all.push_back(alert); }
  std::vector<alerts::Alert> all;
};

// From int32 times and uint8 origins, to alerts as the protocol lays them out.
nb::bytes alerts_of(const nb::bytes& times, const nb::bytes& origins) {
  require(times.size() == origins.size() * sizeof(int32_t), "one origin for each time");
  AlertList list;
  alerts::Episodes episodes(list);
  for (size_t i = 0; i < origins.size(); ++i) {
    episodes.add_beat(element<int32_t>(view(times), i), element<alerts::Origin>(view(origins), i),
                      true);
  }
  episodes.flush();
  return to_python(list.all.data(), list.all.size());
}

}  // namespace

void bind_alerts(nb::module_& module) { module.def("alerts_of", alerts_of); }

}  // namespace hfedsl::native
