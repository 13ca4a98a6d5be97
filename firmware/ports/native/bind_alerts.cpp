// Virtual sensors, and the definitions of episodes for beats that did not come from a wearable.

#include "core/alerts/episodes.h"
#include "core/signal/front_end.h"
#include "ports/native/bindings.h"
#include "ports/native/virtual_sensors.h"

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

void bind_sensors(nb::module_& module) {
  nb::class_<VirtualSensors>(module, "VirtualSensors")
      .def("attach",
           [](VirtualSensors& sensors, uint8_t source, uint32_t rate_millihz, uint32_t full_scale) {
             sensors.attach(static_cast<live::Source>(source), {rate_millihz, full_scale});
           })
      .def("feed",
           [](VirtualSensors& sensors, const nb::bytes& frames) { sensors.feed(view(frames)); })
      .def("pass_time", &VirtualSensors::pass_time)
      .def_prop_ro("running",
                   [](const VirtualSensors& sensors) { return sensors.running().has_value(); })
      .def_prop_ro("waiting_frames", &VirtualSensors::waiting_frames)
      .def_prop_rw(
          "build_id",
          [](const VirtualSensors& sensors) {
            return to_python(sensors.build_id().data, sensors.build_id().size);
          },
          [](VirtualSensors& sensors, const nb::bytes& id) { sensors.set_build_id(view(id)); })
      .def_prop_rw("battery_millivolts", &VirtualSensors::battery_millivolts,
                   &VirtualSensors::set_battery_millivolts);
}

}  // namespace

void bind_alerts(nb::module_& module) {
  bind_sensors(module);
  module.def("alerts_of", alerts_of);
  module.attr("CLOCK_HZ") = signal::kRateHz;
}

}  // namespace hfedsl::native
