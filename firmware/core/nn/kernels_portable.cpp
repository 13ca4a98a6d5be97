#include "core/nn/kernels.h"

#if defined(HFEDSL_KERNELS_PORTABLE)

#define HFEDSL_VECTOR
#include "core/nn/kernels_vector.h"
#include "core/nn/kernels_vector_unmasked.h"

namespace hfedsl::nn {
namespace {

// The compiler's own 128-bit vectors, which become NEON on Arm and SSE2 on x86.
struct Portable {
  using Ints = int32_t __attribute__((vector_size(16)));
  using Floats = float __attribute__((vector_size(16)));

  template <typename T>
  static Ints widen(const T* from) {
    return Ints{from[0], from[1], from[2], from[3]};
  }

  template <typename T>
  static void narrow(Ints lanes, T* to) {
    for (int i = 0; i < 4; ++i) to[i] = static_cast<T>(lanes[i]);
  }

  static Ints add_products(Ints sums, Ints pairs, int32_t pair) {
    const Ints low = ((pairs & 0xFFFF) ^ 0x8000) - 0x8000;
    return sums + low * int32_t{static_cast<int16_t>(pair)} + (pairs >> 16) * (pair >> 16);
  }

  static Ints multiply_q31(Ints a, Ints b) {
    for (int i = 0; i < 4; ++i)
      a[i] = static_cast<int32_t>((int64_t{a[i]} * b[i] + (1 << 30)) >> 31);
    return a;
  }
};

constexpr Kernels kPortable = vector::VectorKernels<vector::Unmasked<Portable>>::table();

}  // namespace

const Kernels& portable_kernels() { return kPortable; }

}  // namespace hfedsl::nn

#endif
