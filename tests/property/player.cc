#include "property/player.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <list>
#include <mutex>
#include <set>
#include <span>
#include <stdexcept>

#include "catalog/memory_catalog.h"
#include "client/local_backend.h"
#include "engine/engine.h"
#include "log/local_log.h"
#include "model/row_access.h"
#include "model/time_scale.h"
#include "property/model.h"
#include "service/txn_settle.h"
#include "stele/database.h"
#include "store/local_store.h"
#include "support/imports.h"
#include "support/sim_file_system.h"

namespace stele::property {
namespace {

constexpr std::string_view kTable = "/t";
constexpr std::string_view kOtherTable = "/other";
constexpr std::string_view kUnusedRow = "unused";
constexpr size_t kMaxHeldScans = 3;

// One life of the engine's process. Throws Error if it cannot start.
class Process {
 public:
  Process(ManualClock& clock, test::SimFileSystem& disk, Catalog& catalog, const Options& options,
          bool threaded)
      : background_(clock),
        runtime_{clock,
                 log_threads_,
                 threaded ? static_cast<Executor&>(background_threads_) : background_,
                 failures_,
                 [this](std::string_view message) {
                   const std::lock_guard lock(mutex_);
                   warnings_ += message;
                 },
                 threaded ? &query_threads_ : nullptr},
        store_(OpenLocalStore(disk, "/db", options.direct_io, failures_).value()),
        logs_(NewLocalLogStore(disk, "/db/log", runtime_,
                               {.segment_bytes = 32 << 10, .zero_fill_bytes = 2 << 10})),
        engine_(Engine::Open(runtime_, {catalog, *store_, *logs_}, options).value()),
        database_(NewLocalBackend(engine_->data(), *engine_, options.timeout, nullptr)) {}

  ManualExecutor& background() { return background_; }
  Engine& engine() { return *engine_; }
  const Database& database() const { return database_; }
  std::string warnings() {
    const std::lock_guard lock(mutex_);
    return warnings_;
  }

