#include "cluster/founding.h"

#include <array>
#include <thread>

#include "base/errors.h"
#include "catalog/record_codec.h"
#include "catalog/record_store.h"
#include "cluster/checkpoint.h"
#include "cluster/progress.h"
#include "cluster/store_probe.h"
#include "sharedstore/claim.h"

namespace stele {
namespace {

constexpr std::string_view kRecoveryHint =
    "If that cluster's etcd is lost, `stele recover` refills one from the store";

// Every step here can be repeated, so one whose outcome is unknown is just a passing failure.
Status Passing(const Status& status) {
  const bool unknown = status.code() == Code::kOutcomeUnknown;
  return unknown ? Status(Code::kUnavailable, std::string(status.message())) : status;
}

struct Role {
  SharedStore& store;
  std::string_view name;
  std::string_view flag;

  std::string Token(const ClusterRecord& cluster) const {
    return fmt::format("founded-{:016x}-{}", cluster.nonce, name);
  }
};

std::array<Role, 2> RolesOf(SharedStore& files, SharedStore& logs) {
  return {Role{files, "files", "--store"}, Role{logs, "logs", "--log-store"}};
}

Result<ClusterRecord> ReadCluster(Catalog& catalog) {
  STELE_ASSIGN_OR_RETURN(const std::optional<CatalogEntry> entry, catalog.Get(kClusterKey));
  return entry ? DecodeCluster(*entry) : ClusterRecord();
}

Result<ClusterRecord> ReadSameCluster(SharedCatalog& catalog, const ClusterRecord& joined) {
  STELE_ASSIGN_OR_RETURN(ClusterRecord cluster, ReadCluster(catalog));
  if (cluster.id != joined.id) {
    return Fail(Code::kFailedPrecondition, "the catalog at {} no longer holds cluster {}. {}",
                catalog.url(), joined.id, kRecoveryHint);
  }
  if (cluster.generation == joined.generation) return cluster;
  return Fail(Code::kFailedPrecondition,
              "the catalog at {} has been recovered from a checkpoint, so restart this node",
              catalog.url());
}

CatalogTransaction Rewriting(const ClusterRecord& cluster) {
  return {.expected = {{kClusterKey, cluster.revision}},
          .puts = {{kClusterKey, EncodeCluster(cluster)}}};
}

// Starting afresh beside a lost catalog's files would end in collecting them all.
Status CheckUnused(SharedStore& store, const std::string& catalog_url) {
  for (const std::string_view prefix : {kCellFilePrefix, std::string_view("logs/")}) {
    STELE_ASSIGN_OR_RETURN(const auto objects, store.List(std::string(prefix)));
    if (objects.empty()) continue;
    return Fail(Code::kFailedPrecondition,
                "{} belongs to another cluster or database: it holds {}, of which the catalog at "
                "{} knows nothing",
                store.url(), objects.front().name, catalog_url);
  }
  return {};
}

// The mark alone would not do: founders given different stores could each mark their own.
Status ChooseStores(const MemberParts& parts, const ClusterRecord& cluster) {
  STELE_ASSIGN_OR_RETURN(const bool has_checkpoint, HasCheckpoint(parts.logs));
  if (has_checkpoint) {
    return Fail(Code::kFailedPrecondition,
                "{} belongs to another cluster, of which the catalog at {} knows nothing. {}",
                parts.logs.url(), parts.catalog.url(), kRecoveryHint);
  }
  for (const Role& role : RolesOf(parts.files, parts.logs)) {
    STELE_RETURN_IF_ERROR(CheckUnused(role.store, parts.catalog.url()));
    STELE_RETURN_IF_ERROR(ClaimStore(role.store, cluster.id));
    STELE_RETURN_IF_ERROR(role.store.PutIfAbsent(role.Token(cluster), cluster.id));
  }
  return parts.catalog.Commit(Rewriting(cluster)).status();
}

Status CheckStores(const MemberParts& parts, const ClusterRecord& cluster) {
  STELE_RETURN_IF_ERROR(CheckStoresAreOwn(parts.files, parts.logs, cluster));
  STELE_RETURN_IF_ERROR(CheckIsLatestGeneration(parts.logs, cluster.generation));
  STELE_RETURN_IF_ERROR(ClaimStore(parts.files, cluster.id));
  if (&parts.logs != &parts.files) STELE_RETURN_IF_ERROR(ClaimStore(parts.logs, cluster.id));
  STELE_RETURN_IF_ERROR(ProbeFiles(parts));
  return CheckProgress(parts);
}

Result<ClusterRecord> Found(const MemberParts& parts, const ClusterRecord& proposed) {
  STELE_RETURN_IF_ERROR(RecordStore(parts.catalog).Initialize());
  Status failure;
  for (std::optional<Revision> tried;;) {
    STELE_ASSIGN_OR_RETURN(ClusterRecord cluster, ReadCluster(parts.catalog));
    if (cluster.recovering) {
      return Fail(Code::kUnavailable, "`stele recover` has not finished with the catalog at {}",
                  parts.catalog.url());
    }
    if (cluster.nonce != 0) {
      STELE_RETURN_IF_ERROR(CheckStores(parts, cluster));
      return cluster;
    }
    // If another founder has got further, that may be what this one stumbled on.
    if (tried == cluster.revision && !failure.ok()) return failure;
    tried = cluster.revision;
    if (cluster.revision == 0) {
      failure = parts.catalog.Commit(Rewriting({proposed.id})).status();
    } else {
      cluster.nonce = proposed.nonce;
      failure = ChooseStores(parts, cluster);
    }
  }
}

// A node that has died leaves its record behind if there is no master to evict it.
Status CheckPeer(Catalog& catalog, const NodeRecord& peer, const NodeRecord& own) {
  if (peer.protocol >= own.oldest_protocol && own.protocol >= peer.oldest_protocol) return {};
  std::this_thread::sleep_for(peer.lease);
  STELE_ASSIGN_OR_RETURN(const auto later, catalog.Get(NodeKey(peer.id)));
  if (!later) return {};
  if (later->revision == peer.revision) {
    Status evicted = catalog.Commit(Eviction(peer)).status();
    if (evicted.code() != Code::kConflict) return evicted;
  }
  return Fail(Code::kFailedPrecondition,
              "the node at {} runs Stele {}, with cluster protocols {} to {}, and this is Stele "
              "{}, with {} to {}",
              peer.address, peer.version, peer.oldest_protocol, peer.protocol, own.version,
              own.oldest_protocol, own.protocol);
}

Result<Enrolment> TryEnrol(Clock& clock, SharedCatalog& catalog, const ClusterRecord& joined,
                           NodeRecord record) {
  STELE_ASSIGN_OR_RETURN(const ClusterRecord cluster, ReadSameCluster(catalog, joined));
  STELE_ASSIGN_OR_RETURN(const auto mark, catalog.Get(record_codec::kFormatKey));
  if (!mark) return Corruption("the catalog does not say what format it has");
  STELE_RETURN_IF_ERROR(record_codec::CheckFormat(*mark));
  STELE_ASSIGN_OR_RETURN(const std::vector<NodeRecord> peers, ListNodes(catalog));
  for (const NodeRecord& peer : peers) STELE_RETURN_IF_ERROR(CheckPeer(catalog, peer, record));
  // An id is tried once. If that lands late, the master evicts it like any silent node.
  STELE_ASSIGN_OR_RETURN(record.id, RecordStore(catalog).NewIds(1));
  // Rewriting the cluster's record fails a rival that has not seen this node among its peers.
  CatalogTransaction joining = Rewriting(cluster);
  joining.expected.emplace_back(mark->key, mark->revision);
  joining.puts.emplace_back(NodeKey(record.id), EncodeNode(record));
  joining.puts.emplace_back(FenceKey(record.id), "0");
  const Instant sent = clock.Now();
  STELE_ASSIGN_OR_RETURN(record.revision, catalog.Commit(joining));
  return Enrolment{std::move(record), sent, cluster};
}

}  // namespace

Result<ClusterRecord> FoundCluster(const MemberParts& parts, const ClusterRecord& proposed) {
  Result<ClusterRecord> cluster = Found(parts, proposed);
  return cluster.ok() ? cluster : Passing(cluster.status());
}

Status CheckCluster(const MemberParts& parts, const ClusterRecord& joined) {
  STELE_ASSIGN_OR_RETURN(const ClusterRecord cluster, ReadSameCluster(parts.catalog, joined));
  return Passing(CheckStores(parts, cluster));
}

Status CheckStoresAreOwn(SharedStore& files, SharedStore& logs, const ClusterRecord& cluster) {
  for (const Role& role : RolesOf(files, logs)) {
    const Status found = ReadObject(role.store, role.Token(cluster)).status();
    if (found.code() == Code::kNotFound) {
      return Fail(Code::kFailedPrecondition,
                  "{} belongs to another cluster, or to none: it is not the {} with which cluster "
                  "{} was founded",
                  role.store.url(), role.flag, cluster.id);
    }
    STELE_RETURN_IF_ERROR(found);
  }
  return {};
}

Result<Enrolment> Enrol(Clock& clock, SharedCatalog& catalog, const ClusterRecord& joined,
                        const NodeRecord& record) {
  while (true) {
    Result<Enrolment> enrolment = TryEnrol(clock, catalog, joined, record);
    if (enrolment.ok()) return enrolment;
    if (enrolment.status().code() != Code::kConflict) return Passing(enrolment.status());
  }
}

}  // namespace stele
