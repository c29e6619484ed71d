// Trees, built with and without room for their entries, against a look at every cell.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "index/audit.h"
#include "index/builder.h"
#include "index/nearest_first.h"
#include "index/search.h"
#include "support/assertions.h"

namespace stele::index {
namespace {

constexpr FamilyId kFamily = kFirstUserFamily;
constexpr size_t kAmpleBytes = size_t{1} << 30;
using Rows = std::set<RowNumber>;

struct TestCell {
  RowNumber row = 0;
  std::string qualifier;
  std::string value;
};

class MemoryScratch final : public Scratch {
 public:
  explicit MemoryScratch(bool damages) : damages_(damages) {}

  Status Append(std::string_view bytes) override {
    bytes_ += bytes;
    return {};
  }
  Result<std::unique_ptr<ObjectReader>> Open() override {
    if (damages_) bytes_[bytes_.size() / 2] ^= 1;
    return std::make_unique<Reader>(bytes_);
  }

 private:
  struct Reader final : ObjectReader {
    explicit Reader(std::string_view all) : bytes(all) {}
    uint64_t size() const override { return bytes.size(); }
    Result<std::string_view> Read(uint64_t offset, size_t length, Buffer&) const override {
      return bytes.substr(offset, length);
    }
    std::string_view bytes;
  };

  const bool damages_;
  std::string bytes_;
};

std::string PieceOf(const TestCell& cell) {
  Buffer out;
  PieceWriter writer;
  writer.Start(out);
  writer.Add({.column = {kFamily, cell.qualifier}, .value = cell.value});
  return std::string(writer.Finish(false));
}

struct TestTree final : Tree {
  Status Build(const Name& name, const std::vector<TestCell>& cells, size_t leaf_bytes,
               size_t memory_bytes = kAmpleBytes, bool damages_spill = false) {
    Builder builder({{name}, memory_bytes, [&]() -> Result<std::unique_ptr<Scratch>> {
                       spilled = true;
                       return std::make_unique<MemoryScratch>(damages_spill);
                     }});
    for (const TestCell& cell : cells) STELE_RETURN_IF_ERROR(builder.Add(PieceOf(cell), cell.row));
    rows = cells.back().row + 1;
    shape = builder.Finish().value().at(0);
    STELE_ASSIGN_OR_RETURN(inner, builder.Pack(shape, leaf_bytes, [&](std::string_view leaf) {
      EXPECT_LE(leaf.size(), leaf_bytes);
      leaves.emplace_back(leaf);
      return Status();
    }));
    EXPECT_TRUE(AreInnerNodesWellFormed(shape, inner));
    return {};
  }

  const Outline& outline() const override { return shape; }
  Result<std::string_view> InnerNodes() override { return inner; }
  Status Visit(std::span<const uint32_t> numbers, const LeafVisitor& visit) override {
    for (size_t i = 0; i < numbers.size(); ++i, ++visited_leaves) {
      if (!visit(i, leaves.at(numbers[i]))) return Corruption("a malformed leaf");
    }
    return {};
  }

  Result<Rows> Find(const std::vector<Probe>& probes) {
    uint64_t nodes = 0;
    Search search(*this, probes);
    STELE_RETURN_IF_ERROR(search.FindLeaves(nodes));
    RowSet found(rows);
    STELE_RETURN_IF_ERROR(search.FindRows(found, nodes));
    found.Sort();
    Rows all;
    for (auto row = found.FirstIn(0, rows); row; row = found.FirstIn(*row + 1, rows)) {
      all.insert(*row);
    }
    return all;
  }

  bool PassesAudit(const std::vector<TestCell>& cells) {
    Audit audit(shape.name);
    for (const TestCell& cell : cells) {
      audit.Expect({.column = {kFamily, cell.qualifier}, .value = cell.value}, cell.row);
    }
    const Result<bool> passed = audit.Check(*this);
    return passed.ok() && *passed;
  }

