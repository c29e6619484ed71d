// The contract of catalog/catalog.h, on each catalog; then what only the SQLite one does.
#include <sqlite3.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/errors.h"
#include "catalog/memory_catalog.h"
#include "catalog/sqlite_catalog.h"
#include "support/assertions.h"

namespace stele {
namespace {

using namespace std::string_literals;

// "key=value@revision " for each entry.
std::string Dump(Catalog& catalog, const std::string& prefix = "") {
  std::string text;
  for (const CatalogEntry& entry : catalog.List(prefix).value()) {
    text += fmt::format("{}={}@{} ", entry.key, entry.value, entry.revision);
  }
  return text;
}

class SqliteCatalogTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(directory_.data()), nullptr);
    path_ = directory_ + "/catalog.db";
    ASSERT_OK(Reopen());
  }

  void TearDown() override {
    catalog_.reset();
    std::filesystem::remove_all(directory_);
  }

  Status Reopen() {
    catalog_.reset();
    STELE_ASSIGN_OR_RETURN(catalog_, OpenSqliteCatalog(path_, failures_));
    return {};
  }

  // Changes the file as SQLite itself sees fit, so that only Stele's own checks can tell.
  void Edit(const char* sql) {
    catalog_.reset();
    sqlite3* db = nullptr;
    EXPECT_EQ(sqlite3_open(path_.c_str(), &db), SQLITE_OK);
    EXPECT_EQ(sqlite3_exec(db, sql, nullptr, nullptr, nullptr), SQLITE_OK);
    sqlite3_close(db);
  }

  std::string ReadFile() const {
    std::string bytes(std::filesystem::file_size(path_), '\0');
    std::ifstream(path_, std::ios::binary).read(bytes.data(), std::ssize(bytes));
    return bytes;
  }
  void WriteFile(std::string_view bytes) const { std::ofstream(path_, std::ios::binary) << bytes; }

  std::string directory_ = testing::TempDir() + "stele-catalog-XXXXXX";
  std::string path_;
  FailurePoints failures_;
  std::unique_ptr<Catalog> catalog_;
};

class CatalogTest : public SqliteCatalogTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    SqliteCatalogTest::SetUp();
    if (GetParam() == "Memory") catalog_ = std::make_unique<MemoryCatalog>();
  }
};

INSTANTIATE_TEST_SUITE_P(Each, CatalogTest, testing::Values("Memory"s, "Sqlite"s),
                         [](const auto& test) { return test.param; });

TEST_P(CatalogTest, AKeyHasTheRevisionOfItsLastPut) {
  EXPECT_EQ(*catalog_->Commit({.puts = {{"a", "1"}, {"b", "2"}, {"c", ""}}}), 1);
  EXPECT_EQ(*catalog_->Commit({.puts = {{"b", "3"}}, .deletes = {"a", "absent"}}), 2);
  EXPECT_EQ(Dump(*catalog_), "b=3@2 c=@1 ");
  EXPECT_FALSE(catalog_->Get("a")->has_value());
  EXPECT_EQ(catalog_->Get("b")->value_or(CatalogEntry()).value, "3");
}

TEST_P(CatalogTest, ListsAPrefixInByteOrder) {
  ASSERT_OK(catalog_->Commit({.puts = {{"a\xff", ""}, {"b", ""}, {"a\0"s, ""}, {"a", ""}}}));
  EXPECT_EQ(Dump(*catalog_, "a"), "a=@1 a\0=@1 a\xff=@1 "s);
  EXPECT_EQ(Dump(*catalog_, "a\xff"), "a\xff=@1 ");
  EXPECT_EQ(Dump(*catalog_, "c"), "");
}

TEST_P(CatalogTest, AConflictChangesNothing) {
  ASSERT_OK(catalog_->Commit({.expected = {{"a", 0}}, .puts = {{"a", "1"}}}));
  const auto attempt = [&](Revision of_a, Revision of_b) {
    return catalog_->Commit({{{"a", of_a}, {"b", of_b}}, {{"c", "2"}}, {"a"}});
  };
  EXPECT_ERROR(attempt(0, 0), Code::kConflict, "'a'");
  EXPECT_ERROR(attempt(1, 1), Code::kConflict, "'b'");
  EXPECT_EQ(Dump(*catalog_), "a=1@1 ");
  EXPECT_OK(attempt(1, 0));
  EXPECT_EQ(Dump(*catalog_), "c=2@2 ");
}

TEST_P(CatalogTest, RacingUpdatesLoseNothing) {
  const auto append_marks = [&] {
    for (int done = 0; done < 20;) {
      const CatalogEntry old = catalog_->Get("k")->value_or(CatalogEntry());
      if (catalog_->Commit({{{"k", old.revision}}, {{"k", old.value + "x"}}}).ok()) ++done;
    }
  };
  std::thread rival(append_marks);
  append_marks();
  rival.join();
  EXPECT_EQ(Dump(*catalog_), "k=" + std::string(40, 'x') + "@40 ");
}

