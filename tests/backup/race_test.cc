// Backups and prunings that meet, fail or die at each of their requests to the location.
#include <atomic>

#include "backup/prune.h"
#include "backup/restore.h"
#include "backup/take.h"
#include "backup/verify.h"
#include "base/envelope.h"
#include "client/client_access.h"
#include "sharedstore/listing.h"
#include "support/assertions.h"
#include "support/memory_shared_store.h"
#include "support/scratch_directory.h"

namespace stele::backup {
namespace {

using namespace std::chrono_literals;
using test::MemoryObjects;
using test::MemorySharedStore;
using Hook = MemorySharedStore::Hook;

class RaceTest : public testing::Test {
 protected:
  // The location then has one backup, with a file that is still in use and one that is not.
  void SetUp() override {
    for (const char* name : {"kept", "changed"}) {
      ASSERT_OK(db_.CreateTable(name, {.families = {{.name = "f"}}})->Put(name, "f", "", "old"));
    }
    first_ = Take().value().backup.id;
    const Table changed = db_.OpenTable("changed").value();
    ASSERT_OK(changed.Put("later", "f", "", "new"));
    ASSERT_OK(changed.Compact());
    for (const ObjectInfo& object : objects_->List("")) {
      start_[object.name] = *objects_->Find(object.name);
    }
  }

  void Rewind() {
    objects_ = std::make_shared<MemoryObjects>();
    for (const auto& [name, bytes] : start_) objects_->Replace(name, bytes);
  }

  Result<BackupReport> Take(Hook hook = {}) {
    MemorySharedStore store(objects_, std::move(hook));
    Progress progress;
    return TakeBackup(ClientAccess::BackendOf(db_).admin(), {store, clock_}, {.width = 1},
                      progress);
  }

  // By its clock every running backup has long been dead, so it spares none of their files.
  Result<PruneReport> PruneRashly(const PruneRequest& request, Hook hook = {}) {
    MemorySharedStore store(objects_, std::move(hook));
    ManualClock late(clock_.WallNanos() + Duration(2h).count());
    return Prune({store, late}, request);
  }

  // Calls `act` just before the request with that number, and sets `reached`.
  static Hook Before(int number, bool& reached, const std::function<Status()>& act) {
    const auto left = std::make_shared<std::atomic<int>>(number);
    return [left, &reached, act](const MemorySharedStore::Request& request) {
      if ((*left)-- != 0) return request.apply();
      reached = true;
      const Status acted = act();
      return acted.ok() ? request.apply() : acted;
    };
  }

  // As after a kill, that request and all later ones fail.
  static Hook DyingAt(int number, bool& reached) {
    const auto left = std::make_shared<std::atomic<int>>(number);
    return [left, &reached](const MemorySharedStore::Request& request) {
      if ((*left)-- > 0) return request.apply();
      if (*left == -1) reached = true;
      return Status(Code::kIoError, "it has died");
    };
  }

  // Returns how many there are.
  size_t ExpectAllSound() {
    MemorySharedStore store(objects_);
    Progress progress;
    const Result<std::vector<Verdict>> verdicts = VerifyBackups({store, clock_}, "", 1, progress);
    if (verdicts.status().code() == Code::kNotFound) return 0;
    for (const Verdict& verdict : *verdicts)
      EXPECT_EQ(verdict.problems, std::vector<std::string>());
    return verdicts->size();
  }

