#include "sharedstore/disk_cache.h"

#include <algorithm>
#include <condition_variable>
#include <filesystem>
#include <fstream>
#include <thread>

#include "diskcache/doubles.h"
#include "sharedstore/claim.h"
#include "sharedstore/disk_cache_file.h"
#include "support/assertions.h"
#include "support/objects.h"
#include "support/scratch_directory.h"

namespace stele::test {
namespace {

using disk_cache::kChunkBytes;
using disk_cache::kPayloadBytes;
using disk_cache::kSlotBytes;

constexpr size_t kSlots = 16;

// Bytes that differ with the name and the offset.
std::string_view Contents(const std::string& name, size_t size) {
  static const std::string noise = Noise(80 * kChunkBytes);
  return std::string_view(noise).substr(std::hash<std::string>()(name) % kChunkBytes, size);
}

class DiskCacheTest : public testing::Test {
 protected:
  struct Opened {
    std::unique_ptr<ObjectReader> reader;
    std::string_view contents;

    void Check(size_t offset, size_t length) const {
      Buffer scratch;
      const Result<std::string_view> read = reader->Read(offset, length, scratch);
      ASSERT_OK(read);
      ASSERT_TRUE(*read == contents.substr(offset, length)) << length << " bytes at " << offset;
    }
    // As a compaction does.
    void Scan() const {
      constexpr size_t kWindow = 300'000;
      for (size_t at = 0; at < contents.size(); at += kWindow) {
        Check(at, std::min(kWindow, contents.size() - at));
      }
    }
    void TouchEachChunk() const {
      for (size_t at = 0; at < contents.size(); at += kChunkBytes) Check(at, 1);
    }
  };

  void SetUp() override {
    ASSERT_OK(Put(store_, kMarkName, "ours"));
    Restart();
  }

  void Restart(size_t slots = kSlots, Store* store = nullptr) {
    cache_.reset();
    cache_ = *NewDiskCache(store != nullptr ? *store : store_, disk_, directory_,
                           slots * kSlotBytes, [this](std::string_view text) {
                             const std::lock_guard lock(mutex_);
                             warnings_.emplace_back(text);
                           });
  }

  Opened Open(const std::string& name) {
    auto reader = *cache_->Open(name);
    const std::string_view contents = Contents(name, reader->size());
    return {std::move(reader), contents};
  }

  // `through` is the store, or the cache.
  Opened Make(Store& through, const std::string& name, size_t size) {
    EXPECT_OK(Put(through, name, Contents(name, size)));
    return Open(name);
  }

  size_t StoreReadsOf(const std::function<void()>& work) {
    const size_t before = store_.reads;
    work();
    return store_.reads - before;
  }

  size_t FileBytes() const { return std::filesystem::file_size(directory_ + "/cache-chunks"); }

