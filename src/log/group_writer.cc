// Group commit. There are two jobs, writing and syncing, and each is done by one thread at a time:
// whichever needs it first, be that a caller of Wait or a task that works for callers of Notify. A
// write takes every pending record and a sync covers every written one, so the threads that arrive
// meanwhile form the next group. Neither job holds the mutex, and they can overlap.
//
//   synced_ <= written_ <= end_
#include "log/group_writer.h"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "base/buffer.h"
#include "base/errors.h"
#include "metrics/meters.h"

namespace stele {
namespace {

constexpr Duration kWriteDelay = std::chrono::milliseconds(10);
constexpr Duration kSyncDelay = std::chrono::seconds(1);
// A group this big is written during the previous group's sync. A smaller one waits and grows.
constexpr uint64_t kOverlapBytes = uint64_t{256} << 10;
constexpr size_t kSpareFrames = 3;

class GroupWriter final : public LogWriter {
 public:
  GroupWriter(std::unique_ptr<SegmentWriter> segments, Executor& executor, size_t frame_bytes,
              metrics::Meters* meters)
      : segments_(std::move(segments)),
        executor_(executor),
        frame_bytes_(frame_bytes),
        meters_(meters) {}

  ~GroupWriter() override {
    tasks_.Close();
    Lock lock(mutex_);
    SetFailure(Status(Code::kUnavailable, "it was closed"));
    CallBack(lock, TakeSettled());
  }

  Result<LogPosition> Append(TabletId tablet, std::string_view record) override {
    if (record.size() > kMaxLogRecordBytes) {
      return Invalid("a log record of {} bytes is over the limit of {}", record.size(),
                     kMaxLogRecordBytes);
    }
    const size_t most_bytes = 2 * kMaxVarintBytes + record.size();
    Lock lock(mutex_);
    if (failed_) return Failure(Code::kUnavailable);
    if (pending_.empty() || pending_.back().size() + most_bytes > frame_bytes_) StartFrame();
    Buffer& frame = pending_.back();
    char* const start = frame.Room(most_bytes);
    char* const end = StoreBytes(StoreVarint(StoreVarint(start, tablet), record.size()), record);
    frame.EndAt(end);
    const LogPosition position = end_ + static_cast<uint64_t>(end - start);
    end_.store(position, std::memory_order_release);
    ArmWriteTimer();
    ArmSyncTimer();
    if (pending_.size() > 1) ScheduleAndUnlock(lock);
    return position;
  }

  Status Wait(LogGoal goal) override {
    Lock lock(mutex_);
    goal = WithOverlap(goal);
    while (!Settled(goal)) {
      if (Advance(lock, goal)) continue;
      (syncing_ && goal.written <= written_ ? sync_ended_ : write_ended_).wait(lock);
    }
    return Outcome(goal);
  }

  void Notify(LogGoal goal, std::function<void(const Status&)> done) override {
    Lock lock(mutex_);
    goal = WithOverlap(goal);
    if (Settled(goal)) {
      const Status outcome = Outcome(goal);
      lock.unlock();
      done(outcome);
      return;
    }
    waiters_.push_back({goal, std::move(done)});
    Want(goal);
    ScheduleAndUnlock(lock);
  }

  LogPosition end() const override { return end_; }
  uint64_t unwritten_bytes() const override {
    const LogPosition written = written_;  // First, so that the difference cannot be negative.
    return end_ - written;
  }
  bool failed() const override { return failed_; }
  const Status& cause() const override { return cause_; }

  Status Release(LogPosition floor) override { return segments_->Release(floor); }

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Waiter {
    LogGoal goal;
    std::function<void(const Status&)> done;
    Status outcome;
  };

  // Everything below is called with the mutex held. What takes the lock lets go of it for a time.

  bool Reached(LogGoal goal) const { return goal.written <= written_ && goal.synced <= synced_; }
  bool Settled(LogGoal goal) const { return failed_ || Reached(goal); }
  Status Outcome(LogGoal goal) const {
    return Reached(goal) ? Status() : Failure(Code::kOutcomeUnknown);
  }
  Status Failure(Code code) const { return Fail(code, "the log failed: {}", cause_.message()); }

