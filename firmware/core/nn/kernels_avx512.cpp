#include "core/nn/kernels.h"

#if defined(HFEDSL_KERNELS_AVX512)

#include <immintrin.h>

#define HFEDSL_VECTOR __attribute__((target("avx512f,avx512bw,avx512vl,avx512vnni")))
#include "core/nn/kernels_vector.h"

namespace hfedsl::nn {
namespace {

// Its masks make a part of a vector as cheap to load and store as the whole.
struct Avx512 {
  using Ints = int32_t __attribute__((vector_size(64)));
  using Floats = float __attribute__((vector_size(64)));

  HFEDSL_VECTOR static Ints ints(__m512i lanes) { return reinterpret_cast<Ints>(lanes); }
  HFEDSL_VECTOR static __m512i raw(Ints lanes) { return reinterpret_cast<__m512i>(lanes); }
  static __mmask16 first(size_t count) { return count < 16 ? (1U << count) - 1 : 0xFFFF; }

  template <typename T>
  HFEDSL_VECTOR static Ints load(const T* from, size_t count) {
    const __mmask16 mask = first(count);
    if constexpr (sizeof(T) == 1) {
      return ints(_mm512_maskz_cvtepi8_epi32(mask, _mm_maskz_loadu_epi8(mask, from)));
    } else if constexpr (sizeof(T) == 2) {
      return ints(_mm512_maskz_cvtepi16_epi32(mask, _mm256_maskz_loadu_epi16(mask, from)));
    } else {
      return ints(_mm512_maskz_loadu_epi32(mask, from));
    }
  }

  template <typename T>
  HFEDSL_VECTOR static void store(Ints lanes, T* to, size_t count) {
    const __mmask16 mask = first(count);
    if constexpr (sizeof(T) == 1) {
      _mm_mask_storeu_epi8(to, mask, _mm512_maskz_cvtepi32_epi8(mask, raw(lanes)));
    } else if constexpr (sizeof(T) == 2) {
      _mm256_mask_storeu_epi16(to, mask, _mm512_maskz_cvtepi32_epi16(mask, raw(lanes)));
    } else {
      _mm512_mask_storeu_epi32(to, mask, raw(lanes));
    }
  }

  HFEDSL_VECTOR static Ints add_products(Ints sums, Ints pairs, int32_t pair) {
    return ints(_mm512_dpwssd_epi32(raw(sums), raw(pairs), _mm512_set1_epi32(pair)));
  }

  // VPMULDQ reads the even lanes, so the odd ones take a second turn.
  HFEDSL_VECTOR static Ints multiply_q31(Ints a, Ints b) {
    const __m512i even = _mm512_maskz_mul_epi32(0xFF, raw(a), raw(b)) + (1 << 30);
    const __m512i odd = _mm512_maskz_mul_epi32(0xFF, raw(a) >> 32, raw(b) >> 32) + (1 << 30);
    return ints(_mm512_mask_blend_epi32(0xAAAA, even >> 31, odd + odd));
  }
};

constexpr Kernels kAvx512 = vector::VectorKernels<Avx512>::table();

}  // namespace

const Kernels& avx512_kernels() { return kAvx512; }

}  // namespace hfedsl::nn

#endif
