#pragma once

// The convolution kernels. All arithmetic is exact, so each processor's tuned kernels give the
// same bits as the plain ones, which state what is computed.

#include "core/nn/layer.h"

namespace hfedsl::nn {

struct ConvGradients {
  int32_t* weights;  // added to; laid out like the weights
  int32_t* biases;   // added to
  int32_t* input;    // overwritten; null when nothing before this layer learns
};

// `packed` and `scratch` are 8-byte aligned. Scratch keeps nothing from call to call.
struct Kernels {
  size_t (*packed_bytes)(const Layer&);
  size_t (*scratch_bytes)(const Layer&);
  // Rearranges weights once for each model. The weights outlive the packed form.
  void (*pack)(const Layer&, const Weights&, uint8_t* packed);
  // Convolution, ReLU and max pool. Where the layer pools, `route` receives the place in its pool
  // of each output's first largest accumulator; it is null when no backward pass follows.
  void (*forward)(const Layer&, const Weights&, const uint8_t* packed, const int8_t* input,
                  int8_t* output, uint8_t* route, uint8_t* scratch);
  // `delta` is the gradient at each output's accumulator, 0 wherever the output was clamped.
  void (*backward)(const Layer&, const Weights&, const uint8_t* packed, const int8_t* input,
                   const int16_t* delta, const uint8_t* route, const ConvGradients&,
                   uint8_t* scratch);
  // The largest magnitude among `count` gradients, none of which is INT32_MIN.
  int32_t (*peak)(const int32_t* gradient, size_t count);
  // Makes backward's `delta`: each output's gradient times its channel's factor, rounded.
  void (*deltas)(const Layer&, const int32_t* gradient, const int8_t* output, const float* factor,
                 int16_t* delta);
  // The same two for a gradient of int8. Null where widening it first is about as fast.
  int32_t (*narrow_peak)(const int8_t* gradient, size_t count) = nullptr;
  void (*narrow_deltas)(const Layer&, const int8_t* gradient, const int8_t* output,
                        const float* factor, int16_t* delta) = nullptr;
};

const Kernels& plain_kernels();
// The fastest that this processor runs.
const Kernels& fast_kernels();
// The board's packed_bytes and scratch_bytes, on any processor. The other members are null.
const Kernels& board_sizes();

// What fast_kernels() chooses from. Each is defined only where its macro is.
#if defined(__ARM_FEATURE_DSP) && defined(__ARM_ARCH_7EM__)
#define HFEDSL_KERNELS_M4
const Kernels& m4_kernels();
#else
#define HFEDSL_KERNELS_PORTABLE
const Kernels& portable_kernels();
#endif
#if defined(__x86_64__)
#define HFEDSL_KERNELS_AVX2
const Kernels& avx2_kernels();
#define HFEDSL_KERNELS_AVX512
const Kernels& avx512_kernels();
#endif

}  // namespace hfedsl::nn
