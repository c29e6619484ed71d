// The table that a source goes into.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "importer/transfer.h"
#include "stele/database.h"

namespace stele::importer {

struct Target {
  Table table;
  TableSchema schema;
  TimeUnit source_unit;

  // kFailedPrecondition if it could not hold all that the source does.
  static Result<Target> Open(const Database& db, const Transfer& transfer);
  // Makes namespaces as needed.
  static Result<Target> Create(const Database& db, const Transfer& transfer,
                               const Attributes& attributes);

  // For a Mutation or a ScanSpec, so that its timestamps are the source's.
  std::optional<TimeUnit> unit() const {
    if (schema.unit == source_unit || schema.unit == TimeUnit::kRaw) return std::nullopt;
    return source_unit;
  }
};

// Writes cells with their own timestamps, so that none hides a later one that the target has. It
// fails rather than write a cell that the target would discard for its age.
class CellWriter : public CellSink {
 public:
  CellWriter(const Target& target, Tally& tally);

  Status Add(std::string_view row, const Cell& cell) override;
  // Makes all that was added durable.
  Status Flush();

 protected:
  // Empty before the first cell.
  std::string_view last_row() const { return mutation_.row(); }
  Timestamp last_timestamp() const { return last_timestamp_; }

 private:
  Status Send();
  Status CheckKept(const Cell& cell);

  const Target& target_;
  Tally& tally_;
  BufferedWriter writer_;
  Mutation mutation_;
  uint64_t unsent_cells_ = 0;
  // The column of the last cell, and how many of its versions are newer than that one.
  const Family* family_ = nullptr;
  std::string qualifier_;
  int64_t rank_ = 0;
  Timestamp last_timestamp_ = 0;
  std::chrono::milliseconds began_ = WallTime();
};

}  // namespace stele::importer
