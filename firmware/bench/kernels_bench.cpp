// The functions that tools/bench_kernels.py calls in an emulator. It writes a model's layers into
// `table`, and its float parameters and windows into `memory`, where it reads the results.

#include "core/nn/network.h"
#include "core/nn/quantize.h"

namespace {

using hfedsl::Arena;
using namespace hfedsl::nn;

struct Addresses {
  float* parameters;
  int8_t* slot;
  int8_t* output_gradient;
  size_t slot_bytes;
  size_t working_bytes;
};

alignas(Layer) uint8_t table[kMaxLayers * sizeof(Layer)];
alignas(8) uint8_t memory[240 * 1024];
Network network(plain_kernels());
uint8_t* quantized;
Arena spare;
size_t batch_windows;
Addresses addresses;

}  // namespace

extern "C" {

uint8_t* bench_table() { return table; }

// Null if the table is refused or the model does not fit. A batch of 0 only runs forward.
const Addresses* bench_configure(size_t count, size_t window_bytes, size_t batch, bool fast) {
  if (count > kMaxLayers) return nullptr;
  network = Network(fast ? fast_kernels() : plain_kernels());
  if (!network.configure(layers_in({table, count * sizeof(Layer)}), window_bytes)) return nullptr;
  Arena arena(memory);
  quantized = arena.take<uint8_t>(network.weight_bytes());
  addresses.slot_bytes = network.slot_bytes();
  addresses.slot = arena.take<int8_t>(addresses.slot_bytes);
  addresses.output_gradient = arena.take<int8_t>(network.last_layer().out_size());
  spare = arena;
  batch_windows = batch;
  addresses.parameters = arena.take<float>(network.parameter_count());
  Arena counter;
  network.place(counter, batch);
  addresses.working_bytes = counter.used();
  const size_t used = std::max(arena.used(), spare.used() + counter.used());
  return used <= sizeof(memory) ? &addresses : nullptr;
}

// The floats are dead once they are quantized, so the network's memory then lies over them.
void bench_quantize() {
  const float* from = addresses.parameters;
  uint8_t* to = quantized;
  for (const Layer& layer : network.layers()) {
    quantize(layer, from, to);
    from += layer.parameter_count();
    to += layer.weight_bytes();
  }
  network.place(spare, batch_windows);
}

bool bench_load() { return network.load(quantized); }
void bench_forward() { network.forward(addresses.slot); }
void bench_backward() { network.backward(addresses.slot, addresses.output_gradient, 1.0F); }
void bench_clear() { network.clear_gradient(); }
const float* bench_finish() { return network.finish_gradient(1.0F); }

}  // extern "C"
