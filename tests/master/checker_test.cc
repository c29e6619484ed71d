#include "master/checker.h"

#include "master/stored_files.h"

namespace stele {
namespace {

// Fails to replay anything, and says from where it was asked to.
class DamagedLogs final : public LogStore {
 public:
  Result<std::shared_ptr<LogWriter>> Create(LogId /*log*/) override { return Refuse(); }
  Status Replay(LogId log, LogPosition floor, const Visitor& /*visit*/) override {
    return Corruption("log {} is damaged after {}", log, floor);
  }
  Result<std::vector<LogId>> List() override { return Refuse(); }
  Status Delete(LogId /*log*/) override { return Refuse(); }

 private:
  static Status Refuse() { return {Code::kUnimplemented, "a check only replays"}; }
};

class CheckerTest : public test::StoredFiles {
 protected:
  std::string Problems(LogStore* logs = nullptr) {
    std::string text;
    for (const std::string& problem : CheckDatabase(records_, *store_, logs).problems) {
      text += (text.empty() ? "" : "; ") + problem;
    }
    return text;
  }
  bool Reports(std::string_view words) { return Problems().find(words) != std::string::npos; }
};

TEST_F(CheckerTest, CountsASharedFileOnceAndChangesNothing) {
  const FileRef shared = WriteFile("shared");
  const FileRef own = WriteFile("own");
  WriteFile("garbage");
  SetFiles(kLeft, {shared, own});
  SetFiles(kRight, {shared});
  const uint64_t io_count = fs_.io_count();

  const CheckReport report = CheckDatabase(records_, *store_, nullptr);
  EXPECT_EQ(report.problems, std::vector<std::string>());
  EXPECT_EQ(report.tables, 1);
  EXPECT_EQ(report.tablets, 2);
  EXPECT_EQ(report.files, 2);
  EXPECT_EQ(report.bytes, shared.file_bytes + own.file_bytes);
  EXPECT_EQ(fs_.io_count(), io_count);
}

TEST_F(CheckerTest, NamesEachBadFile) {
  FileRef resized = WriteFile("resized");
  ++resized.file_bytes;
  SetFiles(kLeft, {WriteFile("missing"), WriteFile("damaged"), resized, WriteFile("sound")});
  ASSERT_OK(store_->Delete(Name("missing")));
  ASSERT_OK(fs_.Open("store/" + Name("damaged"), OpenMode::kWrite, false).value()->Write(2, "??"));
  for (const char* stem : {"missing", "damaged", "resized"}) {
    EXPECT_TRUE(Reports(Name(stem))) << Problems();
  }
  EXPECT_FALSE(Reports(Name("sound")));
}

TEST_F(CheckerTest, DoesNotCallAFileLostIfItMayHaveBeenReplaced) {
  SetFiles(kLeft, {WriteFile("replaced")});
  catalog_.after_list = [this] {
    SetFiles(kLeft, {});
    ASSERT_OK(store_->Delete(Name("replaced")));
    catalog_.reads_fail = true;
  };
  EXPECT_EQ(Problems(), "cannot tell whether 1 unreadable files are still in use: the read failed");
}

TEST_F(CheckerTest, FindsReferencesThatDisagree) {
  FileRef file = WriteFile("a");
  SetFiles(kLeft, {file});
  ++file.file_bytes;
  file.last_sequence = 1;
  SetFiles(kRight, {file});
  EXPECT_EQ(Problems(),
            "tablet 3 has tables/1/a.cell out of write order; "
            "tablets disagree on the size of tables/1/a.cell");
}

TEST_F(CheckerTest, FindsFilesOutOfWriteOrderWithinAGroup) {
  Edit(kLeft, [&](TabletRecord& tablet) {
    tablet.files = {WriteFile("newer"), WriteFile("other"), WriteFile("older")};
    tablet.files[0].last_sequence = tablet.flushed_sequence = 5;
    ++tablet.files[1].group;
  });
  EXPECT_EQ(Problems(), "tablet 2 has tables/1/older.cell out of write order");
}

TEST_F(CheckerTest, FindsGapsAndOverlaps) {
  Edit(kLeft, [](TabletRecord& tablet) { tablet.rows.end = "k"; });
  EXPECT_EQ(Problems(), "table 1: no tablet holds the rows just before 'm'");
  Edit(kLeft, [](TabletRecord& tablet) { tablet.rows.end = ""; });
  EXPECT_EQ(Problems(), "table 1: tablets 2 and 3 overlap");
  Edit(kLeft, [](TabletRecord& tablet) { tablet.rows = {"b", "a"}; });
  EXPECT_EQ(Problems(), "table 1: tablet 2 has no rows");
  Delete(Tablet(kLeft));
  EXPECT_EQ(Problems(), "table 1: no tablet holds the rows just before 'm'");
  Delete(Tablet(0));
  EXPECT_EQ(Problems(), "table 1 has no tablets");
}

TEST_F(CheckerTest, FindsNamesThatLeadNowhere) {
  Put(NameRecord{*Path::OfTable("gone/t"), table_});
  EXPECT_EQ(Problems(), "'/gone/t' is in a namespace that does not exist; table 1 has 2 names");
  Delete(records_.Tables()->at(0));
  EXPECT_TRUE(Reports("'/n/t' names table 1, which does not exist"));
  EXPECT_TRUE(Reports("table 1: it has tablets but no record"));
}

TEST_F(CheckerTest, FindsIdsThatCouldBeGivenOutAgain) {
  TableRecord table = records_.Tables()->at(0);
  table.next_family_id = kFirstUserFamily;
  Put(table);
  Put(LogRecord{4});
  EXPECT_EQ(Problems(), "table 1: the id of 'f' is out of order; log 4 has an id never given out");
}

TEST_F(CheckerTest, ChecksLogs) {
  const LogId log = *records_.NewIds(1);
  Edit(kLeft, [&](TabletRecord& tablet) { tablet.log = log; });
  EXPECT_EQ(Problems(), "tablet 2 needs log 4, which has no record");
  Put(LogRecord{log, 70});
  EXPECT_EQ(Problems(), "");
  DamagedLogs logs;
  EXPECT_EQ(Problems(&logs), "log 4 is damaged after 70");
}

TEST_F(CheckerTest, ReportsABadCatalog) {
  catalog_.verdict = Corruption("its file is damaged");
  catalog_.reads_fail = true;
  EXPECT_EQ(Problems(), "its file is damaged; the read failed");
}

TEST_F(CheckerTest, ABlankCatalogIsSoundOnlyBesideAnEmptyStore) {
  MemoryCatalog blank;
  RecordStore records(blank);
  EXPECT_TRUE(CheckDatabase(records, *store_, nullptr).problems.empty());
  WriteFile("a");
  EXPECT_EQ(CheckDatabase(records, *store_, nullptr).problems.size(), 1);
}

}  // namespace
}  // namespace stele