  ScratchDirectory scratch_;
  const std::string directory_ = scratch_.path() + "/new/cache";
  CountingStore store_;
  FaultyDisk disk_;
  std::mutex mutex_;
  std::vector<std::string> warnings_;
  std::unique_ptr<Store> cache_;
};

TEST_F(DiskCacheTest, WhatWasWrittenIsReadFromTheDisk) {
  for (const size_t size :
       {size_t{0}, size_t{1}, kPayloadBytes, kChunkBytes - 1, kChunkBytes, 2 * kChunkBytes + 1}) {
    const Opened object = Make(*cache_, std::to_string(size), size);
    std::vector<size_t> edges = {0, size / 2, size};
    for (const size_t edge : {size_t{1}, kPayloadBytes, kChunkBytes}) {
      if (edge < size) edges.insert(edges.end(), {edge - 1, edge, edge + 1});
    }
    store_.reads = 0;
    for (const size_t from : edges) {
      for (const size_t to : edges) object.Check(std::min(from, to), to - std::min(from, to));
    }
    EXPECT_EQ(store_.reads, 0);
    Buffer scratch;
    EXPECT_ERROR(object.reader->Read(size, 1, scratch), Code::kCorruption, "too short");
    EXPECT_ERROR(object.reader->Read(1, SIZE_MAX, scratch), Code::kCorruption, "too short");
    EXPECT_TRUE(Get(store_, std::to_string(size)) == object.contents);
  }
  EXPECT_EQ(Listing(*cache_, ""), Listing(store_, ""));
  EXPECT_TRUE(warnings_.empty());
}

TEST_F(DiskCacheTest, AMissFetchesEachRunOfChunksAtOnceAndAHitIsOneSmallRead) {
  const Opened object = Make(store_, "a", 7 * kChunkBytes + 5);
  store_.bytes_read = 0;
  EXPECT_EQ(StoreReadsOf([&] { object.Check(3 * kChunkBytes + 9, 10); }), 1);
  EXPECT_EQ(StoreReadsOf([&] { object.Check(1, 7 * kChunkBytes); }), 2);
  EXPECT_EQ(store_.bytes_read, object.contents.size());
  disk_.reads = disk_.bytes_read = 0;
  EXPECT_EQ(StoreReadsOf([&] { object.Check(kChunkBytes + 5000, 8000); }), 0);
  EXPECT_EQ(disk_.reads, 1);
  EXPECT_EQ(disk_.bytes_read, 3 * 4096);
}

TEST_F(DiskCacheTest, TheLeastRecentlyUsedGoesFirst) {
  const Opened object = Make(*cache_, "a", kSlots * kChunkBytes);
  object.Check(0, 1);
  const Opened other = Make(*cache_, "b", 1);
  EXPECT_EQ(StoreReadsOf([&] { object.Check(0, 1); }), 0);
  EXPECT_EQ(StoreReadsOf([&] { object.Check(2 * kChunkBytes, (kSlots - 2) * kChunkBytes); }), 0);
  EXPECT_EQ(StoreReadsOf([&] { object.Check(kChunkBytes, 1); }), 1);
  EXPECT_EQ(FileBytes(), kSlots * kSlotBytes);
}

TEST_F(DiskCacheTest, ABigCompactionLeavesTheHotSet) {
  const Opened hot = Make(store_, "hot", kSlots / 2 * kChunkBytes);
  hot.TouchEachChunk();
  hot.TouchEachChunk();
  const Opened input = Make(*cache_, "input", 4 * kSlots * kChunkBytes);
  input.Scan();
  input.Check(0, input.contents.size());
  const Opened output = Make(*cache_, "output", 4 * kSlots * kChunkBytes);
  EXPECT_EQ(StoreReadsOf([&] { hot.Scan(); }), 0);
  EXPECT_EQ(FileBytes(), kSlots * kSlotBytes);
}

TEST_F(DiskCacheTest, ANewHotSetDisplacesAnOldOne) {
  const Opened old = Make(store_, "old", 12 * kChunkBytes);
  const Opened fresh = Make(store_, "fresh", 12 * kChunkBytes);
  for (const Opened* object : {&old, &fresh}) {
    for (size_t i = 0; i < 24; ++i) object->Check(i / 2 * kChunkBytes, 1);
    EXPECT_EQ(StoreReadsOf([&] { object->Scan(); }), 0);
  }
}

TEST_F(DiskCacheTest, WhatIsDeletedClosedOrAbandonedMakesRoom) {
  const size_t half = kSlots / 2 * kChunkBytes;
  const Opened kept = Make(*cache_, "kept", half);
  const Opened deleted = Make(*cache_, "deleted", half);
  ASSERT_OK(cache_->Delete("deleted"));
  EXPECT_ERROR(cache_->Open("deleted"), Code::kNotFound, "deleted");
  ASSERT_OK(cache_->Create("abandoned").value()->Append(Contents("", half)));
  {
    const Opened closed = Make(*cache_, "closed", half);
    closed.TouchEachChunk();
    closed.TouchEachChunk();
  }
  const Opened last = Make(*cache_, "last", half);
  EXPECT_EQ(StoreReadsOf([&] { kept.Scan(), last.Scan(); }), 0);
}

TEST_F(DiskCacheTest, AWriteThatTheStoreRefusesIsNotCached) {
  const Opened object = Make(store_, "a", 2 * kChunkBytes);
  EXPECT_ERROR(Put(*cache_, "a", Contents("b", 2 * kChunkBytes)), Code::kAlreadyExists, "");
  object.Scan();
  Open("a").Scan();
}

TEST_F(DiskCacheTest, AFailureOfTheStoreIsPassedOnAndForgotten) {
  const Opened object = Make(store_, "a", 100);
  store_.before_read = [] { return Fail(Code::kUnavailable, "down"); };
  Buffer scratch;
  EXPECT_ERROR(object.reader->Read(0, 1, scratch), Code::kUnavailable, "down");
  store_.before_read = [] { return Status(); };
  object.Scan();
}

TEST_F(DiskCacheTest, MissesOfOneChunkShareAFetch) {
  constexpr size_t kThreads = 8;
  const Opened object = Make(store_, "a", kChunkBytes);
  size_t started = 0;
  std::condition_variable changed;
  store_.before_read = [&] {
    std::unique_lock lock(mutex_);
    changed.wait(lock, [&] { return started == kThreads; });
    return Status();
  };
  store_.reads = 0;
  {
    std::vector<std::jthread> threads(kThreads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        std::unique_lock lock(mutex_);
        const size_t number = ++started;
        changed.notify_all();
        lock.unlock();
        object.Check(number * 9000, 100);
      });
    }
  }
  EXPECT_EQ(store_.reads, 1);
}

