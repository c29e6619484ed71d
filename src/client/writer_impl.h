#pragma once

#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "client/backend.h"
#include "stele/buffered_writer.h"
#include "stele/options.h"

namespace stele {

// Only one batch is on its way at a time, which keeps a row's mutations in order across retries.
class BufferedWriter::Impl {
 public:
  Impl(std::shared_ptr<TableHandle> table, BufferedWriterOptions options);
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() { static_cast<void>(Flush()); }

  Status Add(RowWrite write, uint64_t tag);
  Status Flush();
  std::optional<uint64_t> failed_tag() const { return failed_tag_; }

 private:
  void Send();
  void AwaitSent();

  const std::shared_ptr<TableHandle> table_;
  const Durability durability_;
  const size_t batch_bytes_;

  Buffer filling_;  // Each mutation's row and operations, as strings.
  std::vector<uint64_t> filling_tags_;
  std::vector<RowWrite> writes_;

  std::future<Result<WriteReply>> sent_;
  std::vector<uint64_t> sent_tags_;

  Status failure_;
  std::optional<uint64_t> failed_tag_;
};

}  // namespace stele
