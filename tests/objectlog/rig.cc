#include "objectlog/rig.h"

#include <thread>

#include "objectlog/object_format.h"

namespace stele::test {

std::string NameOf(uint64_t number) { return objectlog::ObjectId::Numbered(kLog, number).Name(); }

bool IsPutOf(const Request& request, uint64_t number) {
  return request.call == Call::kPutIfAbsent && request.name == NameOf(number);
}

bool IsRolled(const std::string& name) { return name.find('-') != std::string::npos; }

Status Down() { return Status(Code::kUnavailable, "it is down"); }

bool Eventually(const std::function<bool()>& condition) {
  const Instant deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return true;
}

Result<Records> Replayed(const ObjectLogParts& parts, const LogRecord& sealed,
                         const Positions& from) {
  Records records;
  STELE_RETURN_IF_ERROR(ReplayLog(parts, sealed, from, [&](TabletId id, std::string_view record) {
    records[id].emplace_back(record);
    return Status();
  }));
  return records;
}

void Gate::Pass() {
  std::unique_lock lock(mutex_);
  ++arrivals_;
  changed_.notify_all();
  changed_.wait(lock, [this] { return open_; });
}

void Gate::AwaitArrivals(int count) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return arrivals_ >= count; });
}

void Gate::Open() {
  const std::lock_guard lock(mutex_);
  open_ = true;
  changed_.notify_all();
}

World::World() { records.Initialize().OrThrow(); }

void World::Refer(LogId log) {
  TabletRecord tablet = records.FindTablet(1, 1)->value_or(TabletRecord{.table = 1, .id = 1});
  tablet.log = log;
  RecordChange change;
  change.Put(tablet);
  records.Commit(change).status().OrThrow();
}

std::vector<std::string> World::Names() const {
  std::vector<std::string> names;
  for (const ObjectInfo& object : objects->List("")) names.push_back(object.name);
  return names;
}

LogRecord World::Record() { return records.FindLog(kLog)->value_or(LogRecord()); }

Node::Node(World& world)
    : world_(world),
      runtime_{clock_, executor_, executor_, failures,
               [this](std::string_view message) { last_warning.Set(std::string(message)); }},
      store_(world.objects, [this](const Request& request) {
        const MemorySharedStore::Hook hook = on_request.Get();
        return hook ? hook(request) : request.apply();
      }) {}

void Node::Evict() {
  const std::lock_guard lock(fence_mutex_);
  evicted_ = true;
}

Result<std::optional<CatalogEntry>> Node::Get(const std::string& key) {
  return world_.catalog.Get(key);
}

Result<std::vector<CatalogEntry>> Node::List(const std::string& prefix) {
  return world_.catalog.List(prefix);
}

Result<Revision> Node::Commit(const CatalogTransaction& transaction) {
  const auto apply = [this, transaction]() -> Result<Revision> {
    const std::lock_guard lock(fence_mutex_);
    if (evicted_) return Status(Code::kUnavailable, "the node was evicted");
    return world_.catalog.Commit(transaction);
  };
  const CommitHook hook = on_commit.Get();
  return hook ? hook(apply) : apply();
}

Writer::Writer(const ObjectLogParts& parts, const ObjectLogOptions& options)
    : log_(StartObjectLog(parts, kLog, options).value()) {}

Result<LogPosition> Writer::Append(TabletId tablet, size_t bytes) {
  const std::lock_guard lock(mutex_);
  Entry entry{.tablet = tablet, .start = log_->end(), .bytes = fmt::format("{}.", entries_.size())};
  entry.bytes.resize(std::max(bytes, entry.bytes.size()), static_cast<char>(entries_.size()));
  STELE_ASSIGN_OR_RETURN(entry.end, log_->Append(tablet, entry.bytes));
  return entries_.emplace_back(std::move(entry)).end;
}

Status Writer::Write(TabletId tablet, size_t bytes) {
  STELE_ASSIGN_OR_RETURN(const LogPosition end, Append(tablet, bytes));
  return Wait(end);
}

Status Writer::Wait(LogPosition goal) {
  STELE_RETURN_IF_ERROR(log_->Wait({.synced = goal}));
  const std::lock_guard lock(mutex_);
  acknowledged_ = std::max(acknowledged_, goal);
  return {};
}

void Writer::WriteObjects(int count, size_t bytes) {
  for (int i = 0; i < count; ++i) Write(1 + i % 3, bytes).OrThrow();
}

LogPosition Writer::Send(TabletId tablet) {
  const LogPosition end = Append(tablet).value();
  log_->Notify({.synced = end}, [](const Status& /*outcome*/) {});
  return end;
}

Records Writer::Given(const Positions& from, LogPosition end) const {
  const std::lock_guard lock(mutex_);
  Records records;
  for (const Entry& entry : entries_) {
    const auto wanted = from.find(entry.tablet);
    if (wanted == from.end() || entry.start < wanted->second || entry.end > end) continue;
    records[entry.tablet].push_back(entry.bytes);
  }
  return records;
}

LogPosition Writer::EndOf(const Records& records) const {
  const std::lock_guard lock(mutex_);
  LogPosition end = 0;
  for (const auto& [tablet, own] : records) {
    end = std::max(end, entries_.at(std::stoull(own.back())).end);
  }
  return end;
}

LogPosition Writer::acknowledged() const {
  const std::lock_guard lock(mutex_);
  return acknowledged_;
}

Result<Records> Rig::TakeOver(const Positions& from) {
  owner_.Evict();
  STELE_ASSIGN_OR_RETURN(const LogRecord sealed, heir_.Seal());
  return Replayed(heir_.parts, sealed, from);
}

}  // namespace stele::test
