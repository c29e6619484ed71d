// The left rows are taken in blocks, and a block is paired in one of two ways. If the right table's
// index serves, each row gets a query of its own, several at once. If not, one sweep of the right
// table serves the whole block, whose shapes are put in a tree. That cannot be the only way: rows
// with nearby keys seldom have nearby shapes, so a block says too little for an index to use.
//
// A sweep reads and prepares each right shape once, and queries do so for each left row near it. So
// sweeps take over once the queries have cost about as much as one, for as long as they pay.
#include "client/join.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "base/errors.h"
#include "base/together.h"
#include "client/bounds_tree.h"
#include "client/shaped_rows.h"
#include "geometry/plane.h"
#include "geometry/predicate.h"

namespace stele {
namespace {

constexpr size_t kQueriesAtOnce = 8;
constexpr size_t kMaxQueriedRows = 1024;  // In a block.
// A query tests each row that it finds against all its shapes.
constexpr size_t kMaxShapesPerQuery = 256;
// A query costs about as much as sweeping one row if the rows are large, and dozens if small.
constexpr uint64_t kSweptRowsPerQuery = 4;

// The exact test. It keeps the shapes that it has prepared, up to a point. For one thread.
class Matcher {
 public:
  explicit Matcher(JoinOn on) : within_(on == JoinOn::kWithin) {}

  // `right_uses` is about how many left shapes the right one is being tested with.
  bool Holds(const ShapedRow::Shape& left, const ShapedRow::Shape& right, size_t right_uses = 1) {
    if (left.bounds.dimensions != right.bounds.dimensions) return false;
    if (within_) return Encloses(right.bounds, left.bounds) && For(right)->Passes(left.value);
    if (!Meet(left.bounds, right.bounds)) return false;
    // A query has the left shape as its region, and the answer must be the same as there.
    const bool swaps = right_uses >= kUsesWorthPreparing &&
                       right.value.size() > std::max(left.value.size(), kLargeBytes) &&
                       For(right)->IsValid() && For(left)->IsValid();
    return swaps ? For(right)->Passes(left.value) : For(left)->Passes(right.value);
  }

  bool HoldsOfSome(const ShapedRow& left, const ShapedRow& right) {
    return std::ranges::any_of(right.shapes, [&](const ShapedRow::Shape& its) {
      return std::ranges::any_of(left.shapes, [&](const auto& own) { return Holds(own, its); });
    });
  }

 private:
  // A prepared shape takes a few times as much as is counted.
  static constexpr size_t kMaxBytes = size_t{4} << 20;
  static constexpr size_t kBytesPerShape = 256;
  static constexpr size_t kLargeBytes = 1024;
  static constexpr size_t kUsesWorthPreparing = 16;

  using Test = std::shared_ptr<geometry::Predicate>;

  Test For(const ShapedRow::Shape& shape) {
    if (shape.value.size() <= kLargeBytes) return Prepared(shape.value);
    if (!shape.test) shape.test = Prepared(shape.value);
    return shape.test;
  }

  Test Prepared(std::string_view shape) {
    if (const auto known = prepared_.find(shape); known != prepared_.end()) return known->second;
    if (bytes_ > kMaxBytes) {
      prepared_.clear();
      bytes_ = 0;
    }
    bytes_ += shape.size() + kBytesPerShape;
    auto made =
        geometry::Predicate::Make(within_ ? Filter::Within(shape) : Filter::Intersects(shape));
    STELE_CHECK(made.ok());  // It has been measured.
    return prepared_.emplace(shape, *std::move(made)).first->second;
  }

  const bool within_;
  std::map<std::string, Test, std::less<>> prepared_;
  size_t bytes_ = 0;
};

// Tells the observer, if there is one. Thread-safe.
class Reporter {
 public:
  explicit Reporter(const JoinObserver& observe) : observe_(observe) {}

  Result<Explanation> Explain(JoinStep step, const Table& table, const ScanSpec& spec) {
    STELE_ASSIGN_OR_RETURN(Explanation scan, table.Explain(spec));
    const std::lock_guard lock(mutex_);
    if (observe_) observe_(step, scan);
    return scan;
  }

  // Comes before a scan for rows.
  Status Announce(JoinStep step, const Table& table, const ScanSpec& spec) {
    return observe_ ? Explain(step, table, spec).status() : Status();
  }

