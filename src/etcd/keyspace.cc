#include "etcd/keyspace.h"

#include <algorithm>

#include "base/coding.h"
#include "base/hash.h"
#include "etcd/race.h"
#include "stele/types.h"

namespace stele::etcd {
namespace {

using namespace std::chrono_literals;

// How long to look for a member that serves. An election takes one or two seconds.
constexpr Duration kPatience = 3s;
constexpr Duration kWriteTimeout = 3s;
constexpr Duration kPageTimeout = 5s;
constexpr size_t kMostUrgentBytes = 16 << 10;
// Of a request that does no harm if it is applied twice.
constexpr int kTries = 4;

// For each page, etcd walks its index to the end of the range, so pages must be few. It limits them
// by keys, not by bytes, so each is sized by the one before.
constexpr size_t kFirstPageKeys = 256;
constexpr size_t kMostPageKeys = 32768;
constexpr size_t kPageBytes = 8 << 20;

uint64_t Checksum(std::string_view key, std::string_view value) { return Hash(value, Hash(key)); }

}  // namespace

Keyspace::Keyspace(const Url& url, TlsSource tls)
    : root_("/" + url.prefix + "//"), members_(url, std::move(tls)) {
  pb::RangeRequest probe;
  probe.set_key(root_);
  probe.set_keys_only(true);
  probe_ = probe.SerializeAsString();
}

std::string Keyspace::StoredValue(std::string_view key, std::string_view value) {
  std::string stored;
  stored.reserve(value.size() + kChecksumBytes);
  stored += value;
  PutFixed(stored, Checksum(key, value));
  return stored;
}

Result<std::string> Keyspace::KeyOf(const pb::KeyValue& stored) const {
  if (stored.key().starts_with(root_)) return stored.key().substr(root_.size());
  return Corruption("etcd at {}: key {} is outside the prefix", url(), Quoted(stored.key()));
}

Result<CatalogEntry> Keyspace::EntryOf(pb::KeyValue& stored, Damage damage) const {
  STELE_ASSIGN_OR_RETURN(std::string key, KeyOf(stored));
  std::string& value = *stored.mutable_value();
  if (value.size() >= kChecksumBytes) {
    const auto checksum = LoadFixed<uint64_t>(&value[value.size() - kChecksumBytes]);
    value.resize(value.size() - kChecksumBytes);
    if (checksum == Checksum(key, value)) {
      return CatalogEntry{std::move(key), std::move(value), stored.mod_revision()};
    }
  }
  if (damage == Damage::kShows) {
    return CatalogEntry{std::move(key), std::string(kDamagedValue), stored.mod_revision()};
  }
  return Corruption("etcd at {}: entry {} fails its checksum", url(), Quoted(key));
}

Result<std::shared_ptr<Connection>> Keyspace::Connect(Lane lane, Duration patience) {
  pb::RangeResponse ignored;
  return Race(members_, lane, probe_, SteadyNow() + patience, ignored);
}

Result<std::optional<CatalogEntry>> Keyspace::Get(std::string_view key) {
  pb::RangeRequest request;
  request.set_key(StoredKey(key));
  pb::RangeResponse reply;
  STELE_RETURN_IF_ERROR(
      Race(members_, Lane::kOrdinary, request.SerializeAsString(), SteadyNow() + kPatience, reply)
          .status());
  if (reply.kvs().empty()) return std::optional<CatalogEntry>();
  STELE_ASSIGN_OR_RETURN(CatalogEntry entry, EntryOf(*reply.mutable_kvs(0)));
  return std::optional(std::move(entry));
}

Result<CatalogUpdate> Keyspace::List(std::string_view prefix, Damage damage) {
  for (int tries = 1;; ++tries) {
    Result<CatalogUpdate> listing = ListAtOneRevision(prefix, damage);
    if (listing.status().code() != kCompacted) return listing;
    if (tries == kTries) return AsUnavailable(listing.status());
  }
}

Result<CatalogUpdate> Keyspace::ListAtOneRevision(std::string_view prefix, Damage damage) {
  pb::RangeRequest request;
  request.set_key(StoredKey(prefix));
  request.set_range_end(KeyRange::Prefix(request.key()).end);
  request.set_limit(kFirstPageKeys);
  CatalogUpdate listing = {.whole = true};
  while (true) {
    pb::RangeResponse page;
    STELE_RETURN_IF_ERROR(ReadPage(request, page));
    // The header has etcd's latest revision, whichever was asked for.
    if (listing.revision == 0) listing.revision = page.header().revision();
    size_t bytes = 1;
    for (pb::KeyValue& stored : *page.mutable_kvs()) {
      bytes += stored.key().size() + stored.value().size();
      STELE_ASSIGN_OR_RETURN(listing.entries.emplace_back(), EntryOf(stored, damage));
    }
    if (!page.more() || page.kvs().empty()) return listing;
    request.set_key(StoredKey(listing.entries.back().key) + '\0');
    request.set_revision(listing.revision);
    request.set_limit(std::clamp<size_t>(request.limit() * kPageBytes / bytes, 1,
                                         std::min(request.limit() * 16, kMostPageKeys)));
  }
}

Status Keyspace::ReadPage(pb::RangeRequest& request, pb::RangeResponse& page) {
  for (int tries = 1;; ++tries) {
    STELE_ASSIGN_OR_RETURN(auto connection, Connect(Lane::kListing, kPatience));
    Status status = Call(members_, std::move(connection), kRange, request.SerializeAsString(),
                         SteadyNow() + kPageTimeout)
                        .Finish(page);
    if (!MemberFailed(status)) return status;
    if (tries == kTries) return AsUnavailable(status);
    // It may have been too big to arrive in time.
    request.set_limit(request.limit() / 8 + 1);
  }
}

Status Keyspace::Compact(Revision revision) {
  pb::CompactionRequest request;
  request.set_revision(revision);
  pb::CompactionResponse reply;
  STELE_ASSIGN_OR_RETURN(auto connection, Connect(Lane::kOrdinary, kPatience));
  const Status status = Call(members_, std::move(connection), kCompact, request.SerializeAsString(),
                             SteadyNow() + kWriteTimeout)
                            .Finish(reply);
  if (status.code() == kCompacted) return {};
  return MemberFailed(status) ? AsUnavailable(status) : status;
}

// A write follows a read, for two reasons. gRPC does not say whether a call that failed was sent,
// but if the read fails, the write was not. And a member forwards a write to a leader that is gone,
// and never hears of it again, while a read ends with the election.
Status Keyspace::Write(const pb::TxnRequest& request, pb::TxnResponse& reply) {
  STELE_ASSIGN_OR_RETURN(auto connection, Connect(Lane::kOrdinary, kPatience));
  return Call(members_, std::move(connection), kTxn, request.SerializeAsString(),
              SteadyNow() + kWriteTimeout)
      .Finish(reply);
}

Status Keyspace::WriteWithin(const pb::TxnRequest& request, Duration timeout,
                             pb::TxnResponse& reply) {
  const Instant deadline = SteadyNow() + timeout;
  const Lane lane = request.ByteSizeLong() <= kMostUrgentBytes ? Lane::kUrgent : Lane::kOrdinary;
  // A write with no time for its reply would only leave doubt.
  STELE_ASSIGN_OR_RETURN(auto connection, Connect(lane, timeout - timeout / 8));
  return Call(members_, std::move(connection), kTxn, request.SerializeAsString(), deadline)
      .Finish(reply);
}

std::unique_ptr<Call> Keyspace::Watch(std::shared_ptr<Connection> connection, Revision start) {
  pb::WatchRequest request;
  request.mutable_create()->set_key(root_);
  request.mutable_create()->set_range_end(KeyRange::Prefix(root_).end);
  request.mutable_create()->set_start_revision(start);
  return std::make_unique<Call>(members_, std::move(connection), kWatch,
                                request.SerializeAsString(), std::nullopt);
}

}  // namespace stele::etcd
