#include "client/remote_scan.h"

#include "router/scan_cursor.h"

namespace stele {
namespace {

// Reopening already waits out a server that is away. This ends a scan that never gets further.
constexpr int kMaxFruitlessReopenings = 5;

class RemoteScan final : public BatchSource {
 public:
  RemoteScan(const RemoteTable& table, Duration timeout, ScanSpec spec, ScanMode mode)
      : table_(table), context_{.timeout = timeout}, mode_(mode), cursor_(std::move(spec)) {}

  Status Next(RowBatch& batch) override {
    STELE_RETURN_IF_ERROR(stream_ == nullptr ? Open(batch) : Continue(batch));
    if (!batch.rows.empty()) fruitless_reopenings_ = 0;
    cursor_.Record(batch);
    return {};
  }

 private:
  Status Open(RowBatch& batch) {
    stream_ = table_.Scan(cursor_.Begin({}), mode_, false);
    return stream_->Next(context_, batch);
  }

  Status Continue(RowBatch& batch) {
    Status status = stream_->Next(context_, batch);
    const bool passing = status.code() == Code::kUnavailable || status.code() == Code::kOverloaded;
    if (!passing || ++fruitless_reopenings_ > kMaxFruitlessReopenings) return status;
    STELE_RETURN_IF_ERROR(cursor_.CheckResumable(status));
    if (!cursor_.done()) return Open(batch);
    batch = {.last = true};
    return {};
  }

  const RemoteTable table_;
  const CallContext context_;
  const ScanMode mode_;
  router::ScanCursor cursor_;
  std::unique_ptr<RowStream> stream_;
  int fruitless_reopenings_ = 0;
};

}  // namespace

std::unique_ptr<BatchSource> NewRemoteScan(const RemoteTable& table, Duration timeout,
                                           ScanSpec spec, ScanMode mode) {
  return std::make_unique<RemoteScan>(table, timeout, std::move(spec), mode);
}

}  // namespace stele
