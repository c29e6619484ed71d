// Each race of sealing and collecting, step by step.
#include <atomic>

#include "objectlog/layout.h"
#include "objectlog/rig.h"

namespace stele::test {
namespace {

using Seal = Rig;
using Collect = Rig;

uint64_t SealOf(const LogRecord& sealed) { return objectlog::Layout::Of(sealed)->seal(); }

// Runs `step` before the node's first request that `matches`.
void Before(Node& node, const std::function<bool(const Request&)>& matches,
            const std::function<void()>& step) {
  node.on_request.Set([&node, matches, step](const Request& request) {
    if (matches(request)) {
      node.on_request.Set({});
      step();
    }
    return request.apply();
  });
}

TEST_F(Seal, EndsTheWriterAndCanBeRepeated) {
  EXPECT_ERROR(heir_.Seal(), Code::kNotFound, "log 7");
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(3);
  const Records given = writer.Given(all_);
  EXPECT_EQ(*TakeOver(), given);
  EXPECT_ERROR(writer.Write(1), Code::kOutcomeUnknown, "sealed by another node");
  EXPECT_ERROR(writer.Append(1), Code::kUnavailable, NameOf(3));
  EXPECT_EQ(*TakeOver(), given);
}

TEST_F(Seal, FillsAGapAndWhatLiesBeyondIsNeitherReplayedNorAcknowledged) {
  Gate gap;
  owner_.on_request.Set([&](const Request& request) {
    if (IsPutOf(request, 2)) gap.Pass();
    return request.apply();
  });
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(2);
  writer.Send(1);
  gap.AwaitArrivals(1);
  const LogPosition beyond = writer.Send(2);
  EXPECT_TRUE(Eventually([&] { return world_.objects->Find(NameOf(3)) != nullptr; }));
  EXPECT_EQ(*TakeOver(), writer.Given(all_, writer.acknowledged()));
  gap.Open();
  EXPECT_ERROR(writer.Wait(beyond), Code::kOutcomeUnknown, "sealed");

  world_.Refer(kLog);
  ASSERT_OK(heir_.Collect());
  EXPECT_EQ(world_.Names(), (std::vector{NameOf(0), NameOf(1), NameOf(2)}));
}

TEST_F(Seal, GoesOnWhenItLosesToData) {
  Writer writer(owner_.parts, options_);
  Before(
      heir_, [](const Request& request) { return IsPutOf(request, 0); },
      [&] { writer.WriteObjects(2); });
  const Records replayed = *TakeOver();
  EXPECT_EQ(replayed, writer.Given(all_));
  EXPECT_EQ(SealOf(world_.Record()), 2U);
}

TEST_F(Seal, CatchesAWriterThatIsFasterThanItself) {
  Writer writer(owner_.parts, options_);
  std::atomic<int> requests = 0;
  heir_.on_request.Set([&](const Request& request) {
    ++requests;
    for (int i = 0; i < 5 && writer.Write(1).ok();) ++i;
    return request.apply();
  });
  owner_.Evict();
  const LogRecord sealed = heir_.Seal().value();
  EXPECT_LT(requests, 100);
  heir_.on_request.Set({});
  EXPECT_TRUE(writer->failed());
  EXPECT_EQ(*Replayed(heir_.parts, sealed, all_), writer.Given(all_, writer.acknowledged()));
}

TEST_F(Seal, IsFinishedByAnotherAfterALostReplyOrACrash) {
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(3);
  owner_.Evict();
  Node rival(world_);
  rival.on_request.Set([](const Request& request) {
    const Status outcome = request.apply();
    return IsPutOf(request, 3) ? Down() : outcome;
  });
  EXPECT_ERROR(rival.Seal(), Code::kUnavailable, "sealing log 7: it is down");
  ASSERT_OK(heir_.failures.Arm("log-seal:error"));
  EXPECT_ERROR(heir_.Seal(), Code::kIoError, "log-seal");
  EXPECT_FALSE(world_.Record().sealed);
  EXPECT_EQ(*TakeOver(), writer.Given(all_));
  EXPECT_EQ(world_.Names().size(), 4U);
}

TEST_F(Seal, ASealerThatSleptThroughACollectionRecordsNothing) {
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(3);
  owner_.Evict();
  Node sleeper(world_);
  Before(
      sleeper, [](const Request& /*request*/) { return true; },
      [&] { EXPECT_OK(heir_.Collect()); });
  EXPECT_ERROR(sleeper.Seal(), Code::kNotFound, "no record");
  EXPECT_EQ(world_.Names(), (std::vector{NameOf(0), NameOf(3)}));
}

TEST_F(Seal, AnObjectThatARivalCollectsIsNotReportedAsMissing) {
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(1);
  owner_.Evict();
  Node sleeper(world_);
  // It has lost to the data, and reads that back.
  bool has_put = false;
  const auto reads_back = [&has_put](const Request& request) {
    return std::exchange(has_put, request.call == test::MemorySharedStore::Call::kPutIfAbsent);
  };
  Before(sleeper, reads_back, [&] { EXPECT_OK(heir_.Collect()); });
  EXPECT_ERROR(sleeper.Seal(), Code::kNotFound, "no record");
}

TEST_F(Seal, ASealerWhoseRecordIsOutOfDateStartsAgain) {
  options_.roll_objects = 4;
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(2);
  Before(
      heir_, [](const Request& /*request*/) { return true; },
      [&] {
        EXPECT_OK(writer->Release(writer->end()));
        EXPECT_TRUE(Eventually([&] { return world_.Names().empty(); }));
      });
  EXPECT_EQ(SealOf(*heir_.Seal()), 2U);
}

TEST_F(Seal, AnEvictedWriterDeletesNothing) {
  options_.roll_objects = 4;
  std::atomic<int> commits = 0;
  Writer writer(owner_.parts, options_);
  owner_.Evict();
  owner_.on_commit.Set([&](const auto& apply) {
    ++commits;
    return apply();
  });
  writer.WriteObjects(10);
  ASSERT_OK(writer->Release(writer->end()));
  EXPECT_TRUE(Eventually([&] { return commits > 3; }));
  EXPECT_EQ(*TakeOver(), writer.Given(all_));
  EXPECT_TRUE(Eventually([&] { return writer->failed(); }));
}

TEST_F(Seal, AdoptsWhatWasRolledWhileTheCatalogWasAway) {
  options_.roll_objects = 4;
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(8);
  ASSERT_TRUE(Eventually([&] { return world_.Names().size() == 2; }));
  owner_.Evict();
  writer.WriteObjects(256 + 4 + 1 - 8);
  const std::string last = objectlog::ObjectId{kLog, 256, 260, true}.Name();
  ASSERT_TRUE(Eventually([&] { return world_.objects->Find(last) != nullptr; }));
  EXPECT_EQ(*TakeOver(), writer.Given(all_));

  world_.Refer(kLog);
  ASSERT_OK(heir_.Collect());
  EXPECT_EQ(world_.Names().size(), 4 + 1 + 1 + 1U) << "two tiers, a loose object and the seal";
  EXPECT_EQ(*TakeOver(), writer.Given(all_));
}

TEST_F(Seal, DoesNotHideALostObjectThatALaterOneVouchesFor) {
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(3);
  world_.objects->Erase(NameOf(1));
  EXPECT_ERROR(TakeOver(), Code::kCorruption, NameOf(1) + ": it is missing");
}

TEST_F(Collect, SparesALogThatIsLiveOrInUseAndThenKeepsOnlyItsSeal) {
  options_.roll_objects = 4;
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(6);
  ASSERT_TRUE(Eventually([&] { return world_.Names().size() == 3; }));
  world_.objects->Replace("logs/notes", "this is not an object of any log");
  ASSERT_OK(CollectLogs(heir_.parts, [](LogId /*log*/) { return false; }));
  owner_.Evict();
  world_.Refer(kLog);
  ASSERT_OK(heir_.Collect());
  EXPECT_EQ(world_.Names().size(), 4U);

  world_.Refer(0);
  ASSERT_OK(heir_.Collect());
  ASSERT_OK(heir_.Collect());
  EXPECT_EQ(world_.Names(), (std::vector<std::string>{NameOf(6), "logs/notes"}));
  EXPECT_TRUE(world_.records.Logs()->empty());
  EXPECT_ERROR(writer.Write(1), Code::kOutcomeUnknown, "sealed");
}

TEST_F(Collect, SparesALogThatWasGivenATabletJustBeforeItsWriterWent) {
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(2);
  ASSERT_OK(CollectLogs(heir_.parts, [&](LogId /*log*/) {
    world_.Refer(kLog);
    return true;
  }));
  EXPECT_EQ(*TakeOver(), writer.Given(all_));
}

TEST_F(Collect, FinishesWhatACrashLeft) {
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(2);
  owner_.Evict();
  ASSERT_OK(heir_.failures.Arm("collect-delete:error"));
  EXPECT_ERROR(heir_.Collect(), Code::kIoError, "collect-delete");
  EXPECT_TRUE(world_.records.Logs()->empty());
  ASSERT_OK(heir_.Collect());
  EXPECT_EQ(world_.Names(), std::vector{NameOf(2)});
}

TEST_F(Collect, DeletesNothingOfAUsedLogWhoseRecordIsLost) {
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(2);
  world_.Refer(kLog);
  RecordChange change;
  change.Delete(world_.Record());
  ASSERT_OK(world_.records.Commit(change));
  EXPECT_ERROR(heir_.Collect(), Code::kCorruption, "lost log 7");
  EXPECT_EQ(world_.Names().size(), 2U);
}

TEST_F(Collect, AWriterThatWakesAfterwardsIsAcknowledgedOnlyWhatWasReplayed) {
  Gate asleep;
  owner_.on_request.Set([&](const Request& request) {
    if (IsPutOf(request, 0)) (void)request.apply();
    asleep.Pass();
    return request.apply();
  });
  Writer writer(owner_.parts, options_);
  const LogPosition landed = writer.Send(1);
  asleep.AwaitArrivals(1);
  const LogPosition unsent = writer.Send(1);
  asleep.AwaitArrivals(2);
  EXPECT_EQ(*TakeOver(), writer.Given(all_, landed));
  EXPECT_OK(heir_.Collect());
  asleep.Open();
  EXPECT_ERROR(writer.Wait(unsent), Code::kOutcomeUnknown, "sealed");
  writer->Close();
  ASSERT_OK(heir_.Collect());
  EXPECT_EQ(world_.Names(), std::vector{NameOf(1)});
}

}  // namespace
}  // namespace stele::test
