// Sends random requests, one at a time, and enters what comes of them in the ledger.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "simulation/ledger.h"
#include "simulation/world.h"

namespace stele::sim {

// For one thread.
class Client {
 public:
  // One that does not route sends each request to any node, which does.
  Client(World& world, Ledger& ledger, const std::string& name, bool routes);

  void Send(Request request);
  // These return whether every row succeeded.
  bool Write(const std::vector<size_t>& rows, const std::vector<RowStep::Kind>& kinds);
  bool Get(const std::vector<size_t>& rows);
  bool ScanAll() { return Scan(0, ledger_.all_rows(), {}); }
  bool QueryAll() { return Query(0, ledger_.all_rows(), {}, true); }

  DataService& data();
  const Endpoint& endpoint() const { return endpoint_; }

  Duration timeout;

 private:
  // Fewer than `most`, or none, if it draws the same twice or draws murky ones.
  std::vector<size_t> ChooseRowsToWrite(size_t most);
  void DeleteRange();
  Result<WriteReply> SendWrite(WriteRequest request);
  // Reads the rows from `first` up to `end`. `marks` are those that the spec asks for, if it does.
  bool Scan(size_t first, size_t end, ScanSpec spec, std::optional<MarkSet> marks = std::nullopt);
  bool Query(size_t first, size_t end, ScanSpec spec, bool explains);
  void CountSearches(const ScanSpec& spec);
  void ScanFixedRows(ScanSpec spec, MarkSet marks);
  void QueryFixedRows();
  void FindNearestFixedRows(ScanSpec spec, MarkSet marks);
  // Returns whether the scan reached its end.
  bool Drain(const ScanSpec& spec, ScanMode mode, const std::function<void(const RowBatch&)>& take);
  void NoteRead(size_t row, RowStep step, const RowState& seen);
  void NoteAbsence(size_t row, RowStep step, std::optional<MarkSet> marks);
  void Judge(std::string_view call, const Status& status) const;

  World& world_;
  Ledger& ledger_;
  const Endpoint& endpoint_;
  const std::unique_ptr<Network> network_;
  std::vector<std::unique_ptr<DataService>> services_;
  std::vector<uint64_t> last_seen_;  // Each row's value.
};

}  // namespace stele::sim
