// The rows that a scan looks at: all that its ranges hold, or those that an index finds there.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tablet/row_selector.h"
#include "tablet/scan_scope.h"

namespace stele {

class CandidateMerger;
class IndexSearch;
struct Candidates;

// For one thread. It starts before the first row. After an error, drop it.
class RowSource {
 public:
  RowSource(const ScanScope& scope, const Quota& quota);
  ~RowSource();

  const ScanScope& scope() const { return scope_; }
  void set_may_block(bool may_block);

  Status Next() {
    if (!merges_all_ || !merger_.valid()) [[unlikely]]
      return NextOtherwise();
    STELE_RETURN_IF_ERROR(merger_.Next());
    return merger_.valid() ? Land() : EnterNextRange();
  }
  // The same, but passing over the rows before `row`, in the scan's direction.
  Status NextFrom(std::string row);
  // Starts again, to go through just these rows, of which there are `count`. Their keys must
  // outlast it.
  void Restart(Candidates rows, size_t count);

  bool valid() const { return parts_ != nullptr; }
  // These last until it moves. There may be no parts.
  std::string_view key() const { return key_; }
  const RowParts& parts() const { return *parts_; }
  // Whether a row of one part stays where it is, for as long as its block() is held.
  bool lends_rows() const { return candidates_ == nullptr; }
  const BlockRef* block() const { return merger_.block(); }

  // About how many rows the tablet has, and how many it will go through. Call the second only
  // before it has moved.
  uint64_t EstimateAll() const;
  Result<uint64_t> Estimate();

  bool used_index() const { return used_index_; }
  // How it has gone about it.
  std::string Describe() const;

 private:
  Status Choose();
  Status NextOtherwise();
  Status SwitchToIndex();
  Status SeekInRange();
  Status EnterNextRange();
  Status Land() {
    key_ = merger_.key();
    parts_ = &merger_.parts();
    ++scope_.means.costs.rows_examined;
    return {};
  }

  const ScanScope scope_;
  std::span<const KeyRange> ranges_;  // Those not yet begun.
  const KeyRange* range_ = nullptr;   // The one begun last.
  KeyRange wanted_;                   // The rows outside this have been passed.
  RowMerger merger_;
  bool merges_all_ = true;  // It neither uses candidates_, nor may come to.
  std::string_view key_;
  const RowParts* parts_ = nullptr;

  bool has_chosen_ = false;
  std::unique_ptr<IndexSearch> search_;  // The best, if any is worth running.
  uint64_t estimate_ = 0;                // Of that.
  uint64_t rows_before_search_ = 0;
  bool used_index_ = false;
  uint64_t rows_scanned_first_ = 0;
  std::optional<index::Name> incomplete_;  // One that it could not use.
  std::unique_ptr<CandidateMerger> candidates_;
};

}  // namespace stele
