// Tells a node whose own way to the stores is broken from one whose stores are down for everybody.
// The first should give up its tablets. For the second that would only start a storm.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>

#include "cluster/loop.h"
#include "cluster/seat.h"

namespace stele {

// Each node probes the stores now and then, and often while any node is in trouble. Its heartbeat
// counts the probes that passed, so one in trouble can see whether another is doing better.
class Health {
 public:
  struct Verdict {
    Status trouble;
    uint64_t probes_passed = 0;
    bool must_resign = false;
  };

  // What it is given outlives it.
  Health(Seat& seat, const ObjectLog& log);

  void Start() { prober_.Start(seat_.options.lease / 2); }
  void Close() { prober_.Join(); }
  // Has it probe soon. Thread-safe, and cheap.
  void Suspect() { suspected_ = true; }
  // For one thread, about once a heartbeat. Never waits for a store.
  Verdict Judge();

 private:
  // A node that has been passing probes while this one is in trouble.
  struct Witness {
    uint64_t passed = 0;
    int rises = 0;
    Instant first_rise;
    Instant last_rise;
  };

  Status ProbeIfDue();
  void NoteProbing(const SharedStore& store);
  Status Trouble();
  bool HasWitness();

  Seat& seat_;
  const ObjectLog& log_;
  std::atomic<bool> suspected_ = false;
  std::atomic<uint64_t> passed_ = 0;
  Instant routine_at_;
  std::map<NodeId, Witness> witnesses_;

  std::mutex mutex_;
  Status last_probe_;
  const SharedStore* probing_ = nullptr;
  Instant probing_since_;
  Loop prober_;
};

}  // namespace stele
