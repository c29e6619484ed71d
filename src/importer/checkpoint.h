// What is left of an unfinished copy. It is an attribute of the target, so that it follows the
// table to other machines and through renames, and goes when the table does.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "importer/target.h"

namespace stele::importer {

inline constexpr const char* kCheckpointAttribute = "stele.import";

struct Checkpoint {
  // A cell that was copied. A table keeps its attributes when it is emptied, but not these.
  struct Witness {
    std::string row;
    Timestamp timestamp = 0;
  };

  std::string source;  // Its identity.
  std::optional<std::chrono::milliseconds> since;
  std::chrono::milliseconds began{};
  uint64_t families = 0;       // FamiliesOf the target that rows went to, once any have.
  std::vector<KeyRange> left;  // Ascending. All other rows are durable.
  std::vector<Witness> witnesses;

  // If the ranges are too long for an attribute, it says that more is left than is.
  std::string Encode() const;
  // Nothing if the table has none, or it makes no sense. One of a later format is kNewerFormat.
  static Result<std::optional<Checkpoint>> Of(const TableSchema& schema);

  // False if the table has lost what was copied, or has a family that was not.
  Result<bool> IsBorneOut(const Description& from, const Target& target) const;
};

// A hash of the target's ids for the source's families. One that is dropped and added again has
// another id. REQUIRES: the target has them all.
uint64_t FamiliesOf(const Description& source, const Target& target);

// Nothing removes it.
Status SaveCheckpoint(const Database& db, const std::string& path, const Target& target,
                      const std::optional<Checkpoint>& checkpoint);

}  // namespace stele::importer