 private:
  std::mutex mutex_;
  std::string warnings_;
  FailurePoints failures_;
  // Asynchronous writes wait for it. When it runs decides nothing but the log's framing.
  ThreadPool log_threads_{"log", 1};
  ThreadPool background_threads_{"background", 2};
  ThreadPool query_threads_{"query", 2};
  ManualExecutor background_;
  const Runtime runtime_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<LogStore> logs_;
  std::unique_ptr<Engine> engine_;
  Database database_;
};

Mutation MutationOf(const Change& change) {
  Mutation mutation(change.row, change.unit);
  for (const Op& op : change.ops) {
    switch (op.kind) {
      case Op::kPut:
        mutation.Put(op.family, op.qualifier, op.value, op.timestamp);
        break;
      case Op::kPutExpiring:
        mutation.PutExpiring(op.family, op.qualifier, op.value,
                             std::chrono::microseconds(op.number), op.timestamp);
        break;
      case Op::kAdd:
        mutation.Add(op.family, op.qualifier, op.number, op.timestamp);
        break;
      case Op::kIncrement:
        op.new_version ? mutation.Increment(op.family, op.qualifier, op.number, *op.new_version)
                       : mutation.Increment(op.family, op.qualifier, op.number);
        break;
      case Op::kAppend:
        op.new_version ? mutation.Append(op.family, op.qualifier, op.value, *op.new_version)
                       : mutation.Append(op.family, op.qualifier, op.value);
        break;
      case Op::kDeleteColumn:
        op.takes_first ? mutation.DeleteFirstVersion(op.family, op.qualifier)
                       : mutation.DeleteColumn(op.family, op.qualifier, op.versions);
        break;
      case Op::kDeleteFamily:
        mutation.DeleteFamily(op.family, op.versions);
        break;
      case Op::kDeleteRow:
        mutation.DeleteRow(op.versions);
    }
  }
  return mutation;
}

// Nothing if a file cannot hold it.
std::optional<test::CellToImport> CellOf(const Op& op, const TableSchema& schema) {
  const Family* family = schema.FindFamily(op.family);
  if (family == nullptr || !op.timestamp) return std::nullopt;
  if (family->spatial_index && !IsShape(op.value, family->dimensions)) return std::nullopt;
  test::CellToImport cell{op.family, op.qualifier, *op.timestamp, op.value};
  const bool plain = family->kind == FamilyKind::kPlain;
  const bool sets_counter = family->kind == FamilyKind::kCounter && op.value.size() == 8;
  // Only a read can tell whether a counter has aged out, so `stele import` refuses to add to one.
  const bool ages = family->kind == FamilyKind::kCounter && family->retention != Retention();
  if (op.kind == Op::kAdd && !plain && !ages) {
    cell.value = BigEndian(op.number);
    cell.kind = EntryKind::kOperand;
  } else if (op.kind == Op::kPutExpiring && plain && schema.unit != TimeUnit::kRaw) {
    cell.until =
        Saturate(WideNanos{cell.timestamp} * TickNanos(schema.unit) + WideNanos{op.number} * 1000);
  } else if (op.kind != Op::kPut || !(plain || sets_counter)) {
    return std::nullopt;
  }
  return cell;
}

// Leaves in `change` the operations that it takes.
test::RowToImport RowOf(Change& change, const TableSchema& schema) {
  test::RowToImport row{.replaces = !change.ops.empty() && change.ops[0].kind == Op::kDeleteRow};
  std::set<std::tuple<std::string, std::string, Timestamp>> taken;
  for (Op& op : std::exchange(change.ops, {})) {
    if (const std::optional<test::CellToImport> cell = CellOf(op, schema)) {
      const bool counts = schema.FindFamily(op.family)->kind == FamilyKind::kCounter;
      if (!taken.emplace(op.family, op.qualifier, counts ? 0 : cell->timestamp).second) continue;
      row.cells.push_back(*cell);
    } else if (!row.replaces || !change.ops.empty()) {
      continue;
    }
    change.ops.push_back(std::move(op));
  }
  return row;
}

void CopyCells(const Row& row, RowCopy& copy) {
  for (const Cell& cell : row) {
    copy.cells.push_back({std::string(cell.family), std::string(cell.qualifier), cell.timestamp,
                          std::string(cell.value)});
  }
}

// An answer of the engine's.
struct Reply : Answer {
  Reply() = default;
  explicit Reply(const Status& status) : Answer{status.code()}, message(status.message()) {}
  explicit Reply(const Result<Row>& row) : Reply(row.status()) {
    if (row.ok() && !row->empty()) Add(*row);
  }
  void Add(const Row& row) { CopyCells(row, rows.emplace_back(RowCopy{std::string(row.key())})); }

  std::string message;
};

// A scan in progress, with the parts of its rows joined.
class Reading {
 public:
  Reading(const Table& table, const ScanSpec& spec)
      : scanner_(table.Scan(spec)), measures_(spec.nearest.has_value()) {}

  // Returns false if the scan has ended.
  bool Read(size_t items) {
    for (; items > 0; --items) {
      const Result<Row>* row = scanner_.Next();
      if (row == nullptr) return false;
      if (!row->ok()) {
        reply_.code = row->status().code();
        reply_.message = row->status().message();
        return false;
      }
      if (continues_ && reply_.rows.back().key == (*row)->key()) {
        CopyCells(**row, reply_.rows.back());
      } else {
        reply_.Add(**row);
        if (measures_) reply_.numbers.push_back(std::llround(std::pow(scanner_.distance(), 2)));
      }
      continues_ = (*row)->partial();
    }
    return true;
  }
  const Reply& reply() const { return reply_; }

