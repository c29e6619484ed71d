// The messages of service/control_service.h.
#pragma once

#include <tuple>

#include "rpc/codec.h"
#include "service/control_service.h"

// In the types' own namespace, where the codec's templates find them.
namespace stele {

inline auto Fields(LimitInfo& v) { return std::tie(v.name, v.value, v.source, v.own_value); }
inline auto Fields(RequestInfo& v) {
  return std::tie(v.id, v.kind, v.table_id, v.table, v.principal, v.age, v.nodes, v.is_cancelled);
}
inline auto Fields(RequestListing& v) { return std::tie(v.requests, v.unheard); }
inline auto Fields(SetAsideOptions& v) { return std::tie(v.dry_run, v.force); }
inline auto Fields(AffectedRows& v) {
  return std::tie(v.table, v.snapshot, v.tablet, v.rows, v.families);
}
inline auto Fields(SetAsideReport& v) {
  return std::tie(v.file, v.bytes, v.damage, v.affected, v.consequences);
}
inline auto Fields(AsideFile& v) { return std::tie(v.file, v.report); }
inline auto Fields(QuotaInfo& v) { return std::tie(v.path, v.name, v.value, v.used_bytes); }
inline auto Fields(HeldTablet& v) { return std::tie(v.table, v.id, v.serves_reads, v.trouble); }

template <>
inline constexpr auto rpc::kGreatest<LimitInfo::Source> =
    static_cast<uint64_t>(LimitInfo::Source::kStored);

}  // namespace stele
