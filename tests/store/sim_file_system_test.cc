// The crash tests prove only as much as the simulated disk really loses.
#include "support/sim_file_system.h"

#include <set>

#include "support/assertions.h"
#include "support/sim_files.h"

namespace stele::test {
namespace {

std::string Sectors(std::string_view fills) {
  std::string bytes;
  for (const char fill : fills) bytes.append(SimFileSystem::kSectorBytes, fill);
  return bytes;
}

class SimFileSystemTest : public testing::Test {
 protected:
  SimFileSystemTest() {
    file_->Write(0, Sectors("aa")).OrThrow();
    file_->Sync().OrThrow();
    fs_.SyncDirectory("/").OrThrow();
  }

  SimFileSystem fs_;
  const std::unique_ptr<File> file_ = fs_.Open("f", OpenMode::kCreate, /*direct=*/false).value();
};

TEST_F(SimFileSystemTest, OnlyAPowerCutLosesUnsyncedData) {
  ASSERT_OK(file_->Write(0, Sectors("bbb")));
  fs_.Restart(Loss::kNothing);
  EXPECT_ERROR(file_->Sync(), Code::kIoError, "f");
  EXPECT_EQ(ReadFile(fs_, "f"), Sectors("bbb"));
  fs_.Restart(Loss::kAllUnsynced);
  EXPECT_EQ(ReadFile(fs_, "f"), Sectors("aa"));
}

TEST_F(SimFileSystemTest, SectorsSurviveInAnyCombination) {
  ASSERT_OK(file_->Write(0, Sectors("bb")));
  std::set<std::string> seen;
  for (uint64_t seed = 0; seed < 50; ++seed) {
    const auto clone = fs_.Clone();
    clone->Restart(Loss::kSomeUnsynced, seed);
    seen.insert(ReadFile(*clone, "f"));
  }
  EXPECT_TRUE(seen == std::set({Sectors("aa"), Sectors("ab"), Sectors("ba"), Sectors("bb")}));
}

TEST_F(SimFileSystemTest, NamesNeedADirectorySync) {
  ASSERT_OK(fs_.Rename("f", "renamed"));
  ASSERT_OK(fs_.Open("new", OpenMode::kCreate, /*direct=*/false).value()->Sync());
  fs_.Restart(Loss::kAllUnsynced);
  const auto entries = fs_.List("/").value();
  ASSERT_EQ(entries.size(), 1U);
  EXPECT_EQ(entries[0].name, "f");
}

TEST_F(SimFileSystemTest, ASecondSyncDoesNotSaveWhatTheFirstDropped) {
  ASSERT_OK(file_->Write(0, Sectors("bb")));
  fs_.FailAt(1);
  EXPECT_ERROR(file_->Sync(), Code::kIoError, "cannot sync f");
  EXPECT_OK(file_->Sync());
  EXPECT_EQ(ReadFile(fs_, "f"), Sectors("bb"));
  fs_.Restart(Loss::kAllUnsynced);
  EXPECT_EQ(ReadFile(fs_, "f"), Sectors("aa"));
}

TEST_F(SimFileSystemTest, HaltsInTheMiddleOfAWrite) {
  fs_.HaltAt(2);
  EXPECT_OK(file_->Sync());
  EXPECT_ERROR(file_->Write(0, Sectors("bb")), Code::kIoError, "f");
  EXPECT_ERROR(fs_.List("/"), Code::kIoError, "/");
  fs_.Restart(Loss::kNothing);
  EXPECT_EQ(ReadFile(fs_, "f"), Sectors("ba"));
}

TEST_F(SimFileSystemTest, AFullDiskTakesOverwritesButNoGrowth) {
  fs_.SetCapacity(fs_.used_bytes());
  EXPECT_OK(file_->Write(0, Sectors("bb")));
  EXPECT_ERROR(file_->Write(0, Sectors("ccc")), Code::kIoError, "No space left");
  EXPECT_EQ(ReadFile(fs_, "f"), Sectors("cc"));
}

TEST(DurableDirectory, SurvivesThoughAKilledProcessMadeSomeOfItsParents) {
  for (uint64_t io = 1, done = 0; done == 0; ++io) {
    SimFileSystem fs;
    fs.HaltAt(io);
    if (MakeDurableDirectory(fs, "/a/b/c").ok()) ++done;
    fs.Restart(Loss::kNothing);
    ASSERT_OK(MakeDurableDirectory(fs, "/a/b/c"));
    fs.Restart(Loss::kAllUnsynced);
    EXPECT_OK(fs.List("/a/b/c")) << "I/O " << io;
  }
}

}  // namespace
}  // namespace stele::test
