#include "index/spill.h"

#include <algorithm>
#include <utility>

#include "base/hash.h"
#include "model/piece.h"

namespace stele::index {
namespace {

struct RunCursor {
  // Returns false at the run's end.
  Result<bool> Advance(const ObjectReader& reader) {
    if (records.empty()) {
      if (blocks.empty()) return false;
      const Spill::Block& block = blocks.front();
      blocks = blocks.subspan(1);
      STELE_ASSIGN_OR_RETURN(const auto bytes, reader.Read(block.offset, block.bytes, memory));
      if (Hash(bytes) != block.checksum) {
        return Corruption("the entries of an index were damaged while they were being sorted");
      }
      records = ByteReader(bytes);
    }
    key = records.String();
    rest = records.String();
    return true;
  }

  std::span<const Spill::Block> blocks;
  Buffer memory;
  ByteReader records{std::string_view()};
  std::string_view key;
  std::string_view rest;
};

}  // namespace

Status Spill::Add(std::string_view key, std::string_view rest) {
  block_.AppendString(key);
  block_.AppendString(rest);
  return block_.size() < block_bytes_ ? Status() : EndBlock();
}

Status Spill::EndBlock() {
  STELE_RETURN_IF_ERROR(scratch_->Append(block_.view()));
  run_.push_back({offset_, block_.size(), Hash(block_.view())});
  offset_ += block_.size();
  block_.Clear();
  return {};
}

Result<Spill::Run> Spill::EndRun() {
  if (!block_.empty()) STELE_RETURN_IF_ERROR(EndBlock());
  return std::exchange(run_, {});
}

Status Spill::Merge(std::span<const Run> runs, const Visitor& visit) {
  if (reader_ == nullptr) {
    STELE_ASSIGN_OR_RETURN(reader_, scratch_->Open());
  }
  const auto comes_later = [](const RunCursor* a, const RunCursor* b) {
    const int order = CompareBytes(a->key, b->key);
    return order != 0 ? order > 0 : a > b;
  };
  std::vector<RunCursor> cursors(runs.size());
  std::vector<RunCursor*> heap;
  for (size_t i = 0; i < runs.size(); ++i) {
    cursors[i].blocks = runs[i];
    STELE_ASSIGN_OR_RETURN(const bool has_record, cursors[i].Advance(*reader_));
    if (has_record) heap.push_back(&cursors[i]);
  }
  std::ranges::make_heap(heap, comes_later);
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, comes_later);
    RunCursor& least = *heap.back();
    STELE_RETURN_IF_ERROR(visit(least.key, least.rest));
    STELE_ASSIGN_OR_RETURN(const bool has_record, least.Advance(*reader_));
    has_record ? void(std::ranges::push_heap(heap, comes_later)) : heap.pop_back();
  }
  return {};
}

}  // namespace stele::index