TEST_F(SqliteCatalogTest, KeepsEntriesAndTheRevision) {
  ASSERT_OK(catalog_->Commit({.puts = {{"", ""}, {"\0\xff"s, std::string(100'000, '\0')}}}));
  ASSERT_OK(catalog_->Commit({.puts = {{"gone", "x"}}}));
  ASSERT_OK(catalog_->Commit({.deletes = {"gone"}}));
  const std::string before = Dump(*catalog_);
  ASSERT_OK(Reopen());
  EXPECT_EQ(Dump(*catalog_), before);
  EXPECT_EQ(*catalog_->Commit({}), 4);
  EXPECT_OK(catalog_->Verify());
}

TEST_F(SqliteCatalogTest, HasOneHolder) {
  EXPECT_ERROR(OpenSqliteCatalog(path_, failures_), Code::kUnavailable, path_);
  ASSERT_OK(Reopen());
  EXPECT_ERROR(OpenSqliteCatalog(path_, failures_), Code::kUnavailable, path_);
}

TEST_F(SqliteCatalogTest, CreatesOnlyIfAsked) {
  const std::string other = directory_ + "/other.db";
  EXPECT_ERROR(OpenSqliteCatalog(other, failures_, {.create = false}), Code::kNotFound, other);
  EXPECT_FALSE(std::filesystem::exists(other));
  std::ofstream(other).close();
  EXPECT_ERROR(OpenSqliteCatalog(other, failures_, {.create = false}), Code::kNotFound, other);
}

TEST_F(SqliteCatalogTest, FailsAtItsFailurePoints) {
  ASSERT_OK(failures_.Arm("catalog-commit:error"));
  EXPECT_ERROR(catalog_->Commit({.puts = {{"a", "1"}}}), Code::kIoError, "catalog-commit");
  ASSERT_OK(failures_.Arm("catalog-committed:error"));
  EXPECT_ERROR(catalog_->Commit({.puts = {{"b", "2"}}}), Code::kOutcomeUnknown, "committed");
  EXPECT_EQ(Dump(*catalog_), "b=2@1 ");
  ASSERT_OK(Reopen());
  EXPECT_EQ(Dump(*catalog_), "b=2@1 ");
}

TEST_F(SqliteCatalogTest, NoticesAChangedEntry) {
  ASSERT_OK(catalog_->Commit({.puts = {{"a", "1"}}}));
  Edit("UPDATE entries SET value = x'32'");
  EXPECT_ERROR(Reopen(), Code::kCorruption, path_ + ": entry 'a' fails its checksum");
}

TEST_F(SqliteCatalogTest, NoticesALostEntry) {
  ASSERT_OK(catalog_->Commit({.puts = {{"a", "1"}, {"b", "2"}}}));
  Edit("DELETE FROM entries WHERE key = x'61'");
  EXPECT_ERROR(Reopen(), Code::kCorruption, "missing or out of date");
}

TEST_F(SqliteCatalogTest, RefusesAnotherProgramsFile) {
  Edit("DROP TABLE entries");
  EXPECT_ERROR(Reopen(), Code::kCorruption, path_);
  WriteFile(std::string(5000, 'x'));
  EXPECT_ERROR(Reopen(), Code::kCorruption, path_);
}

TEST_F(SqliteCatalogTest, VerifyReadsTheFileAgain) {
  ASSERT_OK(catalog_->Commit({.puts = {{"key", "the value"}}}));
  ASSERT_OK(Reopen());
  std::string bytes = ReadFile();
  bytes.at(bytes.find("the value")) = 'T';
  WriteFile(bytes);
  EXPECT_ERROR(catalog_->Verify(), Code::kCorruption, "fails its checksum");
}

TEST_F(SqliteCatalogTest, ADamagedByteNeverGivesAWrongAnswer) {
  ASSERT_OK(catalog_->Commit({.puts = {{"a", "first"}, {"b", "second"}}}));
  const std::string expected = Dump(*catalog_);
  catalog_.reset();
  const std::string sound = ReadFile();
  int refused = 0;
  for (size_t offset = 0; offset < sound.size(); ++offset) {
    if (offset >= 128 && sound[offset] == 0) continue;  // Pages are mostly unused.
    SCOPED_TRACE(offset);
    std::string bytes = sound;
    bytes[offset] ^= 0x11;
    WriteFile(bytes);
    if (const Status opened = Reopen(); opened.ok()) {
      EXPECT_EQ(Dump(*catalog_), expected);
    } else {
      EXPECT_ERROR(opened, Code::kCorruption, path_);
      ++refused;
    }
    catalog_.reset();
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace stele