  void SetFailure(const Status& cause) {
    if (failed_) return;
    cause_ = cause;
    failed_ = true;
    pending_.clear();
    write_ended_.notify_all();
    sync_ended_.notify_all();
  }

  LogGoal WithOverlap(LogGoal goal) const {
    STELE_CHECK(goal.written <= end_ && goal.synced <= end_);
    if (unwritten_bytes() >= kOverlapBytes) goal.written = std::max(goal.written, goal.synced);
    return goal;
  }

  bool CanWrite(LogGoal goal) const {
    return !failed_ && !writing_ &&
           (goal.written > written_ || (goal.synced > written_ && !syncing_));
  }
  bool CanSync(LogGoal goal) const {
    return !failed_ && !syncing_ && goal.synced > synced_ && goal.synced <= written_;
  }

  // Does I/O towards `goal`. Returns false if what it needs is up to another thread.
  bool Advance(Lock& lock, LogGoal goal) {
    if (!CanSync(goal)) {
      if (!CanWrite(goal)) return false;
      Write(lock, /*sync_follows=*/goal.synced > written_ || wanted_.synced > written_);
      std::vector<Waiter> settled = TakeSettled();
      if (!settled.empty() || !CanSync(goal)) {
        CallBack(lock, std::move(settled));
        return true;
      }
    }
    Sync(lock);
    CallBack(lock, TakeSettled());
    return true;
  }

  void Write(Lock& lock, bool sync_follows) {
    writing_ = true;
    in_flight_.swap(pending_);
    const LogPosition end = end_;
    vouched_ = synced_;
    const LogPosition synced = synced_;
    lock.unlock();
    Status status;
    for (Buffer& frame : in_flight_) {
      if (status.ok())
        status = segments_->Write({frame.data(), frame.size()}, synced, sync_follows);
      frame.Reset(2 * frame_bytes_);
    }
    lock.lock();
    for (Buffer& frame : in_flight_) {
      if (spare_frames_.size() < kSpareFrames) spare_frames_.push_back(std::move(frame));
    }
    in_flight_.clear();
    writing_ = false;
    if (!status.ok()) SetFailure(status);
    if (meters_ != nullptr && !status.ok()) meters_->Of(metrics::Work::kLogSync).failures.Add();
    if (meters_ != nullptr && !failed_) meters_->log_bytes.Add(end - written_);
    // After a failure nothing more is promised: the log may already have been replayed.
    if (!failed_) written_ = end;
    write_ended_.notify_all();
  }

  void Sync(Lock& lock) {
    syncing_ = true;
    const LogPosition written = written_;
    ScheduleAndUnlock(lock);
    const Status status =
        metrics::Timed(meters_, metrics::Work::kLogSync, [this] { return segments_->Sync(); });
    lock.lock();
    syncing_ = false;
    if (!status.ok()) SetFailure(status);
    if (!failed_) synced_ = written;
    sync_ended_.notify_all();
    ArmWriteTimer();
  }

  void StartFrame() {
    Buffer& frame = pending_.emplace_back();
    if (!spare_frames_.empty()) {
      frame = std::move(spare_frames_.back());
      spare_frames_.pop_back();
    }
    frame.EndAt(frame.Room(kFrameHeaderBytes) + kFrameHeaderBytes);
  }

  // Tasks aim at the earliest goals, which later arrivals cannot keep out of reach.
  void Want(LogGoal goal) {
    const auto lower = [](LogPosition& wanted, LogPosition position, LogPosition reached) {
      if (position > reached && (wanted == 0 || position < wanted)) wanted = position;
    };
    lower(wanted_.written, goal.written, written_);
    lower(wanted_.synced, goal.synced, synced_);
  }

  std::vector<Waiter> TakeSettled() {
    std::vector<Waiter> settled;
    wanted_ = {};
    size_t kept = 0;
    for (Waiter& waiter : waiters_) {
      if (Settled(waiter.goal)) {
        settled.push_back({waiter.goal, std::move(waiter.done), Outcome(waiter.goal)});
      } else {
        Want(waiter.goal);
        std::swap(waiters_[kept++], waiter);
      }
    }
    waiters_.resize(kept);
    return settled;
  }

