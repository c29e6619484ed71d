// What the permits of one node share: its users as of now, and the services that they guard.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include "access/audit_log.h"
#include "access/token.h"
#include "access/user.h"
#include "base/executor.h"
#include "base/repeater.h"
#include "base/shared_round.h"
#include "service/backing.h"

namespace stele {
struct Blocker;
}

namespace stele::access {

// No decision is reused for longer. That is how a node comes to obey a rename made through another,
// and stops serving on rights that it can no longer keep up with.
inline constexpr std::chrono::milliseconds kDecisionLife{250};

// Thread-safe.
class Authority {
 public:
  // `backing` checks nothing. Its parts outlive this, and it has settings.
  Authority(const Backing& backing, Clock& clock, AuditLog::Sink audit);

  const Backing& backing() const { return backing_; }
  AuditLog& audit() { return audit_; }

  // These return null if there is none, and never wait for long.
  std::shared_ptr<const User> FindUser(std::string_view name) const;
  std::shared_ptr<const User> FindHolder(const TokenPrint& token) const;

  // It rises whenever earlier decisions must not be reused. Read it before making one.
  uint64_t generation() const { return generation_.load(std::memory_order_acquire); }
  void ForgetDecisions() { ++generation_; }
  // Once this returns, decisions follow every grant and name that was complete before it.
  Status CatchUp();

  // Ends in the background a transaction that is over, as a client would that had the rights.
  void SettleSoon(const Blocker& blocker);

 private:
  struct Roster {
    std::map<std::string_view, std::shared_ptr<const User>> by_name;
    std::multimap<uint64_t, std::shared_ptr<const User>> by_token;
  };

  std::shared_ptr<const Roster> roster() const;
  void Follow(const SettingMap& settings);
  void Tick();

  // Apart from what is written often, since every call reads it.
  alignas(64) std::atomic<uint64_t> generation_ = 1;
  const Backing backing_;
  alignas(64) mutable std::mutex mutex_;
  std::shared_ptr<const Roster> roster_ = std::make_shared<Roster>();
  AuditLog audit_;
  SharedRound catching_up_;  // However many are refused, the catalog sees one at a time.

  std::atomic<size_t> unsettled_ = 0;
  ThreadPool settlers_{"stele-settle", 4};
  Repeater ticker_{"stele-access", kDecisionLife, [this] { Tick(); }};
  TaskScope tasks_;
  std::shared_ptr<void> watch_;
};

}  // namespace stele::access
