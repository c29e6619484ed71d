// Values as the bytes of a message. An integer or an enumerator is a varint, a double is its 8
// bytes, a string is its length and bytes, a list is its length and items, and a struct is its
// Fields in order.
#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "model/row_access.h"
#include "model/write_request.h"
#include "rpc/protocol.h"
#include "service/peer.h"
#include "service/txn_request.h"
#include "stele/scan_spec.h"
#include "stele/schema.h"

namespace stele::rpc {

// The first request on a connection.
struct Hello {
  std::string magic{kMagic};
  uint64_t version = kVersion;
  uint64_t client = 0;      // As in the client's write tokens.
  uint64_t connection = 0;  // Rises with each connection that the client makes.
  std::string principal;
  std::string credentials;
};

inline auto Fields(Hello& v) {
  return std::tie(v.magic, v.version, v.client, v.connection, v.principal, v.credentials);
}
inline auto Fields(KeyRange& v) { return std::tie(v.start, v.end); }
inline auto Fields(TimeRange& v) { return std::tie(v.min, v.max); }
inline auto Fields(Columns& v) { return std::tie(v.family, v.qualifiers); }
inline auto Fields(CellPosition& v) {
  return std::tie(v.row, v.family, v.qualifier, v.after_family);
}
inline auto Fields(Condition& v) { return std::tie(v.read, v.expect_cells, v.dates_puts); }
inline auto Fields(SieveProgram& v) { return std::tie(v.dialect, v.bytes); }
inline auto Fields(Nearest& v) { return std::tie(v.columns, v.shape, v.count, v.in_metres); }
inline auto Fields(ScanOrigin& v) { return std::tie(v.request, v.started_nanos, v.principal); }
inline auto Fields(StoreReads& v) { return std::tie(v.reads, v.bytes, v.used_bytes); }
inline auto Fields(ScanCosts& v) {
  return std::tie(v.files_searched, v.index_nodes, v.rows_examined, v.index, v.data);
}
inline auto Fields(TabletReport& v) {
  return std::tie(v.tablet, v.rows, v.used_index, v.plan, v.costs);
}
inline auto Fields(RowWrite& v) { return std::tie(v.row, v.operations); }
inline auto Fields(WriteToken& v) { return std::tie(v.client, v.serial); }
inline auto Fields(ListingEntry& v) { return std::tie(v.name, v.is_namespace); }
inline auto Fields(TabletInfo& v) { return std::tie(v.id, v.rows, v.bytes, v.files, v.node); }
inline auto Fields(CheckReport& v) {
  return std::tie(v.tables, v.tablets, v.files, v.bytes, v.problems, v.notes);
}
inline auto Fields(NodeInfo& v) {
  return std::tie(v.id, v.address, v.version, v.state, v.is_master, v.tablets, v.bytes,
                  v.unflushed_bytes, v.requests_per_second, v.trouble);
}
inline auto Fields(HotSpot& v) {
  return std::tie(v.table, v.tablet, v.rows, v.node, v.requests_per_second, v.cause);
}
inline auto Fields(PauseInfo& v) { return std::tie(v.upkeep, v.table); }
inline auto Fields(ClusterInfo& v) {
  return std::tie(v.id, v.catalog, v.store, v.log_store, v.nodes, v.tables, v.tablets,
                  v.unserved_tablets, v.hot_spots, v.pauses);
}
inline auto Fields(Location& v) { return std::tie(v.tablet, v.rows, v.address); }
inline auto Fields(TabletOrder& v) {
  return std::tie(v.kind, v.node, v.table, v.tablet, v.row, v.target, v.revision, v.request);
}
inline auto Fields(RowName& v) { return std::tie(v.table, v.row); }
inline auto Fields(TxnRef& v) { return std::tie(v.id, v.primary); }
inline auto Fields(Stamp& v) { return std::tie(v.sequence, v.epoch, v.clock_nanos); }
inline auto Fields(TxnItem& v) { return std::tie(v.table, v.row, v.end, v.read, v.mutations); }
inline auto Fields(Blocker& v) { return std::tie(v.txn, v.locked, v.is_overdue); }
template <typename A, typename B>
auto Fields(std::pair<A, B>& v) {
  return std::tie(v.first, v.second);
}

template <typename T>
concept Struct = requires(T& value) {
  Fields(value);
};
template <typename T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

// The greatest varint that is a T.
template <Number T>
inline constexpr uint64_t kGreatest = std::numeric_limits<T>::max();
template <>
inline constexpr uint64_t kGreatest<int64_t> = UINT64_MAX;
template <>
inline constexpr auto kGreatest<Durability> = static_cast<uint64_t>(Durability::kAsync);
template <>
inline constexpr auto kGreatest<FamilyOrder> = static_cast<uint64_t>(FamilyOrder::kByName);
template <>
inline constexpr auto kGreatest<Filter::Kind> = static_cast<uint64_t>(Filter::Kind::kNotAShape);
template <>
inline constexpr auto kGreatest<HotSpot::Cause> = static_cast<uint64_t>(HotSpot::Cause::kOneRow);
template <>
inline constexpr auto kGreatest<Upkeep> = static_cast<uint64_t>(Upkeep::kMerging);
template <>
inline constexpr auto kGreatest<NodeState> = static_cast<uint64_t>(NodeState::kSilent);
template <>
inline constexpr auto kGreatest<ScanMode> = static_cast<uint64_t>(ScanMode::kExplain);
template <>
inline constexpr auto kGreatest<IndexUse> = static_cast<uint64_t>(IndexUse::kAlways);
template <>
inline constexpr auto kGreatest<SieveProgram::Dialect> =
    static_cast<uint64_t>(SieveProgram::Dialect::kBigtable);
template <>
inline constexpr auto kGreatest<TabletOrder::Kind> =
    static_cast<uint64_t>(TabletOrder::Kind::kSetAside);
template <>
inline constexpr auto kGreatest<TimeUnit> = static_cast<uint64_t>(TimeUnit::kRaw);
template <>
inline constexpr auto kGreatest<TxnFate> = static_cast<uint64_t>(TxnFate::kElsewhere);
template <>
inline constexpr auto kGreatest<TxnStep> = static_cast<uint64_t>(TxnStep::kForget);

// Whether `spec` is within the bounds that decoding enforces, with the reason if not.
Status CheckEncodable(const ScanSpec& spec);

// Appends values to a buffer.
class Encoder {
 public:
  explicit Encoder(Buffer& out) : out_(out) {}

