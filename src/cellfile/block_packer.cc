#include "cellfile/block_packer.h"

#include <utility>

#include "cellfile/format.h"

namespace stele {
namespace {

// A batch takes far longer to pack than a helper takes to wake.
constexpr size_t kBatchBytes = size_t{240} << 10;
// Enough to keep helpers busy while the owner waits for the disk.
constexpr size_t kMaxSubmittedBytes = size_t{2} << 20;
// Once this many in a row have not shrunk, only one in as many is tried. Each batch starts afresh,
// so the bytes do not depend on who packs it.
constexpr size_t kUnshrunkBlocks = 4;

}  // namespace

bool BlockPacker::Batch::TryPack(Codec codec) {
  if (State waiting = kWaiting; !state.compare_exchange_strong(waiting, kPacking)) return false;
  size_t start = 0;
  size_t unshrunk = 0;  // In a row.
  for (size_t& end : ends) {
    const size_t before = packed.size();
    const bool tries =
        unshrunk < kUnshrunkBlocks || unshrunk % kUnshrunkBlocks == kUnshrunkBlocks - 1;
    Pack(raw.view().substr(start, end - start), tries ? codec : Codec::kNone, packed);
    unshrunk = packed.size() - before < end - start ? 0 : unshrunk + 1;
    start = std::exchange(end, packed.size());
  }
  state = kPacked;
  state.notify_one();
  return true;
}

void BlockPacker::Add(std::string_view raw) {
  filling_->raw.Append(raw);
  filling_->ends.push_back(filling_->raw.size());
  if (filling_->raw.size() < kBatchBytes) return;
  if (helpers_ != nullptr && codec_ != Codec::kNone) {
    helpers_->Post([weak = std::weak_ptr(filling_), codec = codec_] {
      if (const std::shared_ptr<Batch> batch = weak.lock()) batch->TryPack(codec);
    });
  }
  Submit();
}

void BlockPacker::Submit() {
  submitted_bytes_ += filling_->raw.size();
  submitted_.push_back(std::exchange(filling_, std::make_shared<Batch>()));
  filling_->raw = std::move(spare_raw_);
  filling_->packed = std::move(spare_packed_);
}

bool BlockPacker::WantsTake() const {
  if (giving_ != nullptr && given_ < giving_->ends.size()) return true;
  // With no helpers, a batch is best packed while the processor's cache still has it.
  return submitted_bytes_ >= (helpers_ != nullptr ? kMaxSubmittedBytes : kBatchBytes);
}

void BlockPacker::AwaitOldest() {
  Batch& oldest = *submitted_.front();
  for (auto next = submitted_.begin(); oldest.state != Batch::kPacked; ++next) {
    if (next == submitted_.end()) return oldest.state.wait(Batch::kPacking);
    (*next)->TryPack(codec_);
  }
}

std::string_view BlockPacker::Take() {
  if (giving_ == nullptr || given_ == giving_->ends.size()) {
    if (giving_ != nullptr) {
      spare_raw_ = std::move(giving_->raw);
      spare_packed_ = std::move(giving_->packed);
      spare_raw_.Reset(4 * kBatchBytes);
      spare_packed_.Reset(4 * kBatchBytes);
    }
    if (submitted_.empty()) Submit();
    AwaitOldest();
    giving_ = std::move(submitted_.front());
    submitted_.pop_front();
    submitted_bytes_ -= giving_->raw.size();
    given_ = 0;
  }
  const size_t start = given_ == 0 ? 0 : giving_->ends[given_ - 1];
  return giving_->packed.view().substr(start, giving_->ends[given_++] - start);
}

}  // namespace stele
