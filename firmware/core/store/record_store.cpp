#include "core/store/record_store.h"

#include <algorithm>

namespace hfedsl::store {
namespace {

// An entry's own account of itself, which is sealed with it.
struct Prefix {
  uint16_t id;
  uint16_t bytes;
};

static_assert(Vault::kHeaderBytes +
                  RecordStore::kRecords * Journal::footprint(Journal::kMaxEntryBytes) <=
              kPageBytes);

Prefix prefix_of(Bytes entry) { return element<Prefix>(entry, 0); }
uint16_t number_of(Record id) { return static_cast<uint16_t>(id); }

}  // namespace

bool RecordStore::read(Record id, MutableBytes out) const {
  bool found = false;
  journal_.for_each([&](Bytes entry) {
    const Prefix prefix = prefix_of(entry);
    if (prefix.id != number_of(id) || prefix.bytes != out.size) return;
    std::copy_n(entry.data + sizeof(Prefix), out.size, out.data);
    found = true;
  });
  return found;
}

void RecordStore::write(Record id, Bytes value) {
  std::array<uint8_t, Journal::kMaxEntryBytes> entry;
  const Prefix prefix{number_of(id), static_cast<uint16_t>(value.size)};
  std::memcpy(entry.data(), &prefix, sizeof(prefix));
  std::copy(value.begin(), value.end(), entry.data() + sizeof(prefix));
  journal_.append({entry.data(), sizeof(prefix) + value.size}, [&] { carry_all_but(id); });
}

void RecordStore::carry_all_but(Record id) {
  std::array<uint8_t, kRecords> versions{};
  journal_.for_each([&](Bytes entry) { ++versions[prefix_of(entry).id]; });
  journal_.for_each([&](Bytes entry) {
    const uint16_t number = prefix_of(entry).id;
    if (--versions[number] == 0 && number != number_of(id)) journal_.keep(entry);
  });
}

void RecordStore::erase() {
  if (journal_.is_open()) journal_.rewrite([] {});
}

}  // namespace hfedsl::store
