// A server's threads work in one of two lanes. While cores are reserved, only the express lane may
// use them, so a short read finds a core free however much bulk work there is. It can be kept to
// them too, since the kernel often wakes a thread behind another, on the core where it last ran.
//
// This rests on affinity rather than on priorities. It needs no privilege to undo, it holds against
// any scheduler, and a bulk thread that has a lock is never starved.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <map>
#include <mutex>
#include <optional>

#include "base/clock.h"

namespace stele {

enum class CoreLane : uint8_t { kBulk, kExpress };

// What a thread knows of its own lane.
struct ThreadLane {
  std::optional<CoreLane> entered;
  // A network thread for bulk connections stays in its lane, whatever it serves.
  bool is_always_bulk = false;
  bool serves_flood = false;  // In its latest call.
  // A thread that must not wait has served a bulk call. It clears this, and moves the connection.
  bool met_bulk_call = false;
};
inline thread_local constinit ThreadLane this_thread_lane;

// Processor time.
struct LaneTimes {
  Duration express{};
  Duration bulk{};
};

// For one process. A thread is in the bulk lane until it enters the other. Thread-safe.
class CoreReserve {
 public:
  CoreReserve() = default;
  CoreReserve(const CoreReserve&) = delete;
  CoreReserve& operator=(const CoreReserve&) = delete;
  ~CoreReserve() { Reserve(0); }

  // Keeps the bulk lane off that many cores, but leaves it one. With `apart`, it keeps the express
  // lane off the rest. A thread starts with the cores of the one that made it, so call this again
  // now and then.
  void Reserve(size_t cores, bool apart = false);
  // Since the last call.
  LaneTimes TakeTimes();
  // For a new thread, so that it does not work on its maker's cores until the next Reserve.
  static void StartInBulkLane();

  // For the calling thread.
  void Enter(CoreLane lane) {
    if (this_thread_lane.entered != lane) [[unlikely]]
      Switch(lane);
  }

 private:
  struct ExpressThread {
    clockid_t clock = 0;
    Duration counted{};
  };

  void Switch(CoreLane lane);
  void Count(ExpressThread& thread);

  // A process has one set of cores. The mutex guards all that follows.
  static inline constinit std::mutex mutex_;
  static inline size_t reserved_ = 0;
  bool apart_ = false;
  std::map<pid_t, ExpressThread> express_;
  Duration express_time_{};
  Duration counted_{};  // Of the whole process.
};

}  // namespace stele