 private:
  Scanner scanner_;
  const bool measures_;
  Reply reply_;
  bool continues_ = false;
};

// A scan that other steps come between. It must show each tablet as that was at one of the
// moments when it was read from, and those moments in order. One that tests cells may read several
// tablets at once, and so in any order.
class HeldScan {
 public:
  HeldScan(const Table& table, const ScanSpec& spec) : scan_{spec}, reading_(table, spec) {}

  // Returns false if the scan has ended.
  bool Read(const Table& table, const Model& model, size_t items) {
    moments_.push_back({model.Do(scan_), table.Tablets().value()});
    return reading_.Read(items);
  }

  bool IsExplained() {
    // A family that it names may have gone by the time that it reaches another tablet.
    const bool reads_ahead =
        !scan_.spec.row_conditions.empty() || !scan_.spec.filter.PassesEverything();
    if (reply().code != Code::kOk) {
      return std::ranges::any_of(
          std::span(moments_).last(reads_ahead ? moments_.size() : 1),
          [this](const Moment& moment) { return moment.answer.code == reply().code; });
    }
    const bool reversed = scan_.spec.reversed;
    const auto out_of_order = [reversed](const RowCopy& a, const RowCopy& b) {
      return reversed ? a.key <= b.key : a.key >= b.key;
    };
    return std::ranges::adjacent_find(reply().rows, out_of_order) == reply().rows.end() &&
           (reads_ahead ? ExplainsInAnyOrder() : Explains({}, 0));
  }
  const Reply& reply() const { return reading_.reply(); }
  const Answer& first_expected() const { return moments_.front().answer; }

 private:
  struct Moment {
    Answer answer;
    std::vector<TabletInfo> tablets;
  };

  static std::vector<RowCopy> Within(const KeyRange& range, const Answer& answer) {
    std::vector<RowCopy> rows;
    for (const RowCopy& row : answer.rows) {
      if (range.Contains(row.key)) rows.push_back(row);
    }
    return rows;
  }

  // Whether the rows in `unread` can have been seen from that moment on.
  bool Explains(const KeyRange& unread, size_t moment) {
    if (moment == moments_.size()) return false;
    if (!tried_.emplace(unread.start + unread.end, moment).second) return false;
    const bool reversed = scan_.spec.reversed;
    KeyRange next;
    for (const TabletInfo& tablet : moments_[moment].tablets) {
      if (const KeyRange part = tablet.rows.Intersect(unread); !part.IsEmpty()) {
        next = part;
        if (!reversed) break;
      }
    }
    if (Within(next, moments_[moment].answer) == Within(next, reply())) {
      if (next == unread) return true;
      if (Explains(reversed ? KeyRange{"", next.start} : KeyRange{next.end, ""}, moment)) {
        return true;
      }
    }
    return Explains(unread, moment + 1);
  }

  // Whether each stretch of rows that no tablet's edge has ever cut is as it was at some moment.
  bool ExplainsInAnyOrder() const {
    std::set<std::string> edges;
    for (const Moment& moment : moments_) {
      for (const TabletInfo& tablet : moment.tablets) edges.insert(tablet.rows.start);
    }
    return std::ranges::all_of(edges, [&](const std::string& start) {
      const auto next = edges.upper_bound(start);
      const KeyRange stretch{start, next == edges.end() ? "" : *next};
      return std::ranges::any_of(moments_, [&](const Moment& moment) {
        return moment.answer.code == Code::kOk &&
               Within(stretch, moment.answer) == Within(stretch, reply());
      });
    });
  }

