// The write-ahead log that all tablets of a node share. A node starts a new log each time that it
// starts, and whenever a write to its log fails.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "model/ids.h"
#include "stele/status.h"
#include "stele/types.h"

namespace stele {

inline constexpr size_t kMaxLogRecordBytes = size_t{1} << 30;

// A place between two records. It starts at 0, and grows by about the size of each record.
using LogPosition = uint64_t;

// How far the log must have got. `written` bytes survive the process; `synced` ones, a power cut.
struct LogGoal {
  LogPosition written = 0;
  LogPosition synced = 0;
};

// Commits records in groups. Thread-safe. After any failure, every later Append fails, and so does
// every wait for a goal that had not been reached.
class LogWriter {
 public:
  // Calls back every waiter first. Does not sync by itself.
  virtual ~LogWriter() = default;

  // Copies `record` into the next group and returns the position after it. Never does I/O or waits
  // for any. A record that nobody waits for is written within about 10 ms, and synced within about
  // a second. Fails, with kUnavailable and the cause, only if the log already has.
  virtual Result<LogPosition> Append(TabletId tablet, std::string_view record) = 0;

  // Returns once the goal is reached, doing the I/O on this thread if no other is at it. Fails with
  // kOutcomeUnknown and the cause: the records may or may not be replayed.
  virtual Status Wait(LogGoal goal) = 0;
  // The same through a callback, which runs at once if the outcome is known, and otherwise on the
  // thread that did the I/O, with no lock held. Never does I/O itself.
  virtual void Notify(LogGoal goal, std::function<void(const Status&)> done) = 0;

  // These three are cheap.
  virtual LogPosition end() const = 0;
  virtual uint64_t unwritten_bytes() const = 0;
  virtual bool failed() const = 0;
  // What made it fail. REQUIRES: failed().
  virtual const Status& cause() const = 0;

  // Lets the space before `floor` be reused. REQUIRES: the catalog holds that floor, unless the log
  // keeps its own record, and it is a position that end() or Append has returned, through which the
  // log is synced.
  virtual Status Release(LogPosition floor) = 0;
};

// Thread-safe.
class LogStore {
 public:
  using Visitor = std::function<Status(TabletId tablet, std::string_view record)>;

  virtual ~LogStore() = default;

  // Cheap: a log that is never written costs no I/O. It must not outlive this store.
  virtual Result<std::shared_ptr<LogWriter>> Create(LogId log) = 0;
  // Syncs the records after `floor`, and visits them in order, in bounded memory. A torn tail
  // ends the log. Damage to anything that is known to have been synced, or a missing segment, is
  // kCorruption naming the file, and a frame that it does not know is kNewerFormat. A log that was
  // never written is empty.
  virtual Status Replay(LogId log, LogPosition floor, const Visitor& visit) = 0;
  // The logs that take up space.
  virtual Result<std::vector<LogId>> List() = 0;
  virtual Status Delete(LogId log) = 0;
};

}  // namespace stele
