#pragma once

#include <utility>

#include "service/service.h"

namespace stele::test {

// Passes plain reads and writes on to `data`. A test overrides what it wants to come between.
class PlainRelay : public DataService {
 public:
  explicit PlainRelay(DataService& data) : data_(data) {}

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

 protected:
  DataService& data() const { return data_; }

 private:
  DataService& data_;
};

}  // namespace stele::test