  void CallBack(Lock& lock, std::vector<Waiter> settled) {
    if (settled.empty() && !WantsTask()) return;
    ScheduleAndUnlock(lock);  // First, so that the next group's I/O does not wait for callbacks.
    for (const Waiter& waiter : settled) waiter.done(waiter.outcome);
    settled.clear();
    lock.lock();
  }

  // A full frame is written without being asked for.
  LogGoal TaskGoal() const {
    return {pending_.size() > 1 ? end_.load() : wanted_.written, wanted_.synced};
  }

  // Clears `posted` once it runs. It needs no lock.
  template <typename Work>
  void Post(bool& posted, Duration delay, Work work) {
    tasks_.Post(
        executor_,
        [this, &posted, work] {
          Lock lock(mutex_);
          posted = false;
          if (!failed_) work(lock);
        },
        delay);
  }

  // Posts `work`, unless `posted` says that it already is.
  template <typename Work>
  void PostOnce(bool& posted, Duration delay, Work work) {
    if (!std::exchange(posted, true)) Post(posted, delay, work);
  }

  bool WantsTask() const { return !task_posted_ && (CanWrite(TaskGoal()) || CanSync(TaskGoal())); }

  // The task is posted last, or it would wake only to wait for the mutex.
  void ScheduleAndUnlock(Lock& lock) {
    const bool posts = WantsTask();
    if (posts) task_posted_ = true;
    lock.unlock();
    if (posts)
      Post(task_posted_, Duration::zero(), [this](Lock& its) { Advance(its, TaskGoal()); });
  }

  void ArmWriteTimer() {
    PostOnce(write_timer_armed_, kWriteDelay, [this](Lock& lock) { WriteUnasked(lock); });
  }

  void ArmSyncTimer() {
    PostOnce(sync_timer_armed_, kSyncDelay, [this](Lock& lock) {
      const LogGoal goal{.synced = end_};
      if (Reached(goal)) return;
      waiters_.push_back({goal, [](const Status& /*outcome*/) {}});
      Want(goal);
      Advance(lock, TaskGoal());
    });
  }

  // Writes the records that nobody waits for, or else an empty frame to vouch for the last sync.
  void WriteUnasked(Lock& lock) {
    if (writing_) return ArmWriteTimer();
    if (pending_.empty()) {
      if (vouched_ == synced_) return;
      StartFrame();
    }
    Write(lock, /*sync_follows=*/wanted_.synced > written_);
    CallBack(lock, TakeSettled());
  }

  const std::unique_ptr<SegmentWriter> segments_;
  Executor& executor_;
  const size_t frame_bytes_;
  metrics::Meters* const meters_;

  std::mutex mutex_;  // Guards all that follows; the atomics may be read without it.
  std::condition_variable write_ended_;
  std::condition_variable sync_ended_;
  std::atomic<LogPosition> end_ = 0;
  std::atomic<LogPosition> written_ = 0;
  LogPosition synced_ = 0;
  LogPosition vouched_ = 0;  // What the last frame said of `synced_`.
  std::atomic<bool> failed_ = false;
  Status cause_;  // Set once, before `failed_`; it needs no mutex after that.
  bool writing_ = false;
  bool syncing_ = false;

  std::vector<Buffer> pending_;    // Frames; only the last is still being filled.
  std::vector<Buffer> in_flight_;  // Belongs to the thread that is writing.
  std::vector<Buffer> spare_frames_;

  std::vector<Waiter> waiters_;
  LogGoal wanted_;  // The earliest unmet goal of each kind among `waiters_`, or 0.
  bool task_posted_ = false;
  bool write_timer_armed_ = false;
  bool sync_timer_armed_ = false;
  TaskScope tasks_;
};

}  // namespace

std::shared_ptr<LogWriter> NewGroupWriter(std::unique_ptr<SegmentWriter> segments,
                                          Executor& executor, size_t frame_bytes,
                                          metrics::Meters* meters) {
  return std::make_shared<GroupWriter>(std::move(segments), executor, frame_bytes, meters);
}

}  // namespace stele