  test::ScratchDirectory directory_;
  Database db_ = Open(directory_.path()).value();
  SystemClock clock_;
  std::shared_ptr<MemoryObjects> objects_ = std::make_shared<MemoryObjects>();
  std::string first_;
  std::map<std::string, std::string> start_;
};

TEST_F(RaceTest, APruningAtAnyStepOfABackupLeavesThatWhole) {
  uint64_t most_copied = 0;
  bool reached = true;
  for (int step = 0; std::exchange(reached, false); ++step, Rewind()) {
    const auto prune = [this] { return PruneRashly({.backups = {first_}}).status(); };
    most_copied = std::max(most_copied, Take(Before(step, reached, prune)).value().copied_files);
    EXPECT_EQ(ExpectAllSound(), reached ? 1 : 2) << step;
  }
  EXPECT_EQ(most_copied, 3);
}

TEST_F(RaceTest, ABackupAtAnyStepOfAPruningIsLeftWhole) {
  bool reached = true;
  for (int step = 0; std::exchange(reached, false); ++step, Rewind()) {
    const auto take = [this] { return Take().status(); };
    ASSERT_OK(PruneRashly({.backups = {first_}}, Before(step, reached, take)));
    EXPECT_EQ(ExpectAllSound(), reached ? 1 : 0) << step;
  }
}

// The pruning has read the manifests for the last time, and deletes only after the backup is done.
TEST_F(RaceTest, ABackupDoesNotUseWhatASlowPruningIsAboutToDelete) {
  bool reached = true;
  for (int step = 0; std::exchange(reached, false); ++step, Rewind()) {
    std::vector<std::function<Status()>> late;
    const auto hold_deletes = [&late](const MemorySharedStore::Request& request) {
      if (request.call != MemorySharedStore::Call::kDelete ||
          request.name.starts_with("backups/")) {
        return request.apply();
      }
      late.push_back(request.apply);
      return Status();
    };
    const auto prune = [&] { return PruneRashly({.backups = {first_}}, hold_deletes).status(); };
    ASSERT_OK(Take(Before(step, reached, prune)));
    for (const auto& apply : late) ASSERT_OK(apply());
    EXPECT_GE(ExpectAllSound(), 1) << step;
  }
}

TEST_F(RaceTest, APruningSparesTheFilesOfABackupThatItTakesToBeAlive) {
  bool reached = true;
  for (int step = 0; std::exchange(reached, false); ++step, Rewind()) {
    const auto prune = [this] {
      MemorySharedStore store(objects_);
      return Prune({store, clock_}, {.keep = 1}).status();
    };
    EXPECT_EQ(Take(Before(step, reached, prune)).value().copied_files, 1) << step;
    ExpectAllSound();
  }
}

// As when a backup has stored its manifest and died, just as a pruning turns to its files.
TEST_F(RaceTest, ABackupThatAnotherPruningMayBreakDoesNotCountAsKept) {
  const std::string second = Take().value().backup.id;
  MemorySharedStore store(objects_);
  const Location location(store, clock_);
  const FileList list{FileList::Kind::kPruning, first_, 1, FilesOf(location.Read(second).value())};
  ASSERT_OK(location.Put(list));
  EXPECT_TRUE(PruneRashly({.keep = 1}).value().backups.empty());

  objects_->Erase(list.Name());
  EXPECT_EQ(PruneRashly({.keep = 1}).value().backups, std::vector<std::string>{first_});
}

TEST_F(RaceTest, ABackupThatMayYetTakeItsManifestBackDoesNotCountAsKept) {
  int steps_with_both = 0;
  bool reached = true;
  for (int step = 0; std::exchange(reached, false); ++step, Rewind()) {
    const auto prune = [&] {
      if (objects_->List("backups/").size() == 2) ++steps_with_both;
      MemorySharedStore store(objects_);
      return Prune({store, clock_}, {.keep = 1}).status();
    };
    ASSERT_OK(Take(Before(step, reached, prune)));
    EXPECT_EQ(ExpectAllSound(), 2) << step;
  }
  EXPECT_GT(steps_with_both, 0);
}

TEST_F(RaceTest, WhatADeadBackupOrPruningLeavesIsHarmlessAndIsPruned) {
  bool reached = true;
  for (int step = 0; std::exchange(reached, false); ++step, Rewind()) {
    (void)Take(DyingAt(step, reached));
    (void)PruneRashly({.backups = {first_}}, DyingAt(step, reached));
    ExpectAllSound();
    ASSERT_OK(Take());
    ASSERT_OK(PruneRashly({.keep = 1}));
    EXPECT_EQ(ExpectAllSound(), 1) << step;
    EXPECT_EQ(objects_->List("").size(), 3) << step;
  }
}

TEST_F(RaceTest, TheNextBackupUsesWhatAFailedOneFinishedAndNothingElse) {
  objects_ = std::make_shared<MemoryObjects>();
  int files = 0;
  const auto tear_second = [&](const MemorySharedStore::Request& request) {
    if (request.call != MemorySharedStore::Call::kFinish || ++files < 2) return request.apply();
    objects_->Replace(request.name, std::string(request.bytes, '\0'));
    return Status(Code::kIoError, "the power has failed");
  };
  EXPECT_ERROR(Take(tear_second), Code::kIoError, "power");
  EXPECT_EQ(Take().value().copied_files, 1);
  EXPECT_EQ(ExpectAllSound(), 1);
}

TEST_F(RaceTest, ARestoreThatFailsAtAnyStepShowsNothingAndCanBeRepeated) {
  const test::ScratchDirectory directory;
  const Database target = Open(directory.path()).value();
  const auto reach = [&](bool /*create*/) -> Result<AdminService*> {
    return &ClientAccess::BackendOf(target).admin();
  };
  bool reached = true;
  for (int step = 0; std::exchange(reached, false); ++step) {
    EXPECT_TRUE(target.List("/")->empty()) << step;
    MemorySharedStore store(objects_, DyingAt(step, reached));
    Progress progress;
    const bool is_restored = Restore({store, clock_}, {.width = 1}, reach, progress).ok();
    EXPECT_NE(is_restored, reached) << step;
  }
  EXPECT_EQ(target.OpenTable("changed")->Count()->rows, 1);
  EXPECT_EQ(target.OpenTable("kept")->Count()->rows, 1);
}

TEST_F(RaceTest, AClusterThatCollectsItsStagingSeesNothingOfALocationThere) {
  for (const auto& [name, bytes] : start_) objects_->Replace("staging/" + name, bytes);
  const std::string staged = NewStagingName();
  objects_->Replace(staged, "half written");
  MemorySharedStore store(objects_);
  const std::vector<ObjectInfo> seen = ListDirectlyIn(store, kStagingPrefix).value();
  ASSERT_EQ(seen.size(), 1);
  EXPECT_EQ(seen[0].name, staged);
}

TEST_F(RaceTest, APruningDeletesNothingBesideAManifestOrListOfALaterFormat) {
  ASSERT_OK(Take());
  const Envelope manifest{"stelebak", 2};
  objects_->Replace("backups/" + first_, manifest.Wrap(""));
  size_t stored = objects_->List("").size();
  EXPECT_ERROR(PruneRashly({.keep = 1}), Code::kNewerFormat, first_);
  EXPECT_EQ(objects_->List("").size(), stored);

  Rewind();
  ASSERT_OK(Take());
  const Envelope list{"stelelst", 2};
  objects_->Replace("running/" + first_ + "-1", list.Wrap(""));
  stored = objects_->List("files/").size();
  EXPECT_ERROR(PruneRashly({.keep = 1}), Code::kNewerFormat, "running/");
  EXPECT_EQ(objects_->List("files/").size(), stored);
}

}  // namespace
}  // namespace stele::backup
