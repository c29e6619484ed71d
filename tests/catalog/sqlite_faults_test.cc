// The SQLite catalog on a disk that fails, fills up and loses power.
#include "base/errors.h"
#include "catalog/sqlite_catalog.h"
#include "support/assertions.h"
#include "support/sim_file_system.h"
#include "support/sim_vfs.h"

namespace stele {
namespace {

using test::Loss;

constexpr std::array kLosses = {Loss::kNothing, Loss::kAllUnsynced, Loss::kSomeUnsynced};

// A catalog of two keys that are always set together, to a value that takes several pages.
class Machine {
 public:
  test::SimFileSystem& fs() { return fs_; }

  Status Open() {
    STELE_ASSIGN_OR_RETURN(catalog_, OpenSqliteCatalog("/catalog", failures_, {true, vfs_.name()}));
    return {};
  }

  Status Restart(Loss loss, uint64_t seed) {
    fs_.Halt();
    catalog_.reset();
    fs_.Restart(loss, seed);
    return Open();
  }

  Status Set(char letter, size_t bytes = 6000) {
    const std::string value(bytes, letter);
    return catalog_->Commit({.puts = {{"a", value}, {"b", value}}}).status();
  }

  // The letter of both keys, or '-' if there are none.
  Result<char> Get() {
    STELE_ASSIGN_OR_RETURN(const std::vector<CatalogEntry> entries, catalog_->List(""));
    if (entries.empty()) return '-';
    if (entries.size() != 2 || entries[0].value != entries[1].value) return Corruption("torn");
    return entries[0].value[0];
  }

 private:
  test::SimFileSystem fs_;
  test::SimVfs vfs_{fs_};
  FailurePoints failures_;
  std::unique_ptr<Catalog> catalog_;
};

TEST(SqliteFaults, APowerCutAtAnyIoKeepsEveryAcknowledgedCommit) {
  for (const Loss loss : kLosses) {
    bool finished = false;
    for (uint64_t nth = 1; !finished; ++nth) {
      SCOPED_TRACE(fmt::format("loss {}, I/O {}", static_cast<int>(loss), nth));
      Machine machine;
      machine.fs().HaltAt(nth);
      const std::string_view letters = "-xyz";
      size_t done = 0;
      if (machine.Open().ok()) {
        while (done + 1 < letters.size() && machine.Set(letters[done + 1]).ok()) ++done;
      }
      finished = !machine.fs().halted();

      ASSERT_OK(machine.Restart(loss, nth));
      const char found = *machine.Get();
      EXPECT_NE(letters.substr(done, 2).find(found), std::string_view::npos) << found;
      ASSERT_OK(machine.Restart(Loss::kAllUnsynced, 0));
      EXPECT_EQ(*machine.Get(), found) << "what was read must have been durable";
    }
  }
}

TEST(SqliteFaults, AfterAFailedIoTheOutcomeReportedIsFinal) {
  int failed = 0;
  for (const Loss loss : kLosses) {
    for (const bool goes_on : {false, true}) {
      for (uint64_t nth = 1;; ++nth) {
        SCOPED_TRACE(fmt::format("loss {}, I/O {}, {}", static_cast<int>(loss), nth, goes_on));
        Machine machine;
        ASSERT_OK(machine.Open());
        ASSERT_OK(machine.Set('x'));
        const uint64_t fault = machine.fs().io_count() + nth;
        machine.fs().FailAt(nth);
        const Status outcome = machine.Set('y');
        if (machine.fs().io_count() < fault) break;
        if (!outcome.ok()) {
          EXPECT_ERROR(outcome, Code::kIoError, "/catalog");
          ++failed;
        }
        char expected = outcome.ok() ? 'y' : 'x';
        EXPECT_EQ(*machine.Get(), expected);
        if (goes_on) {
          expected = 'z';
          ASSERT_OK(machine.Set(expected, 10));
        }
        ASSERT_OK(machine.Restart(loss, nth));
        EXPECT_EQ(*machine.Get(), expected);
      }
    }
  }
  EXPECT_GT(failed, 0);
}

TEST(SqliteFaults, KeysInDoubtCannotBeRead) {
  Machine machine;
  ASSERT_OK(machine.Open());
  machine.fs().Halt();
  EXPECT_ERROR(machine.Set('x'), Code::kOutcomeUnknown, "/catalog");
  EXPECT_ERROR(machine.Get(), Code::kIoError, "/catalog");
}

TEST(SqliteFaults, AFullDiskRefusesGrowthButAllowsShrinking) {
  Machine machine;
  ASSERT_OK(machine.Open());
  ASSERT_OK(machine.Set('x'));
  machine.fs().SetCapacity(machine.fs().used_bytes());
  EXPECT_ERROR(machine.Set('y', 100'000), Code::kIoError, "/catalog");
  EXPECT_EQ(*machine.Get(), 'x');
  EXPECT_OK(machine.Set('z', 10));
  ASSERT_OK(machine.Restart(Loss::kAllUnsynced, 0));
  EXPECT_EQ(*machine.Get(), 'z');
}

}  // namespace
}  // namespace stele
