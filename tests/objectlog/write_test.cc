// The writer: groups, order, stalls, rolling and the floor.
#include <atomic>

#include "objectlog/rig.h"

namespace stele::test {
namespace {

using Write = Rig;

TEST_F(Write, RecordsOfAnySizeComeBackInOrder) {
  Writer writer(owner_.parts, options_);
  for (const size_t bytes : {0UL, 127UL, 128UL, 70'000UL, 3UL << 20}) {
    for (const TabletId tablet : {2, 1, 1, 3, 2}) ASSERT_OK(writer.Append(tablet, bytes));
  }
  ASSERT_OK(writer->Append(4, ""));
  ASSERT_OK(writer->Wait({.written = writer->end()}));
  EXPECT_EQ(writer->unwritten_bytes(), 0U);
  EXPECT_TRUE(*TakeOver() == writer.Given(all_));
  EXPECT_EQ(*TakeOver({{4, 0}}), (Records{{4, {""}}}));
}

TEST_F(Write, ARecordThatNobodyWaitsForIsWritten) {
  Writer writer(owner_.parts, options_);
  ASSERT_OK(writer.Append(1));
  EXPECT_TRUE(Eventually([&] { return writer->unwritten_bytes() == 0; }));
  EXPECT_EQ(world_.Names(), std::vector{NameOf(0)});
}

TEST_F(Write, RefusesSenselessOptionsAndASecondLogWithItsId) {
  EXPECT_ERROR(StartObjectLog(owner_.parts, kLog, {.pipeline_depth = 0}), Code::kInvalidArgument,
               "above zero");
  const Writer writer(owner_.parts, options_);
  EXPECT_ERROR(StartObjectLog(heir_.parts, kLog, options_), Code::kConflict, "");
}

TEST_F(Write, AFullPipelineIsAcknowledgedInOrderAndWhatGatheredMeanwhileIsOneObject) {
  Gate first;
  owner_.on_request.Set([&](const Request& request) {
    if (IsPutOf(request, 0)) first.Pass();
    return request.apply();
  });
  Writer writer(owner_.parts, options_);
  writer.Send(1);
  first.AwaitArrivals(1);
  for (uint64_t number = 1; number < options_.pipeline_depth; ++number) {
    writer.Send(2);
    EXPECT_TRUE(Eventually([&] { return world_.objects->Find(NameOf(number)) != nullptr; }));
  }
  for (int i = 0; i < 1000; ++i) writer.Send(1 + i % 3);
  EXPECT_EQ(writer->unwritten_bytes(), writer->end());
  first.Open();
  ASSERT_OK(writer.Wait(writer->end()));
  EXPECT_EQ(world_.Names().size(), options_.pipeline_depth + 1);
  EXPECT_EQ(*TakeOver(), writer.Given(all_));
}

TEST_F(Write, APutIsRepeatedUntilItIsSettled) {
  std::atomic<int> puts = 0;
  owner_.on_request.Set([&](const Request& request) {
    if (request.call != Call::kPutIfAbsent) return request.apply();
    const int turn = puts++ % 3;
    const Status outcome = turn == 0 ? Status() : request.apply();
    return turn == 2 ? outcome : Down();
  });
  ASSERT_OK(owner_.failures.Arm("log-write:error:2"));
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(3);
  EXPECT_EQ(puts, 9);
  EXPECT_EQ(*TakeOver(), writer.Given(all_));
}

TEST_F(Write, StallsWhileTheStoreIsAwayAndRecoversUnaided) {
  options_.stall_after = std::chrono::milliseconds(20);
  owner_.on_request.Set([](const Request& /*request*/) { return Down(); });
  Writer writer(owner_.parts, options_);
  EXPECT_OK(writer->stall());
  EXPECT_ERROR(writer.Write(1), Code::kOutcomeUnknown, "memory://store has stalled");
  EXPECT_TRUE(Eventually([&] { return writer->stall().message().ends_with("it is down"); }));
  EXPECT_ERROR(writer->stall(), Code::kUnavailable, "memory://store");
  EXPECT_TRUE(Eventually([&] { return !owner_.last_warning.Get().empty(); }));
  EXPECT_ERROR(writer.Write(2), Code::kOutcomeUnknown, "stalled");
  EXPECT_FALSE(writer->failed());

  owner_.on_request.Set({});
  EXPECT_TRUE(Eventually([&] { return writer->unwritten_bytes() == 0; }));
  EXPECT_OK(writer->stall());
  EXPECT_EQ(*TakeOver(), writer.Given(all_));
}

TEST_F(Write, APutThatIsNeverAnsweredStallsToo) {
  options_.stall_after = std::chrono::milliseconds(20);
  Gate gate;
  owner_.on_request.Set([&](const Request& request) {
    gate.Pass();
    return request.apply();
  });
  Shared<Status> outcome;
  Writer writer(owner_.parts, options_);
  writer->Notify({.synced = *writer.Append(1)}, [&](const Status& s) { outcome.Set(s); });
  EXPECT_TRUE(Eventually([&] { return !outcome.Get().ok(); }));
  EXPECT_ERROR(outcome.Get(), Code::kOutcomeUnknown, "no answer has come");
  gate.Open();
  EXPECT_TRUE(Eventually([&] { return writer->stall().ok(); }));
}

TEST_F(Write, ClosingCallsBackEveryWaiter) {
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(1);
  owner_.on_request.Set([](const Request& /*request*/) { return Down(); });
  Status outcome;
  writer->Notify({.synced = *writer.Append(1)}, [&](const Status& status) { outcome = status; });
  writer->Close();
  EXPECT_ERROR(outcome, Code::kOutcomeUnknown, "closed");
  EXPECT_TRUE(writer->failed());
  EXPECT_ERROR(writer.Append(1), Code::kUnavailable, "closed");
  EXPECT_OK(writer.Wait(writer.acknowledged()));
}

TEST_F(Write, ACallbackMayDestroyTheLog) {
  Gate gate;
  owner_.on_request.Set([&](const Request& request) {
    gate.Pass();
    return request.apply();
  });
  std::shared_ptr<ObjectLog> log = StartObjectLog(owner_.parts, kLog, options_).value();
  std::atomic<bool> acknowledged = false;
  log->Notify({.synced = *log->Append(1, "x")}, [&](const Status& status) {
    log.reset();
    acknowledged = status.ok();
  });
  gate.Open();
  EXPECT_TRUE(Eventually([&] { return acknowledged.load(); }));
}

TEST_F(Write, ManyTinyCommitsLeaveFewObjects) {
  options_.roll_objects = 4;
  Writer writer(owner_.parts, options_);
  ASSERT_OK(owner_.failures.Arm("log-rolled:error:3"));
  // 4 x (16^2 + 15 x 16 + 15) + 3: the most of the two lowest tiers.
  writer.WriteObjects(2047);
  EXPECT_TRUE(Eventually([&] { return world_.Names().size() == 1 + 15 + 15 + 3; }));
  writer.WriteObjects(1);
  EXPECT_TRUE(Eventually([&] { return world_.Names().size() == 2; }));
  EXPECT_EQ(*TakeOver(), writer.Given(all_));
}

TEST_F(Write, BigObjectsAreNeverRewritten) {
  options_.roll_bytes = 32'000;
  std::atomic<uint64_t> bytes_put = 0;
  owner_.on_request.Set([&](const Request& request) {
    if (request.call == Call::kPutIfAbsent) bytes_put += request.bytes;
    return request.apply();
  });
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(200, 4000);
  EXPECT_LT(bytes_put, writer->end() * 21 / 20);
  EXPECT_TRUE(*TakeOver() == writer.Given(all_));
}

TEST_F(Write, PutsAreHeldBackWhileNothingCanBeRolled) {
  options_ = {.roll_objects = 4, .stall_after = std::chrono::milliseconds(50)};
  owner_.on_request.Set(
      [](const Request& request) { return IsRolled(request.name) ? Down() : request.apply(); });
  Writer writer(owner_.parts, options_);
  EXPECT_TRUE(Eventually([&] { return writer.Write(1).message().find("to roll") != SIZE_MAX; }));
  EXPECT_EQ(world_.Names().size(), 2 * options_.roll_objects + options_.pipeline_depth);
  owner_.on_request.Set({});
  EXPECT_TRUE(Eventually([&] { return writer->unwritten_bytes() == 0; }));
  EXPECT_OK(writer->stall());
}

TEST_F(Write, ReleaseCommitsTheFloorAndDeletesWhatIsBelowIt) {
  options_.roll_objects = 4;
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(9);
  const LogPosition floor = writer->end();
  writer.WriteObjects(6);
  ASSERT_TRUE(Eventually([&] { return world_.Names().size() == 3 + 3; }));
  ASSERT_OK(writer->Release(floor));
  EXPECT_TRUE(Eventually([&] { return world_.Names().size() == 1 + 3; }));
  EXPECT_EQ(world_.Record().floor, floor);
  EXPECT_EQ(*TakeOver(), writer.Given({{1, floor}, {2, floor}, {3, floor}}));
}

TEST_F(Write, AReleasedLogIsEmptyAndIsSealedAtItsEnd) {
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(5);
  ASSERT_OK(writer->Release(writer->end()));
  EXPECT_TRUE(Eventually([&] { return world_.Names().empty(); }));
  EXPECT_EQ(*TakeOver(), Records());
  EXPECT_EQ(world_.Names(), std::vector{NameOf(5)});
}

TEST_F(Write, GoesOnWhileTheCatalogIsSilentAndDeletesOnlyAfterwards) {
  options_.roll_objects = 4;
  Gate catalog;
  Writer writer(owner_.parts, options_);
  owner_.on_commit.Set([&](const auto& apply) {
    catalog.Pass();
    return apply();
  });
  writer.WriteObjects(300);
  EXPECT_OK(writer->Release(writer->end()));
  writer.WriteObjects(1);
  for (uint64_t number = 0; number < 300; ++number) {
    EXPECT_NE(world_.objects->Find(NameOf(number)), nullptr);
  }
  catalog.Open();
  EXPECT_TRUE(Eventually([&] { return world_.Names() == std::vector{NameOf(300)}; }));
}

TEST_F(Write, ACommitThatLandsAfterItWasGivenUpIsOvertaken) {
  std::function<Result<Revision>()> late;
  std::atomic<int> commits = 0;
  Writer writer(owner_.parts, options_);
  owner_.on_commit.Set([&](const auto& apply) -> Result<Revision> {
    if (++commits == 1) {
      late = apply;
      return Status(Code::kOutcomeUnknown, "no answer");
    }
    if (commits == 2) late().status().OrThrow();
    return apply();
  });
  writer.WriteObjects(2);
  ASSERT_OK(writer->Release(writer->end()));
  EXPECT_TRUE(Eventually([&] { return world_.Names().empty(); }));
  EXPECT_EQ(commits, 3);
}

}  // namespace
}  // namespace stele::test
