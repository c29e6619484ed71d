// What the workloads share. They only record what they see: chaos_checks.py judges it.
#pragma once

#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "stele/stele.h"

namespace stele::chaos {

// Every row of every table is 16 hex digits, so rows spread over all tablets.
std::string RowOf(uint64_t number);
// Monotonic, in nanoseconds.
int64_t Now();

// A file of lines. Thread-safe.
class History {
 public:
  explicit History(const std::filesystem::path& path);

  template <typename... Arguments>
  void Add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    const std::string line = fmt::format(format, std::forward<Arguments>(arguments)...);
    const std::lock_guard lock(mutex_);
    file_ << line << '\n';
  }
  void Flush();

 private:
  std::mutex mutex_;
  std::ofstream file_;
};

class Worker;

// Thread-safe, but for Spawn and Stop.
class Run {
 public:
  // A node has two addresses: the one that it advertises, which a partition can cut off, and one
  // that always reaches it, so that a node that is cut off still gets requests.
  Run(std::string advertised, std::string direct, std::filesystem::path folder, uint64_t seed);

  const std::filesystem::path& folder() const { return folder_; }
  // For setting up and for the last reads, when there are no faults.
  const Database& database() const { return database_; }
  Table CreateTable(std::string_view name, const TableSchema& schema) const;

  // Starts a thread that calls `step` over and over, with pauses of about `pause`.
  void Spawn(const std::string& table, std::chrono::milliseconds pause,
             std::function<void(Worker&)> step);
  // Returns when each thread has finished its step.
  void Stop();

  void Count(const std::string& event);
  // A JSON object of how often each event has happened.
  std::string Counts();
  // Counts and logs a failure. Returns "ok", "refused" (nothing was written) or "unknown".
  std::string_view Outcome(std::string_view call, const Status& status);

 private:
  friend class Worker;

  const std::string advertised_;
  const std::string direct_;
  const std::filesystem::path folder_;
  const uint64_t seed_;
  const Database database_;
  History errors_;

  std::mutex mutex_;
  std::map<std::string, uint64_t> counts_;
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> threads_;
};

// One thread's connection and randomness. It reconnects now and then, so that some workers know of
// a tablet's new owner while others still call the old one. Each connection has other options.
class Worker {
 public:
  Worker(Run& run, std::string table, uint64_t id);

  uint64_t id() const { return id_; }
  // From 0 up to but not including `end`.
  uint64_t Below(uint64_t end) { return random_() % end; }
  // A name that no other call of any worker returns.
  std::string Unique() { return fmt::format("{}.{}", id_, ++names_); }

  // Call before each use of the two below. Returns whether there is a connection.
  bool Connect();
  const Database& database() const { return connection_->database; }
  const Table& table() const { return connection_->table; }

 private:
  struct Connection {
    Database database;
    Table table;
    int64_t ends = 0;
  };

  Run& run_;
  const std::string table_;
  const uint64_t id_;
  std::mt19937_64 random_;
  uint64_t names_ = 0;
  std::unique_ptr<Connection> connection_;
};

}  // namespace stele::chaos
