#include "tablet/point_read.h"

#include "base/errors.h"
#include "base/hash.h"
#include "base/per_thread.h"
#include "stele/limits.h"
#include "tablet/family_sorter.h"
#include "tablet/row_lookup.h"
#include "tablet/row_overlay.h"
#include "tablet/row_selector.h"

namespace stele {
namespace {

constexpr size_t kKeptBufferBytes = size_t{256} << 10;

// A read in progress, in memory that each thread keeps so that reads allocate nothing.
class PointRead {
 public:
  PointRead(const Snapshot& snapshot, ReadPlan& plan, std::string_view row, bool may_block)
      : snapshot_(snapshot), plan_(plan), row_(row), may_block_(may_block), quota_(plan.spec()) {}
  PointRead(const PointRead&) = delete;
  PointRead& operator=(const PointRead&) = delete;
  ~PointRead() {
    memory_.lookup.Release();
    memory_.selector.Release();
    memory_.cells.Reset(kKeptBufferBytes);
  }

  Status Gather() {
    const uint64_t hash = Hash(row_);
    plan_.HashColumns(hash, memory_.column_hashes);
    const auto needs = [this](const TabletFile& file) { return plan_.Needs(file, version()); };
    const CachePolicy cache = plan_.spec().fill_cache ? CachePolicy::kNormal : CachePolicy::kNever;
    return memory_.lookup.Gather(snapshot_, {row_, hash, memory_.column_hashes}, kFirstUserGroup,
                                 needs, {may_block_, cache});
  }

  // The answer, if the row needs no resolving.
  Result<std::string_view> PlainPiece() {
    if (!plan_.takes_plain_rows() || plan_.sieve() != nullptr || quota_.rows_to_skip > 0 ||
        !version().TrustsPlainRows()) {
      return std::string_view();
    }
    TimeRange time = plan_.time();
    if (version().layout->limits_age()) {
      time.min = std::max(time.min, version().layout->OldestKeptByAll(version().clock->Now()));
    }
    const RowParts& parts = memory_.lookup.parts();
    if (parts.IsOneWidePart() && !plan_.sorts_plain_rows()) [[unlikely]] {
      STELE_ASSIGN_OR_RETURN(
          const bool joined,
          memory_.overlay.Join(parts, time, RowOverlay::kJoinedBytes, memory_.cells));
      if (!joined) memory_.cells.Clear();
      return memory_.cells.view();
    }
    if (parts.parts().size() < 2 || !plan_.overlays_plain_rows()) {
      return InOrder(parts.PlainPiece(time));
    }
    if (!memory_.overlay.Append(parts, time, memory_.cells)) memory_.cells.Clear();
    return memory_.cells.view();
  }

  Result<bool> Select() {
    TakeDeadCount();  // An earlier read's.
    if (memory_.lookup.parts().empty()) return false;
    STELE_RETURN_IF_ERROR(plan_.StartSieve(may_block_));
    judgement_ = version().JudgeAt(version().clock->Now(), may_block_);
    return memory_.selector.Start(row_, memory_.lookup.parts(), plan_, judgement_, quota_);
  }

  Result<std::string_view> TakeCells() {
    STELE_RETURN_IF_ERROR(memory_.selector.TakeAll(memory_.cells));
    return memory_.cells.view();
  }

  Timestamp timestamp() const { return memory_.selector.timestamp(); }
  uint64_t TakeDeadCount() { return memory_.selector.TakeDeadCount(); }

 private:
  struct Memory {
    RowLookup lookup;
    RowSelector selector;
    RowOverlay overlay;
    FamilySorter sorter;
    std::vector<uint64_t> column_hashes;
    Buffer cells;
  };

  const TabletVersion& version() const { return *snapshot_.version; }

  std::string_view InOrder(std::string_view piece) {
    if (!plan_.sorts_plain_rows() || !memory_.sorter.Load(piece, *version().layout)) return piece;
    memory_.sorter.Append(memory_.cells);
    return memory_.cells.view();
  }

  Memory& memory_ = PerThread<Memory>();
  const Snapshot& snapshot_;
  ReadPlan& plan_;
  const std::string_view row_;
  const bool may_block_;
  Quota quota_;
  Judgement judgement_;
};

}  // namespace

Status ReadRow(const Snapshot& snapshot, ReadPlan& plan, std::string_view row, bool may_block,
               Row& out, uint64_t& dead_count) {
  PointRead read(snapshot, plan, row, may_block);
  STELE_RETURN_IF_ERROR(read.Gather());
  STELE_ASSIGN_OR_RETURN(std::string_view cells, read.PlainPiece());
  dead_count = 0;
  if (cells.empty()) {
    STELE_ASSIGN_OR_RETURN(const bool found, read.Select());
    if (found) {
      STELE_ASSIGN_OR_RETURN(cells, read.TakeCells());
    }
    dead_count = read.TakeDeadCount();
  }
  RowAccess::Assign(out, row, cells);
  RowAccess::SetNames(out, snapshot.version->layout->names());
  return {};
}

Result<std::optional<TimeRange>> TimeOfFirstCell(const Snapshot& snapshot, ReadPlan& plan,
                                                 std::string_view row, bool may_block) {
  PointRead read(snapshot, plan, row, may_block);
  STELE_RETURN_IF_ERROR(read.Gather());
  STELE_ASSIGN_OR_RETURN(const bool found, read.Select());
  if (!found) return std::nullopt;
  return plan.scale().ToTable(TimeRange::At(read.timestamp()));
}

}  // namespace stele
