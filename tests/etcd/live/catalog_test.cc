// An etcd that works.
#include <atomic>
#include <thread>

#include "catalog/contract.h"
#include "catalog/record_codec.h"
#include "catalog/record_store.h"
#include "etcd/live/fixture.h"

namespace stele {
namespace {

using namespace std::chrono_literals;

std::unique_ptr<Catalog> OpenEtcd(const std::string& /*directory*/, FailurePoints& failures) {
  return Open(Ask("url") + "/" + NewPrefix(), failures);
}

INSTANTIATE_TEST_SUITE_P(Working, CatalogContract, testing::Values(CatalogKind{OpenEtcd}));

using Working = EtcdTest;

TEST_F(Working, PrefixesDoNotSeeEachOther) {
  const auto longer = Open(url_ + "x", failures_);
  const auto nested = Open(url_ + "/a", failures_);
  const auto feed = catalog_->Follow();
  EXPECT_EQ(Describe(*NextUpdate(*feed)), "whole ");
  ASSERT_OK(longer->Commit({.puts = {{"k", "longer"}}}));
  ASSERT_OK(nested->Commit({.puts = {{"k", "nested"}}}));
  EXPECT_EQ(FollowThrough(*feed, Insert("a//k")), "a//k=@3 ");
  EXPECT_EQ(Dump(*catalog_, "", start_), "a//k=@3 ");
  EXPECT_EQ(Dump(*nested, "", start_), "k=nested@2 ");
}

TEST_F(Working, FailsAtItsFailurePoints) {
  ASSERT_OK(failures_.Arm("catalog-commit:error"));
  EXPECT_ERROR(catalog_->Commit({.puts = {{"a", "1"}}}), Code::kIoError, "catalog-commit");
  ASSERT_OK(failures_.Arm("catalog-committed:error"));
  EXPECT_ERROR(catalog_->CommitWithin({.puts = {{"b", "2"}}}, 60s), Code::kOutcomeUnknown,
               "committed");
  EXPECT_EQ(Dump(*catalog_, "", start_), "b=2@1 ");
}

TEST_F(Working, ACommitWithNoTimeIsNotSent) {
  EXPECT_ERROR(catalog_->CommitWithin({.puts = {{"a", "1"}}}, 0s), Code::kUnavailable, url_);
  EXPECT_EQ(Dump(*catalog_), "");
}

CatalogTransaction Fenced(CatalogTransaction transaction) {
  const std::string fence = "cluster/fences/18446744073709551615";
  transaction.expected.emplace_back(fence, 0);
  transaction.puts.emplace_back(fence, std::string(256, 'f'));
  return transaction;
}

TEST_F(Working, TheMostOperationsThatFitLeaveRoomForAFence) {
  CatalogTransaction transaction;
  while (catalog_->Fits(transaction)) {
    const std::string key = std::to_string(transaction.puts.size());
    transaction.expected.emplace_back(key, 0);
    transaction.puts.emplace_back(key, "");
  }
  EXPECT_ERROR(catalog_->Commit(Fenced(transaction)), Code::kInvalidArgument, "129 operations");
  transaction.expected.pop_back();
  transaction.puts.pop_back();
  EXPECT_OK(catalog_->Commit(Fenced(transaction)));
  EXPECT_EQ(catalog_->List("")->size(), 128);
}

TEST_F(Working, TheMostBytesThatFitLeaveRoomForAFence) {
  CatalogTransaction transaction = {.puts = {{"big", std::string(1536 << 10, 'x')}}};
  EXPECT_ERROR(catalog_->Commit(transaction), Code::kInvalidArgument, "too big for etcd");
  for (int i = 0; i < 100; ++i) transaction.expected.emplace_back(std::string(200 + i, 'k'), 0);
  std::string& value = transaction.puts[0].second;
  while (!catalog_->Fits(transaction)) value.pop_back();
  EXPECT_GT(value.size(), 1450 << 10);
  EXPECT_OK(catalog_->Commit(Fenced(transaction)));
  EXPECT_TRUE(catalog_->Get("big")->value_or(CatalogEntry()).value == value);
}

TEST_F(Working, AListingOfManyPagesIsOfOneRevision) {
  const size_t count = std::getenv("STELE_TEST_FULL") != nullptr ? 150'000 : 10'000;
  const auto key = [](size_t number) { return fmt::format("t/{:06}", number); };
  for (size_t next = 0; next < count;) {
    CatalogTransaction batch;
    while (batch.puts.size() < 125) batch.puts.emplace_back(key(next++), std::string(300, 'v'));
    ASSERT_OK(catalog_->Commit(batch));
  }
  // The first and last entries change together, and old revisions go.
  std::atomic<bool> stop = false;
  std::thread rival([&] {
    for (int round = 0; !stop; ++round) {
      const std::string value = std::to_string(round);
      const auto done = catalog_->Commit({.puts = {{key(0), value}, {key(count - 1), value}}});
      if (!done.ok() || round >= 20) continue;
      EXPECT_OK(catalog_->ForgetHistory(*done));
    }
  });
  for (int listings = 0; listings < 3;) {
    const Result<std::vector<CatalogEntry>> listed = catalog_->List("t/");
    if (!listed.ok()) {
      EXPECT_ERROR(listed, Code::kUnavailable, "compacted");
      continue;
    }
    ++listings;
    EXPECT_EQ(listed->front().value, listed->back().value);
    size_t in_place = 0;
    while (in_place < listed->size() && (*listed)[in_place].key == key(in_place)) ++in_place;
    EXPECT_EQ(in_place, count);
    EXPECT_EQ(listed->size(), count);
  }
  stop = true;
  rival.join();

  const Instant before = std::chrono::steady_clock::now();
  EXPECT_EQ(catalog_->List("")->size(), count);
  fmt::print("{} entries in {} ms\n", count, (std::chrono::steady_clock::now() - before) / 1ms);
}

TEST_F(Working, AReplyMayPassTheUsualLimitOfGrpc) {
  const auto feed = catalog_->Follow();
  ASSERT_OK(NextUpdate(*feed));
  for (const char* key : {"a", "b", "c", "d", "e"}) Insert(key, std::string(1 << 20, 'x'));
  EXPECT_EQ(catalog_->List("")->size(), 5);
  EXPECT_GT(FollowThrough(*feed, start_ + 5).size(), 5 << 20);
}

TEST_F(Working, AFeedGivesEverythingAndThenEachChange) {
  Insert("a", "1");
  const auto feed = catalog_->Follow();
  const CatalogUpdate first = *NextUpdate(*feed);
  EXPECT_EQ(Describe(first), "whole a=1@1 ");
  EXPECT_EQ(first.revision, start_ + 1);
  EXPECT_FALSE(feed->Next(0s)->has_value());
  EXPECT_FALSE(feed->Next(500ms)->has_value());
  ASSERT_OK(catalog_->Commit({.puts = {{"b", "2"}}, .deletes = {"a", "absent"}}));
  EXPECT_EQ(FollowThrough(*feed, Insert("a", "3")), "-a b=2@2 a=3@3 ");
}

// etcd sends a watcher that is behind at most 1,000 revisions at once.
TEST_F(Working, AFeedThatIsFarBehindGetsWholeCommitsInOrder) {
  const auto feed = catalog_->Follow();
  ASSERT_OK(NextUpdate(*feed));
  Revision last = 0;
  for (int i = 0; i < 1100; ++i)
    last = *catalog_->Commit({.puts = {{"a", ""}, {"b", ""}, {"c", ""}}});
  for (Revision seen = start_; seen < last;) {
    const CatalogUpdate update = *NextUpdate(*feed);
    ASSERT_EQ(update.entries.size(), 3 * (update.revision - seen));
    for (size_t i = 0; i < update.entries.size(); ++i) {
      ASSERT_EQ(update.entries[i].revision, seen + 1 + i / 3);
    }
    seen = update.revision;
  }
}

TEST_F(Working, AFeedStartsOverIfADeleteMayBeForgotten) {
  Insert("a");
  Insert("b");
  const auto feed = catalog_->Follow();
  ASSERT_OK(NextUpdate(*feed));
  const Revision deleted = *catalog_->Commit({.deletes = {"a"}});
  ASSERT_OK(catalog_->ForgetHistory(deleted));
  EXPECT_EQ(Describe(*NextUpdate(*feed)), "whole b=@2 ");
  EXPECT_EQ(FollowThrough(*feed, Insert("c")), "c=@4 ");
}

TEST_F(Working, ForgetsHistoryTwiceButNotTheFuture) {
  const Revision last = Insert("a");
  EXPECT_OK(catalog_->ForgetHistory(last));
  EXPECT_OK(catalog_->ForgetHistory(last));
  EXPECT_OK(catalog_->ForgetHistory(last - 1));
  EXPECT_ERROR(catalog_->ForgetHistory(last + 1), Code::kInvalidArgument, "future revision");
  EXPECT_EQ(Dump(*catalog_, "", start_), "a=@1 ");
}

TEST_F(Working, NoticesAnEntryThatAnotherProgramWrote) {
  const auto feed = catalog_->Follow();
  ASSERT_OK(NextUpdate(*feed));
  for (const char* value : {"short", "long-enough-for-a-checksum"}) {
    EXPECT_EQ(Ask(fmt::format("etcdctl put /{}//k {}", prefix_, value)), "OK");
    EXPECT_ERROR(catalog_->Get("k"), Code::kCorruption, "entry 'k' fails its checksum");
    EXPECT_ERROR(catalog_->List(""), Code::kCorruption, "entry 'k' fails its checksum");
    EXPECT_EQ(NextUpdate(*feed)->entries.at(0).value, kDamagedValue);
    EXPECT_EQ(NextUpdate(*catalog_->Follow())->entries.at(0).value, kDamagedValue);
  }
  ASSERT_OK(catalog_->Commit({.puts = {{"k", "mended"}}}));
  EXPECT_EQ(Describe(*NextUpdate(*feed)), "k=mended@3 ");
}

TEST_F(Working, ALaterFormatIsRefusedBeforeItsOtherValuesAreRead) {
  EXPECT_EQ(Ask(fmt::format("etcdctl put /{}//next-id under-another-checksum", prefix_)), "OK");
  ASSERT_OK(catalog_->Commit({.puts = {{record_codec::kFormatKey, record_codec::Encode(2)}}}));
  EXPECT_ERROR(RecordStore(*catalog_).Initialize(), Code::kNewerFormat, "has format 2");
}

}  // namespace
}  // namespace stele
