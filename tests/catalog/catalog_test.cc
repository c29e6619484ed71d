// The contract of catalog/catalog.h, on the local catalogs; then what only the SQLite one does.
#include <sqlite3.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/errors.h"
#include "catalog/contract.h"
#include "catalog/memory_catalog.h"
#include "catalog/sqlite_catalog.h"
#include "support/assertions.h"

namespace stele {
namespace {

using namespace std::string_literals;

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

std::unique_ptr<Catalog> OpenMemory(const std::string& /*directory*/, FailurePoints& /*failures*/) {
  return std::make_unique<MemoryCatalog>();
}

std::unique_ptr<Catalog> OpenSqlite(const std::string& directory, FailurePoints& failures) {
  return *OpenSqliteCatalog(directory + "/catalog.db", failures);
}

INSTANTIATE_TEST_SUITE_P(Memory, CatalogContract, testing::Values(CatalogKind{OpenMemory}));
INSTANTIATE_TEST_SUITE_P(Sqlite, CatalogContract, testing::Values(CatalogKind{OpenSqlite}));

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

TEST_F(SqliteCatalogTest, LeavesTheTablesOfANewerSteleAsTheyAre) {
  Edit("PRAGMA user_version = 2; DROP TABLE entries; PRAGMA journal_mode = DELETE");
  EXPECT_ERROR(Reopen(), Code::kCorruption, path_ + " has a damaged header");
  Edit("PRAGMA application_id = 0x5354454c");
  const std::string bytes = ReadFile();
  EXPECT_ERROR(Reopen(), Code::kNewerFormat, path_ + " has tables of format 2");
  EXPECT_TRUE(ReadFile() == bytes);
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
