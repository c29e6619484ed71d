// Settings for opening a database and for single calls.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stele/types.h"

namespace stele {

// For Open: how the engine in this process runs.
struct Options {
  bool create_if_missing = true;

  // One budget for memtables, the block cache and buffers. At least 16 MiB.
  uint64_t memory_bytes = uint64_t{1} << 30;
  // Caps within that budget; 0 lets Stele choose. Memtables then take up to two fifths, and the
  // cache takes what they leave.
  uint64_t memtable_bytes = 0;
  uint64_t cache_bytes = 0;
  // How much of a full cache the leaves of value and spatial indexes can keep, from 0 to 100. If it
  // is not set, Stele chooses.
  std::optional<uint32_t> index_cache_percent;

  // A tablet flushes when its memtable reaches the first size, and splits at the second.
  uint64_t flush_bytes = uint64_t{128} << 20;
  uint64_t split_bytes = uint64_t{1} << 30;

  // What compactions may write while they keep up; 0 is no limit.
  uint64_t compaction_bytes_per_second = uint64_t{256} << 20;
  // Threads for flushes and compactions; 0 lets Stele choose.
  uint32_t background_threads = 0;
  // Keeps cell files out of the kernel's page cache.
  bool direct_io = false;

  // How long a call may wait, such as a write for memory.
  std::chrono::milliseconds timeout{60'000};
  // Each is NAME:exit:N or NAME:error:N. For testing.
  // Internal, and not covered by the promise of compatibility.
  std::vector<std::string> induced_failures;
};

// Paths of PEM files. They are read again for each new connection, so they can be replaced.
struct TlsFiles {
  // The authorities that may sign the server's certificate. TLS is used if this is given.
  std::string ca_file;
  // A certificate to show, whose common name is the user's, and its key.
  std::string cert_file;
  std::string key_file;
};

// For Connect.
struct ConnectOptions {
  // How long a call may take, retries included. A scan has this long for each batch.
  std::chrono::milliseconds timeout{60'000};
  // In a cluster, go straight to the node that has each row. If false, use only the addresses
  // given, one at a time, and let that node pass requests on.
  bool route = true;

  // A server's certificate must name the host at which it is reached.
  TlsFiles tls;
  // Says who the user is, in place of a certificate. Without TLS it goes only to loopback.
  std::string token;
};

struct WriteOptions {
  Durability durability = Durability::kSync;
};

struct BufferedWriterOptions {
  Durability durability = Durability::kSync;
  // A batch is sent when it reaches this size, or on Flush.
  size_t batch_bytes = size_t{1} << 20;
};

}  // namespace stele
