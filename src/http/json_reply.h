// Results and errors as lines of JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "hql/result_sink.h"
#include "http/connection.h"
#include "http/server.h"

namespace stele::http {

// "invalid_argument", "io_error", and so on.
std::string CodeLabel(Code code);

// Without a `status`, it has the one that goes with the error's code.
Reply ErrorReply(const Status& error, std::optional<int> status = {});

// What the last line of a success says. Empty fields are left out.
struct Done {
  std::optional<uint64_t> cells;
  std::string transaction;
  std::string commit_id;
  std::optional<bool> committed;
};

// The reply to one request. It holds its first lines back, so that an early error has its status.
class JsonReply final : public hql::ResultSink {
 public:
  explicit JsonReply(Connection& connection) : connection_(connection) {}

  Status BeginCells(const hql::CellFormat& format) override;
  Status AddCell(std::string_view row, const Cell& cell, std::string_view lead) override;
  Status Listing(std::span<const ListingEntry> entries) override;
  Status Boolean(bool answer) override;
  Status Count(uint64_t count) override;
  Status Lines(std::string_view text) override;
  Status Explained(const Explanation& scan) override;
  void Warn(std::string_view message);

  // Call it once, and last.
  void Finish(const Result<Done>& outcome);

 private:
  // `,"name":` and the bytes. It sends a long value as it goes.
  void AddBytes(std::string_view name, std::string_view bytes);
  Status SendIfDue();

  Connection& connection_;
  hql::CellFormat format_;
  std::string unsent_;
  Instant sent_at_ = std::chrono::steady_clock::now();
  bool reader_has_gone_ = false;
};

}  // namespace stele::http
