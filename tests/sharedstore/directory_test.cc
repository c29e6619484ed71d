// Put-if-absent in a directory, on a disk that loses power.
#include "sharedstore/store_url.h"
#include "support/assertions.h"
#include "support/objects.h"
#include "support/sim_file_system.h"

namespace stele::test {
namespace {

constexpr const char* kName = "logs/1/1";

class SharedDirectory : public testing::Test {
 protected:
  std::unique_ptr<SharedStore> Open(SimFileSystem& disk) {
    return OpenSharedStore("file:///mount/stele", {.fs = disk, .failures = failures_}).value();
  }

  FailurePoints failures_;
  const std::string bytes_ = Noise(3000);
};

TEST_F(SharedDirectory, APowerCutLeavesAllOrNothingAndKeepsWhatWasAcknowledged) {
  for (uint64_t io = 1, done = 0; done == 0; ++io) {
    for (uint64_t seed = 0; seed < 20; ++seed) {
      SimFileSystem disk;
      disk.HaltAt(io);
      const Status put = Open(disk)->PutIfAbsent(kName, bytes_);
      if (!disk.halted()) ++done;
      EXPECT_TRUE(put.ok() || put.code() == Code::kOutcomeUnknown) << put.ToString();
      disk.Restart(seed == 0 ? Loss::kAllUnsynced : Loss::kSomeUnsynced, seed);
      const Result<std::string> held = ReadObject(*Open(disk), kName);
      if (!put.ok() && held.status().code() == Code::kNotFound) continue;
      EXPECT_TRUE(held.ok() && *held == bytes_) << "I/O " << io << ", seed " << seed;
    }
  }
}

TEST_F(SharedDirectory, WhatARivalIsRefusedForSurvivesThoughItsWriterDied) {
  int refusals = 0;
  for (uint64_t io = 1; refusals < 2; ++io) {
    SimFileSystem disk;
    disk.HaltAt(io);
    static_cast<void>(Open(disk)->PutIfAbsent(kName, bytes_));
    disk.Restart(Loss::kNothing);
    const bool refused = Open(disk)->PutIfAbsent(kName, "seal").code() == Code::kAlreadyExists;
    refusals += refused ? 1 : 0;
    disk.Restart(Loss::kAllUnsynced);
    EXPECT_TRUE(Get(*Open(disk), kName) == (refused ? bytes_ : "seal")) << "I/O " << io;
  }
}

TEST_F(SharedDirectory, APutLeavesNothingStagedWhateverItsOutcome) {
  SimFileSystem disk;
  const auto store = Open(disk);
  EXPECT_OK(store->PutIfAbsent(kName, bytes_));
  EXPECT_ERROR(store->PutIfAbsent(kName, "seal"), Code::kAlreadyExists, kName);
  disk.SetCapacity(disk.used_bytes() + 10);
  EXPECT_ERROR(store->PutIfAbsent("logs/1/2", bytes_), Code::kOutcomeUnknown, "No space");
  EXPECT_EQ(Listing(*store, std::string(kStagingPrefix)), "");
}

}  // namespace
}  // namespace stele::test
