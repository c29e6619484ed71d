#include "bulkjob/shuffle.h"

#include <algorithm>

#include "base/errors.h"
#include "bulk/run.h"
#include "bulkjob/seal.h"

namespace stele::bulkjob {
namespace {

// PySpark holds up to a thousand before it looks at its memory.
constexpr size_t kBundleBytes = 128 << 10;

}  // namespace

Status NumberedFeed::Run(std::span<records::RecordSink* const> sinks) {
  sink_ = sinks.front();
  records::RecordSink* const self = this;
  return feed_.Run({&self, 1});
}

Status NumberedFeed::Add(const records::Record& record) {
  const uint64_t order = first_ + tally_.records;
  tally_.Append(record);
  return sink_->Add({record.row, record.cells, order});
}

Status Dealer::Add(const records::Record& record) {
  const auto partition =
      static_cast<uint32_t>(std::ranges::upper_bound(cuts_, record.row) - cuts_.begin());
  Buffer& bundle = bundles_[partition];
  held_bytes_ -= bundle.capacity();
  bundle.EndAt(bulk::StoreRecord(bundle.Room(bulk::MaxHeldBytes(record)), record));
  held_bytes_ += bundle.capacity();
  if (held_bytes_ > memory_bytes_) return SendAll();
  return bundle.size() >= kBundleBytes ? Send(partition) : Status();
}

Status Dealer::SendAll() {
  for (uint32_t partition = 0; partition < bundles_.size(); ++partition) {
    if (!bundles_[partition].empty()) STELE_RETURN_IF_ERROR(Send(partition));
  }
  return {};
}

Status Dealer::Send(uint32_t partition) {
  const Buffer bundle = std::exchange(bundles_[partition], {});
  held_bytes_ -= bundle.capacity();
  return pipe_.Write(FrameKind::kBundle, partition, Seal(bundle.view()));
}

Status BundleFeed::Run(std::span<records::RecordSink* const> sinks) {
  while (true) {
    STELE_ASSIGN_OR_RETURN(const Frame frame, pipe_.Read());
    if (frame.kind == FrameKind::kEnd) return {};
    if (frame.kind != FrameKind::kBundle) return OutOfTurn(frame);
    STELE_ASSIGN_OR_RETURN(const std::string_view body, Unseal(frame.payload));
    for (ByteReader bytes(body); !bytes.empty();) {
      const records::Record record = bulk::LoadRecord(bytes);
      if (!bytes.ok() || !rows_.Contains(record.row)) {
        return Corruption("the shuffle brought a record that is not this partition's");
      }
      order_sum_ += record.order;
      STELE_RETURN_IF_ERROR(sinks.front()->Add(record));
    }
  }
}

}  // namespace stele::bulkjob
