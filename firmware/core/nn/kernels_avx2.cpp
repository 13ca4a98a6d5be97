#include "core/nn/kernels.h"

#if defined(HFEDSL_KERNELS_AVX2)

#include <immintrin.h>

#define HFEDSL_VECTOR __attribute__((target("avx2")))
#include "core/nn/kernels_vector.h"
#include "core/nn/kernels_vector_unmasked.h"

namespace hfedsl::nn {
namespace {

struct Avx2 {
  using Ints = int32_t __attribute__((vector_size(32)));
  using Floats = float __attribute__((vector_size(32)));

  HFEDSL_VECTOR static Ints ints(__m256i lanes) { return reinterpret_cast<Ints>(lanes); }
  HFEDSL_VECTOR static __m256i raw(Ints lanes) { return reinterpret_cast<__m256i>(lanes); }

  HFEDSL_VECTOR static Ints widen(const int8_t* from) {
    int64_t bytes = 0;
    std::memcpy(&bytes, from, sizeof(bytes));
    return ints(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(bytes)));
  }

  HFEDSL_VECTOR static Ints widen(const int16_t* from) {
    return ints(_mm256_cvtepi16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
  }

  HFEDSL_VECTOR static __m128i halves(Ints lanes) {
    return _mm_packus_epi32(_mm256_castsi256_si128(raw(lanes)),
                            _mm256_extracti128_si256(raw(lanes), 1));
  }

  HFEDSL_VECTOR static void narrow(Ints lanes, int8_t* to) {
    const __m128i low = halves(lanes & 0xFF);
    const int64_t bytes = _mm_cvtsi128_si64(_mm_packus_epi16(low, low));
    std::memcpy(to, &bytes, sizeof(bytes));
  }

  HFEDSL_VECTOR static void narrow(Ints lanes, int16_t* to) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to), halves(lanes & 0xFFFF));
  }

  HFEDSL_VECTOR static Ints add_products(Ints sums, Ints pairs, int32_t pair) {
    return sums + ints(_mm256_madd_epi16(raw(pairs), _mm256_set1_epi32(pair)));
  }

  // VPMULDQ reads the even lanes, so the odd ones take a second turn.
  HFEDSL_VECTOR static Ints multiply_q31(Ints a, Ints b) {
    const __m256i half = _mm256_set1_epi64x(1 << 30);
    const __m256i even = _mm256_mul_epi32(raw(a), raw(b)) + half;
    const __m256i odd =
        _mm256_mul_epi32(_mm256_srli_epi64(raw(a), 32), _mm256_srli_epi64(raw(b), 32)) + half;
    return ints(_mm256_blend_epi32(_mm256_srli_epi64(even, 31), _mm256_slli_epi64(odd, 1), 0xAA));
  }
};

constexpr Kernels kAvx2 = vector::VectorKernels<vector::Unmasked<Avx2>>::table();

}  // namespace

const Kernels& avx2_kernels() { return kAvx2; }

}  // namespace hfedsl::nn

#endif