TEST_F(DiskCacheTest, KeepsItsContentsOverARestart) {
  Make(*cache_, "a", 8 * kChunkBytes - 7);
  Restart();
  Restart();
  const Opened other = Make(*cache_, "b", 8 * kChunkBytes);
  EXPECT_EQ(StoreReadsOf([&] { Open("a").Scan(), other.Scan(); }), 0);
  EXPECT_TRUE(warnings_.empty());
}

TEST_F(DiskCacheTest, ShrinksAtARestart) {
  Make(*cache_, "a", kSlots * kChunkBytes);
  Restart(4);
  const Opened object = Open("a");
  EXPECT_EQ(StoreReadsOf([&] { object.Check(0, 4 * kChunkBytes); }), 0);
  object.Scan();
  EXPECT_EQ(FileBytes(), 4 * kSlotBytes);
  EXPECT_TRUE(warnings_.empty());
}

TEST_F(DiskCacheTest, NeverServesAnotherStoresObjectOfTheSameName) {
  int number = 0;
  for (const std::string mark : {"ours", "theirs", "", "", "ours"}) {
    CountingStore store;
    Restart(kSlots, &store);
    if (!mark.empty()) Put(store, kMarkName, mark).OrThrow();
    const std::string_view contents = Contents(std::to_string(++number), 5000);
    EXPECT_OK(Put(store, "a", contents));
    EXPECT_TRUE(Get(*cache_, "a") == contents) << number;
    cache_.reset();
  }
  EXPECT_TRUE(warnings_.empty());
}

TEST_F(DiskCacheTest, AnObjectOfAnotherSizeIsAnother) {
  ASSERT_OK(Put(*cache_, "a", Contents("b", kChunkBytes + 1)));
  ASSERT_OK(store_.Delete("a"));
  Make(store_, "a", kChunkBytes).Scan();
}

TEST_F(DiskCacheTest, SurvivesAnyDamageBetweenRuns) {
  Make(*cache_, "a", kChunkBytes + 5000);
  for (const char* name : {"/cache-index", "/cache-chunks"}) {
    for (int offset = 0; offset < 32; ++offset) {
      cache_.reset();
      std::fstream(directory_ + name).seekp(offset).put('\x55');
      if (offset == 31) std::filesystem::resize_file(directory_ + name, 5);
      Restart();
      Open("a").Scan();
    }
  }
  EXPECT_FALSE(warnings_.empty());
}

