// The table that a source goes into.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "importer/garbage.h"
#include "importer/transfer.h"
#include "stele/database.h"

namespace stele::importer {

struct Target {
  Table table;
  TableSchema schema;
  TimeUnit source_unit;
  bool source_collects_lazily;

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

// Fails if a source is its own target, seen through one of the server's other ports. Writing it
// back could undo deletes and additions, and would round its timestamps.
Status RefuseOwnSources(const Database& db, std::span<const Transfer> transfers);

// Writes cells with their own timestamps, so that none hides a later one that the target has, and
// so that writing one again changes nothing. It fails at a cell that the target would discard,
// unless the source collects lazily.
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
  // Adds to a failure of the writer the row that was refused, if that is the cause.
  Status WithRow(const Status& status) const;
  Status Write(const Cell& cell, FamilyKind kind);

  const Target& target_;
  Tally& tally_;
  BufferedWriter writer_;
  Buffer unflushed_rows_;  // Their keys. A mutation's tag is where its own begins.
  Mutation mutation_;
  GarbageJudge judge_;
  uint64_t unsent_cells_ = 0;
  Timestamp last_timestamp_ = 0;
};

}  // namespace stele::importer
