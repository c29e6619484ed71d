#include "cluster/stay.h"

#include <algorithm>

#include "base/errors.h"
#include "cluster/checkpointer.h"
#include "cluster/leased_store.h"
#include "service/control_service.h"
#include "service/live_limits.h"

namespace stele {
namespace {

// In leases.
constexpr int kRoundPeriod = 15;
constexpr int kHopelessAfter = 5;

}  // namespace

Stay::Stay(std::unique_ptr<Seat> seat, std::shared_ptr<ObjectLog> log, MemoryBudget& budget)
    : seat_(std::move(seat)),
      log_(std::move(log)),
      budget_(budget),
      health_(*seat_, *log_),
      store_(NewLeasedStore(seat_->parts.cached_files, seat_->lease,
                            std::bind_front(&Stay::JudgeStoreFailure, this))),
      files_(*store_, budget.cache(), seat_->records, [] {}),
      environment_{seat_->runtime,
                   seat_->records,
                   files_,
                   budget.meter(),
                   seat_->runtime.limits->Follow(LimitId::kFlushSize),
                   SortBytes(seat_->options.engine)},
      host_(*seat_, environment_, budget, log_, routes_,
            [this](const auto& tablet) { node_.Consider(tablet); }),
      node_(
          seat_->runtime, host_, budget, seat_->options.engine, [this] { maintenance_.Wake(); },
          &seat_->routed),
      handover_(*seat_, host_, files_),
      orders_(*seat_, host_, node_, handover_),
      drainer_(*seat_, handover_),
      leader_(*seat_),
      tidier_(*seat_, [this](bool is_master) { return snapshots_.Tidy(is_master); }),
      collection_(*seat_),
      imports_(*seat_, *store_, environment_, host_, node_.arbiter()),
      gauge_(seat_->options.lease, seat_->Now()),
      reports_(seat_->runtime, "this node is in trouble", [this] { return Report(); }),
      maintenance_(seat_->runtime, "the log was not trimmed", [this] { return Maintain(); }) {}

void Stay::Start() {
  const Duration lease = seat_->options.lease;
  host_.reconciler().Start();
  health_.Start();
  drainer_.Start();
  leader_.Start();
  tidier_.Start();
  collection_.Start();
  seat_->checkpointer->Start();
  imports_.Start();
  reports_.Start(lease / kBeatsPerLease);
  maintenance_.Start(lease);
  seat_->heartbeat.Report([](NodeRecord& record) { record.ready = true; });
  seat_->heartbeat.BeatNow();
}

void Stay::Notice(const StateChange& change) {
  host_.reconciler().Notice(change);
  drainer_.Notice(change);
  leader_.Notice(change);
  seat_->checkpointer->Notice(change);
  imports_.Notice(change);
  if (!change.whole && !change.nodes) return;
  seat_->map.Read([this](const ClusterState& state) {
    if (state.nodes.contains(seat_->id)) drained_ = state.drained.contains(seat_->id);
  });
}

void Stay::Close() {
  reports_.Join();
  // The next stay shares the budget, and its writers must not wait for these to be flushed.
  for (const std::shared_ptr<Tablet>& tablet : routes_.Tablets()) {
    tablet->writer().set_stopped(true);
    tablet->Retire();
  }
  // The rest may be waiting for these.
  log_->Close();
  node_.Close();
  orders_.Close();
  drainer_.Close();
  imports_.Close();
  host_.Close();
  leader_.Close();
  tidier_.Close();
  collection_.Close();
  seat_->checkpointer->Close();
  maintenance_.Join();
  health_.Close();
  seat_->heartbeat.Close();
}

Status Stay::CheckWritable() const {
  STELE_RETURN_IF_ERROR(seat_->lease.Check());
  return log_->stall();
}

Status Stay::Empty(Duration timeout) {
  seat_->heartbeat.Report([](NodeRecord& record) { record.ready = false; });
  seat_->heartbeat.BeatNow();
  drainer_.Leave();
  const auto is_empty = [this](const ClusterState& state) {
    const NodeEntry* own = state.FindNode(seat_->id);
    return own != nullptr && !own->record.ready && !state.owned.contains(seat_->id);
  };
  const Duration lease = seat_->options.lease;
  const Instant deadline = seat_->Now() + timeout;
  for (int failures = 0; !seat_->Await(std::min(lease, deadline - seat_->Now()), is_empty);) {
    STELE_RETURN_IF_ERROR(seat_->lease.CheckNotEnded());
    Status able = CheckWritable();
    failures = able.ok() ? 0 : failures + 1;
    if (failures == kHopelessAfter) return able;
    if (seat_->Now() < deadline) continue;
    return Fail(Code::kDeadlineExceeded, "{} tablets were not handed over in time",
                seat_->map.Read([this](const auto& state) { return state.CountOwned(seat_->id); }));
  }
  // Writes that were flushed may still be waiting for the log to answer them.
  (void)log_->Wait({.synced = log_->end()});
  (void)seat_->progress.MarkOwnCommits();
  return {};
}

Result<std::vector<std::string>> Stay::PinnedFiles() {
  const std::set<std::string> pinned = files_.Pinned();
  // A file that has lost its pin must not gain a reference later.
  STELE_RETURN_IF_ERROR(seat_->catalog.Settle());
  return std::vector(pinned.begin(), pinned.end());
}

std::vector<TabletInfo> Stay::HostedTablets(TableId table) const {
  std::vector<TabletInfo> tablets;
  const std::shared_ptr<const TableRoutes> routes = routes_.Find(table);
  if (routes == nullptr) return tablets;
  for (const Route& route : routes->routes) {
    // The catalog knows more of one that is stopped.
    if (route.tablet != nullptr && !route.tablet->IsStopped()) tablets.push_back(InfoOf(route));
  }
  return tablets;
}

Result<std::vector<HeldTablet>> Stay::HeldTablets() const {
  STELE_RETURN_IF_ERROR(CheckReadable());
  const Status writable = CheckWritable();
  const Status changing = Fail(Code::kUnavailable, "it is still changing hands or shape");
  std::vector<HeldTablet> tablets;
  for (const TableId table : routes_.Tables()) {
    const std::shared_ptr<const TableRoutes> routes = routes_.Find(table);
    if (routes == nullptr) continue;
    for (const Route& route : routes->routes) {
      if (route.tablet != nullptr) {
        tablets.push_back({table, route.id, static_cast<bool>(route.tablet->Read()),
                           IsServing(*route.tablet, seat_->id, 0) ? writable : changing});
      } else if (route.id != 0) {
        tablets.push_back({table, route.id, false, route.damage});
      }
    }
  }
  return tablets;
}

// The clock of a suspended machine stands still, so its lease can seem to hold past its eviction.
Status Stay::JudgeStoreFailure(const Status& failure) {
  health_.Suspect();
  if (failure.code() != Code::kNotFound) return failure;
  STELE_ASSIGN_OR_RETURN(const auto own, seat_->parts.catalog.Get(NodeKey(seat_->id)));
  return own ? failure : Fail(Code::kUnavailable, "this node {}", kEvicted);
}

Status Stay::Report() {
  if (seat_->lease.ended()) return {};
  if (log_->failed())
    seat_->lease.End(fmt::format("has lost its log: {}", log_->cause().message()));
  const Status format = seat_->map.Read([](const ClusterState& state) { return state.format; });
  if (format.code() == Code::kNewerFormat) {
    seat_->lease.End(fmt::format("must stop, since {}", format.message()));
  }
  const Health::Verdict health = health_.Judge();
  if (health.must_resign) {
    seat_->lease.End(fmt::format("has given up its tablets, since others fare better: {}",
                                 health.trouble.message()));
  }
  LoadReading load = gauge_.Read(routes_, seat_->Now());
  seat_->heartbeat.Report([&](NodeRecord& record) {
    record.rate = load.rate;
    record.hottest = std::move(load.hottest);
    record.unflushed_bytes = budget_.unflushed_bytes();
    record.compacting = orders_.compacting();
    record.trouble = health.trouble.message();
    record.probes_passed = health.probes_passed;
  });
  handover_.DropStaleWarmth();
  return health.trouble;
}

Status Stay::Maintain() {
  if (!CheckWritable().ok()) return {};
  if (const Instant now = seat_->Now(); now >= round_at_) {
    round_at_ = now + seat_->options.lease * kRoundPeriod;
    node_.ConsiderAll();
  }
  // The end is read first: a write that the loop misses is appended after it.
  LogPosition floor = log_->end();
  if (floor > floor_) {
    for (const std::shared_ptr<Tablet>& tablet : routes_.Tablets()) {
      if (tablet->log_id() == seat_->id) floor = std::min(floor, tablet->LogStart());
    }
  }
  STELE_RETURN_IF_ERROR(seat_->progress.MarkOwnCommits());
  if (floor <= floor_) return {};
  STELE_RETURN_IF_ERROR(log_->Wait({.synced = floor}));
  STELE_RETURN_IF_ERROR(log_->Release(floor));
  floor_ = floor;
  return {};
}

}  // namespace stele