  Scan scan_;
  Reading reading_;
  std::vector<Moment> moments_;
  std::set<std::pair<std::string, size_t>> tried_;
};

std::vector<std::string> Lines(const Answer& answer) {
  std::vector<std::string> lines{std::string(CodeName(answer.code))};
  for (const int64_t number : answer.numbers) lines.push_back(std::to_string(number));
  for (const RowCopy& row : answer.rows) {
    lines.push_back("row " + Show(row.key));
    for (const CellCopy& cell : row.cells) {
      lines.push_back(fmt::format("  {}:{} @{} = {}", cell.family, Show(cell.qualifier),
                                  cell.timestamp, Show(cell.value)));
    }
  }
  return lines;
}

// Shows both from just before where they first differ.
std::string Contrast(const Answer& expected, const Reply& reply) {
  const std::vector<std::string> wanted = Lines(expected);
  const std::vector<std::string> got = Lines(reply);
  const size_t same = std::ranges::mismatch(wanted, got).in1 - wanted.begin();
  const auto excerpt = [same](const std::vector<std::string>& lines) {
    std::string text;
    for (size_t i = same - std::min<size_t>(same, 4); i < std::min(lines.size(), same + 6); ++i) {
      text += fmt::format("  {:4} {}\n", i, lines[i]);
    }
    return text;
  };
  return fmt::format("the model answers\n{}the engine answers {}\n{}", excerpt(wanted),
                     reply.message, excerpt(got));
}

// Each of its calls throws if the engine is wrong.
class Player {
 public:
  Player(const History& history, Tally& tally)
      : tally_(tally), threaded_(history.threaded), clock_(history.start_nanos) {
    process_ = std::make_unique<Process>(clock_, disk_, catalog_, history.options, threaded_);
    table_ = std::make_unique<Table>(
        *process_->database().CreateTable(kTable, history.schema, history.splits));
    model_.SetSchema(table_->Schema().value());
    process_->database().CreateTable(kOtherTable, {.families = {{"f"}}}).status().OrThrow();
  }

  void Take(const Step& step) {
    if (std::holds_alternative<Write>(step.action) && TickNanos(model_.schema().unit) == 1) {
      // Tablets are opened for writing by the first write, and must then assume that the current
      // nanosecond has been used. This one is refused, and leaves that behind.
      SetClock(step.now_nanos - 1);
      Expect({Code::kInvalidArgument}, Reply(table_->Apply(Mutation(kUnusedRow))));
    }
    SetClock(step.now_nanos);
    is_amid_step_ = !std::holds_alternative<Maintain>(step.action);
    std::visit([this](const auto& action) { Do(action); }, step.action);
    if (const std::string warnings = process_->warnings(); !warnings.empty()) {
      throw std::runtime_error("the engine warns: " + warnings);
    }
  }

  void Finish() {
    EndScans();
    const CheckReport report = process_->database().Check().value();
    if (!report.problems.empty()) throw std::runtime_error(report.problems.front());
  }

 private:
  void SetClock(int64_t nanos) {
    clock_.Advance(Duration(nanos - clock_.WallNanos()));
    model_.set_now(nanos);
  }

  static void Expect(const Answer& expected, const Reply& reply) {
    if (expected != static_cast<const Answer&>(reply)) {
      throw std::runtime_error(Contrast(expected, reply));
    }
  }

  template <typename Call>
  void Compare(const Call& call) {
    const Reply reply = Ask(call);
    Expect(model_.Do(call), reply);
    ++tally_.calls;
    tally_.refused_calls += reply.code != Code::kOk ? 1 : 0;
    for (const RowCopy& row : reply.rows) tally_.cells += row.cells.size();
  }

