// What a write asks for.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "stele/types.h"

namespace stele {

struct Operation;

// The versions that a delete removes.
struct Versions {
  TimeRange time;
  bool ends_now = false;  // Replaces time.max by the server's clock.

  Versions() = default;  // All, future ones included.
  Versions(TimeRange range) : time(range) {}
  static Versions UpToNow() {
    Versions versions;
    versions.ends_now = true;
    return versions;
  }
};

// For an increment or append that keeps the version it read.
struct NewVersion {
  TimeRange read;  // The newest version in this range is the one read.
  std::optional<std::chrono::microseconds> ttl;  // Without one, it has that of the version read.
  std::optional<Timestamp> timestamp;            // For when there is none to read, in place of now.
};

// Changes to one row. They apply in order, all or none, and retention is applied to the result.
// Operations without a timestamp share one from the server's clock. A delete hides only what was
// written before it, whatever the timestamps. Arguments are copied, and checked when applied.
class Mutation {
 public:
  // With a `unit`, timestamps are converted from it to the table's. One in a coarser unit stands
  // for its whole interval; a put's in a finer unit must be a whole number of the table's.
  explicit Mutation(std::string_view row, std::optional<TimeUnit> unit = std::nullopt);

  // Starts again on another row, keeping the unit and the memory.
  Mutation& Reset(std::string_view row);

  // Replaces a version with the same timestamp. On a counter, sets it from 8 bytes.
  Mutation& Put(std::string_view family, std::string_view qualifier, std::string_view value,
                std::optional<Timestamp> timestamp = std::nullopt);
  // A put that disappears `ttl` after its timestamp. Plain families only, and not in raw tables.
  Mutation& PutExpiring(std::string_view family, std::string_view qualifier, std::string_view value,
                        std::chrono::microseconds ttl,
                        std::optional<Timestamp> timestamp = std::nullopt);
  // Folds `operand` into a counter, sum, min or max without reading it. Sums wrap.
  Mutation& Add(std::string_view family, std::string_view qualifier, int64_t operand,
                std::optional<Timestamp> timestamp = std::nullopt);

  // These two read the column's newest version (a missing one is 0, or empty), write the result
  // at the later of its timestamp and now, and return it. The family must be plain and newest
  // first, or for Increment a counter. In one mutation, they cannot follow a put, add or delete
  // that touches the same column.
  Mutation& Increment(std::string_view family, std::string_view qualifier, int64_t amount);
  Mutation& Append(std::string_view family, std::string_view qualifier, std::string_view suffix);
  // The same, but they write after the version that they read, even if that is ahead of the clock.
  // So that a hot counter does not outrun the clock, a family that keeps one version is spared that
  // for a version of this very moment.
  Mutation& Increment(std::string_view family, std::string_view qualifier, int64_t amount,
                      const NewVersion& version);
  Mutation& Append(std::string_view family, std::string_view qualifier, std::string_view suffix,
                   const NewVersion& version);

  // A counter goes whole or not at all: a delete whose range may cut its history is refused.
  Mutation& DeleteColumn(std::string_view family, std::string_view qualifier,
                         Versions versions = {});
  // Deletes the first version that the column had before this mutation. Another of these deletes
  // the second, and so on.
  Mutation& DeleteFirstVersion(std::string_view family, std::string_view qualifier);
  Mutation& DeleteFamily(std::string_view family, Versions versions = {});
  Mutation& DeleteRow(Versions versions = {});

  std::string_view row() const { return row_; }
  bool empty() const { return used_ <= 1; }
  // Roughly what it takes in a request.
  size_t bytes() const { return row_.size() + used_; }

 private:
  friend class MutationAccess;

  Mutation& Record(const Operation& operation);

  std::string row_;
  std::string operations_;  // Only the first `used_` bytes count.
  size_t used_ = 1;
  size_t family_offset_ = 0;  // Where in operations_ the latest family is named; 0 if nowhere.
  size_t family_bytes_ = 0;
};

}  // namespace stele
