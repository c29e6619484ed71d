// Each test removes one safeguard, and expects some history to fail for want of it.
#include <gtest/gtest.h>

#include "simulation/scenario.h"

namespace stele::sim {
namespace {

constexpr uint64_t kMostHistories = 1000;

// `lean` makes the plan's faults and work those that put the safeguard to use, which saves time.
void ExpectToMiss(Sabotage sabotage, std::string_view symptom, void (*lean)(Plan&)) {
  for (uint64_t seed = 1; seed <= kMostHistories; ++seed) {
    Plan plan(seed);
    if (plan.gentle) continue;
    plan.tellers = 0;
    lean(plan);
    plan.sabotage = sabotage;
    const std::string failure = RunHistory(plan).failure;
    if (failure.find(symptom) == std::string::npos) continue;
    fmt::print("History {} fails {}\n", seed, failure);
    plan.sabotage = Sabotage::kNone;
    EXPECT_EQ(RunHistory(plan).failure, "") << "it fails with the safeguard too";
    return;
  }
  FAIL() << "no history has failed with: " << symptom;
}

void CollectEagerly(Plan& plan) {
  plan.member.collection_period = 300ms;
  plan.member.engine.cache_bytes = 1;
  plan.chores = {Chore::kFlush, Chore::kCompact, Chore::kCollect};
  plan.chore_gap = 100ms;
  plan.clocks_stop = false;
}

void MakeZombies(Plan& plan) {
  plan.hosts = 3;
  plan.member.lease = 1s;
  plan.faults = {Fault::kExile};
  plan.fault_gap = 2s;
  plan.request_gap = 40ms;
  plan.value_bytes = 0;
}

TEST(WithoutTheSeal, AZombieLosesAnAcknowledgedWrite) {
  ExpectToMiss(Sabotage::kSeal, "is not linearizable", MakeZombies);
}

TEST(WithoutTheLease, AZombieServesAStaleRead) {
  ExpectToMiss(Sabotage::kLease, "is not linearizable", MakeZombies);
}

TEST(WithoutReceipts, ARetriedWriteAppliesTwice) {
  ExpectToMiss(Sabotage::kReceipts, "is not linearizable",
               [](Plan& plan) { plan.requests = {Request::kIncrement}; });
}

TEST(WithoutTheEpochCheck, AZombieCommitsAFileThatWasCollected) {
  ExpectToMiss(Sabotage::kEpochCheck, "missing", [](Plan& plan) {
    CollectEagerly(plan);
    // Its commit also needs its tablet to have no new owner yet, so the other node is drained.
    plan.hosts = 2;
    plan.member.lease = 1s;
    plan.chores = {Chore::kFlush, Chore::kDrain};
    plan.faults = {Fault::kCut};
    plan.fault_gap = 1s;
    plan.aim = {FailurePoint::kFlushWritten, "exile"};
    plan.value_bytes = 0;
  });
}

TEST(WithoutPinsOfOpenFiles, AReadMissesItsFile) {
  ExpectToMiss(Sabotage::kPinsOfOpenFiles, "no such object", CollectEagerly);
}

TEST(WithoutPinsOfUncommittedFiles, ACommitNamesAMissingFile) {
  ExpectToMiss(Sabotage::kPinsOfUncommittedFiles, "is missing", CollectEagerly);
}

TEST(WithoutListingFirst, ANewFileIsCollected) {
  ExpectToMiss(Sabotage::kListingFirst, "missing", CollectEagerly);
}

TEST(WithoutIndexingTheNewestWrites, AQueryMissesARow) {
  ExpectToMiss(Sabotage::kIndexOfNewestWrites, "is not linearizable", [](Plan& plan) {
    plan.requests = {Request::kPut, Request::kQuery};
  });
}

TEST(WithoutWaitingForANewIndex, AQueryMissesARow) {
  ExpectToMiss(Sabotage::kWaitForIndex, "is not linearizable", [](Plan& plan) {
    plan.first_indexes = 0;
    plan.requests = {Request::kPut, Request::kQuery};
    plan.chores = {Chore::kFlush, Chore::kIndex};
  });
}

TEST(WithoutValidation, TheBankHasAWrongTotal) {
  ExpectToMiss(Sabotage::kValidation,
               "wrong total:", [](Plan& plan) { plan.Crowd(Errand::kBank); });
}

TEST(WithoutValidation, TheListsHaveACycle) {
  ExpectToMiss(Sabotage::kValidation, "cycle:", [](Plan& plan) { plan.Crowd(Errand::kLists); });
}

}  // namespace
}  // namespace stele::sim
