// Stands between a client and its cluster, to interrupt a commit at a chosen step.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "service/service.h"

namespace stele::isolation {

// Such as "before prewrite", "amid resolve" and "after commit".
const std::vector<std::string>& CommitMoments();

// Thread-safe if `spring` is.
class StepTrap final : public DataService {
 public:
  // `spring` runs each time that `moment` comes, perhaps in a callback. Amid a step, only some of
  // its rows have been sent. If `spring` returns, the step goes on.
  StepTrap(DataService& data, std::string moment, std::function<void()> spring)
      : data_(data), moment_(std::move(moment)), spring_(std::move(spring)) {}

  Result<TxnReply> Transact(const CallContext& context, const TxnRequest& request) override;
  Status StartTransact(const CallContext& context, const TxnRequest& request,
                       TxnCallback done) override;

  Status Get(const CallContext& context, TableId table, std::span<const std::string_view> keys,
             const ScanSpec& spec, std::span<Row> rows) override {
    return data_.Get(context, table, keys, spec, rows);
  }
  void Prefetch(TableId /*table*/, std::span<const std::string_view> /*keys*/) override {}
  Result<std::unique_ptr<RowStream>> Scan(TableId table, ScanSpec spec, ScanMode mode) override {
    return data_.Scan(table, std::move(spec), mode);
  }
  Result<WriteReply> Write(const CallContext& context, const WriteRequest& request) override {
    return data_.Write(context, request);
  }
  Status StartWrite(const CallContext& context, const WriteRequest& request,
                    WriteCallback done) override {
    return data_.StartWrite(context, request, std::move(done));
  }

 private:
  void Approach(const CallContext& context, const TxnRequest& request);

  DataService& data_;
  const std::string moment_;
  const std::function<void()> spring_;
};

}  // namespace stele::isolation