 private:
  const JoinObserver& observe_;
  std::mutex mutex_;
};

// Those of the side's spatial index, or 0 if it has none to use.
Result<uint32_t> IndexedDimensions(const JoinSide& side, Reporter& reporter) {
  if (side.read.index_use == IndexUse::kNever) return 0U;
  STELE_ASSIGN_OR_RETURN(const TableSchema schema, side.table.Schema());
  const Family* family = schema.FindFamily(side.shapes.family);
  if (family == nullptr || !family->spatial_index) return 0U;
  // A tablet that has yet to build it would be scanned for each left row. Any query shows that.
  std::string far_point = "BOX(1e30";
  for (uint32_t axis = 1; axis < family->dimensions; ++axis) far_point += " 1e30";
  const ScanSpec probe{
      .ranges = side.read.ranges,
      .row_conditions = {Filter::InFamily(family->name, Filter::Intersects(far_point + ')'))},
      .index_use = IndexUse::kAlways};
  STELE_ASSIGN_OR_RETURN(const Explanation plan,
                         reporter.Explain(JoinStep::kPlanning, side.table, probe));
  return std::ranges::all_of(plan.tablets, &TabletReport::used_index) ? family->dimensions : 0U;
}

class Joiner {
 public:
  // `indexed_dimensions` is 0 if no index is to be used.
  Joiner(const JoinSide& left, const JoinSide& right, JoinOn on, const JoinVisitor& visit,
         const JoinMemory& memory, Reporter& reporter, uint32_t indexed_dimensions)
      : right_(right),
        on_(on),
        visit_(visit),
        memory_(memory),
        reporter_(reporter),
        indexed_dimensions_(indexed_dimensions),
        left_rows_(left, left.read) {
    while (matchers_.size() < kQueriesAtOnce) matchers_.emplace_back(on);
  }

  Status Run() {
    while (true) {
      STELE_RETURN_IF_ERROR(Fill(queried_rows_));
      if (block_.empty()) return {};
      STELE_RETURN_IF_ERROR(CountRightRows());
      const auto suits = [this](const Left& left) { return SuitsIndex(left.row); };
      const bool sweeps = sweep_pays_ || !std::ranges::all_of(block_, suits);
      if (sweeps) STELE_RETURN_IF_ERROR(Fill(SIZE_MAX));
      STELE_RETURN_IF_ERROR(sweeps ? Sweep() : QueryEach());
    }
  }

 private:
  struct Left {
    ShapedRow row;
    std::vector<std::shared_ptr<const Row>> matches;
    size_t match_bytes = 0;
    bool is_answered = false;  // Its query has found all its matches, or failed.
    Status failure;

    void Forget() {
      matches = decltype(matches)();
      match_bytes = 0;
    }
  };

  Status Fill(size_t most_rows) {
    while (block_.empty() || (block_.size() < most_rows && left_bytes_ < memory_.left_bytes)) {
      STELE_ASSIGN_OR_RETURN(ShapedRow* const row, left_rows_.Next());
      if (row == nullptr) break;
      left_bytes_ += row->bytes();
      block_.push_back({std::move(*row)});
    }
    return {};
  }

  // Each time that the queries have doubled, sees whether the right table is small beside them. It
  // gives up once they are for more rows than one sweep could serve.
  Status CountRightRows() {
    const uint64_t most = queries_ * kSweptRowsPerQuery;
    if (right_.read.index_use == IndexUse::kAlways || right_rows_ || most == 0 ||
        most < 2 * counted_rows_ || queried_bytes_ > memory_.left_bytes) {
      return {};
    }
    ScanSpec spec{.ranges = right_.read.ranges, .fill_cache = right_.read.fill_cache};
    spec.cells_per_family = 1;
    spec.row_limit = most + 1;
    spec.keys_only = true;
    STELE_ASSIGN_OR_RETURN(const Explanation found,
                           reporter_.Explain(JoinStep::kPlanning, right_.table, spec));
    counted_rows_ = most;
    sweep_pays_ = found.rows <= most;
    if (sweep_pays_) right_rows_ = found.rows;
    return {};
  }

  // Visits the matches that the block's first row holds, and drops it.
  Status FinishFirst() {
    const Left& left = block_.front();
    for (const auto& match : left.matches) STELE_RETURN_IF_ERROR(visit_(left.row.shown, *match));
    left_bytes_ -= left.row.bytes();
    block_.pop_front();
    return {};
  }

