#include "tablet/row_merger.h"

#include "base/errors.h"
#include "base/prefetch.h"

namespace stele {

RowMerger::RowMerger(const RangeDeletes* range_deletes, bool reversed, size_t most_sources)
    : range_deletes_(range_deletes),
      reversed_(reversed),
      sources_(std::make_unique_for_overwrite<Source[]>(most_sources)) {
  live_.reserve(most_sources);
}

void RowMerger::Add(const Memtable& memtable, Sequence sequence) {
  Source& source = sources_[source_count_++];
  source.memtable = &memtable;
  source.sequence = sequence;
}

void RowMerger::Add(const TabletFile& file, FileReadOptions options) {
  Source& source = sources_[source_count_++];
  source.file = &file;
  source.sequence = file.ref.last_sequence;
  source.cursor.Attach(*file.cells, options);
}

void RowMerger::set_may_block(bool may_block) {
  may_block_ = may_block;
  for (size_t i = 0; i < source_count_; ++i) sources_[i].cursor.set_may_block(may_block);
}

bool RowMerger::Landed(Source& source) const {
  if (source.file != nullptr ? !source.cursor.valid() : source.node == nullptr) return false;
  source.key = source.file != nullptr ? source.cursor.key() : source.node->key();
  return source.limit.empty() || (CompareBytes(source.key, source.limit) < 0) != reversed_;
}

Result<bool> RowMerger::SeekIn(Source& source, std::string_view start, std::string_view end) {
  if (source.file != nullptr) {
    start = std::max<std::string_view>(start, source.file->ref.rows.start);
    end = LesserEnd(end, source.file->ref.rows.end);
  }
  if (!end.empty() && start >= end) return false;
  source.limit = reversed_ ? start : end;
  if (source.file == nullptr) {
    if (!may_block_ && source.memtable->IsFarFromOrder()) return WouldBlock();
    source.node = reversed_ ? source.memtable->LastBefore(end) : source.memtable->FirstFrom(start);
    return Landed(source);
  }
  if (!source.file->cells->Overlaps(start, end)) return false;
  if (!reversed_) source.cursor.ExpectEnd(end);
  STELE_RETURN_IF_ERROR(reversed_ ? source.cursor.SeekBefore(end) : source.cursor.Seek(start));
  return Landed(source);
}

Result<bool> RowMerger::Step(Source& source) {
  if (deleted_ != nullptr && source.sequence < deleted_->floor) [[unlikely]] {
    // All that it holds of the deleted range is gone.
    if ((reversed_ ? deleted_->start : deleted_->end).empty()) return false;
    return reversed_ ? SeekIn(source, start_, deleted_->start)
                     : SeekIn(source, deleted_->end, end_);
  }
  if (source.file != nullptr) {
    STELE_RETURN_IF_ERROR(reversed_ ? source.cursor.Previous() : source.cursor.Next());
  } else {
    source.node = reversed_ ? source.memtable->LastBefore(source.key) : source.node->next();
    if (source.node != nullptr) source.node->Prefetch();
  }
  return Landed(source);
}

void RowMerger::Insert(Source* source) {
  size_t at = live_.size();
  live_.push_back(source);
  for (; at > 0; --at) {
    const int order = CompareBytes(live_[at - 1]->key, source->key);
    if (reversed_ ? order <= 0 : order >= 0) break;
    live_[at] = live_[at - 1];
  }
  live_[at] = source;
}

Status RowMerger::Seek(std::string_view start, std::string_view end) {
  start_ = start;
  end_ = end;
  live_.clear();
  for (size_t i = 0; i < source_count_; ++i) {
    STELE_ASSIGN_OR_RETURN(const bool live, SeekIn(sources_[i], start, end));
    if (live) Insert(&sources_[i]);
  }
  Collect();
  return {};
}

Status RowMerger::Next() {
  // The other sources at this row stay last in `live_` until their turn, as they sort first.
  for (; at_row_ > 0; --at_row_) {
    Source* source = live_.back();
    live_.pop_back();
    STELE_ASSIGN_OR_RETURN(const bool live, Step(*source));
    if (live) Insert(source);
  }
  Collect();
  return {};
}

void RowMerger::Collect() {
  parts_.Clear();
  at_row_ = 0;
  if (live_.empty()) return;
  const std::string_view row = live_.back()->key;
  if (range_deletes_ != nullptr) {
    deleted_ = range_deletes_->Find(row);
    if (deleted_ != nullptr) parts_.set_floor(deleted_->floor);
  }
  sole_block_ = nullptr;
  for (auto at = live_.rbegin(); at != live_.rend(); ++at, ++at_row_) {
    Source& source = **at;
    if (at_row_ > 0 && CompareBytes(source.key, row) != 0) break;
    const size_t parts_before = parts_.parts().size();
    if (source.file == nullptr) {
      source.node->AddTo(parts_, source.sequence);
    } else if (source.sequence >= parts_.floor()) {
      parts_.Add({source.cursor.first_piece(), &source.cursor, source.file->holds_dropped_families,
                  source.file->ref.base_sequence});
      sole_block_ = &source.cursor.block();
    }
    if (parts_.parts().size() > parts_before || at_row_ == 0) key_ = source.key;
  }
  // Merging will read all of them, and would wait for each line in turn.
  if (parts_.parts().size() > 1) {
    for (const RowPart& part : parts_.parts()) PrefetchTail(part.first_piece);
  }
}

}  // namespace stele
