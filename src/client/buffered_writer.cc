#include <algorithm>
#include <utility>

#include "client/writer_impl.h"
#include "rpc/protocol.h"

namespace stele {
namespace {

constexpr size_t kMaxBatchBytes = size_t{64} << 20;

}  // namespace

BufferedWriter::Impl::Impl(std::shared_ptr<TableHandle> table, BufferedWriterOptions options)
    : table_(std::move(table)),
      durability_(options.durability),
      batch_bytes_(std::min(options.batch_bytes, kMaxBatchBytes)) {}

Status BufferedWriter::Impl::Add(RowWrite write, uint64_t tag) {
  // A big mutation goes alone, so that its neighbours cannot push it past the limit on a request.
  if (write.row.size() + write.operations.size() > batch_bytes_) Send();
  if (!failure_.ok()) return failure_;
  filling_.AppendString(write.row);
  filling_.AppendString(write.operations);
  filling_tags_.push_back(tag);
  if (filling_.size() >= batch_bytes_ || filling_tags_.size() == rpc::kMaxRowsPerWrite) Send();
  return failure_;
}

Status BufferedWriter::Impl::Flush() {
  Send();
  AwaitSent();
  return failure_;
}

void BufferedWriter::Impl::Send() {
  if (filling_tags_.empty()) return;
  AwaitSent();
  if (failure_.ok()) {
    writes_.clear();
    for (ByteReader bytes(filling_.view()); !bytes.empty();) {
      writes_.push_back({bytes.String(), bytes.String()});
    }
    auto promise = std::make_shared<std::promise<Result<WriteReply>>>();
    sent_ = promise->get_future();
    sent_tags_.swap(filling_tags_);
    table_->StartBulkWrite(
        {.table = table_->id(), .rows = writes_, .durability = durability_},
        [promise](Result<WriteReply> reply) { promise->set_value(std::move(reply)); });
  }
  filling_.Reset(4 * batch_bytes_);
  filling_tags_.clear();
}

void BufferedWriter::Impl::AwaitSent() {
  if (!sent_.valid()) return;
  const Result<WriteReply> reply = sent_.get();
  if (!reply.ok()) {
    failure_ = reply.status();
    failed_tag_ = sent_tags_.front();
    return;
  }
  for (const RowOutcome& outcome : reply->outcomes) {
    if (outcome.status.ok()) continue;
    failure_ = outcome.status;
    failed_tag_ = sent_tags_[outcome.index];
    return;
  }
}

BufferedWriter::BufferedWriter(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
BufferedWriter::BufferedWriter(BufferedWriter&& other) noexcept = default;
BufferedWriter& BufferedWriter::operator=(BufferedWriter&& other) noexcept = default;
BufferedWriter::~BufferedWriter() = default;

Status BufferedWriter::Add(const Mutation& mutation, uint64_t tag) {
  return impl_->Add({mutation.row(), MutationAccess::Operations(mutation)}, tag);
}

Status BufferedWriter::Flush() { return impl_->Flush(); }

std::optional<uint64_t> BufferedWriter::failed_tag() const { return impl_->failed_tag(); }

}  // namespace stele