  Reply Ask(const Apply& call) {
    const Mutation mutation = MutationOf(call.change);
    return Reply(call.async ? table_->ApplyAsync(mutation, write_options_).get()
                            : table_->Apply(mutation, write_options_));
  }
  Reply Ask(const ApplyBatch& call) {
    std::vector<Mutation> mutations;
    mutations.reserve(call.changes.size());
    for (const Change& change : call.changes) mutations.push_back(MutationOf(change));
    Reply reply;
    for (const Status& status : table_->ApplyBatch(mutations, write_options_)) {
      reply.numbers.push_back(static_cast<int64_t>(status.code()));
    }
    return reply;
  }
  Reply Ask(const CheckAndMutate& call) {
    const Result<bool> held = table_->CheckAndMutate(call.condition, MutationOf(call.then),
                                                     MutationOf(call.otherwise), write_options_);
    Reply reply(held.status());
    if (held.ok()) reply.numbers = {*held};
    return reply;
  }
  Reply Ask(const DeleteRows& call) { return Reply(table_->DeleteRows(call.rows, write_options_)); }
  Reply Ask(const ApplyToRows& call) {
    return Reply(table_->ApplyToRows(call.rows, MutationOf(call.each), write_options_));
  }
  Reply Ask(const Get& call) {
    return Reply(call.async ? table_->GetAsync(call.row, call.spec).get()
                            : table_->Get(call.row, call.spec));
  }
  Reply Ask(const MultiGet& call) {
    const Result<std::vector<Row>> rows = table_->MultiGet(call.rows, call.spec);
    Reply reply(rows.status());
    if (!rows.ok()) return reply;
    for (const Row& row : *rows) reply.Add(row);
    return reply;
  }
  Reply Ask(const Scan& call) {
    Reading reading(*table_, call.spec);
    reading.Read(SIZE_MAX);
    return reading.reply();
  }
  Reply Ask(const Count& call) {
    const Result<Table::Counts> counts = table_->Count(call.spec);
    Reply reply(counts.status());
    if (!counts.ok()) return reply;
    reply.numbers = {static_cast<int64_t>(counts->rows), static_cast<int64_t>(counts->cells)};
    return reply;
  }

  template <typename Read>
  void Do(const Read& read) {
    Compare(read);
  }

  void Do(const Write& write) {
    write_options_.durability = write.durability;
    may_lose_writes_ |= write.durability == Durability::kAsync;
    std::visit([this](const auto& call) { Compare(call); }, write.call);
  }

  void Do(const Query& query) {
    Scan scan{query.spec};
    scan.spec.index_use = IndexUse::kNever;
    const Answer expected =
        query.is_on_globe ? static_cast<const Answer&>(Ask(scan)) : model_.Do(scan);
    // Whichever goes first finds the cache cold, and the memtable's latest writes not yet indexed.
    for (const uint64_t turn : {0, 1, 2}) {
      scan.spec.index_use =
          static_cast<IndexUse>((static_cast<uint64_t>(query.spec.index_use) + turn) % 3);
      Expect(expected, Ask(scan));
    }
    if (!query.is_on_globe) Compare(Count{query.spec});
    ++tally_.queries;
    if (expected.code == Code::kOk) NoteSearches(table_->Explain(query.spec).value());
  }

  void NoteSearches(const Explanation& explanation) {
    tally_.searches += std::ranges::any_of(explanation.tablets, &TabletReport::used_index) ? 1 : 0;
    if (explanation.rows == 0) return;
    std::set<uint64_t*> ways;
    for (const TabletReport& tablet : explanation.tablets) {
      const uint64_t files = tablet.costs.files_searched;
      if (!tablet.used_index || tablet.costs.index_nodes == 0) continue;
      ways.insert(files > 0 ? &tally_.searches_of_files : &tally_.searches_of_memtables_alone);
      if (tablet.costs.index_nodes > 4 * (files + 2)) ways.insert(&tally_.searches_of_many_leaves);
      if (tablet.plan.starts_with("scan")) ways.insert(&tally_.searches_after_scanning);
      if (tablet.plan.starts_with("walk")) ways.insert(&tally_.nearest_walks);
    }
    for (uint64_t* count : ways) ++*count;
  }