  bool SuitsIndex(const ShapedRow& row) const {
    return row.shapes.size() <= kMaxShapesPerQuery &&
           std::ranges::all_of(row.shapes, [this](const ShapedRow::Shape& shape) {
             return shape.bounds.dimensions == indexed_dimensions_;
           });
  }

  // Gives `take` each match in turn, for as long as it returns true.
  template <typename Take>
  Status Query(const ShapedRow& left, Matcher& matcher, const Take& take) const {
    Filter meets = Filter::Any({});
    for (const auto& shape : left.shapes) meets.children.push_back(Filter::Intersects(shape.value));
    Filter condition = Filter::InFamily(right_.shapes.family, std::move(meets));
    if (!right_.shapes.qualifiers.IsAll()) {
      condition.children.push_back(Filter::QualifierIn(right_.shapes.qualifiers));
    }
    ScanSpec read = right_.read;
    read.row_conditions.push_back(std::move(condition));
    read.partial_rows = false;
    STELE_RETURN_IF_ERROR(reporter_.Announce(JoinStep::kLookUp, right_.table, read));
    if (on_ == JoinOn::kIntersects) {
      for (const Result<Row>& row : right_.table.Scan(std::move(read))) {
        if (!row.ok() || !take(*row)) return row.status();
      }
      return {};
    }
    for (ShapedRows rows(right_, std::move(read));;) {
      STELE_ASSIGN_OR_RETURN(const ShapedRow* const row, rows.Next());
      if (row == nullptr || (matcher.HoldsOfSome(left, *row) && !take(row->shown))) return {};
    }
  }

  // Answers the block's rows, more or less in order, until one fails or memory runs out.
  void QueryAhead() {
    std::atomic<size_t> next = 0;
    std::atomic<size_t> bytes = 0;
    std::atomic<bool> has_failed = false;
    const auto work = [&](size_t lane) {
      for (size_t i = next++; i < block_.size(); i = next++) {
        if (has_failed || bytes > memory_.match_bytes) break;
        Left& left = block_[i];
        left.is_answered = true;
        left.failure = Query(left.row, matchers_[lane], [&](const Row& match) {
          left.matches.push_back(std::make_shared<const Row>(match));
          return left.is_answered = (bytes += BytesOf(match)) <= memory_.match_bytes;
        });
        if (!left.failure.ok()) has_failed = true;
        if (!left.is_answered) left.Forget();
      }
      return Status();
    };
    const size_t lanes = std::min(kQueriesAtOnce, block_.size());
    STELE_CHECK(RunTogether(&helpers_, lanes, lanes, work).ok());
  }

  Status QueryEach() {
    queries_ += block_.size();
    queried_bytes_ += left_bytes_;
    QueryAhead();
    const auto answered = static_cast<size_t>(std::ranges::count(block_, true, &Left::is_answered));
    // It starts small, so that a join that is soon ended has done little.
    queried_rows_ = std::clamp<size_t>(answered == block_.size() ? 2 * answered : answered / 2, 1,
                                       kMaxQueriedRows);
    while (!block_.empty()) {
      const Left& left = block_.front();
      STELE_RETURN_IF_ERROR(left.failure);
      if (!left.is_answered) {
        Status visited;
        STELE_RETURN_IF_ERROR(Query(left.row, matchers_.front(), [&](const Row& match) {
          return (visited = visit_(left.row.shown, match)).ok();
        }));
        STELE_RETURN_IF_ERROR(visited);
      }
      STELE_RETURN_IF_ERROR(FinishFirst());
    }
    return {};
  }

