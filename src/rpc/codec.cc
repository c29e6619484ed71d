#include "rpc/codec.h"

#include <algorithm>

#include "base/errors.h"
#include "model/schema_codec.h"

namespace stele::rpc {
namespace {

constexpr size_t kMaxFilterBounds = 2;

// All but row_conditions, whose number has its own bound.
template <typename Spec>
auto SpecFields(Spec& v) {
  return std::tie(v.ranges, v.reversed, v.time, v.max_versions, v.unit, v.columns, v.filter,
                  v.family_order, v.cells_per_family, v.row_offset, v.cell_offset, v.row_limit,
                  v.cell_limit, v.keys_only, v.partial_rows, v.fill_cache, v.sieve, v.index_use,
                  v.nearest, v.origin);
}

Status CheckFilter(const Filter& filter, size_t depth, size_t& nodes) {
  if (depth > kMaxFilterDepth) {
    return Invalid("a filter is nested more than {} deep", kMaxFilterDepth);
  }
  if (++nodes > kMaxFilterNodes) return Invalid("a filter has more than {} nodes", kMaxFilterNodes);
  if (filter.kind > Filter::Kind::kNotAShape) {
    return Invalid("there is no filter of kind {}", static_cast<int>(filter.kind));
  }
  if (filter.bounds.size() > kMaxFilterBounds) return Invalid("a filter has more than two bounds");
  for (const Filter& child : filter.children) {
    STELE_RETURN_IF_ERROR(CheckFilter(child, depth + 1, nodes));
  }
  return {};
}

Status CheckFilter(const Filter& filter) {
  size_t nodes = 0;
  return CheckFilter(filter, 1, nodes);
}

}  // namespace

Status CheckEncodable(const ScanSpec& spec) {
  if (spec.unit > TimeUnit::kRaw) return Invalid("there is no such unit of time");
  if (spec.index_use > IndexUse::kAlways) return Invalid("there is no such use of indexes");
  if (spec.family_order > FamilyOrder::kByName)
    return Invalid("there is no such order of families");
  if (spec.sieve.dialect > SieveProgram::Dialect::kBigtable) {
    return Invalid("there is no such dialect of sieve");
  }
  if (spec.ranges.size() > kMaxListItems || spec.columns.size() > kMaxListItems) {
    return Invalid("a read names more than {} ranges or columns", kMaxListItems);
  }
  if (spec.row_conditions.size() > kMaxRowConditions) {
    return Invalid("a read has more than {} row conditions", kMaxRowConditions);
  }
  for (const Filter& filter : spec.row_conditions) STELE_RETURN_IF_ERROR(CheckFilter(filter));
  return CheckFilter(spec.filter);
}

void Encoder::Put(const Status& status) {
  Put(status.code());
  if (!status.ok()) Put(status.message());
}

void Decoder::Get(Status& status) {
  const auto code = Read<uint8_t>();
  if (code != 0) status = ErrorNumbered(code, Read<std::string_view>());
}

void Encoder::Put(const Attributes& attributes) {
  Put(attributes.size());
  for (const auto& [key, value] : attributes) (*this)(key, value);
}

void Decoder::Get(Attributes& attributes) {
  const auto list = Read<std::vector<std::pair<std::string, std::string>>>();
  attributes = {list.begin(), list.end()};
}

void Encoder::Put(const TableSchema& schema) { Put(EncodeSchema(schema)); }

void Decoder::Get(TableSchema& schema) {
  Result<TableSchema> decoded = DecodeSchema(in_.String());
  if (!decoded.ok()) return Fail();
  schema = std::move(*decoded);
}

void Encoder::Put(const Filter& filter) {
  (*this)(filter.kind, filter.text, filter.range, filter.number, filter.bounds, filter.children);
}

void Decoder::Get(Filter& filter) {
  size_t nodes = 0;
  GetFilter(filter, 1, nodes);
}

void Decoder::GetFilter(Filter& filter, size_t depth, size_t& nodes) {
  if (depth > kMaxFilterDepth || ++nodes > kMaxFilterNodes) return Fail();
  (*this)(filter.kind, filter.text, filter.range, filter.number);
  GetList(filter.bounds, kMaxFilterBounds);
  for (auto left = Read<uint64_t>(); left > 0 && ok(); --left) {
    GetFilter(filter.children.emplace_back(), depth + 1, nodes);
  }
}

void Encoder::Put(const ScanSpec& spec) {
  const bool is_default = spec == ScanSpec();
  Put(!is_default);
  if (is_default) return;
  std::apply(*this, SpecFields(spec));
  Put(spec.row_conditions);
}

void Decoder::Get(ScanSpec& spec) {
  if (!Read<bool>()) return;
  std::apply(*this, SpecFields(spec));
  GetList(spec.row_conditions, kMaxRowConditions);
}

bool Decoder::GetNames(std::shared_ptr<const FamilyNames>& names) {
  if (!Read<bool>()) return false;
  const auto version = Read<uint64_t>();
  auto list = Read<FamilyNames::Names>();
  if (!std::ranges::is_sorted(list)) Fail();
  if (!ok()) return false;
  names = std::make_shared<const FamilyNames>(version, std::move(list));
  return true;
}

}  // namespace stele::rpc
