// Merging tablets, and what the calls for a cluster do on a database that is not one.
#include <atomic>
#include <thread>

#include "api/api_fixture.h"

namespace stele::test {
namespace {

// The first rows of the tablets after the first.
std::string Bounds(const Table& table) {
  std::string text;
  for (const std::vector tablets = table.Tablets().value(); const TabletInfo& tablet : tablets) {
    text += (text.empty() ? "" : " ") + tablet.rows.start;
  }
  return text;
}

TEST_P(Api, MergeJoinsTheTabletThatStartsAtARowToTheOneBefore) {
  const Table merged = *db().CreateTable("u", UsualSchema(), {"g", "p", "t"});
  for (const char* row : {"a", "g", "p", "z"}) ASSERT_OK(merged.Put(row, "f", "q", row));
  ASSERT_OK(merged.Merge("h"));
  EXPECT_EQ(Bounds(merged), "g p t");
  ASSERT_OK(merged.Merge("p"));
  ASSERT_OK(merged.Merge("p"));
  EXPECT_EQ(Bounds(merged), "g t");
  ASSERT_OK(merged.Merge("g"));
  ASSERT_OK(merged.Merge("t"));
  EXPECT_EQ(Bounds(merged), "");
  EXPECT_EQ(Text(merged.Scan()), "a: f:q=a; g: f:q=g; p: f:q=p; z: f:q=z");
  EXPECT_ERROR(merged.Merge(""), Code::kInvalidArgument, "empty");
  EXPECT_EQ(db().Check()->problems, std::vector<std::string>());
}

TEST_P(Api, MergeUndoesASplitWithoutCopying) {
  Fill(2000, 100);
  ASSERT_OK(table().Flush());
  const TabletInfo before = table().Tablets()->front();
  ASSERT_OK(table().Split(Key(1000)));
  ASSERT_OK(table().Merge(Key(1000)));
  const TabletInfo after = table().Tablets()->front();
  EXPECT_NE(after.id, before.id);
  EXPECT_EQ(after.files, before.files);
  EXPECT_NEAR(after.bytes, before.bytes, before.bytes / 5.0);
  EXPECT_EQ(table().Count()->rows, 2000);
}

TEST_P(Api, ScansAndWritesGoOnThroughMerges) {
  Fill(2000, 1000);
  ASSERT_OK(table().Split(Key(1000)));
  Scanner scan = table().Scan({.ranges = {{Key(0), Key(2000)}}});
  ASSERT_OK(*scan.Next());

  std::atomic<bool> done = false;
  int64_t added = 0;
  std::thread writer([&] {
    const std::vector batch = {Mutation("a").Add("n", "", 1), Mutation("z").Add("n", "", 1)};
    for (; !done || added == 0; ++added) {
      for (const Status& status : table().ApplyBatch(batch)) EXPECT_OK(status);
    }
  });
  for (int i = 0; i < 5; ++i) {
    EXPECT_OK(table().Split(Key(1000)));
    EXPECT_OK(table().Merge(Key(1000)));
  }
  done = true;
  writer.join();
  for (const char* row : {"a", "z"}) {
    EXPECT_EQ(Text(table().Get(row)), fmt::format("n:={}", added));
  }
  int rows = 1;
  while (const Result<Row>* row = scan.Next()) ASSERT_EQ(row->value().key(), Key(rows++));
  EXPECT_EQ(rows, 2000);
}

TEST_P(Api, DescribeShowsAClusterOfOne) {
  ASSERT_OK(db().CreateTable("u", UsualSchema(), {"g", "p"}));
  Fill(100, 100);
  const ClusterInfo cluster = *db().Describe();
  EXPECT_EQ(cluster.id + cluster.catalog + cluster.store + cluster.log_store, "");
  EXPECT_EQ(cluster.tables, 2);
  EXPECT_EQ(cluster.tablets, 4);
  EXPECT_EQ(cluster.unserved_tablets, 0);
  EXPECT_TRUE(cluster.hot_spots.empty());
  ASSERT_EQ(cluster.nodes.size(), 1);
  const NodeInfo& node = cluster.nodes[0];
  EXPECT_EQ(node.address, "local");
  EXPECT_NE(node.version, "");
  EXPECT_EQ(node.state, NodeState::kServing);
  EXPECT_TRUE(node.is_master);
  EXPECT_EQ(node.tablets, 4);
  EXPECT_EQ(node.bytes, 0);
  EXPECT_GT(node.unflushed_bytes, 100 * 100);

  ASSERT_OK(table().Flush());
  const NodeInfo flushed = db().Describe()->nodes.at(0);
  EXPECT_EQ(flushed.bytes, table().Tablets()->front().bytes);
  EXPECT_LT(flushed.unflushed_bytes, node.unflushed_bytes);
}

TEST_P(Api, MoveAndDrainNeedACluster) {
  for (const Status& status :
       {table().Move("row", "local"), db().Drain("local"), db().Undrain("local")}) {
    EXPECT_ERROR(status, Code::kFailedPrecondition, "not a cluster");
  }
  EXPECT_OK(table().Put("row", "f", "q", "v"));
}

}  // namespace
}  // namespace stele::test
