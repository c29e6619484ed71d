// Random filters over random rows, in a real engine, against the naive evaluator.
// STELE_TEST_FULL=1 tries many more.
#include <gtest/gtest.h>
#include <re2/re2.h>

#include <cstdlib>
#include <random>

#include "base/errors.h"
#include "bigtablefilter/byte_set.h"
#include "bigtablefilter/naive.h"

namespace stele::bigtablefilter {
namespace {

using namespace std::string_literals;
using Strings = std::vector<std::string>;

const Strings kRows = {"a", "a\0"s, "ab", "b", "b\n", "ba", "c", "\xff", "\xff\xff"};
const Strings kBytes = {"", "a", "a\0"s, "a\n", "ab", "b", "c", "\xff"};
const Strings kPatterns = {
    "",         "a",       "b",         "c",  "ab",    "a\\x00", "a|c",     "ab|b", "(a|b)a?",
    "a.*",      "a\\C*",   "b\\C*",     ".*", "\\C*",  ".",      "[b-c]",   "^b$",  "\xff.*",
    "\xff\\C*", "(?i)A.?", "c|ab|\xff", "|b", "a\\\n", "[^a].*", "a(b|\\C)"};
const Strings kFamilyPatterns = {"f", "f", "g", "g", "o", "n", "f|o", "g|x", "^g$", ".*", "[f-n]"};

int Scale() { return std::getenv("STELE_TEST_FULL") != nullptr ? 20 : 1; }

class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(seed) {}

  int64_t Below(size_t count) { return static_cast<int64_t>(random_() % count); }
  bool OneIn(size_t count) { return Below(count) == 0; }
  const std::string& Pick(const Strings& some) { return some[Below(some.size())]; }

  F Filter(int depth, int64_t tick, bool may_sink = true, bool may_label = true) {
    if (depth > 0 && OneIn(10)) return ColumnUnion();
    if (depth == 0 || OneIn(5)) return Leaf(tick, may_sink, may_label);
    const int64_t kind = Below(5);
    std::vector<F> children(kind == 0 ? 3 : 2 + Below(kind < 3 ? 3 : 2));
    const F* labelled = &children[Below(children.size())];
    for (F& child : children) {
      const bool in_chain = kind == 1 || kind == 2;
      child = Filter(OneIn(2) ? depth - 1 : depth / 2, tick, may_sink && kind != 0,
                     may_label && (!in_chain || &child == labelled));
      if (kind == 0 && OneIn(8)) child = F(F::kAbsent);
    }
    if (kind == 0) return If(children[0], children[1], children[2]);
    return kind < 3 ? Chain(children) : Interleave(children);
  }

 private:
  // Whether it repeats a cell turns on how the columns lie.
  F ColumnUnion() {
    const auto column = [this] {
      const F qualifier = Qual(Pick({"", "a", "b", "c", "ab", "a\\C*", "a|c", "b\\C*"}));
      return OneIn(4) ? qualifier : Chain({Fam(Pick({"f", "g", "o"})), qualifier});
    };
    std::vector<F> branches(2 + Below(3));
    for (F& branch : branches) {
      branch = column();
      if (OneIn(5)) branch = If(Value("a"), branch, column());
    }
    return Interleave(branches);
  }

  std::optional<Bound> Edge() {
    if (OneIn(3)) return std::nullopt;
    return Bound{Pick(kBytes), OneIn(2)};
  }

  F Leaf(int64_t tick, bool may_sink, bool may_label) {
    const auto moment = [&] { return Below(7) * tick + (OneIn(2) ? Below(tick) : 0); };
    switch (Below(24)) {
      case 0:
        return Key(Pick(kPatterns));
      case 1:
        return Sample(OneIn(3) ? 1e-300 : 1 - 1e-15);
      case 2:
      case 3:
        return Fam(Pick(kFamilyPatterns));
      case 4:
      case 5:
        return Qual(Pick(kPatterns));
      case 6:
      case 7: {
        const std::optional<Bound> start = Edge();
        const std::optional<Bound> end = Edge();
        return ColumnRange(Pick({"f", "g", "o"}), start, end);
      }
      case 8:
        return Value(Pick(kPatterns));
      case 9: {
        const std::optional<Bound> start = Edge();
        return ValueRange(start, Edge());
      }
      case 10:
        return {F::kBitmask, Pick({"", "\x01", "\x62", "\x80", "a\x02"})};
      case 11:
      case 12: {
        const int64_t start = moment() / 2;
        return Time(start, OneIn(3) ? 0 : moment());
      }
      case 13:
        return F(F::kRowOffset, Below(8));
      case 14:
        return F(F::kRowLimit, 1 + Below(OneIn(2) ? 3 : 20));
      case 15:
      case 16:
      case 17:
        return Latest(1 + Below(3));
      case 18:
        return F(F::kStrip);
      case 19:
      case 20:
        return may_label ? Label(Pick({"x", "y", "z-9"})) : F(F::kPassAll);
      case 21:
        return F(may_sink ? F::kSink : F::kUnset);
      case 22:
        return F(OneIn(2) ? F::kBlockAll : F::kUnset);
      default:
        return F(F::kPassAll);
    }
  }

