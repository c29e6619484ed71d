// A catalog and a store of real cell files, for the collector and the checker.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/errors.h"
#include "cellfile/writer.h"
#include "master/master.h"
#include "model/piece.h"
#include "store/local_store.h"
#include "support/assertions.h"
#include "support/scripted_catalog.h"
#include "support/sim_file_system.h"

namespace stele::test {

// Starts with the table /n/t, split at "m" and without files.
class StoredFiles : public testing::Test {
 protected:
  static constexpr size_t kLeft = 0;
  static constexpr size_t kRight = 1;

  void SetUp() override {
    ASSERT_OK(records_.Initialize());
    ASSERT_OK(master_.CreateNamespace("n"));
    table_ = *master_.CreateTable("n/t", {.families = {{"f"}}}, {"m"});
  }

  static std::string Name(std::string_view stem) { return fmt::format("tables/1/{}.cell", stem); }

  FileRef WriteFile(std::string_view stem) {
    Buffer buffer;
    PieceWriter piece;
    piece.Start(buffer);
    piece.Add({.column = {kFirstUserFamily, "q"}, .value = "value"});
    CellFileWriter writer(*store_->Create(Name(stem)), {});
    EXPECT_OK(writer.Add("row", piece.Finish(false)));
    EXPECT_OK(writer.Finish());
    return {.name = Name(stem), .group = kFirstUserGroup, .file_bytes = writer.bytes()};
  }

  template <typename Record>
  void Put(const Record& record) {
    RecordChange change;
    change.Put(record);
    ASSERT_OK(records_.Commit(change));
  }

  template <typename Record>
  void Delete(const Record& record) {
    RecordChange change;
    change.Delete(record);
    ASSERT_OK(records_.Commit(change));
  }

  TabletRecord Tablet(size_t side) { return records_.Tablets(table_)->at(side); }

  void Edit(size_t side, const std::function<void(TabletRecord&)>& edit) {
    TabletRecord tablet = Tablet(side);
    edit(tablet);
    Put(tablet);
  }

  void SetFiles(size_t side, const std::vector<FileRef>& files) {
    Edit(side, [&](TabletRecord& tablet) { tablet.files = files; });
  }

  SimFileSystem fs_;
  FailurePoints failures_;
  std::unique_ptr<Store> store_ = *OpenLocalStore(fs_, "store", false, failures_);
  ScriptedCatalog catalog_;
  RecordStore records_{catalog_};
  Master master_{records_};
  TableId table_ = 0;
};

}  // namespace stele::test
