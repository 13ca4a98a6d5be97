// What gateways and the coordinator share with wearables: updates and their masks. In Python an
// update is one array of bytes: its tally, then its values.

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "core/privacy/masker.h"
#include "ports/native/bindings.h"
#include "ports/native/host_crypto.h"

namespace hfedsl::native {
namespace {

using privacy::Masker;
using privacy::Tally;

// Calls change(update) on a copy of `bytes`, and returns the copy.
template <typename Change>
nb::bytes changed(const nb::bytes& bytes, uint32_t bits, Change change) {
  require(bytes.size() >= sizeof(Tally) && bytes.size() % 4 == 0, "not an update");
  std::vector<uint8_t> copy(view(bytes).begin(), view(bytes).end());
  privacy::Update update{{copy.data() + sizeof(Tally), copy.size() - sizeof(Tally)},
                         bits,
                         element<Tally>(view(bytes), 0)};
  {
    const nb::gil_scoped_release unlocked;
    change(update);
  }
  std::memcpy(copy.data(), update.tally.data(), sizeof(Tally));
  return to_python(copy.data(), copy.size());
}

// `change` is overwritten.
nb::bytes encode_update(const privacy::UpdateFormat& format,
                        const nb::ndarray<float, nb::ndim<1>, nb::c_contig>& change, float weight,
                        float mean_loss, float accuracy, uint32_t fewest_members,
                        const nb::bytes& key, uint32_t session) {
  const Crypto& crypto = HostCrypto::instance();
  privacy::Stream stream(crypto, privacy::key_for(crypto, struct_from<Key>(key),
                                                  privacy::Purpose::kUpdate, session, 0));
  const privacy::Update update =
      privacy::encode_update({change.data(), change.size()}, format,
                             {weight, mean_loss, accuracy, std::max(1U, fewest_members)}, stream);
  return nb::steal<nb::bytes>(
      (to_python(&update.tally, 1) + to_python(update.values.data, update.values.size)).release());
}

// Each seed comes with whether its mask is subtracted.
nb::bytes apply_masks(const nb::bytes& bytes, uint32_t bits,
                      const std::vector<std::pair<nb::bytes, bool>>& seeds) {
  std::vector<Key> keys;
  keys.reserve(seeds.size());
  for (const auto& [seed, subtract] : seeds) keys.push_back(struct_from<Key>(seed));
  return changed(bytes, bits, [&](privacy::Update& update) {
    for (size_t i = 0; i < keys.size(); ++i) {
      privacy::apply_mask(HostCrypto::instance(), keys[i], seeds[i].second, update);
    }
  });
}

struct Refused : std::runtime_error {
  explicit Refused(Refusal refusal)
      : std::runtime_error(std::to_string(static_cast<int>(refusal))) {}
};

void insist(Refusal refusal) {
  if (refusal != Refusal::kNone) throw Refused(refusal);
}

void bind_masker(nb::module_& module) {
  const nb::exception<Refused> refused(module, "Refused");
  nb::class_<Masker>(module, "GatewayMasker")
      .def("__init__",
           [](Masker* masker, const nb::bytes& secret_key, const nb::bytes& authority, bool bench) {
             new (masker) Masker(HostCrypto::instance(),
                                 {struct_from<Key>(secret_key), struct_from<Key>(authority),
                                  privacy::Role::kGateway, bench});
           })
      .def("public_key", [](const Masker& masker) { return to_python(&masker.public_key(), 1); })
      .def("introduce",
           [](Masker& masker, const nb::bytes& certificate) {
             insist(masker.introduce(struct_from<privacy::Certificate>(certificate)));
           })
      .def("mask",
           [](Masker& masker, uint32_t session, privacy::Members group, uint32_t min_group,
              const nb::bytes& bytes, uint32_t bits) {
             insist(masker.check(session, group, min_group));
             return changed(bytes, bits, [&](privacy::Update& update) {
               masker.mask(session, group, min_group, update);
             });
           })
      .def("reveal", [](Masker& masker, uint32_t session, privacy::Members remaining) {
        Masker::Seeds seeds{};
        size_t count = 0;
        insist(masker.reveal(session, remaining, seeds, count));
        return to_python(seeds.data(), count);
      });
}

}  // namespace

void bind_privacy(nb::module_& module) {
  nb::class_<privacy::UpdateFormat>(module, "UpdateFormat")
      .def("__init__",
           [](privacy::UpdateFormat* format, float clip, uint32_t bits, float dp_noise,
              float small_group_noise) {
             require(privacy::UpdateFormat{clip, bits, dp_noise, small_group_noise}.valid(),
                     "bad update format");
             new (format) privacy::UpdateFormat{clip, bits, dp_noise, small_group_noise};
           })
      .def_ro("clip", &privacy::UpdateFormat::clip)
      .def_ro("bits", &privacy::UpdateFormat::bits)
      .def_ro("dp_noise", &privacy::UpdateFormat::dp_noise)
      .def_ro("small_group_noise", &privacy::UpdateFormat::small_group_noise)
      .def_prop_ro("bound", &privacy::UpdateFormat::bound)
      .def_prop_ro("tally_bound", &privacy::UpdateFormat::tally_bound)
      .def("encode", encode_update);
  module.attr("CROWD") = privacy::kCrowd;
  module.attr("MAX_LOCAL_STEPS") = privacy::kMaxLocalSteps;
  module.def("apply_masks", apply_masks);
  module.def("neighbors_of", privacy::neighbors_of);
  module.def("in_one_piece", privacy::in_one_piece);
  module.def("fewest_remaining", privacy::fewest_remaining);
  bind_masker(module);
}

}  // namespace hfedsl::native
