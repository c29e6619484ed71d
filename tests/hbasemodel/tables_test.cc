#include "hbasemodel/tables.h"

#include <gtest/gtest.h>

#include "engine/directory.h"
#include "hbasemodel/namespaces.h"
#include "model/row_access.h"
#include "stele/mutation.h"
#include "support/assertions.h"
#include "support/scratch_directory.h"

namespace stele::hbase {
namespace {

constexpr Exception kOk = Exception::kNone;

// Each call goes to a new Tables, which is all that another node would have.
class TablesTest : public ::testing::Test {
 protected:
  Tables tables() { return Tables({engine_.data(), engine_.data(), engine_, engine_.atlas()}); }
  TableId id() { return engine_.FindTable("/t").value(); }

  void Put(std::string_view row) {
    Mutation mutation(row);
    mutation.Put("f", "q", "v");
    const RowWrite write{row, MutationAccess::Operations(mutation)};
    ASSERT_OK(engine_.data().Write({}, {.table = id(), .rows = {&write, 1}}).status());
  }

  uint64_t CountRows() {
    const auto stream = engine_.data().Scan(id(), {}, ScanMode::kCount).value();
    uint64_t rows = 0;
    for (RowBatch batch; !batch.last; rows += batch.counted_rows) stream->Next({}, batch).OrThrow();
    return rows;
  }

  test::ScratchDirectory scratch_;
  const std::unique_ptr<Directory> directory_ =
      Directory::Open(scratch_.path(), {}, [](std::string_view) {}).value();
  Engine& engine_ = directory_->engine();
  const TableName name_{"default", "t"};
  const TableDescriptor descriptor_{.families = {{"f"}}};
};

TEST_F(TablesTest, ARepeatedChangeSucceedsAndAnotherLikeItFails) {
  const auto add = [](TableDescriptor& table) {
    table.families.push_back({"g"});
    return Outcome();
  };
  const std::vector<std::pair<std::function<Outcome(Nonce)>, Exception>> changes = {
      {[&](Nonce n) { return tables().Create(name_, descriptor_, {}, n); },
       Exception::kTableExists},
      {[&](Nonce n) { return tables().Modify(name_, add, n); }, Exception::kDoNotRetry},
      {[&](Nonce n) { return tables().Disable(name_, n); }, Exception::kTableNotEnabled},
      {[&](Nonce n) { return tables().Enable(name_, n); }, Exception::kTableNotDisabled},
      {[&](Nonce n) { return Namespaces(engine_).Create("s", {}, n); },
       Exception::kNamespaceExists}};
  for (uint64_t i = 0; i < changes.size(); ++i) {
    const auto& [change, refusal] = changes[i];
    EXPECT_EQ(change({7, i}).exception(), kOk) << i;
    EXPECT_EQ(change({7, i}).exception(), kOk) << i;
    EXPECT_EQ(change({8, i}).exception(), refusal) << i;
  }
  // A late copy does not undo what came after it.
  EXPECT_EQ(tables().Disable(name_, {7, 2}).exception(), kOk);
  EXPECT_FALSE(IsDisabled(engine_.GetSchema(id()).value()));
}

TEST_F(TablesTest, ARepeatedTruncateSparesLaterWrites) {
  ASSERT_EQ(tables().Create(name_, descriptor_, {"b", "c", "d", "e"}).exception(), kOk);
  Put("a");
  Put("z");
  ASSERT_EQ(tables().Disable(name_).exception(), kOk);
  ASSERT_EQ(tables().Truncate(name_, false, {7, 1}).exception(), kOk);
  EXPECT_EQ(CountRows(), 0);
  EXPECT_EQ(engine_.ListTablets(id())->size(), 1);

  Put("c");
  EXPECT_EQ(tables().Truncate(name_, false, {7, 1}).exception(), kOk);
  // As by an attempt that had found the table still disabled.
  EXPECT_OK(tables().DeleteRows(id(), {}, {7, 1}));
  EXPECT_EQ(CountRows(), 1);
}

TEST_F(TablesTest, ModifyStartsAgainAfterSomeoneElsesChange) {
  ASSERT_EQ(tables().Create(name_, descriptor_, {}).exception(), kOk);
  int attempts = 0;
  const Outcome outcome = tables().Modify(name_, [&](TableDescriptor& table) {
    table.values["mine"] = "yes";
    return ++attempts == 1 ? tables().Disable(name_) : Outcome();
  });
  EXPECT_EQ(outcome.exception(), kOk);
  EXPECT_EQ(attempts, 2);
  const TableSchema schema = engine_.GetSchema(id()).value();
  EXPECT_TRUE(IsDisabled(schema));
  EXPECT_EQ(DescriptorOf(schema).values.at("mine"), "yes");
}

TEST_F(TablesTest, ListsOnlyWhatHBaseCanName) {
  for (const char* path : {"/s", "/s/deep", "/default", "/odd one"}) {
    ASSERT_OK(engine_.CreateNamespace(path));
  }
  for (const char* path : {"/t", "/s/t", "/s/deep/t", "/default/u", "/odd one/t", "/a b"}) {
    ASSERT_OK(engine_.CreateTable(path, {}, {}).status());
  }
  EXPECT_TRUE(tables().List().value() == (std::vector<TableName>{{"s", "t"}, name_}));
  EXPECT_EQ(Namespaces(engine_).List().value(),
            (std::vector<std::string>{"default", "hbase", "s"}));
}

TEST_F(TablesTest, ATableAndANamespaceCannotShareAName) {
  ASSERT_EQ(Namespaces(engine_).Create("s", {}, {}).exception(), kOk);
  ASSERT_EQ(tables().Create(name_, descriptor_, {}).exception(), kOk);
  EXPECT_EQ(tables().Create({"default", "s"}, descriptor_, {}).exception(), Exception::kDoNotRetry);
  EXPECT_EQ(Namespaces(engine_).Create("t", {}, {}).exception(), Exception::kDoNotRetry);
}

}  // namespace
}  // namespace stele::hbase