  void Do(const HoldScan& hold) {
    if (scans_.size() == kMaxHeldScans) Resume(scans_.begin(), SIZE_MAX);
    Resume(scans_.emplace(scans_.end(), *table_, hold.spec), 1);
  }
  void Do(const ResumeScans& resume) {
    for (auto scan = scans_.begin(); scan != scans_.end();) Resume(scan++, resume.rows);
  }
  void EndScans() { Do(ResumeScans{SIZE_MAX}); }
  void Resume(std::list<HeldScan>::iterator scan, size_t items) {
    if (scan->Read(*table_, model_, items)) return;
    if (!scan->IsExplained()) {
      throw std::runtime_error("a held scan fits no series of moments; as of its start, " +
                               Contrast(scan->first_expected(), scan->reply()));
    }
    scans_.erase(scan);
  }

  void Do(const Maintain& upkeep) {
    Engine& engine = process_->engine();
    switch (upkeep.kind) {
      case Maintain::kFlush:
        return table_->Flush().OrThrow();
      case Maintain::kCompactSome:
        return engine.CompactSome(engine.FindTable(kTable).value(), upkeep.row, upkeep.choice)
            .OrThrow();
      case Maintain::kCompact:
        return table_->Compact().OrThrow();
      case Maintain::kSplit:
        return table_->Split(upkeep.row).OrThrow();
      case Maintain::kMerge:
        return Merge(upkeep.choice);
      case Maintain::kCollect:
        return engine.CollectGarbage().status().OrThrow();
      case Maintain::kSettle:
        return engine.Settle().OrThrow();
      case Maintain::kBuildIndexes:
        return BuildIndexes();
      case Maintain::kRunTask:
        process_->background().RunOne();
    }
  }

  void BuildIndexes() {
    table_->BuildIndexes().OrThrow();
    if (is_amid_step_) return;
    for (const Family& family : model_.schema().families) {
      if (family.value_index) ExpectIndexToServe(family, Filter::ValueIs("a"));
      if (family.qualifier_index) ExpectIndexToServe(family, {});
      if (family.spatial_index) ExpectIndexToServe(family, Filter::NotAShape(family.dimensions));
    }
  }

  void ExpectIndexToServe(const Family& family, Filter test) {
    const ScanSpec spec{.row_conditions = {Filter::InFamily(family.name, std::move(test))},
                        .index_use = IndexUse::kAlways};
    const Explanation explanation = table_->Explain(spec).value();
    for (const TabletReport& tablet : explanation.tablets) {
      if (!tablet.used_index) throw std::runtime_error("after a build, a plan is: " + tablet.plan);
    }
  }

  void Merge(uint64_t choice) {
    const std::vector<TabletInfo> tablets = table_->Tablets().value();
    if (tablets.size() == 1) return;
    table_->Merge(tablets[1 + choice % (tablets.size() - 1)].rows.start).OrThrow();
    ++tally_.merges;
  }

  void Do(const Reopen& reopen) {
    EndScans();
    if (reopen.killed) {
      // All tablets share a log, so one write that waits for it covers those before.
      if (std::exchange(may_lose_writes_, false)) {
        table_->Delete(kUnusedRow, {Durability::kOs}).OrThrow();
      }
      disk_.Halt();
    }
    table_.reset();
    process_.reset();
    disk_.Restart(test::Loss::kNothing);
    process_ = std::make_unique<Process>(clock_, disk_, catalog_, reopen.options, threaded_);
    table_ = std::make_unique<Table>(*process_->database().OpenTable(kTable));
  }

  void Do(const Import& import) {
    test::RowsToImport rows;
    std::vector<Change> taken;
    for (Change change : import.changes) {
      if (rows.contains(change.row)) continue;
      rows[change.row] = RowOf(change, model_.schema());
      if (!change.ops.empty()) taken.push_back(std::move(change));
    }
    if (import.reopen) EndScans();
    const test::Uploaded uploaded =
        test::UploadRows(process_->engine(), kTable, rows, import.rows_per_file, import.has_trees)
            .value();
    process_->engine().imports()->Commit(uploaded.id, uploaded.manifest).OrThrow();
    for (const Maintain& upkeep : import.upkeep) Do(upkeep);
    if (import.reopen) Do(*import.reopen);
    test::Finish(*process_->engine().imports(), uploaded).OrThrow();
    for (const Change& change : taken) Expect(model_.Do(Apply{change}), {});
    tally_.imported_rows += taken.size();
  }

