#pragma once

#include "core/store/journal.h"

namespace hfedsl::store {

// The numbers are part of the flash's format.
enum class Record : uint8_t { kSettings, kClock, kLabels };

// A few small values that outlive a reset. Each is replaced atomically.
class RecordStore {
 public:
  static constexpr size_t kRecords = 3;
  static constexpr size_t kMaxRecordBytes = Journal::kMaxEntryBytes - 4;

  explicit RecordStore(Vault& vault) : journal_(vault, kFirstRecordPage) {}

  // Leaves `value` alone unless a record of its size is there.
  template <typename T>
  bool load(Record id, T& value) const {
    return read(id, mutable_bytes_of(value));
  }
  template <typename T>
  void save(Record id, const T& value) {
    static_assert(sizeof(T) <= kMaxRecordBytes);
    write(id, bytes_of(value));
  }
  void erase();

 private:
  bool read(Record id, MutableBytes out) const;
  void write(Record id, Bytes value);
  void carry_all_but(Record id);

  Journal journal_;
};

}  // namespace hfedsl::store
