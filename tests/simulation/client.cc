#include "simulation/client.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "router/router.h"
#include "simulation/network.h"
#include "simulation/remote_data.h"
#include "simulation/report.h"

namespace stele::sim {
namespace {

using Kind = RowStep::Kind;

// In the order of a scan.
std::vector<size_t> RowsBetween(size_t first, size_t end, bool reversed) {
  std::vector<size_t> rows;
  for (size_t row = first; row < end; ++row) rows.push_back(row);
  if (reversed) std::ranges::reverse(rows);
  return rows;
}

constexpr MarkSet kEveryMark = (MarkSet{1} << kMarks) - 1;

// Gives the spec a condition that one of the indexes can serve. Returns the marks that meet it.
MarkSet AskForMarks(ScanSpec& spec) {
  Random& dice = Dice();
  const uint64_t low = dice.Below(kMarks);
  const uint64_t high = dice.Between(low, kMarks - 1);
  MarkSet marks = 0;
  Filter test;
  if (dice.OneIn(5)) {
    test = Filter::QualifierIn(KeyRange::Only("point"));
    marks = kEveryMark;
  } else if (dice.OneIn(2)) {
    test = Filter::ValueIn({PointOf(low), KeyRange::After(PointOf(high))});
    for (uint64_t mark = low; mark <= high; ++mark) marks |= MarkSet{1} << mark;
  } else {
    const uint64_t bottom = std::min(low % kGridSide, high % kGridSide);
    const uint64_t top = std::max(low % kGridSide, high % kGridSide);
    test = Filter::Intersects(
        fmt::format("BOX({} {}, {} {})", low / kGridSide, bottom, high / kGridSide, top));
    for (uint64_t x = low / kGridSide; x <= high / kGridSide; ++x) {
      for (uint64_t y = bottom; y <= top; ++y) marks |= MarkSet{1} << (x * kGridSide + y);
    }
  }
  spec.row_conditions = {Filter::InFamily("mark", std::move(test))};
  spec.index_use = dice.Of({IndexUse::kIfQuicker, IndexUse::kAlways});
  return marks;
}

bool FixedRowHas(size_t row, MarkSet marks) { return (marks >> Ledger::FixedMarkOf(row) & 1) != 0; }

int64_t SquaredDistance(uint64_t mark, uint64_t other) {
  const auto across = static_cast<int64_t>(mark / kGridSide - other / kGridSide);
  const auto along = static_cast<int64_t>(mark % kGridSide - other % kGridSide);
  return across * across + along * along;
}

}  // namespace

Client::Client(World& world, Ledger& ledger, const std::string& name, bool routes)
    : timeout(world.plan.call_timeout),
      world_(world),
      ledger_(ledger),
      endpoint_(world.NewClientMachine(name)),
      network_(ConnectNetwork(world, endpoint_)),
      last_seen_(ledger.all_rows()) {
  static SystemClock clock;
  if (routes) {
    services_.push_back(NewRouter(clock, *network_, {world.Addresses(), Dice().Next() | 1}));
    return;
  }
  for (Host& host : world.hosts)
    services_.push_back(ConnectData(endpoint_, host, Serving::kRouted));
}

DataService& Client::data() { return *Dice().Among(services_); }

void Client::Send(Request request) {
  Random& dice = Dice();
  switch (request) {
    case Request::kGet: {
      std::vector<size_t> rows(dice.Of({1, 1, 5}));
      for (size_t& row : rows) row = dice.Below(ledger_.changing_rows());
      Get(rows);
      break;
    }
    case Request::kScan:
    case Request::kQuery: {
      const size_t first = dice.OneIn(2) ? 0 : dice.Below(ledger_.changing_rows());
      const size_t end = dice.Between(first + 1, ledger_.all_rows());
      const ScanSpec spec{.reversed = dice.OneIn(3), .row_limit = dice.Of<uint64_t>({0, 0, 3})};
      request == Request::kScan ? Scan(first, end, spec) : Query(first, end, spec, dice.OneIn(16));
      break;
    }
    case Request::kScanFixedRows:
      ScanFixedRows({}, kEveryMark);
      break;
    case Request::kQueryFixedRows:
      QueryFixedRows();
      break;
    case Request::kPut:
      Write(ChooseRowsToWrite(1), {Kind::kPut});
      break;
    case Request::kSwap:
      Write(ChooseRowsToWrite(1), {Kind::kSwap});
      break;
    case Request::kIncrement:
      Write(ChooseRowsToWrite(1), {Kind::kIncrement});
      break;
    case Request::kAdd:
      Write(ChooseRowsToWrite(1), {Kind::kAdd});
      break;
    case Request::kBatch:
      Write(ChooseRowsToWrite(6), {Kind::kPut, Kind::kIncrement, Kind::kAdd});
      break;
    case Request::kDeleteRow:
      Write(ChooseRowsToWrite(1), {Kind::kDelete});
      break;
    case Request::kDeleteRange:
      DeleteRange();
      break;
  }
}

std::vector<size_t> Client::ChooseRowsToWrite(size_t most) {
  std::vector<size_t> rows;
  for (; most > 0; --most) {
    const size_t row = Dice().Below(ledger_.changing_rows());
    if (!ledger_.IsMurky(row) && std::ranges::count(rows, row) == 0) rows.push_back(row);
  }
  return rows;
}

bool Client::Write(const std::vector<size_t>& rows, const std::vector<Kind>& kinds) {
  if (rows.empty()) return true;
  std::vector<RowStep> steps;
  std::deque<Mutation> mutations;
  std::vector<RowWrite> writes;
  std::optional<Condition> condition;
  for (const size_t row : rows) {
    RowStep& step =
        steps.emplace_back(ledger_.BeginWrite(endpoint_.name, Dice().Among(kinds), row));
    step.expected = last_seen_[row];
    step.swapped = true;
    if (step.kind == Kind::kSwap) condition = ledger_.ConditionOf(step);
    const Mutation& mutation = mutations.emplace_back(ledger_.MutationOf(row, step));
    writes.push_back({mutation.row(), MutationAccess::Operations(mutation)});
  }
  const Result<WriteReply> reply =
      SendWrite({.rows = writes, .condition = condition ? &*condition : nullptr});

  std::vector<Status> outcomes(rows.size(), reply.status());
  for (const RowOutcome& outcome :
       reply.ok() ? std::span(reply->outcomes) : std::span<RowOutcome>()) {
    Judge("a row of a write", outcome.status);
    outcomes.at(outcome.index) = outcome.status;
    steps[outcome.index].swapped = outcome.condition_held;
    steps[outcome.index].seen = ledger_.StateOf(outcome.cells);
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    if (steps[i].kind <= Kind::kSwap && steps[i].swapped) last_seen_[rows[i]] = steps[i].argument;
    ledger_.End(rows[i], steps[i], outcomes[i]);
  }
  return std::ranges::all_of(outcomes, &Status::ok);
}

// Each row goes at a moment of its own.
void Client::DeleteRange() {
  const size_t first = Dice().Below(ledger_.changing_rows());
  size_t end = first;
  for (size_t most = Dice().Between(1, 8); most > 0; --most) {
    if (end < ledger_.changing_rows() && !ledger_.IsMurky(end)) ++end;
  }
  const RowStep step = ledger_.Begin(endpoint_.name, Kind::kDelete);
  const KeyRange range{RowKey(first), RowKey(end)};
  const Result<WriteReply> reply = SendWrite({.delete_rows = &range});
  for (size_t row = first; row < end; ++row) ledger_.End(row, step, reply.status());
}

Result<WriteReply> Client::SendWrite(WriteRequest request) {
  request.table = ledger_.table;
  request.durability = Dice().Of({Durability::kSync, Durability::kOs});  // The same in a cluster.
  Result<WriteReply> reply = data().Write({.timeout = timeout}, request);
  Judge("a write", reply.status());
  return reply;
}

bool Client::Get(const std::vector<size_t>& rows) {
  std::vector<std::string> keys(rows.size());
  std::ranges::transform(rows, keys.begin(), RowKey);
  const std::vector<std::string_view> views(keys.begin(), keys.end());
  std::vector<Row> found(rows.size());
  const RowStep step = ledger_.Begin(endpoint_.name, Kind::kRead);
  const Status status = data().Get({.timeout = timeout}, ledger_.table, views, {}, found);
  Judge("a get", status);
  if (!status.ok()) return false;
  for (size_t i = 0; i < rows.size(); ++i) NoteRead(rows[i], step, ledger_.StateOf(found[i]));
  return true;
}

bool Client::Scan(size_t first, size_t end, ScanSpec spec, std::optional<MarkSet> marks) {
  spec.ranges = {{first == 0 ? "" : RowKey(first), end == ledger_.all_rows() ? "" : RowKey(end)}};
  const std::vector<size_t> rows = RowsBetween(first, end, spec.reversed);
  auto next = rows.begin();
  uint64_t returned = 0;
  const RowStep step = ledger_.Begin(endpoint_.name + "'s scan", Kind::kRead);
  const bool ended = Drain(spec, ScanMode::kRows, [&](const RowBatch& batch) {
    for (const RowBatch::Item& item : batch.rows) {
      for (; next != rows.end() && RowKey(*next) != item.key; ++next)
        NoteAbsence(*next, step, marks);
      if (next == rows.end() || (++returned > spec.row_limit && spec.row_limit != 0)) {
        FailRun(fmt::format("a scan repeats {}, or has it out of order or bounds", item.key));
      }
      Row row;
      RowAccess::SetNames(row, batch.names);
      RowAccess::Borrow(row, item.key, item.cells, item.partial);
      const RowState state = ledger_.StateOf(row);
      if (marks && !HasMark(state, *marks)) {
        FailRun(fmt::format("a query returns {}, which does not meet its condition", item.key));
      }
      NoteRead(*next++, step, state);
    }
  });
  if (ended && (spec.row_limit == 0 || returned < spec.row_limit)) {
    for (; next != rows.end(); ++next) NoteAbsence(*next, step, marks);
  }
  return ended;
}

bool Client::Query(size_t first, size_t end, ScanSpec spec, bool explains) {
  const MarkSet marks = AskForMarks(spec);
  if (!Scan(first, end, spec, marks)) return false;
  Count(world_.calm ? "queries after the faults" : "queries amid faults");
  if (explains) CountSearches(spec);
  return true;
}

void Client::CountSearches(const ScanSpec& spec) {
  Drain(spec, ScanMode::kExplain, [](const RowBatch& batch) {
    for (const TabletReport& tablet : batch.reports) {
      if (!tablet.used_index) {
        const bool is_unbuilt = tablet.plan.find("not yet built") != std::string::npos;
        Count(is_unbuilt ? "plans that await an index" : "plans without an index");
      } else if (tablet.costs.index_nodes > 0) {
        Count(tablet.costs.files_searched > 0 ? "plans that search files"
                                              : "plans that search only memtables");
      }
    }
  });
}

// The answer is known, so offsets, limits and counts can be checked too.
void Client::ScanFixedRows(ScanSpec spec, MarkSet marks) {
  Random& dice = Dice();
  spec.ranges = {{RowKey(ledger_.changing_rows()), ""}};
  spec.reversed = dice.OneIn(2);
  spec.row_offset = dice.Below(kFixedRows / 2);
  spec.row_limit = dice.Below(kFixedRows);
  const ScanMode mode = dice.Of({ScanMode::kRows, ScanMode::kCount});
  std::vector<std::string> expected;
  for (const size_t row : RowsBetween(ledger_.changing_rows(), ledger_.all_rows(), spec.reversed)) {
    if (FixedRowHas(row, marks)) expected.push_back(RowKey(row));
  }
  const auto skipped = static_cast<ptrdiff_t>(std::min(expected.size(), spec.row_offset));
  expected.erase(expected.begin(), expected.begin() + skipped);
  if (spec.row_limit != 0) expected.resize(std::min(expected.size(), spec.row_limit));

  std::vector<std::string> keys;
  uint64_t counted = 0;
  const bool ended = Drain(spec, mode, [&](const RowBatch& batch) {
    counted += batch.counted_rows;
    for (const RowBatch::Item& item : batch.rows) keys.emplace_back(item.key);
  });
  if (!ended || (mode == ScanMode::kCount ? counted == expected.size() : keys == expected)) return;
  FailRun(fmt::format("a scan that should find [{}] counts {} rows and returns [{}]",
                      fmt::join(expected, " "), counted, fmt::join(keys, " ")));
}

void Client::QueryFixedRows() {
  ScanSpec spec;
  const MarkSet marks = Dice().OneIn(3) ? kEveryMark : AskForMarks(spec);
  Dice().OneIn(2) && !spec.row_conditions.empty() ? ScanFixedRows(spec, marks)
                                                  : FindNearestFixedRows(spec, marks);
}

// Each tablet gives its own nearest rows, and the nearest of all must be among those.
void Client::FindNearestFixedRows(ScanSpec spec, MarkSet marks) {
  const uint64_t origin = Dice().Below(kMarks);
  const uint64_t count = Dice().Between(1, kFixedRows / 2);
  spec.ranges = {{RowKey(ledger_.changing_rows()), ""}};
  spec.nearest = {Columns::Of("mark"), PointOf(origin), count};
  using Ranking = std::vector<std::pair<int64_t, std::string>>;
  Ranking expected;
  for (size_t row = ledger_.changing_rows(); row < ledger_.all_rows(); ++row) {
    if (!FixedRowHas(row, marks)) continue;
    expected.emplace_back(SquaredDistance(origin, Ledger::FixedMarkOf(row)), RowKey(row));
  }
  Ranking found;
  const bool ended = Drain(spec, ScanMode::kRows, [&found](const RowBatch& batch) {
    for (size_t i = 0; i < batch.rows.size(); ++i) {
      found.emplace_back(std::llround(std::pow(batch.distances.at(i), 2)), batch.rows[i].key);
    }
  });
  if (!ended) return;
  const auto describe = [count](Ranking& ranking) {
    std::ranges::sort(ranking);
    ranking.resize(std::min(ranking.size(), count));
    std::string text;
    for (const auto& [square, key] : ranking) text += fmt::format(" {}:{}", key, square);
    return text;
  };
  if (describe(found) != describe(expected)) {
    FailRun(fmt::format("the nearest rows, and the squares of their distances, are{} and not{}",
                        describe(expected), describe(found)));
  }
  Count("queries for the nearest rows");
}

bool Client::Drain(const ScanSpec& spec, ScanMode mode,
                   const std::function<void(const RowBatch&)>& take) {
  const auto scan = data().Scan(ledger_.table, spec, mode).value();
  const bool dawdles = !world_.calm && Dice().OneIn(4);
  for (RowBatch batch; !batch.last;) {
    const Status status = scan->Next({.timeout = timeout}, batch);
    Judge("a scan", status);
    if (!status.ok()) return false;
    take(batch);
    if (dawdles && !batch.last) Sleep(Dice().Spread(10ms, 1s));
  }
  Count("scans");
  return true;
}

void Client::NoteRead(size_t row, RowStep step, const RowState& seen) {
  last_seen_[row] = seen.value;
  step.seen = seen;
  if (world_.leases_hold) ledger_.End(row, std::move(step));
}

// A row that a scan passes over counts as read, and found missing or without the marks.
void Client::NoteAbsence(size_t row, RowStep step, std::optional<MarkSet> marks) {
  if (!marks) return NoteRead(row, std::move(step), {});
  step.kind = Kind::kMiss;
  step.argument = *marks;
  if (world_.leases_hold) ledger_.End(row, std::move(step));
}

void Client::Judge(std::string_view call, const Status& status) const {
  if (status.ok()) return;
  Count("requests that failed");
  SIM_TRACE("{}: {} fails: {}", endpoint_.name, call, status.ToString());
  world_.Judge(call, status);
  if (status.code() < Code::kUnavailable || (world_.plan.gentle && !world_.calm)) {
    FailRun(fmt::format("{} fails without cause: {}", call, status.ToString()));
  }
}

}  // namespace stele::sim