  // Its lease is over at once, so that nobody waits for it.
  void Do(const Transact& transact) {
    if (transact.changes.empty()) return;
    Engine* engine = &process_->engine();
    const TableId table = engine->FindTable(kTable).value();
    const TableId home = transact.is_primary_apart ? engine->FindTable(kOtherTable).value() : table;
    const TxnRef txn{{1, ++transactions_}, {home, transact.changes.front().row}};
    TxnRequest prewrite{.step = TxnStep::kPrewrite, .txn = txn};
    TxnRequest commit{.step = TxnStep::kCommit, .txn = txn, .since = clock_.WallNanos()};
    Model after = model_;
    bool is_valid = true;
    for (const Change& change : transact.changes) {
      is_valid &= after.Do(Apply{change}).code == Code::kOk;
      auto item = std::ranges::find(prewrite.items, change.row, &TxnItem::row);
      if (item == prewrite.items.end()) {
        item = prewrite.items.insert(item, {table, change.row});
        commit.others.push_back({table, change.row});
      }
      item->mutations.emplace_back(MutationAccess::Operations(MutationOf(change)));
    }
    if (Lock(prewrite) != is_valid) throw std::runtime_error("the prewrite is misjudged");

    for (const Maintain& upkeep : transact.upkeep) Do(upkeep);
    if (transact.alter) {
      Do(*transact.alter);
      after.SetSchema(model_.schema());
    }
    if (transact.reopen) Do(*transact.reopen);
    if (transact.scan) Do(*transact.scan);
    if (!is_valid || !transact.commits) return;
    const Result<TxnReply> reply = process_->engine().data().Transact({}, commit);
    if (reply.status().code() == Code::kExpired) return;
    if (reply.value().fate != TxnFate::kCommitted) throw std::runtime_error("it does not commit");
    model_ = std::move(after);
    tally_.committed_changes += transact.changes.size();
  }

  // Returns whether every row was locked.
  bool Lock(const TxnRequest& prewrite) {
    DataService& data = process_->engine().data();
    while (true) {
      const std::vector<TxnOutcome> outcomes = data.Transact({}, prewrite).value().outcomes;
      const auto blocked =
          std::ranges::find_if(outcomes, [](const auto& one) { return one.blocker.has_value(); });
      if (blocked == outcomes.end()) {
        return std::ranges::all_of(outcomes, [](const auto& one) { return one.status.ok(); });
      }
      Settle(data, {}, blocked->blocker.value_or(Blocker()), TxnFate::kOpen).status().OrThrow();
    }
  }

  void Do(const Alter& alter) {
    TableSchema schema = model_.schema();
    if (!alter.Edit(schema)) return;
    process_->database().AlterTable(kTable, schema).OrThrow();
    model_.SetSchema(table_->Schema().value());
  }

  Tally& tally_;
  const bool threaded_;
  Model model_;
  ManualClock clock_;
  test::SimFileSystem disk_;
  MemoryCatalog catalog_;
  std::unique_ptr<Process> process_;
  std::unique_ptr<Table> table_;
  std::list<HeldScan> scans_;
  WriteOptions write_options_;
  bool may_lose_writes_ = false;
  bool is_amid_step_ = false;  // An import or a transaction, which a read would disturb.
  uint64_t transactions_ = 0;
};

}  // namespace

std::optional<Divergence> Play(const History& history, Tally& tally) {
  size_t steps = 0;
  try {
    Player player(history, tally);
    while (steps < history.steps.size()) player.Take(history.steps[steps++]);
    player.Finish();
  } catch (const std::runtime_error& error) {
    return Divergence{steps, error.what()};
  }
  return std::nullopt;
}

}  // namespace stele::property