  Outline shape;
  std::string inner;
  std::vector<std::string> leaves;
  uint64_t rows = 0;
  bool spilled = false;
  size_t visited_leaves = 0;
};

template <typename Matches>
Rows RowsWhere(const std::vector<TestCell>& cells, Matches matches) {
  Rows rows;
  for (const TestCell& cell : cells) {
    if (matches(cell)) rows.insert(cell.row);
  }
  return rows;
}

// They repeat, are prefixes of each other, end in zeros, and differ only far in.
std::string AwkwardKey(std::mt19937& random) {
  constexpr std::array<size_t, 8> kStems = {0, 0, 0, 5, 13, 93, 96, 120};
  std::string key(kStems[random() % kStems.size()], 'a');
  for (size_t left = random() % 5; left > 0; --left) {
    key += std::string_view("\0ab\xff", 4)[random() % 4];
  }
  return key;
}

std::vector<TestCell> AwkwardCells(std::mt19937& random, size_t count) {
  std::vector<TestCell> cells;
  for (RowNumber row = 0; cells.size() < count; row += random() % 3) {
    cells.push_back({row, AwkwardKey(random), AwkwardKey(random)});
  }
  return cells;
}

using Edges = std::vector<double>;

std::string BoxText(const Edges& edges) {
  const auto middle = edges.begin() + std::ssize(edges) / 2;
  return fmt::format("BOX({}, {})", fmt::join(edges.begin(), middle, " "),
                     fmt::join(middle, edges.end(), " "));
}

// Whole numbers, which a float holds exactly.
Edges RandomEdges(std::mt19937& random, uint32_t dimensions, uint32_t most_length) {
  Edges edges(2 * dimensions);
  for (uint32_t axis = 0; axis < dimensions; ++axis) {
    edges[axis] = static_cast<double>(random() % 1000) - 500;
    edges[dimensions + axis] = edges[axis] + static_cast<double>(random() % most_length);
  }
  return edges;
}

Probe ProbeOf(const Name& name, const std::string& shape) {
  geometry::Bounds bounds;
  geometry::Measure(shape, bounds).OrThrow();
  return Probe::OfBox(name, BoxOf(bounds));
}

std::vector<TestCell> CellsOf(const std::vector<std::string>& values) {
  std::vector<TestCell> cells;
  cells.reserve(values.size());
  for (const std::string& value : values) {
    cells.push_back({static_cast<RowNumber>(cells.size()), "", value});
  }
  return cells;
}

class TreeTest : public testing::TestWithParam<size_t> {
 protected:
  void ExpectBuilt(TestTree& tree, const Name& name, const std::vector<TestCell>& cells,
                   size_t leaf_bytes) {
    ASSERT_OK(tree.Build(name, cells, leaf_bytes, GetParam()));
    EXPECT_EQ(tree.spilled, GetParam() != kAmpleBytes);
    EXPECT_TRUE(tree.PassesAudit(cells));
  }

