#include "core/nn/kernels.h"

#include "core/nn/kernels_m4_layout.h"

namespace hfedsl::nn {

const Kernels& fast_kernels() {
#if defined(HFEDSL_KERNELS_M4)
  return m4_kernels();
#elif defined(HFEDSL_KERNELS_AVX2)
  // Every processor that has VNNI has the other parts of AVX-512 that the kernels use.
  if (__builtin_cpu_supports("avx512vnni")) return avx512_kernels();
  return __builtin_cpu_supports("avx2") ? avx2_kernels() : portable_kernels();
#else
  return portable_kernels();
#endif
}

const Kernels& board_sizes() {
  static constexpr Kernels kSizes{m4::packed_bytes, m4::scratch_bytes, nullptr, nullptr,
                                  nullptr,          nullptr,           nullptr};
  return kSizes;
}

}  // namespace hfedsl::nn