TEST_F(DiskCacheTest, RefusesWhatCannotWork) {
  EXPECT_ERROR(NewDiskCache(store_, disk_, directory_, kMiB, {}), Code::kUnavailable,
               "is in use by process");
  EXPECT_ERROR(NewDiskCache(store_, disk_, "", kMiB, {}), Code::kInvalidArgument, "no name");
  EXPECT_ERROR(NewDiskCache(store_, disk_, scratch_.path(), 5, {}), Code::kInvalidArgument,
               "at least 1048576 bytes");
  EXPECT_ERROR(NewDiskCache(store_, disk_, directory_ + "/LOCK/x", kMiB, {}), Code::kIoError,
               "cannot open the disk cache");
}

TEST_F(DiskCacheTest, AFaultyDiskCostsLittleAndIsUsedAgainOnceItWorks) {
  for (const DiskFault fault : {DiskFault::kReadsFail, DiskFault::kReadsFlipABit,
                                DiskFault::kWritesFail, DiskFault::kWritesAreLost}) {
    Restart();
    warnings_.clear();
    disk_.fault = fault;
    const Opened object = Make(store_, std::to_string(static_cast<int>(fault)), kChunkBytes);
    store_.bytes_read = 0;
    for (size_t i = 0; i < 640; ++i) object.Check(i * 100, 100);
    EXPECT_LT(store_.bytes_read, 20 * kChunkBytes);
    ASSERT_FALSE(warnings_.empty());
    EXPECT_LE(warnings_.size(), 5);
    EXPECT_NE(warnings_[0].find(directory_), std::string::npos);

    disk_.fault = DiskFault::kNone;
    for (size_t i = 0; i < 65; ++i) object.Check(0, 100);
    EXPECT_EQ(StoreReadsOf([&] { object.Scan(); }), 0);
  }
}

TEST_F(DiskCacheTest, OnAFullDiskItUsesTheRoomThatItHas) {
  disk_.full_at = 4 * kSlotBytes;
  const Opened old = Make(*cache_, "old", 5 * kChunkBytes);
  const Opened fresh = Make(*cache_, "fresh", 4 * kChunkBytes);
  EXPECT_EQ(StoreReadsOf([&] { fresh.Scan(); }), 0);
  ASSERT_EQ(warnings_.size(), 1);
  EXPECT_TRUE(warnings_[0].ends_with("the disk is full"));
}

TEST_F(DiskCacheTest, RacingReadersAndWritersGetTheRightBytes) {
  for (const bool faulty : {false, true}) {
    Restart(4);
    const std::string shared = fmt::format("shared {}", faulty);
    Make(store_, shared, 6 * kChunkBytes);
    const auto work = [&](uint32_t seed) {
      std::mt19937 random(seed);
      for (int round = 0; round < 40; ++round) {
        const std::string name = fmt::format("{} {}", seed, round);
        const Opened object =
            round % 2 == 0 ? Open(shared) : Make(*cache_, name, 1 + random() % (2 * kChunkBytes));
        for (int i = 0; i < 10; ++i) {
          if (faulty) disk_.fault = static_cast<DiskFault>(random() % 2 == 0 ? 0 : random() % 7);
          const size_t offset = random() % object.contents.size();
          const size_t most = std::min<size_t>(object.contents.size() - offset, 2 << random() % 20);
          object.Check(offset, 1 + random() % most);
          if (i == 7) cache_->Delete(name).OrThrow();
        }
      }
    };
    { const std::jthread one(work, 1), two(work, 2), three(work, 3), four(work, 4); }
    EXPECT_EQ(warnings_.empty(), !faulty);
    EXPECT_LE(FileBytes(), 4 * kSlotBytes);
  }
}

}  // namespace
}  // namespace stele::test