  std::mt19937 random_{7};
};

INSTANTIATE_TEST_SUITE_P(Memory, TreeTest, testing::Values(kAmpleBytes, size_t{20'000}));

TEST_P(TreeTest, FindsKeysExactlyUnlessARangeEndsInALongOne) {
  const std::vector<TestCell> cells = AwkwardCells(random_, 3000);
  for (const Kind kind : {Kind::kValue, Kind::kQualifier}) {
    const Name name{kFamily, kind};
    TestTree tree;
    ExpectBuilt(tree, name, cells, 192);
    for (int round = 0; round < 300; ++round) {
      const std::string key = AwkwardKey(random_);
      const KeyRange range = std::array{KeyRange::Only(key), KeyRange::Prefix(key),
                                        KeyRange{key, AwkwardKey(random_)}}[round % 3];
      if (range.IsEmpty()) continue;
      const Rows found = tree.Find({Probe::OfKeys(name, range, std::nullopt)}).value();
      const Rows expected = RowsWhere(cells, [&](const TestCell& cell) {
        return range.Contains(kind == Kind::kValue ? cell.value : cell.qualifier);
      });
      const bool is_exact =
          round % 3 == 0 || std::max(range.start.size(), range.end.size()) <= kWholeKeyBytes;
      ASSERT_TRUE(is_exact ? found == expected : std::ranges::includes(found, expected))
          << Quoted(range.start) << " to " << Quoted(range.end);
    }
  }
}

TEST_P(TreeTest, ATagKeepsOutOtherColumns) {
  std::vector<TestCell> cells;
  cells.reserve(2000);
  for (RowNumber row = 0; row < 2000; ++row) cells.push_back({row, row % 2 ? "x" : "y", "same"});
  const Name name{kFamily, Kind::kValue};
  TestTree tree;
  ExpectBuilt(tree, name, cells, 192);
  EXPECT_EQ(tree.Find({Probe::OfKeys(name, KeyRange::Only("same"), TagOf("x"))}).value(),
            RowsWhere(cells, [](const TestCell& cell) { return cell.qualifier == "x"; }));
}

TEST_P(TreeTest, FindsBoxesOfEveryDimensionAndReadsALeafOnceForAllProbes) {
  for (uint8_t dimensions = 1; dimensions <= kMaxDimensions; ++dimensions) {
    std::vector<Edges> boxes(2500);
    std::vector<std::string> texts;
    texts.reserve(boxes.size());
    for (Edges& box : boxes) texts.push_back(BoxText(box = RandomEdges(random_, dimensions, 30)));
    const std::vector<TestCell> cells = CellsOf(texts);
    const Name name{kFamily, Kind::kSpatial, dimensions};
    TestTree tree;
    ExpectBuilt(tree, name, cells, 192);
    size_t hits = 0;
    for (int round = 0; round < 20; ++round) {
      std::vector<Edges> windows(1 + round % 4);
      std::vector<Probe> probes;
      probes.reserve(windows.size());
      for (Edges& window : windows) {
        window = RandomEdges(random_, dimensions, 200 * dimensions);
        for (size_t axis = 0; axis < dimensions; ++axis) window[axis] -= 50 * dimensions;
        probes.push_back(ProbeOf(name, BoxText(window)));
      }
      const Rows expected = RowsWhere(cells, [&](const TestCell& cell) {
        return std::ranges::any_of(windows, [&, &box = boxes[cell.row]](const Edges& window) {
          for (size_t low = 0, high = dimensions; low < dimensions; ++low, ++high) {
            if (box[low] > window[high] || box[high] < window[low]) return false;
          }
          return true;
        });
      });
      tree.visited_leaves = 0;
      ASSERT_EQ(tree.Find(probes).value(), expected) << int{dimensions};
      EXPECT_LE(tree.visited_leaves, tree.leaves.size());
      hits += expected.size();
    }
    EXPECT_GT(hits, 100U) << int{dimensions};
  }
}

TEST_P(TreeTest, APointIsInFewLeavesDespiteClustersAndStrayValues) {
  std::vector<std::string> points{"POINT(1e30 -1e30)", "no shape", "POINT EMPTY"};
  std::normal_distribution<double> near(0, 0.01);
  while (points.size() < 6000) {
    const double town = static_cast<double>(random_() % 5);
    points.push_back(fmt::format("POINT({} {})", town + near(random_), near(random_) - town));
  }
  const Name name{kFamily, Kind::kSpatial, 2};
  TestTree tree;
  ExpectBuilt(tree, name, CellsOf(points), 960);
  EXPECT_EQ(tree.shape.entries, points.size() - 1);
  EXPECT_EQ(tree.Find({Probe::OfBox(name, BoxOfMisfits(2))}).value(), Rows{1});
  tree.visited_leaves = 0;
  for (RowNumber row = 3; row < 1003; ++row) {
    ASSERT_TRUE(tree.Find({ProbeOf(name, points[row])})->contains(row));
  }
  EXPECT_LE(tree.visited_leaves, 1050U);
}

TEST_P(TreeTest, GivesTheNearestFirstAndOpensLittleElse) {
  std::vector<std::string> points;
  while (points.size() < 4000) points.push_back(BoxText(RandomEdges(random_, 2, 1)));
  TestTree tree;
  ExpectBuilt(tree, {kFamily, Kind::kSpatial, 2}, CellsOf(points), 192);
  const auto ruler = geometry::Ruler::Make("POINT(3 4)", false).value();
  const auto distance = [&](RowNumber row) { return ruler->DistanceTo(points[row]).value_or(-1); };
  NearestFirst walk(*ruler);
  ASSERT_OK(walk.Add(tree, tree.rows));
  tree.visited_leaves = 0;
  Rows found;
  double previous = 0;
  while (const auto hit = walk.Next(40).value()) {
    EXPECT_GE(distance(hit->row), std::exchange(previous, distance(hit->row)));
    found.insert(hit->row);
  }
  EXPECT_EQ(found, RowsWhere(CellsOf(points),
                             [&](const TestCell& cell) { return distance(cell.row) <= 40; }));
  EXPECT_GT(found.size(), 10U);
  EXPECT_LT(tree.visited_leaves, found.size());
}

TEST(Boxes, AreRoundedOutwardAndStayFinite) {
  for (const double edge : {0.0, 0.1, -0.1, 1e-300, -1e-300, 16777217.0, -16777217.0, 3e38}) {
    const Box box = BoxOf({.dimensions = 1, .empty = false, .low = {edge}, .high = {edge}});
    EXPECT_LE(box[0], edge);
    EXPECT_GE(box[1], edge);
    EXPECT_LE(box[1], std::nextafter(box[0], INFINITY));
  }
  const Box huge = BoxOf({.dimensions = 1, .empty = false, .low = {-HUGE_VAL}, .high = {1e300}});
  EXPECT_EQ(huge[0], -std::numeric_limits<float>::max());
  EXPECT_EQ(huge[1], std::numeric_limits<float>::max());
}

TEST(Spilling, NoticesDamage) {
  std::mt19937 random(1);
  EXPECT_ERROR(TestTree().Build({kFamily}, AwkwardCells(random, 500), 192, 5000, true),
               Code::kCorruption, "while they were being sorted");
}

TEST(Auditing, NoticesAnyChangeThatASearchCouldTripOver) {
  std::mt19937 random(1);
  std::vector<std::string> values;
  while (values.size() < 30) values.push_back(BoxText(RandomEdges(random, 2, 30)));
  const std::vector<TestCell> cells = CellsOf(values);
  for (const Name& name : {Name{kFamily, Kind::kValue}, Name{kFamily, Kind::kSpatial, 2}}) {
    TestTree tree;
    ASSERT_OK(tree.Build(name, cells, 192));
    EXPECT_FALSE(tree.PassesAudit({cells.begin() + 1, cells.end()}));
    const auto probe_of = [&](const std::string& value) {
      return name.kind == Kind::kValue ? Probe::OfKeys(name, KeyRange::Only(value), TagOf(""))
                                       : ProbeOf(name, value);
    };
    size_t noticed = 0;
    for (std::string* bytes : {&tree.inner, &tree.leaves.front(), &tree.leaves.back()}) {
      for (char& byte : *bytes) {
        const char sound = std::exchange(byte, static_cast<char>(random()));
        if (AreInnerNodesWellFormed(tree.shape, tree.inner)) {
          const bool passes = tree.PassesAudit(cells);
          noticed += passes ? 0 : 1;
          for (const TestCell& cell : cells) {
            const Result<Rows> found = tree.Find({probe_of(cell.value)});
            ASSERT_TRUE(!passes || (found.ok() && found->contains(cell.row)));
          }
        }
        byte = sound;
      }
    }
    EXPECT_GT(noticed, tree.leaves.front().size());
  }
}

TEST(RowSets, AgreeAsListsAndAsBits) {
  constexpr uint64_t kLimit = 300;
  std::mt19937 random(1);
  RowSet list(UINT32_MAX);
  RowSet bits(kLimit);
  Rows rows{0, 63, 64, 191, kLimit - 1};
  while (rows.size() < 12) rows.insert(static_cast<RowNumber>(random() % 100));
  for (RowSet* set : {&list, &bits}) {
    for (auto row = rows.rbegin(); row != rows.rend(); ++row) EXPECT_TRUE(set->Add(*row));
    EXPECT_FALSE(set->Add(set == &list ? UINT32_MAX : kLimit));
    set->Sort();
    for (RowNumber first = 0; first < kLimit + 2; ++first) {
      for (RowNumber end = first; end < kLimit + 70; end += 7) {
        const auto from = rows.lower_bound(first);
        const auto to = rows.lower_bound(end);
        ASSERT_EQ(set->FirstIn(first, end), from == to ? std::nullopt : std::optional(*from));
        ASSERT_EQ(set->LastIn(first, end),
                  from == to ? std::nullopt : std::optional(*std::prev(to)));
      }
    }
  }
}

}  // namespace
}  // namespace stele::index
