#include "stele/mutation.h"

#include <algorithm>

#include "model/operations.h"

namespace stele {
namespace {

Operation With(const NewVersion& version, Operation operation) {
  operation.versions = version.read;
  if (version.ttl) operation.ttl_micros = version.ttl->count();
  operation.timestamp = version.timestamp;
  operation.makes_version = true;
  return operation;
}

}  // namespace

Mutation::Mutation(std::string_view row, std::optional<TimeUnit> unit)
    : row_(row),
      operations_(1,
                  static_cast<char>(unit ? static_cast<uint8_t>(*unit) : operation::kTableUnit)) {}

Mutation& Mutation::Reset(std::string_view row) {
  row_ = row;
  // Only one that has been moved from is empty.
  if (operations_.empty()) operations_.push_back(static_cast<char>(operation::kTableUnit));
  used_ = 1;
  family_offset_ = 0;
  return *this;
}

// Inlined, so that no Operation is built: zeroing one took as long as encoding a put.
[[gnu::always_inline]] inline Mutation& Mutation::Record(const Operation& operation) {
  const size_t needed = used_ + operation.family.size() + operation.qualifier.size() +
                        operation.value.size() + 9 * kMaxVarintBytes;
  if (needed > operations_.size()) operations_.resize(std::max(needed, used_ * 2));
  char* const start = operations_.data();
  char* next = StoreFixed(start + used_, operation.kind);
  char* const flags_at = next++;
  unsigned flags = operation.versions.ends_now ? operation::kEndsNow : 0U;
  if (family_offset_ == 0 ||
      operation.family != std::string_view(start + family_offset_, family_bytes_)) {
    flags |= operation::kHasFamily;
    next = StoreVarint(next, operation.family.size());
    family_offset_ = static_cast<size_t>(next - start);
    family_bytes_ = operation.family.size();
    next = StoreBytes(next, operation.family);
  }
  next = StoreBytes(StoreVarint(next, operation.qualifier.size()), operation.qualifier);
  next = StoreBytes(StoreVarint(next, operation.value.size()), operation.value);
  if (operation.timestamp) {
    flags |= operation::kHasTimestamp;
    next = StoreFixed(next, *operation.timestamp);
  }
  if (operation.number != 0) {
    flags |= operation::kHasNumber;
    next = StoreFixed(next, operation.number);
  }
  if (!operation.versions.time.IsAll()) {
    flags |= operation::kHasRange;
    next = StoreFixed(StoreFixed(next, operation.versions.time.min), operation.versions.time.max);
  }
  if (operation.ttl_micros) {
    flags |= operation::kHasTtl;
    next = StoreFixed(next, *operation.ttl_micros);
  }
  if (operation.makes_version) flags |= operation::kMakesVersion;
  if (operation.takes_first) flags |= operation::kTakesFirst;
  *flags_at = static_cast<char>(flags);
  used_ = static_cast<size_t>(next - start);
  return *this;
}

Mutation& Mutation::Put(std::string_view family, std::string_view qualifier, std::string_view value,
                        std::optional<Timestamp> timestamp) {
  return Record({OperationKind::kPut, family, qualifier, value, timestamp});
}

Mutation& Mutation::PutExpiring(std::string_view family, std::string_view qualifier,
                                std::string_view value, std::chrono::microseconds ttl,
                                std::optional<Timestamp> timestamp) {
  return Record(
      {OperationKind::kPutExpiring, family, qualifier, value, timestamp, 0, {}, ttl.count()});
}

Mutation& Mutation::Add(std::string_view family, std::string_view qualifier, int64_t operand,
                        std::optional<Timestamp> timestamp) {
  return Record({OperationKind::kAdd, family, qualifier, {}, timestamp, operand});
}

Mutation& Mutation::Increment(std::string_view family, std::string_view qualifier, int64_t amount) {
  return Record({OperationKind::kIncrement, family, qualifier, {}, {}, amount});
}

Mutation& Mutation::Append(std::string_view family, std::string_view qualifier,
                           std::string_view suffix) {
  return Record({OperationKind::kAppend, family, qualifier, suffix});
}

Mutation& Mutation::Increment(std::string_view family, std::string_view qualifier, int64_t amount,
                              const NewVersion& version) {
  return Record(With(version, {OperationKind::kIncrement, family, qualifier, {}, {}, amount}));
}

Mutation& Mutation::Append(std::string_view family, std::string_view qualifier,
                           std::string_view suffix, const NewVersion& version) {
  return Record(With(version, {OperationKind::kAppend, family, qualifier, suffix}));
}

Mutation& Mutation::DeleteColumn(std::string_view family, std::string_view qualifier,
                                 Versions versions) {
  return Record({.kind = OperationKind::kDeleteColumn,
                 .family = family,
                 .qualifier = qualifier,
                 .versions = versions});
}

Mutation& Mutation::DeleteFirstVersion(std::string_view family, std::string_view qualifier) {
  return Record({.kind = OperationKind::kDeleteColumn,
                 .family = family,
                 .qualifier = qualifier,
                 .takes_first = true});
}

Mutation& Mutation::DeleteFamily(std::string_view family, Versions versions) {
  return Record({.kind = OperationKind::kDeleteFamily, .family = family, .versions = versions});
}

Mutation& Mutation::DeleteRow(Versions versions) {
  return Record({.kind = OperationKind::kDeleteRow, .versions = versions});
}

}  // namespace stele
