// The contract of a shared store. It runs on a directory, or under the URL in STELE_TEST_STORE,
// which is how test_stores.py runs it on MinIO and HDFS.
#include <cstdlib>
#include <future>
#include <map>

#include "base/guid.h"
#include "sharedstore/claim.h"
#include "sharedstore/store_url.h"
#include "support/assertions.h"
#include "support/objects.h"
#include "support/scratch_directory.h"

namespace stele::test {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

class Contract : public testing::Test {
 protected:
  std::string NewUrl() const {
    const std::string base = Variable("STELE_TEST_STORE");
    return fmt::format("{}/{}/a b+c%20&d=é", base.empty() ? "file://" + scratch_.path() : base,
                       NewGuid());
  }
  // As another node would.
  std::unique_ptr<SharedStore> Open() {
    return OpenSharedStore(url_, {.fs = *fs_,
                                  .failures = failures_,
                                  .variable = Variable,
                                  .spool_directory = scratch_.path(),
                                  .names_per_page = 7})
        .value();
  }

  const ScratchDirectory scratch_;
  const std::unique_ptr<FileSystem> fs_ = NewPosixFileSystem();
  FailurePoints failures_;
  const std::string url_ = NewUrl();
  const std::unique_ptr<SharedStore> store_ = Open();
};

TEST_F(Contract, AnotherNodeReadsAnyRangeOfAnObjectOfAnySize) {
  const auto other = Open();
  for (const size_t size : {0UL, 1UL, 70'000UL, 8 * kMiB, 16 * kMiB, 16 * kMiB + 1}) {
    const std::string name = fmt::format("tables/1/{}.cell", size);
    const std::string bytes = Noise(size);
    ASSERT_OK(Put(*store_, name, bytes));
    EXPECT_TRUE(Get(*other, name) == bytes) << name;
    const auto reader = other->Open(name).value();
    std::minstd_rand random(1);
    Buffer scratch;
    for (int i = 0; i < 4; ++i) {
      const size_t offset = random() % (size + 1);
      const size_t length = std::min<size_t>(random() % 10'000, size - offset);
      EXPECT_TRUE(reader->Read(offset, length, scratch).value() == bytes.substr(offset, length));
    }
    EXPECT_OK(reader->Read(size, 0, scratch));
    EXPECT_ERROR(reader->Read(size, 1, scratch), Code::kCorruption, name);
    EXPECT_ERROR(reader->Read(0, size + 1, scratch), Code::kCorruption, name);
    EXPECT_ERROR(reader->Read(size + 1, 0, scratch), Code::kCorruption, name);
  }
}

TEST_F(Contract, ADeletedObjectIsNotFoundAndCanBeDeletedAgain) {
  ASSERT_OK(Put(*store_, "a/b", "x"));
  EXPECT_OK(Open()->Delete("a/b"));
  EXPECT_ERROR(store_->Open("a/b"), Code::kNotFound, "a/b");
  EXPECT_OK(store_->Delete("a/b"));
  EXPECT_OK(store_->Delete("never/was"));
  EXPECT_OK(Put(*store_, "a/c", "y"));
  EXPECT_EQ(Listing(*store_, "a/"), "a/c=1 ");
}

TEST_F(Contract, ReadsUpToTheEndOfAnObjectThatWasNotOpened) {
  ASSERT_OK(store_->PutIfAbsent("a/b", "012345"));
  ASSERT_OK(store_->PutIfAbsent("a/empty", ""));
  EXPECT_EQ(store_->ReadUpTo("a/b", 1, 2)->view(), "12");
  EXPECT_EQ(store_->ReadUpTo("a/b", 4, kMiB)->view(), "45");
  EXPECT_EQ(store_->ReadUpTo("a/b", 6, 1)->view(), "");
  EXPECT_EQ(store_->ReadUpTo("a/b", 7, 1)->view(), "");
  EXPECT_EQ(store_->ReadUpTo("a/empty", 0, 1)->view(), "");
  EXPECT_EQ(store_->ReadUpTo("a/empty", 1, 1)->view(), "");
  EXPECT_ERROR(store_->ReadUpTo("a/c", 0, 1), Code::kNotFound, "a/c");
}

TEST_F(Contract, DeletesSeveralObjectsOfWhichSomeAreGone) {
  for (const char* name : {"a/1", "a/<2>", "a/3"}) ASSERT_OK(store_->PutIfAbsent(name, "x"));
  EXPECT_OK(store_->DeleteAll({}));
  EXPECT_OK(store_->DeleteAll(std::vector<std::string>{"a/1", "never/was", "a/<2>"}));
  EXPECT_EQ(Listing(*store_, "a/"), "a/3=1 ");
}

TEST_F(Contract, AnAbandonedObjectDoesNotAppear) {
  for (const size_t size : {10UL, 9 * kMiB}) {
    ASSERT_OK(store_->Create("a/b").value()->Append(Noise(size)));
    EXPECT_EQ(Listing(*store_, "a/"), "");
  }
}

TEST_F(Contract, FinishingAnObjectAgainChangesNothing) {
  const std::string bytes = Noise(9 * kMiB);
  const auto writer = store_->Create("a/b").value();
  ASSERT_OK(writer->Append(bytes));
  ASSERT_OK(writer->Finish());
  ASSERT_OK(writer->Finish());
  EXPECT_TRUE(Get(*store_, "a/b") == bytes);
}

TEST_F(Contract, ListsEveryPageAndDepthInOrder) {
  std::map<std::string, size_t> sizes{{"t/0-", 0}, {"t/0/deep/er", 3}, {"t/00", 1}};
  for (size_t i = 1; i < 16; ++i) sizes[fmt::format("t/{} +&", i)] = i;
  std::string expected;
  for (const auto& [name, size] : sizes) {
    ASSERT_OK(store_->PutIfAbsent(name, Noise(size)));
    expected += fmt::format("{}={} ", name, size);
  }
  ASSERT_OK(store_->PutIfAbsent("tt/beside", ""));
  EXPECT_EQ(Listing(*Open(), "t/"), expected);
  EXPECT_EQ(Listing(*store_, "t/0/"), "t/0/deep/er=3 ");
  EXPECT_EQ(Listing(*store_, "absent/"), "");
}

TEST_F(Contract, PutIfAbsentReplacesNothingAndCanBeRepeated) {
  ASSERT_OK(store_->PutIfAbsent("logs/1/1", "data"));
  EXPECT_ERROR(Open()->PutIfAbsent("logs/1/1", "seal"), Code::kAlreadyExists, "logs/1/1");
  EXPECT_ERROR(store_->PutIfAbsent("logs/1/1", ""), Code::kAlreadyExists, "logs/1/1");
  EXPECT_OK(store_->PutIfAbsent("logs/1/1", "data"));
  EXPECT_EQ(Get(*store_, "logs/1/1"), "data");
}

// A server may answer before it has read the body.
TEST_F(Contract, ABigPutIfAbsentIsRefusedToo) {
  ASSERT_OK(store_->PutIfAbsent("logs/1/1", "seal"));
  for (const size_t size : {900'000UL, 3 * kMiB}) {
    EXPECT_ERROR(store_->PutIfAbsent("logs/1/1", Noise(size)), Code::kAlreadyExists, "logs/1/1");
  }
}

TEST_F(Contract, OfRivalsForANameOneWinsAndAllSeeItsBytes) {
  constexpr size_t kRivals = 4;
  const auto other = Open();
  for (int round = 0; round < 8; ++round) {
    const std::string name = fmt::format("logs/{}/{}", round / 2, round);
    std::vector<std::future<std::pair<Code, std::string>>> rivals;
    rivals.reserve(kRivals);
    for (size_t i = 0; i < kRivals; ++i) {
      rivals.push_back(std::async(std::launch::async, [&, i] {
        SharedStore& store = i % 2 == 0 ? *store_ : *other;
        const Code code = store.PutIfAbsent(name, Noise(50'000 + i)).code();
        return std::pair(code, Get(store, name));
      }));
    }
    rivals[0].wait();
    const std::string held = Get(*store_, name);
    size_t winners = 0;
    for (size_t i = 0; i < kRivals; ++i) {
      const auto [code, seen] = rivals[i].get();
      EXPECT_TRUE(seen == held) << name;
      EXPECT_EQ(code, held == Noise(50'000 + i) ? Code::kOk : Code::kAlreadyExists) << name;
      winners += code == Code::kOk ? 1 : 0;
    }
    EXPECT_EQ(winners, 1U) << name;
  }
}

TEST_F(Contract, BelongsToTheFirstClusterThatClaimsIt) {
  ASSERT_OK(ClaimStore(*store_, "ours"));
  EXPECT_ERROR(ClaimStore(*Open(), "theirs"), Code::kFailedPrecondition, "of cluster ours");
  EXPECT_OK(ClaimStore(*Open(), "ours"));
}

TEST_F(Contract, IsNotClaimedIfItsMarkIsOfALaterFormat) {
  ASSERT_OK(store_->PutIfAbsent(kMarkName, "stele store 2 of cluster ours"));
  EXPECT_ERROR(ClaimStore(*store_, "ours"), Code::kNewerFormat, "has format 2");
}

}  // namespace
}  // namespace stele::test
