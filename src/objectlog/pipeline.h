// Pipelined group commit. Records gather in groups, each group becomes the next numbered object,
// and objects are acknowledged in the order of their numbers.
//
//   acknowledged_ <= sent_ <= end_
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <vector>

#include "objectlog/roller.h"

namespace stele::objectlog {

// Thread-safe. What it shares with ObjectLog means the same.
class Pipeline {
 public:
  using Callback = std::function<void(const Status&)>;

  Pipeline(const ObjectLogParts& parts, const ObjectLogOptions& options, const LogRecord& record);

  // Each needs a thread, and the first as many as the pipeline is deep. They return once it fails.
  void RunPuts();
  void RunTimer();
  void RunRoller() { roller_.Run(); }
  void RunRecorder() { recorder_.Run(); }

  Result<LogPosition> Append(TabletId tablet, std::string_view record);
  Status Wait(LogPosition goal);
  void Notify(LogPosition goal, Callback done);
  void Release(LogPosition floor);
  // Does nothing if it has failed already.
  void FailWith(const Status& cause);

  LogPosition end() const { return end_; }
  LogPosition acknowledged() const { return acknowledged_; }
  bool failed() const { return failed_; }
  const Status& cause() const { return cause_; }
  Status stall() const;

 private:
  using Lock = std::unique_lock<std::mutex>;
  static constexpr Instant kNever = Instant::max();

  struct Group {
    // Records in a row that are of one tablet.
    struct Run {
      TabletId tablet = 0;
      LogPosition end = 0;
    };

    Buffer bytes;  // Room for a header and an entry, then the records as they came.
    std::vector<Run> runs;
    Instant opened;
  };

  struct Put {
    Instant stalls_at;
    Status failure;  // Of the last try.
    bool landed = false;
    Object object;  // Once it has landed.
  };

  struct Waiter {
    LogPosition goal = 0;
    Callback done;
    Status outcome;
  };

  Instant Now() const { return parts_.runtime.clock.Now(); }
  void OnRolled(const Layout& layout);
  static Object Build(const Header& header, Group& group);
  Status TryPut(const Object& object);

  // These require mutex_. What takes the lock lets go of it for a time.
  void OpenGroup(size_t record_bytes);
  void Want(LogPosition goal);
  bool IsHeldBack() const;
  Instant NextPutAt() const;
  // Follows every change that may bring a put, a stall or its end nearer.
  void Schedule();
  void PutNext(Lock& lock);
  void Acknowledge();
  void SetFailure(const Status& cause);
  bool Settled(LogPosition goal) const { return goal <= acknowledged_ || failed_ || stalled_; }
  Status Outcome(LogPosition goal) const;
  std::string DescribeStall() const;
  void CallBack(Lock& lock);
  Instant StallsAt() const { return puts_.empty() ? hold_stalls_at_ : puts_.front().stalls_at; }

  const ObjectLogParts parts_;
  const ObjectLogOptions options_;
  const LogId log_;
  Recorder recorder_;
  Roller roller_;

  mutable std::mutex mutex_;  // Guards all that follows; the atomics may be read without it.
  std::condition_variable put_due_;
  std::condition_variable alarm_moved_;
  std::condition_variable settled_;
  std::condition_variable has_failed_;
  std::atomic<LogPosition> end_ = 0;
  std::atomic<LogPosition> acknowledged_ = 0;
  std::atomic<bool> stalled_ = false;
  std::atomic<bool> failed_ = false;
  Status cause_;  // Set once, before `failed_`; it needs no mutex after that.

  std::deque<Group> groups_;  // Only the last is still being filled.
  std::vector<Buffer> spare_buffers_;
  size_t last_group_bytes_ = 0;
  LogPosition sent_ = 0;  // Where the first group starts.
  uint64_t next_number_ = 0;
  std::deque<Put> puts_;  // Of the numbers just below that, which are not yet acknowledged.
  Instant last_put_at_;
  Duration put_time_{};  // A moving average.

  // Where the loose objects start, which the roller has yet to deal with.
  uint64_t first_loose_ = 0;
  LogPosition loose_start_ = 0;
  Instant hold_stalls_at_ = kNever;

  std::vector<Waiter> waiters_;
  LogPosition wanted_ = 0;  // The furthest goal so far.
  Instant alarm_ = kNever;
};

}  // namespace stele::objectlog
