// The core's quantizer, network and augmentation, for the host to use on arrays.

#include <nanobind/ndarray.h>

#include "core/nn/network.h"
#include "core/nn/quantize.h"
#include "core/training/augment.h"
#include "ports/native/bindings.h"
#include "ports/native/host_crypto.h"

namespace hfedsl::native {
namespace {

using Floats = nb::ndarray<const float, nb::ndim<1>, nb::c_contig>;

// The table must outlive the network. Python keeps a byte string word-aligned.
nn::Network network_from(const nb::bytes& table, size_t window_bytes) {
  nn::Network network;
  require(network.configure(nn::layers_in(view(table)), window_bytes), "bad layer table");
  return network;
}

nb::bytes quantize(const nb::bytes& table, size_t window_bytes, const Floats& parameters) {
  const nn::Network network = network_from(table, window_bytes);
  require(parameters.size() == network.parameter_count(), "wrong number of parameters");
  std::vector<uint8_t> weights(network.weight_bytes());
  const float* from = parameters.data();
  uint8_t* to = weights.data();
  for (const nn::Layer& layer : network.layers()) {
    if (layer.kind == nn::Kind::kConv) nn::quantize(layer, from, to);
    from += layer.parameter_count();
    to += layer.weight_bytes();
  }
  return to_python(weights.data(), weights.size());
}

nb::bytes run_network(const nb::bytes& table, const nb::bytes& weights,
                      const nb::ndarray<const int8_t, nb::ndim<2>, nb::c_contig>& windows) {
  nn::Network network = network_from(table, windows.shape(1));
  Arena sizing;
  network.place(sizing, 0);
  std::vector<uint8_t> workspace(sizing.used() + 1);
  Arena arena(workspace.data());
  network.place(arena, 0);
  const std::vector<uint8_t> aligned(view(weights).begin(), view(weights).end());
  require(aligned.size() == network.weight_bytes() && network.load(aligned.data()), "bad weights");
  std::vector<int8_t> slot(network.slot_bytes());
  std::vector<int8_t> outputs;
  for (size_t row = 0; row < windows.shape(0); ++row) {
    std::copy_n(&windows(row, 0), windows.shape(1), slot.data());
    const int8_t* output = network.forward(slot.data());
    outputs.insert(outputs.end(), output, output + network.last_layer().out_size());
  }
  return to_python(outputs.data(), outputs.size());
}

void augment(const nb::ndarray<int8_t, nb::ndim<2>, nb::c_contig>& windows,
             const nb::bytes& settings, const nb::bytes& key) {
  const auto augmentation = struct_from<training::Augmentation>(settings);
  require(augmentation.fits(windows.shape(1)), "bad augmentation");
  privacy::Stream stream(HostCrypto::instance(), struct_from<Key>(key));
  for (size_t row = 0; row < windows.shape(0); ++row) {
    augmentation.apply({&windows(row, 0), windows.shape(1)}, stream);
  }
}

}  // namespace

void bind_model(nb::module_& module) {
  module.def("quantize", quantize);
  module.def("run_network", run_network);
  module.def("augment", augment, nb::arg("windows").noconvert(), nb::arg("settings"),
             nb::arg("key"));
}

}  // namespace hfedsl::native
