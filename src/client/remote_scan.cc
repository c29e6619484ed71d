#include "client/remote_scan.h"

#include "router/scan_cursor.h"

namespace stele {
namespace {

// Reopening already waits out a server that is away. This ends a scan that never gets further.
constexpr int kMaxFruitlessReopenings = 5;

class RemoteScan final : public RowStream {
 public:
  RemoteScan(const RemoteTable& table, ScanSpec spec, ScanMode mode)
      : table_(table), mode_(mode), cursor_(std::move(spec)) {}

  Status Next(const CallContext& context, RowBatch& batch) override {
    STELE_RETURN_IF_ERROR(stream_ == nullptr ? Open(context, batch) : Continue(context, batch));
    if (!batch.rows.empty()) fruitless_reopenings_ = 0;
    cursor_.Record(batch);
    return {};
  }

 private:
  Status Open(const CallContext& context, RowBatch& batch) {
    stream_ = table_.Scan(cursor_.Begin({}), mode_, false);
    return stream_->Next(context, batch);
  }

  Status Continue(const CallContext& context, RowBatch& batch) {
    Status status = stream_->Next(context, batch);
    const bool passing = status.code() == Code::kUnavailable || status.code() == Code::kOverloaded;
    if (!passing || ++fruitless_reopenings_ > kMaxFruitlessReopenings) return status;
    STELE_RETURN_IF_ERROR(cursor_.CheckResumable(status));
    if (!cursor_.done()) return Open(context, batch);
    batch = {.last = true};
    return {};
  }

  const RemoteTable table_;
  const ScanMode mode_;
  router::ScanCursor cursor_;
  std::unique_ptr<RowStream> stream_;
  int fruitless_reopenings_ = 0;
};

}  // namespace

std::unique_ptr<RowStream> NewRemoteScan(const RemoteTable& table, ScanSpec spec, ScanMode mode) {
  return std::make_unique<RemoteScan>(table, std::move(spec), mode);
}

}  // namespace stele
