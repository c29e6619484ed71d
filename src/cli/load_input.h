// The records that `stele import` and `stele splits` read from files or MySQL.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "bulk/sorter.h"
#include "mysqlsource/mysql_source.h"
#include "records/feed.h"
#include "records/formats.h"
#include "stele/database.h"

namespace stele::cli {

struct InputSettings {
  std::vector<std::string> sources;
  records::ReadOptions read;
  mysql::SourceOptions mysql;
  records::MappingOptions mapping;
  std::optional<std::string> rejects;

  bool is_mysql() const { return mysql::HasScheme(sources.front()); }
};

// Prints each different warning once, and keeps them for a report. Thread-safe.
class Warnings {
 public:
  records::Warn Sink();
  // REQUIRES: no more are coming.
  const std::vector<std::string>& given() const { return given_; }

 private:
  std::mutex mutex_;
  std::vector<std::string> given_;
};

// One reading of the input. Its calls throw Error. What it is given outlives it.
class LoadInput {
 public:
  LoadInput(const InputSettings& settings, Warnings& warnings);

  // Finds the columns for `table`, which is empty if there is none yet. Call it once.
  records::MappedFeed& MapTo(const std::optional<records::TargetTable>& table);
  // For ProgressLine. REQUIRES: MapTo has been called.
  std::string Progress(double seconds) const;

  const records::Outline& outline() const { return source_.chunks->outline(); }
  const records::Mapping& mapping() const { return mapping_; }
  // For messages: it holds no password.
  const std::string& name() const { return source_.name; }
  // Of a table in MySQL, or else empty.
  const std::string& table_name() const { return source_.table; }
  std::optional<std::chrono::milliseconds> next_since() const { return source_.next_since; }
  // Null without --rejects. REQUIRES: MapTo has been called.
  records::RejectSink* rejects() { return rejects_.get(); }
  // These are final once the feed has run.
  uint64_t records() const { return feed_->progress().records; }
  uint64_t rejected() const { return rejects_ ? rejects_->count() : 0; }

 private:
  void OpenFiles();

  const InputSettings& settings_;
  const records::Warn warn_;
  mysql::OpenedSource source_;
  records::Mapping mapping_;
  std::unique_ptr<records::RejectsFile> rejects_;
  std::unique_ptr<records::MappedFeed> feed_;
};

// Empty if there is no such table.
Result<std::optional<records::TargetTable>> DescribeTarget(const Database& db,
                                                           const std::string& path);

}  // namespace stele::cli
