#include "core/privacy/update.h"

#include "core/arithmetic.h"

namespace hfedsl::privacy {
namespace {

constexpr size_t kLanes = 16;  // a fixed order of additions that vector units can follow

float norm_of(Span<const float> values) {
  std::array<float, kLanes> lanes{};
  const size_t whole = values.size / kLanes * kLanes;
  for (size_t start = 0; start < whole; start += kLanes) {
#pragma GCC unroll 16
    for (size_t i = 0; i < kLanes; ++i) lanes[i] += values[start + i] * values[start + i];
  }
  float sum = 0;
  for (size_t i = whole; i < values.size; ++i) sum += values[i] * values[i];
  for (const float lane : lanes) sum += lane;
  return square_root(sum);
}

// Each value gets a uniform offset before rounding. Stepping by the golden ratio from a random
// start makes each offset uniform for the price of one addition.
template <typename Integer>
void round_in_place(Span<float> values, float scale, float bound, uint32_t phase) {
  auto* out = reinterpret_cast<uint8_t*>(values.data);
  std::array<Integer, 64> block{};
  for (size_t start = 0; start < values.size; start += block.size()) {
    const size_t count = std::min(block.size(), values.size - start);
    for (size_t i = 0; i < count; ++i) {
      phase += 0x9E3779B9U;
      const float offset = static_cast<float>(static_cast<int32_t>(phase)) * 0x1p-32F;
      const float value = values[start + i] * scale + offset;
      block[i] = static_cast<Integer>(round_small(std::min(bound, std::max(-bound, value))));
    }
    std::memcpy(out + start * sizeof(Integer), block.data(), count * sizeof(Integer));
  }
}

float fraction(float value) { return std::max(0.0F, std::min(1.0F, value)); }

int32_t integer_noise(float deviation, Stream& stream) {
  // Two halves, since round_small reaches only so far.
  const float noise = deviation * stream.gaussian();
  const int32_t coarse = round_small(noise / 256) * 256;
  return coarse + round_small(noise - static_cast<float>(coarse));
}

// Noise comes after rounding and does not depend on the values.
template <typename Integer>
void add_noise(MutableBytes values, float deviation, Stream& stream) {
  for (size_t i = 0; i < values.size / sizeof(Integer); ++i) {
    const auto value =
        static_cast<Integer>(element<Integer>(values, i) + integer_noise(deviation, stream));
    std::memcpy(values.data + i * sizeof(Integer), &value, sizeof(Integer));
  }
}

// Bytes are added as words, with no carry across the top bit of each value.
template <bool kSubtract>
void add_words(MutableBytes bytes, uint32_t top_bits, Stream& stream) {
  for (size_t done = 0; done < bytes.size;) {
    const Span<const uint32_t> masks = stream.words((bytes.size - done) / 4);
    uint8_t* __restrict at = bytes.data + done;
#pragma GCC unroll 4
    for (size_t i = 0; i < masks.size; ++i) {
      const auto value = element<uint32_t>({at, 0}, i);
      const uint32_t low = masks[i] & ~top_bits;
      const uint32_t sum = kSubtract
                               ? ((value | top_bits) - low) ^ (~(value ^ masks[i]) & top_bits)
                               : ((value & ~top_bits) + low) ^ ((value ^ masks[i]) & top_bits);
      std::memcpy(at + 4 * i, &sum, 4);
    }
    done += 4 * masks.size;
  }
}

}  // namespace

bool UpdateFormat::valid() const {
  return within(clip, 1e-6F, 1e6F) && (bits == 16 ? dp_noise == 0 : bits == 32) &&
         within(dp_noise, 0, kMaxNoiseMultiplier) && within(small_group_noise, 0, 1);
}

Update encode_update(Span<float> change, const UpdateFormat& format,
                     const Contribution& contribution, Stream& stream) {
  const float norm = norm_of(change);
  const bool finite = within(norm, 0, 1e18F);
  if (!finite) std::fill(change.begin(), change.end(), 0.0F);
  const auto bound = static_cast<float>(format.bound());
  const float weight = fraction(contribution.weight);
  const float scale = finite ? weight * bound / std::max(norm, format.clip) : 0;
  (format.bits == 16 ? round_in_place<int16_t> : round_in_place<int32_t>)(change, scale, bound,
                                                                          stream.word());

  const size_t used = change.size * format.bits / 8;
  Update update{{reinterpret_cast<uint8_t*>(change.data), round_up(used, 4)}, format.bits, {}};
  std::fill(update.values.begin() + used, update.values.end(), 0);
  const std::array<float, std::tuple_size_v<Tally>> fractions{
      weight, weight * fraction(contribution.mean_loss / kMaxLoss),
      weight * fraction(contribution.accuracy), norm <= format.clip ? 0.0F : 1.0F,
      weight * fraction(static_cast<float>(contribution.steps) / kMaxLocalSteps)};
  for (size_t i = 0; i < fractions.size(); ++i) {
    update.tally[i] = round_small(fractions[i] * static_cast<float>(format.tally_bound()));
  }

  const auto members = static_cast<float>(contribution.fewest_members);
  const float shortfall = fraction((kCrowd - members) / (kCrowd - kFew));
  const float variance = format.dp_noise * format.dp_noise +
                         format.small_group_noise * format.small_group_noise * shortfall;
  if (variance > 0) {
    const float deviation = square_root(variance / members) * bound;
    (format.bits == 16 ? add_noise<int16_t> : add_noise<int32_t>)(update.values, deviation, stream);
  }
  if (format.dp_noise > 0) {
    const float deviation = kTallyNoiseFactor * format.dp_noise / square_root(members) * bound;
    add_noise<int32_t>(mutable_bytes_of(update.tally), deviation, stream);
  }
  return update;
}

void apply_mask(const Crypto& crypto, const Key& seed, bool subtract, Update& update) {
  Stream stream(crypto, seed);
  const auto add = subtract ? add_words<true> : add_words<false>;
  add(mutable_bytes_of(update.tally), 0x80000000U, stream);
  add(update.values, update.bits == 16 ? 0x80008000U : 0x80000000U, stream);
}

}  // namespace hfedsl::privacy
