#include "cluster/fenced_catalog.h"

#include "cluster/node_record.h"
#include "member/memory_shared_catalog.h"
#include "support/assertions.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;

constexpr NodeId kNode = 7;

Status Lost() { return {Code::kOutcomeUnknown, "no reply came"}; }

class FencedCatalogTest : public testing::Test {
 protected:
  // The hook sees every sending, with its number from 1.
  void OnSending(const std::function<Result<Revision>(int, const CatalogTransaction&)>& hook) {
    shared_.set_hook([this, hook](const auto& transaction) { return hook(++sent_, transaction); });
  }

  const CatalogTransaction create_{.expected = {{"key", 0}}, .puts = {{"key", "value"}}};
  ManualClock clock_{0};
  CatalogContents contents_;
  MemorySharedCatalog shared_{contents_};
  int sent_ = 0;
  Lease lease_{clock_, 2s, shared_.url(), clock_.Now(), [] {}};
  FencedCatalog catalog_{clock_, shared_, lease_, kNode,
                         *contents_.Commit({.puts = {{FenceKey(kNode), "0"}}})};
};

TEST_F(FencedCatalogTest, LearnsThatACommitWhoseReplyWasLostApplied) {
  OnSending([this](int sending, const auto& transaction) -> Result<Revision> {
    Result<Revision> outcome = contents_.Commit(transaction);
    return sending == 1 ? Lost() : outcome;
  });
  const Result<Revision> revision = catalog_.Commit(create_);
  ASSERT_OK(revision);
  EXPECT_EQ(*revision, contents_.List("key").at(0).revision);
}

TEST_F(FencedCatalogTest, RepeatsALostCommitAndShutsOutItsFirstSending) {
  CatalogTransaction late;
  OnSending([&](int sending, const auto& transaction) -> Result<Revision> {
    if (sending > 1) return contents_.Commit(transaction);
    late = transaction;
    return Lost();
  });
  ASSERT_OK(catalog_.Commit({.puts = {{"key", "first"}}}));
  ASSERT_OK(catalog_.Commit({.puts = {{"key", "second"}}}));
  EXPECT_ERROR(contents_.Commit(late), Code::kConflict, "");
  EXPECT_EQ(contents_.List("key").at(0).value, "second");
}

TEST_F(FencedCatalogTest, ReadsNothingWhileACommitIsInDoubt) {
  CatalogTransaction late;
  OnSending([&](int sending, const auto& transaction) -> Result<Revision> {
    if (sending == 1) late = transaction;
    clock_.Advance(2s);
    return Lost();
  });
  EXPECT_ERROR(catalog_.Commit(create_), Code::kOutcomeUnknown, "no reply");
  EXPECT_ERROR(catalog_.Get("key"), Code::kUnavailable, "no reply");

  shared_.set_hook({});
  EXPECT_FALSE(catalog_.Get("key")->has_value());
  EXPECT_ERROR(contents_.Commit(late), Code::kConflict, "");
}

TEST_F(FencedCatalogTest, CommitsNothingAfterAnEviction) {
  ASSERT_OK(contents_.Commit(Removal(kNode)));
  EXPECT_OK(lease_.Check());
  EXPECT_ERROR(catalog_.Commit(create_), Code::kUnavailable, "evicted");
  EXPECT_TRUE(contents_.List("").empty());
  EXPECT_ERROR(lease_.Check(), Code::kUnavailable, "evicted");
}

TEST_F(FencedCatalogTest, PassesOnAnOrdinaryConflict) {
  ASSERT_OK(contents_.Commit(create_));
  EXPECT_ERROR(catalog_.Commit(create_), Code::kConflict, "");
  EXPECT_OK(lease_.Check());
}

TEST_F(FencedCatalogTest, ItsLeaseLapsesBeforeTheMasterCanEvict) {
  clock_.Advance(1899ms);
  EXPECT_OK(lease_.Check());
  clock_.Advance(1ms);
  EXPECT_ERROR(lease_.Check(), Code::kUnavailable, "memory://catalog");
  lease_.Renew(clock_.Now() - 1s);
  EXPECT_OK(lease_.Check());
  lease_.End("has left");
  lease_.Renew(clock_.Now());
  EXPECT_ERROR(lease_.Check(), Code::kUnavailable, "has left");
}

}  // namespace
}  // namespace stele::test