  std::mt19937_64 random_;
};

// Some rows are plain, and some of their cells are big enough to make a row of several pieces.
void Fill(const TestTable& t, Dice& dice, bool is_heavy) {
  const int64_t stored_per_tick = t.unit == TimeUnit::kNanoseconds ? 1000 : 1;
  for (const std::string& row : kRows) {
    Mutation mutation(row);
    for (int64_t cells = 1 + dice.Below(dice.OneIn(3) ? 2 : 25); cells > 0; --cells) {
      const std::string& qualifier = dice.Pick(kBytes);
      const std::string family = dice.Pick({"f", "f", "f", "g", "g", "o", "o", "n"});
      Timestamp timestamp = dice.Below(6) * stored_per_tick;
      timestamp += dice.Below(stored_per_tick);
      std::string value = dice.Pick(kBytes);
      if (is_heavy && dice.OneIn(4)) value.append(5000, 'v');
      if (family == "n") {
        mutation.Add(family, qualifier, 1, timestamp);
      } else if (dice.OneIn(20)) {
        mutation.DeleteColumn(family, qualifier);
      } else {
        mutation.Put(family, qualifier, value, timestamp);
      }
    }
    t.table.Apply(mutation, {Durability::kAsync}).status().OrThrow();
  }
}

// Returns how the engine and the naive evaluator differ on the filter, if they do.
std::string Compare(const TestTable& t, const std::vector<Cells>& rows, const F& filter, Dice& dice,
                    Bug bug) {
  std::vector<Cells> outputs;
  outputs.reserve(rows.size());
  for (const Cells& row : rows) outputs.push_back(Evaluate(filter, row, bug));
  Plan plan = t.PlanOf(filter);
  const auto differ = [&](std::string_view how, const Cells& found, const Cells& expected) {
    return fmt::format("{} of {}\nfound:\n{}\nexpected:\n{}", how, filter.Print(), Print(found),
                       Print(expected));
  };

  Cells all;
  for (const Cells& output : outputs) all.insert(all.end(), output.begin(), output.end());
  Cells found;
  for (const Row& row : t.table.MultiGet(kRows, plan.spec).value()) t.Append(plan, row, found);
  if (found != all) return differ("gets", found, all);

  if (!rows.empty() && dice.OneIn(2)) {
    const int64_t which = dice.Below(rows.size());
    Condition condition{plan.spec};
    condition.read.cell_limit = 1;
    Mutation harmless(rows[which].front().row);
    harmless.DeleteColumn("g", "unused");
    const bool held = t.table.CheckAndMutate(condition, harmless, {Durability::kAsync}).value();
    if (held == outputs[which].empty()) return differ("a check", {}, outputs[which]);
  }

  plan.spec.reversed = dice.OneIn(2);
  plan.spec.partial_rows = dice.OneIn(2);
  plan.spec.row_limit = dice.OneIn(3) ? 1 + dice.Below(4) : 0;
  const KeyRange range = dice.OneIn(3) ? KeyRange{"a\0"s, "c"} : KeyRange();
  plan.spec.ranges = {range};
  if (plan.spec.reversed) std::ranges::reverse(outputs);
  Cells expected;
  uint64_t taken = 0;
  for (const Cells& output : outputs) {
    if (output.empty() || !range.Contains(output.front().row)) continue;
    expected.insert(expected.end(), output.begin(), output.end());
    if (++taken == plan.spec.row_limit) break;
  }
  found = t.Scan(plan);
  if (found == expected) return "";
  return differ(plan.spec.reversed ? "a reversed scan" : "a scan", found, expected);
}

// Returns the first difference.
std::string Play(Rig& rig, int seed, Bug bug) {
  Dice dice(seed);
  const auto unit = static_cast<TimeUnit>(seed % 3);
  const TestTable t = rig.NewTable(unit, seed % 2 == 0 ? Strings{"ab", "b\n", "d"} : Strings());
  // In the memtable, in a file, and in both.
  for (int stage = 0; stage < 3; ++stage) {
    stage == 1 ? t.table.Flush().OrThrow() : Fill(t, dice, seed % 4 == 3);
    std::vector<Cells> rows;
    for (const Found& cell : t.Scan(t.PlanOf(F()))) {
      if (rows.empty() || rows.back().back().row != cell.row) rows.emplace_back();
      rows.back().push_back(cell);
    }
    if (rows.size() < kRows.size() / 2) return "the rows are missing";
    for (int i = 0; i < 300; ++i) {
      const F filter = dice.Filter(1 + i % 4, t.micros_per_tick());
      const std::string difference = Compare(t, rows, filter, dice, bug);
      if (!difference.empty()) return fmt::format("seed {}: {}", seed, difference);
    }
  }
  return "";
}

TEST(Property, FiltersAgreeWithTheNaiveEvaluator) {
  Rig rig;
  for (int seed = 0; seed < 12 * Scale(); ++seed) {
    const std::string difference = Play(rig, seed, Bug::kNone);
    ASSERT_TRUE(difference.empty()) << difference;
  }
}

TEST(Property, NoticesPlantedBugs) {
  Rig rig;
  for (const Bug bug : {Bug::kCopiesCountOnce, Bug::kPredicateSeesTheRow, Bug::kSinkAlsoPasses,
                        Bug::kTimeIncludesItsEnd}) {
    EXPECT_NE(Play(rig, 1, bug).find("expected:"), std::string::npos) << static_cast<int>(bug);
  }
}

// Most patterns never reach RE2, and the rest are first held to bounds.
TEST(Property, PatternsMeanWhatTheyDoToRe2) {
  const Strings parts = {"a",     "a",    "b",    "A",   "\xff",   "\0"s,   "\n",  "|",
                         "|",     "(",    ")",    ")",   "(?:",    "(a|b)", ".",   ".*",
                         ".+",    "\\C",  "\\C*", "*",   "?",      "+",     "^",   "$",
                         "\\x61", "\\x6", "\\\n", "\\.", "\\",     "[a-b]", "{2}", "\\b",
                         "\\B",   "(?s)", "\\Q",  "\\E", "\\\xff", "]",     "\\z"};
  Strings subjects = {""};
  for (size_t i = 0; subjects[i].size() < 3; ++i) {
    for (const char c : "abA.\n\xff\0"s) subjects.push_back(subjects[i] + c);
  }
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  Dice dice(1);
  int exact = 0;
  for (int i = 0; i < 20'000 * Scale(); ++i) {
    std::string pattern;
    for (int64_t left = dice.Below(7); left > 0; --left) pattern += dice.Pick(parts);
    PatternBudget budget{.filter_bytes = 100};
    const Result<ByteSet> set = ByteSet::Matching(pattern, budget);
    const RE2 regex(pattern, options);
    ASSERT_EQ(set.ok(), regex.ok()) << Quoted(pattern);
    if (!set.ok()) continue;
    exact += set->is_exact() ? 1 : 0;
    for (const std::string& subject : subjects) {
      ASSERT_EQ(set->Contains(subject), RE2::FullMatch(subject, regex))
          << Quoted(pattern) << " on " << Quoted(subject);
    }
  }
  EXPECT_GT(exact, 2000);
}

// A program can come from any client of the native protocol.
TEST(Property, DamagedProgramsAreRunOrRefused) {
  Rig rig;
  Dice dice(2);
  const TestTable t = rig.NewTable();
  Fill(t, dice, false);
  int ran = 0;
  int refused = 0;
  for (int i = 0; i < 5000 * Scale(); ++i) {
    ScanSpec spec = t.PlanOf(dice.Filter(3, 1)).spec;
    if (!spec.sieve) continue;
    std::string& bytes = spec.sieve.bytes;
    const int64_t at = dice.Below(bytes.size());
    dice.OneIn(8) ? bytes.resize(at) : void(bytes[at] = static_cast<char>(dice.Below(256)));
    spec.family_order = FamilyOrder::kById;
    const Status status = t.table.Count(spec).status();
    ASSERT_TRUE(status.ok() || status.code() == Code::kInvalidArgument) << status.ToString();
    ++(status.ok() ? ran : refused);
  }
  EXPECT_GT(std::min(ran, refused), 500);
}

}  // namespace
}  // namespace stele::bigtablefilter
