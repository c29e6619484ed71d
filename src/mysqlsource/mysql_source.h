// A table or query of a live MySQL or MariaDB, streamed from one consistent snapshot.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "records/source.h"

namespace stele::mysql {

struct SourceOptions {
  std::optional<std::string> query;  // In place of the URL's table.
  // The column that says when a row last changed. With `since`, only rows that changed then or
  // later are read.
  std::optional<std::string> changed_column;
  std::optional<std::string> timestamp_column;  // Stands in for that, if its type allows.
  std::optional<std::chrono::milliseconds> since;
  std::optional<std::string> password_file;
  std::optional<std::string> ca_file;  // Requires TLS, with a certificate that this vouches for.
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
  records::Warn warn;
};

struct OpenedSource {
  std::unique_ptr<records::ChunkSource> chunks;
  std::string name;   // The URL without its password.
  std::string table;  // Empty for a query.
  // With a changed_column: the `since` with which a later run misses no change.
  std::optional<std::chrono::milliseconds> next_since;
};

// mysql://[USER[:PASSWORD]@]HOST[:PORT]/DATABASE[/TABLE]
inline bool HasScheme(std::string_view url) { return url.starts_with("mysql://"); }
Result<OpenedSource> Open(std::string_view url, const SourceOptions& options);

}  // namespace stele::mysql