  // Pairs as many of the block's first rows as there is memory for. The very first needs none.
  Status Sweep() {
    STELE_RETURN_IF_ERROR(reporter_.Announce(JoinStep::kSweep, right_.table, right_.read));
    std::vector<const geometry::Bounds*> boxes;
    std::vector<std::pair<size_t, const ShapedRow::Shape*>> owners;
    for (size_t i = 0; i < block_.size(); ++i) {
      for (const ShapedRow::Shape& shape : block_[i].row.shapes) {
        boxes.push_back(&shape.bounds);
        owners.emplace_back(i, &shape);
      }
    }
    const BoundsTree tree(boxes);
    size_t count = block_.size();
    size_t bytes = 0;
    std::vector<size_t> near;
    std::vector<size_t> paired;
    std::vector<bool> is_paired(count);
    for (ShapedRows rows(right_, right_.read);;) {
      STELE_ASSIGN_OR_RETURN(ShapedRow* const right, rows.Next());
      if (right == nullptr) break;
      paired.clear();
      for (const ShapedRow::Shape& shape : right->shapes) {
        tree.Find(shape.bounds, near);
        for (const size_t place : near) {
          const auto [i, own] = owners[place];
          if (i >= count || is_paired[i]) continue;
          if (!matchers_.front().Holds(*own, shape, near.size())) continue;
          is_paired[i] = true;
          paired.push_back(i);
        }
      }
      for (const size_t i : paired) is_paired[i] = false;
      if (std::erase(paired, 0) > 0)
        STELE_RETURN_IF_ERROR(visit_(block_[0].row.shown, right->shown));
      if (!paired.empty()) bytes += Hold(std::move(right->shown), paired);
      while (bytes > memory_.match_bytes) {
        bytes -= block_[--count].match_bytes;
        block_[count].Forget();
      }
    }
    if (count * kSweptRowsPerQuery < right_rows_.value_or(0)) sweep_pays_ = false;
    for (; count > 0; --count) STELE_RETURN_IF_ERROR(FinishFirst());
    return {};
  }

  // Adds a match to those rows of the block, and returns how much memory that takes.
  size_t Hold(Row match, const std::vector<size_t>& rows) {
    const size_t bytes = BytesOf(match);
    const auto shared = std::make_shared<const Row>(std::move(match));
    // The first of them is the last to forget it.
    block_[std::ranges::min(rows)].match_bytes += bytes;
    for (const size_t i : rows) {
      block_[i].matches.push_back(shared);
      block_[i].match_bytes += sizeof shared;
    }
    return bytes + rows.size() * sizeof shared;
  }

  const JoinSide& right_;
  const JoinOn on_;
  const JoinVisitor& visit_;
  const JoinMemory memory_;
  Reporter& reporter_;
  const uint32_t indexed_dimensions_;
  ShapedRows left_rows_;
  std::deque<Left> block_;
  size_t left_bytes_ = 0;
  size_t queried_rows_ = kQueriesAtOnce;
  uint64_t queries_ = 0;
  size_t queried_bytes_ = 0;  // Of their left rows.
  uint64_t counted_rows_ = 0;
  std::optional<uint64_t> right_rows_;  // Known only if they are few.
  bool sweep_pays_ = false;
  std::deque<Matcher> matchers_;  // One for each query at a time.
  ThreadPool helpers_{"stele-join", kQueriesAtOnce - 1};
};

// A mistake must show even if the other side has no rows.
Status CheckSides(const JoinSide& left, const JoinSide& right) {
  ScanSpec read = right.read;
  if ((read.row_offset | read.cell_offset | read.row_limit | read.cell_limit) != 0 ||
      read.nearest || read.sieve) {
    return Invalid("the right side of a join takes no offset, limit, sieve or nearest rows");
  }
  if (read.row_conditions.size() >= kMaxRowConditions) {
    return Invalid("the right side of a join takes at most {} row conditions, not {}",
                   kMaxRowConditions - 1, read.row_conditions.size());
  }
  read.ranges.clear();
  STELE_RETURN_IF_ERROR(left.table.MultiGet({}, ShapesOf(left)).status());
  STELE_RETURN_IF_ERROR(right.table.MultiGet({}, ShapesOf(right)).status());
  return right.table.MultiGet({}, read).status();
}

}  // namespace

Status Join(const JoinSide& left, const JoinSide& right, JoinOn on, const JoinVisitor& visit,
            const JoinMemory& memory, const JoinObserver& observe) {
  if (on > JoinOn::kWithin) return Invalid("there is no such kind of join");
  STELE_RETURN_IF_ERROR(CheckSides(left, right));
  Reporter reporter(observe);
  STELE_ASSIGN_OR_RETURN(const uint32_t dimensions, IndexedDimensions(right, reporter));
  STELE_RETURN_IF_ERROR(reporter.Announce(JoinStep::kLeftRows, left.table, left.read));
  return Joiner(left, right, on, visit, memory, reporter, dimensions).Run();
}

Status Join(const JoinSide& left, const JoinSide& right, JoinOn on, const JoinVisitor& visit) {
  return Join(left, right, on, visit, {});
}

}  // namespace stele
