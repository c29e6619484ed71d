#include "objectlog/pipeline.h"

#include <algorithm>

#include "base/errors.h"
#include "metrics/meters.h"

namespace stele::objectlog {
namespace {

constexpr Duration kGatherTime = std::chrono::milliseconds(10);
constexpr uint64_t kBytesPerStallPeriod = uint64_t{64} << 20;
constexpr size_t kGroupFrontBytes = kHeaderBytes + kEntryBytes;
constexpr size_t kSpareBuffers = 3;

// Only a single record makes a group bigger.
size_t MaxGroupBytes(const ObjectLogOptions& options) { return options.roll_bytes / 8; }
// So many are put without waiting for more. With a batch's remainder, they still average big.
size_t EagerBytes(const ObjectLogOptions& options) { return 2 * BigObjectBytes(options); }

}  // namespace

Pipeline::Pipeline(const ObjectLogParts& parts, const ObjectLogOptions& options,
                   const LogRecord& record)
    : parts_(parts),
      options_(options),
      log_(record.id),
      recorder_(parts, record,
                [this] { FailWith(Status(Code::kUnavailable, "it was sealed by another node")); }),
      roller_(parts, options, record.id, recorder_,
              [this](const Layout& layout) { OnRolled(layout); }) {}

Result<LogPosition> Pipeline::Append(TabletId tablet, std::string_view record) {
  if (record.size() > kMaxLogRecordBytes) {
    return Invalid("a log record of {} bytes is over the limit of {}", record.size(),
                   kMaxLogRecordBytes);
  }
  const size_t most_bytes = 2 * kMaxVarintBytes + record.size();
  const Lock lock(mutex_);
  if (failed_) return Fail(Code::kUnavailable, "the log failed: {}", cause_.message());
  const bool opens =
      groups_.empty() || groups_.back().bytes.size() + most_bytes > MaxGroupBytes(options_);
  if (opens) OpenGroup(most_bytes);
  Group& group = groups_.back();
  char* const start = group.bytes.Room(most_bytes);
  char* const end = StoreBytes(StoreVarint(StoreVarint(start, end_), record.size()), record);
  group.bytes.EndAt(end);
  const LogPosition before = end_;
  const LogPosition position = before + static_cast<uint64_t>(end - start);
  end_.store(position, std::memory_order_release);
  if (group.runs.empty() || group.runs.back().tablet != tablet) group.runs.push_back({tablet});
  group.runs.back().end = position;
  const uint64_t eager = EagerBytes(options_);
  if (opens || (position - sent_ >= eager && before - sent_ < eager)) Schedule();
  return position;
}

void Pipeline::OpenGroup(size_t record_bytes) {
  Group& group = groups_.emplace_back();
  group.opened = Now();
  if (!spare_buffers_.empty()) {
    group.bytes = std::move(spare_buffers_.back());
    spare_buffers_.pop_back();
  }
  // It is likely to be as big as the last, and growing would copy it.
  const size_t bytes = std::max(record_bytes, std::min(last_group_bytes_, MaxGroupBytes(options_)));
  group.bytes.EndAt(group.bytes.Room(kGroupFrontBytes + bytes) + kGroupFrontBytes);
}

Status Pipeline::Wait(LogPosition goal) {
  if (goal <= acknowledged_) return {};
  Lock lock(mutex_);
  Want(goal);
  settled_.wait(lock, [&] { return Settled(goal); });
  return Outcome(goal);
}

void Pipeline::Notify(LogPosition goal, Callback done) {
  Lock lock(mutex_);
  Want(goal);
  if (!Settled(goal)) {
    waiters_.push_back({goal, std::move(done)});
    return;
  }
  const Status outcome = Outcome(goal);
  lock.unlock();
  done(outcome);
}

void Pipeline::Want(LogPosition goal) {
  STELE_CHECK(goal <= end_);
  const bool is_first = wanted_ <= sent_ && goal > sent_;
  wanted_ = std::max(wanted_, goal);
  if (is_first) Schedule();
}

void Pipeline::Release(LogPosition floor) {
  const Lock lock(mutex_);
  STELE_CHECK(floor <= acknowledged_);
  roller_.Release(floor);
}

// This is what bounds a recovery, and the roller's memory, if the roller cannot keep up.
bool Pipeline::IsHeldBack() const {
  return next_number_ - first_loose_ >= 2 * options_.roll_objects + options_.pipeline_depth ||
         (sent_ - loose_start_) / 4 >= options_.roll_bytes;
}

Instant Pipeline::NextPutAt() const {
  if (groups_.empty() || puts_.size() >= options_.pipeline_depth || IsHeldBack()) return kNever;
  if (end_ - sent_ >= EagerBytes(options_)) return Instant::min();
  const bool is_wanted = wanted_ > sent_;
  if (puts_.empty()) return is_wanted ? Instant::min() : groups_.front().opened + kGatherTime;
  if (!is_wanted) return kNever;
  // A small put beside others costs a request, which only a slow store repays in time saved.
  const auto depth = static_cast<Duration::rep>(options_.pipeline_depth);
  return last_put_at_ + std::max(kGatherTime, put_time_ / depth);
}

void Pipeline::Schedule() {
  if (failed_) return;
  const Instant now = Now();
  if (groups_.empty() || !puts_.empty() || !IsHeldBack()) {
    hold_stalls_at_ = kNever;
  } else if (hold_stalls_at_ == kNever) {
    hold_stalls_at_ = now + options_.stall_after;
  }
  if (StallsAt() > now) stalled_ = false;
  Instant alarm = stalled_ ? kNever : StallsAt();
  if (const Instant due = NextPutAt(); due <= now) {
    put_due_.notify_one();
  } else {
    alarm = std::min(alarm, due);
  }
  // An alarm that is no longer needed is left to ring, which costs less than moving it each time.
  if (alarm >= alarm_) return;
  alarm_ = alarm;
  alarm_moved_.notify_one();
}

void Pipeline::RunTimer() {
  Lock lock(mutex_);
  while (!failed_) {
    if (alarm_ == kNever) {
      alarm_moved_.wait(lock);
    } else if (const Instant now = Now(); alarm_ > now) {
      alarm_moved_.wait_for(lock, alarm_ - now);
    } else {
      alarm_ = kNever;
      const bool stalls = !stalled_ && StallsAt() <= Now();
      if (stalls) stalled_ = true;
      Schedule();
      if (!stalls) continue;
      const std::string warning = DescribeStall();
      CallBack(lock);
      lock.unlock();
      parts_.runtime.warn(warning);
      lock.lock();
    }
  }
}

void Pipeline::RunPuts() {
  Lock lock(mutex_);
  while (true) {
    put_due_.wait(lock, [this] { return failed_ || NextPutAt() <= Now(); });
    if (failed_) return;
    PutNext(lock);
    CallBack(lock);
  }
}

void Pipeline::PutNext(Lock& lock) {
  Group group = std::move(groups_.front());
  groups_.pop_front();
  const Header header{.id = ObjectId::Numbered(log_, next_number_),
                      .start = sent_,
                      .end = group.runs.back().end,
                      .vouched = next_number_ - puts_.size()};
  ++next_number_;
  sent_ = header.end;
  last_group_bytes_ = group.bytes.size();
  const Instant started = last_put_at_ = Now();
  const auto periods = static_cast<Duration::rep>(1 + last_group_bytes_ / kBytesPerStallPeriod);
  Put& put = puts_.emplace_back();  // It stays in place until it has landed.
  put.stalls_at = started + options_.stall_after * periods;
  Schedule();
  lock.unlock();

  Object object = Build(header, group);
  group.bytes.Reset(2 * MaxGroupBytes(options_));
  std::minstd_rand random(header.id.first + log_);
  lock.lock();
  if (group.bytes.capacity() > 0 && spare_buffers_.size() < kSpareBuffers) {
    spare_buffers_.push_back(std::move(group.bytes));
  }
  for (unsigned failures = 0; !failed_; ++failures) {
    lock.unlock();
    Status status = TryPut(object);
    lock.lock();
    if (status.ok()) {
      put_time_ += (std::min<Duration>(Now() - started, std::chrono::seconds(1)) - put_time_) / 8;
      put.landed = true;
      put.object = std::move(object);
      return Acknowledge();
    }
    if (status.code() == Code::kAlreadyExists) {
      return SetFailure(Fail(Code::kUnavailable, "it was sealed by another node, at {}",
                             parts_.store.UrlOf(header.id.Name())));
    }
    put.failure = std::move(status);
    has_failed_.wait_for(lock, RepeatDelay(failures, random), [this] { return failed_.load(); });
  }
}

// Leaves `group.bytes` to be used again, unless the object takes it.
Object Pipeline::Build(const Header& header, Group& group) {
  // The roller keeps the object for a while, so it must not bring much spare room along.
  if (group.runs.size() == 1 && group.bytes.size() >= group.bytes.capacity() / 2) {
    return BuildInPlace(header, group.runs.front().tablet, std::move(group.bytes));
  }
  const std::string_view records = group.bytes.view().substr(kGroupFrontBytes);
  std::vector<Slice> slices;
  slices.reserve(group.runs.size());
  LogPosition start = header.start;
  for (const Group::Run& run : group.runs) {
    slices.push_back({run.tablet, run.end, records.substr(start - header.start, run.end - start)});
    start = run.end;
  }
  return BuildObject(header, std::move(slices));
}

Status Pipeline::TryPut(const Object& object) {
  STELE_RETURN_IF_ERROR(parts_.runtime.failures.Reach(FailurePoint::kLogWrite));
  metrics::Meters* const meters = parts_.runtime.meters;
  STELE_RETURN_IF_ERROR(metrics::Timed(meters, metrics::Work::kLogSync, [&] {
    return parts_.store.PutIfAbsent(object.header.id.Name(), object.bytes.view());
  }));
  if (meters != nullptr) meters->log_bytes.Add(object.header.end - object.header.start);
  return parts_.runtime.failures.Reach(FailurePoint::kLogSync);
}

// Never past a put that has not landed, since a seal may take its place.
void Pipeline::Acknowledge() {
  for (; !failed_ && !puts_.empty() && puts_.front().landed; puts_.pop_front()) {
    acknowledged_ = puts_.front().object.header.end;
    roller_.Add(std::move(puts_.front().object));
  }
  Schedule();
}

void Pipeline::OnRolled(const Layout& layout) {
  const Lock lock(mutex_);
  first_loose_ = layout.first_loose;
  loose_start_ = layout.loose_start;
  Schedule();
}

void Pipeline::FailWith(const Status& cause) {
  Lock lock(mutex_);
  SetFailure(cause);
  CallBack(lock);
}

void Pipeline::SetFailure(const Status& cause) {
  if (failed_) return;
  cause_ = cause;
  failed_ = true;
  stalled_ = false;
  groups_.clear();
  roller_.Stop();
  recorder_.Stop();
  put_due_.notify_all();
  alarm_moved_.notify_all();
  has_failed_.notify_all();
}

Status Pipeline::Outcome(LogPosition goal) const {
  if (goal <= acknowledged_) return {};
  if (failed_) return Fail(Code::kOutcomeUnknown, "the log failed: {}", cause_.message());
  return Status(Code::kOutcomeUnknown, DescribeStall());
}

Status Pipeline::stall() const {
  if (!stalled_) return {};
  const Lock lock(mutex_);
  return stalled_ ? Status(Code::kUnavailable, DescribeStall()) : Status();
}

std::string Pipeline::DescribeStall() const {
  const Status failure = puts_.empty() ? roller_.trouble() : puts_.front().failure;
  return fmt::format("the log in {} has stalled{}: {}", parts_.store.url(),
                     puts_.empty() ? ", waiting to roll its objects" : "",
                     failure.ok() ? "no answer has come" : failure.message());
}

void Pipeline::CallBack(Lock& lock) {
  std::vector<Waiter> settled;
  size_t kept = 0;
  for (Waiter& waiter : waiters_) {
    if (Settled(waiter.goal)) {
      settled.push_back({waiter.goal, std::move(waiter.done), Outcome(waiter.goal)});
    } else {
      std::swap(waiters_[kept++], waiter);
    }
  }
  waiters_.resize(kept);
  lock.unlock();
  settled_.notify_all();
  for (const Waiter& waiter : settled) waiter.done(waiter.outcome);
  settled.clear();
  lock.lock();
}

}  // namespace stele::objectlog
