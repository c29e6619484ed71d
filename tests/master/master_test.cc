#include "master/master.h"

#include "base/errors.h"
#include "master/tiling.h"
#include "model/protection.h"
#include "stele/limits.h"
#include "support/assertions.h"
#include "support/scripted_catalog.h"

namespace stele {
namespace {

class MasterTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_OK(records_.Initialize()); }
  void TearDown() override { EXPECT_TRUE(TilingProblems(*records_.Snapshot()).empty()); }

  Result<TableId> Create(std::string_view path, const std::vector<std::string>& splits = {}) {
    return master_.CreateTable(path, {.families = {{"f"}}}, splits);
  }

  std::string List(std::string_view path) {
    std::string text;
    for (const ListingEntry& entry : master_.List(path).value()) {
      text += entry.name + (entry.is_namespace ? "/ " : " ");
    }
    return text;
  }

  TableSchema Schema(TableId table) { return records_.Snapshot()->tables.at(table).schema; }

  test::ScriptedCatalog catalog_;
  RecordStore records_{catalog_};
  Master master_{records_};
  // Another process's, for races.
  RecordStore rival_records_{catalog_};
  Master rival_{rival_records_};
};

TEST_F(MasterTest, NamespacesNest) {
  ASSERT_OK(master_.CreateNamespace("shop"));
  ASSERT_OK(master_.CreateNamespace("/shop/eu"));
  ASSERT_OK(Create("shop/carts"));
  EXPECT_EQ(List("/"), "shop/ ");
  EXPECT_EQ(List("shop"), "carts eu/ ");
  EXPECT_ERROR(master_.CreateNamespace("a/b"), Code::kNotFound, "namespace '/a' does not exist");
  EXPECT_ERROR(master_.List("a"), Code::kNotFound, "'/a'");
  EXPECT_ERROR(master_.CreateNamespace("/"), Code::kAlreadyExists, "'/'");
}

TEST_F(MasterTest, OnlyAnEmptyNamespaceCanBeDropped) {
  ASSERT_OK(master_.CreateNamespace("n"));
  ASSERT_OK(Create("n/t"));
  EXPECT_ERROR(master_.DropNamespace("n"), Code::kFailedPrecondition, "it holds 't'");
  ASSERT_OK(master_.DropTable("n/t"));
  EXPECT_OK(master_.DropNamespace("n"));
  EXPECT_ERROR(master_.DropNamespace("n"), Code::kNotFound, "'/n'");
  EXPECT_ERROR(master_.DropNamespace("/"), Code::kInvalidArgument, "root");
}

TEST_F(MasterTest, TablesAndNamespacesShareNames) {
  ASSERT_OK(master_.CreateNamespace("n"));
  ASSERT_OK(Create("t"));
  EXPECT_ERROR(Create("n"), Code::kAlreadyExists, "namespace '/n'");
  EXPECT_ERROR(master_.CreateNamespace("t"), Code::kAlreadyExists, "table '/t'");
  EXPECT_ERROR(Create("t/u"), Code::kNotFound, "'/t' is a table");
  EXPECT_ERROR(master_.DropNamespace("t"), Code::kNotFound, "'/t' is a table");
  EXPECT_ERROR(master_.DropTable("n"), Code::kNotFound, "'/n' is a namespace");
}

TEST_F(MasterTest, SplitsBecomeTabletsInAnyOrder) {
  std::string ranges;
  for (const TabletRecord& tablet : records_.Tablets(*Create("t", {"m", "c", "m"})).value()) {
    ranges += fmt::format("[{},{}) ", tablet.rows.start, tablet.rows.end);
  }
  EXPECT_EQ(ranges, "[,c) [c,m) [m,) ");
}

TEST_F(MasterTest, ARefusedTableLeavesNothing) {
  EXPECT_ERROR(Create("t", {""}), Code::kInvalidArgument, "empty row");
  EXPECT_ERROR(Create("t", {std::string(kMaxRowKeyBytes + 1, 'x')}), Code::kInvalidArgument,
               "over the limit");
  EXPECT_ERROR(Create("t", std::vector<std::string>(kMaxInitialSplits + 1, "x")),
               Code::kInvalidArgument, "10001 splits");
  EXPECT_ERROR(master_.CreateTable("t", {.families = {{"a:b"}}}, {}), Code::kInvalidArgument, ":");
  EXPECT_EQ(catalog_.List("")->size(), 1);
}

TEST_F(MasterTest, ARenamedTableKeepsItsId) {
  ASSERT_OK(master_.CreateNamespace("n"));
  const TableId table = *Create("t");
  ASSERT_OK(Create("u"));
  EXPECT_ERROR(master_.RenameTable("t", "u"), Code::kAlreadyExists, "'/u'");
  EXPECT_ERROR(master_.RenameTable("t", "t"), Code::kAlreadyExists, "'/t'");
  EXPECT_ERROR(master_.RenameTable("t", "x/t"), Code::kNotFound, "'/x'");
  ASSERT_OK(master_.RenameTable("t", "n/v"));
  EXPECT_EQ(*master_.FindTable("n/v"), table);
  EXPECT_ERROR(master_.FindTable("t"), Code::kNotFound, "table '/t' does not exist");
}