  template <typename... Values>
  void operator()(const Values&... values) {
    (Put(values), ...);
  }

  // Family names go only to a peer that lacks them. `known` is the NamesTag of those it has, and
  // is brought up to date.
  void PutNames(const FamilyNames* names, uint64_t& known) {
    const bool news = names != nullptr && NamesTag(names) != known;
    Put(news);
    if (news) [[unlikely]] {
      known = NamesTag(names);
      (*this)(names->schema_version(), names->names());
    }
  }
  static uint64_t NamesTag(const FamilyNames* names) {
    return names == nullptr ? 0 : names->schema_version() + 1;
  }

 private:
  template <Number T>
  void Put(T number) {
    out_.AppendVarint(static_cast<uint64_t>(number));
  }
  template <Struct T>
  void Put(const T& value) {
    std::apply(*this, Fields(const_cast<T&>(value)));
  }
  template <typename T>
  void Put(const std::optional<T>& value) {
    Put(value.has_value());
    if (value.has_value()) Put(*value);
  }
  template <typename T>
  void Put(std::span<const T> items) {
    Put(items.size());
    for (const T& item : items) Put(item);
  }
  // To grow by steps would copy a big batch twice.
  void Put(std::span<const RowWrite> rows) {
    size_t most_bytes = kMaxVarintBytes;
    for (const RowWrite& row : rows) {
      most_bytes += row.row.size() + row.operations.size() + 2 * kMaxVarintBytes;
    }
    out_.Room(most_bytes);
    Put<RowWrite>(rows);
  }
  template <typename T>
  void Put(const std::vector<T>& items) {
    Put(std::span<const T>(items));
  }
  void Put(double number) { out_.AppendFixed(number); }
  void Put(std::chrono::milliseconds span) { Put(int64_t{span.count()}); }
  void Put(std::string_view bytes) { out_.AppendString(bytes); }
  void Put(const Status& status);
  void Put(const Attributes& attributes);
  void Put(const TableSchema& schema);
  void Put(const Filter& filter);
  // REQUIRES: CheckEncodable(spec).
  void Put(const ScanSpec& spec);

  Buffer& out_;
};

// Reads untrusted bytes into values that start out as their defaults. After a failure, ok() stays
// false and the values mean nothing. A string_view points into the bytes.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : in_(bytes) {}

  template <typename... Values>
  void operator()(Values&... values) {
    (Get(values), ...);
  }
  template <typename T>
  T Read() {
    T value{};
    Get(value);
    return value;
  }
  template <typename T>
  void GetList(std::vector<T>& items, size_t max_items) {
    items.clear();
    const uint64_t count = in_.Varint();
    if (count > max_items) in_.Fail();
    while (items.size() < count && ok()) Get(items.emplace_back());
  }
  // Skips a ScanSpec if it is the default one, and returns whether it was.
  bool SkipDefaultSpec() {
    if (!in_.rest().starts_with('\0')) return false;
    in_.Bytes(1);
    return true;
  }
  // Replaces `names` if the peer sent others, and returns whether it did.
  bool GetNames(std::shared_ptr<const FamilyNames>& names);

  bool ok() const { return in_.ok(); }
  bool empty() const { return in_.empty(); }
  void Fail() { in_.Fail(); }
  // Fails if bytes are left over, and returns ok().
  bool Finish() {
    if (!empty()) Fail();
    return ok();
  }

 private:
  template <Number T>
  void Get(T& number) {
    const uint64_t varint = in_.Varint();
    if (varint > kGreatest<T>) [[unlikely]]
      return Fail();
    number = static_cast<T>(varint);
  }
  template <Struct T>
  void Get(T& value) {
    std::apply(*this, Fields(value));
  }
  template <typename T>
  void Get(std::optional<T>& value) {
    if (Read<bool>()) Get(value.emplace());
  }
  template <typename T>
  void Get(std::vector<T>& items) {
    GetList(items, kMaxListItems);
  }
  void Get(double& number) { number = in_.Fixed<double>(); }
  void Get(std::chrono::milliseconds& span) { span = std::chrono::milliseconds(Read<int64_t>()); }
  void Get(std::string_view& bytes) { bytes = in_.String(); }
  void Get(std::string& bytes) { bytes = in_.String(); }
  void Get(Status& status);
  void Get(Attributes& attributes);
  void Get(TableSchema& schema);
  void Get(Filter& filter);
  void GetFilter(Filter& filter, size_t depth, size_t& nodes);
  void Get(ScanSpec& spec);

  ByteReader in_;
};

}  // namespace stele::rpc
