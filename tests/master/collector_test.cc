#include "master/collector.h"

#include "base/proto_fields.h"
#include "catalog/record_codec.h"
#include "master/snapshot_shelf.h"
#include "master/stored_files.h"

namespace stele {
namespace {

using Names = std::vector<std::string>;

class CollectorTest : public test::StoredFiles {
 protected:
  Result<Names> Collect() {
    return CollectGarbage(
        records_, *store_, [&] { return pins_; }, failures_);
  }
  size_t Stored() { return store_->List("tables/")->size(); }

  std::set<std::string> pins_;
};

TEST_F(CollectorTest, DeletesOnlyCellFilesThatNothingNeeds) {
  SetFiles(kLeft, {WriteFile("used")});
  pins_ = {WriteFile("pinned").name};
  WriteFile("garbage");
  ASSERT_OK(store_->Create("tables/notes.txt").value()->Finish());
  EXPECT_EQ(*Collect(), Names{Name("garbage")});
  EXPECT_EQ(Stored(), 3);

  pins_.clear();
  ASSERT_OK(master_.DropTable("n/t"));
  EXPECT_EQ(*Collect(), (Names{Name("pinned"), Name("used")}));
}

TEST_F(CollectorTest, ASharedFileLivesUntilBothTabletsLetGo) {
  const FileRef shared = WriteFile("shared");
  SetFiles(kLeft, {shared});
  SetFiles(kRight, {shared});
  SetFiles(kLeft, {});
  EXPECT_EQ(*Collect(), Names());
  SetFiles(kRight, {});
  EXPECT_EQ(*Collect(), Names{shared.name});
}

TEST_F(CollectorTest, SparesAFileCommittedJustAfterTheCatalogWasRead) {
  const FileRef file = WriteFile("flushed");
  pins_ = {file.name};
  catalog_.after_list = [&] {
    SetFiles(kLeft, {file});
    pins_.clear();
  };
  EXPECT_EQ(*Collect(), Names());
}

TEST_F(CollectorTest, SparesAFileMadeDuringThePass) {
  catalog_.after_list = [&] { SetFiles(kLeft, {WriteFile("new")}); };
  EXPECT_EQ(*Collect(), Names());
  EXPECT_EQ(Stored(), 1);
}

TEST_F(CollectorTest, SparesAFileOpenedJustBeforeItsLastReferenceWent) {
  SetFiles(kLeft, {WriteFile("compacted")});
  catalog_.before_list = [&] {
    pins_ = {Name("compacted")};
    SetFiles(kLeft, {});
  };
  EXPECT_EQ(*Collect(), Names());
}

TEST_F(CollectorTest, SparesWhatASnapshotHasListedFromBeforeItIsStored) {
  const FileRef file = WriteFile("compacted");
  SetFiles(kLeft, {file});
  ManualClock clock(1);
  SnapshotShelf shelf(clock, records_, 0);
  SnapshotInfo info;
  ASSERT_OK(shelf.Begin(info, TableHold::kNone));
  const TableImage image =
      ImageOf(records_.Snapshot()->tables.at(table_), *records_.Tablets(table_));
  SetFiles(kLeft, {});
  EXPECT_EQ(*Collect(), Names());
  ASSERT_OK(shelf.Store(image, info));
  ASSERT_OK(shelf.Keep(info));
  WriteFile("garbage");
  EXPECT_EQ(*Collect(), Names{Name("garbage")});

  ASSERT_OK(catalog_.Commit({.deletes = {catalog_.List("images/")->at(0).key}}));
  EXPECT_ERROR(Collect(), Code::kCorruption, "lost part of snapshot");
  ASSERT_OK(shelf.Delete(info.id, [](const SnapshotRecord& /*record*/) { return true; }));
  EXPECT_EQ(*Collect(), Names{file.name});
}

TEST_F(CollectorTest, DeletesNothingUnlessTheCatalogIsWhole) {
  SetFiles(kRight, {WriteFile("needed")});
  catalog_.reads_fail = true;
  EXPECT_ERROR(Collect(), Code::kIoError, "the read failed");
  catalog_.reads_fail = false;

  Delete(Tablet(kRight));
  EXPECT_ERROR(Collect(), Code::kCorruption, "no tablet holds the rows from 'm' on");

  CatalogTransaction wipe;
  for (const CatalogEntry& entry : catalog_.List("").value()) wipe.deletes.push_back(entry.key);
  ASSERT_OK(catalog_.Commit(wipe));
  EXPECT_ERROR(Collect(), Code::kCorruption, "blank");
  EXPECT_EQ(Stored(), 1);
}

TEST_F(CollectorTest, DeletesNothingThatANewerSteleMayReferTo) {
  const std::string file = WriteFile("theirs").name;
  const TabletRecord tablet = Tablet(kLeft);
  const std::map<std::string, std::string> newer = {
      {record_codec::kFormatKey, record_codec::Encode(record_codec::kFormatVersion + 1)},
      {"blobs/1", file},
      {"settings/blob", '\2' + file},
      {record_codec::Key(tablet), record_codec::Encode(tablet) + proto::BytesField(999, file)}};
  for (const auto& [key, value] : newer) {
    const std::optional<CatalogEntry> old = catalog_.Get(key).value();
    ASSERT_OK(catalog_.Commit({.puts = {{key, value}}}));
    EXPECT_ERROR(Collect(), Code::kNewerFormat, "newer Stele") << key;
    CatalogTransaction undo{.deletes = {key}};
    if (old) undo = {.puts = {{key, old->value}}};
    ASSERT_OK(catalog_.Commit(undo));
  }
  EXPECT_EQ(*Collect(), Names{file});
}

TEST_F(CollectorTest, TheNextPassFinishesOneThatFailed) {
  WriteFile("a");
  WriteFile("b");
  ASSERT_OK(failures_.Arm("collect-delete:error:2"));
  EXPECT_ERROR(Collect(), Code::kIoError, "collect-delete");
  EXPECT_EQ(*Collect(), Names{Name("b")});
}

}  // namespace
}  // namespace stele