TEST_F(MasterTest, ADroppedTableLeavesNothingAndItsIdIsNotReused) {
  const TableId table = *Create("t", {"m"});
  EXPECT_EQ(*master_.DropTable("t"), table);
  const CatalogSnapshot left = *records_.Snapshot();
  EXPECT_TRUE(left.names.empty() && left.tables.empty() && left.tablets.empty());
  EXPECT_GT(*Create("t"), table + 2);
}

TEST_F(MasterTest, ALostReplyIsSettled) {
  ASSERT_OK(Create("t"));
  catalog_.lost_replies = 2;
  EXPECT_OK(master_.RenameTable("t", "u"));
  EXPECT_OK(master_.DropTable("u"));
  EXPECT_EQ(List("/"), "");
}

TEST_F(MasterTest, OneOfTwoRacingCreatesWins) {
  catalog_.before_commit = [&] { EXPECT_OK(rival_.CreateTable("t", {}, {})); };
  EXPECT_ERROR(Create("t"), Code::kAlreadyExists, "'/t'");
  EXPECT_EQ(records_.Tables()->size(), 1);
}

TEST_F(MasterTest, ANamespaceNeverGoesFromUnderATable) {
  ASSERT_OK(master_.CreateNamespace("n"));
  catalog_.before_commit = [&] { EXPECT_OK(rival_.DropNamespace("n")); };
  EXPECT_ERROR(Create("n/t"), Code::kNotFound, "'/n'");

  ASSERT_OK(master_.CreateNamespace("n"));
  catalog_.before_commit = [&] { EXPECT_OK(rival_.CreateTable("n/t", {}, {})); };
  EXPECT_ERROR(master_.DropNamespace("n"), Code::kFailedPrecondition, "not empty");
}

TEST_F(MasterTest, ADropTakesTheTabletsOfARacingSplit) {
  const TableId table = *Create("t");
  catalog_.before_commit = [&] {
    RecordChange split;
    split.Delete(rival_records_.Tablets(table)->at(0));
    split.Put(TabletRecord{table, 100, {"", "m"}});
    split.Put(TabletRecord{table, 101, {"m", ""}});
    EXPECT_OK(rival_records_.Commit(split));
  };
  ASSERT_OK(master_.DropTable("t"));
  EXPECT_TRUE(records_.Tablets(table)->empty());
}

TEST_F(MasterTest, ProtectionStopsADropThatItOvertakes) {
  const TableId table = *Create("t");
  catalog_.before_commit = [&] {
    TableSchema schema = Schema(table);
    SetProtected(true, schema);
    EXPECT_OK(rival_.AlterTable("t", schema));
  };
  EXPECT_ERROR(master_.DropTable("t"), Code::kFailedPrecondition, "deletion protection");

  // It must be lifted first, in a change of its own.
  TableSchema schema = Schema(table);
  SetProtected(false, schema);
  TableSchema emptied = schema;
  emptied.families.clear();
  EXPECT_ERROR(master_.AlterTable("t", emptied), Code::kFailedPrecondition, "family 'f'");
  ASSERT_OK(master_.AlterTable("t", schema));
  EXPECT_OK(master_.DropTable("t"));
}

TEST_F(MasterTest, OneOfTwoRacingAltersWins) {
  const TableId table = *Create("t");
  TableSchema ours = Schema(table);
  TableSchema theirs = ours;
  ours.families[0].name = "ours";
  theirs.families[0].name = "theirs";
  catalog_.before_commit = [&] { EXPECT_EQ(*rival_.AlterTable("t", theirs), table); };
  EXPECT_ERROR(master_.AlterTable("t", ours), Code::kConflict, "version 2, not 1");
  EXPECT_EQ(Schema(table).families[0].name, "theirs");
}

TEST_F(MasterTest, ASchemaNeverLandsOnTheNextTableOfItsName) {
  TableSchema stale = Schema(*Create("t"));
  stale.families.clear();
  ASSERT_OK(rival_.DropTable("t"));
  const TableId second = *Create("t");
  EXPECT_ERROR(master_.AlterTable("t", stale), Code::kConflict, "another table");
  EXPECT_EQ(Schema(second).families.size(), 1);

  ASSERT_OK(rival_.RenameTable("t", "u"));
  ASSERT_OK(Create("t"));
  EXPECT_ERROR(master_.AlterTable("t", Schema(second)), Code::kConflict, "another table");
  EXPECT_OK(master_.AlterTable("u", Schema(second)));
}

}  // namespace
}  // namespace stele
