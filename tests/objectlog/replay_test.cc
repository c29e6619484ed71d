// What a replay reads, and what it says of damage.
#include <atomic>

#include "base/hash.h"
#include "objectlog/layout.h"
#include "objectlog/rig.h"

namespace stele::test {
namespace {

class Replay : public Rig {
 protected:
  void CountReads() {
    heir_.on_request.Set([this](const Request& request) {
      if (request.call == Call::kRead) bytes_asked_ += request.bytes;
      return request.apply();
    });
  }

  std::atomic<uint64_t> bytes_asked_ = 0;
};

TEST_F(Replay, StartsExactlyAtEachTabletsPosition) {
  options_.roll_objects = 4;
  Writer writer(owner_.parts, options_);
  std::vector<LogPosition> positions{0};
  for (int i = 0; i < 30; ++i) {
    positions.push_back(*writer.Append(1 + i % 2));
    if (i % 3 == 2) writer.Wait(positions.back()).OrThrow();
  }
  for (size_t i = 0; i < positions.size(); ++i) {
    const Positions from{{1, positions[i]}, {2, positions[i / 2]}};
    EXPECT_EQ(*TakeOver(from), writer.Given(from));
  }
  EXPECT_EQ(*TakeOver({}), Records());
}

TEST_F(Replay, ReadsOnlyThePartsOfTheTabletsAskedFor) {
  options_.roll_objects = 64;
  Writer writer(owner_.parts, options_);
  for (int i = 0; i < 128; ++i) ASSERT_OK(writer.Write(1 + i % 8, 150'000));
  ASSERT_TRUE(Eventually([&] { return world_.Names().size() == 2; }));
  CountReads();
  const Positions from{{2, 0}, {7, 0}};
  EXPECT_TRUE(*TakeOver(from) == writer.Given(from));
  EXPECT_LT(bytes_asked_, writer->end() / 4 + 100'000);
}

TEST_F(Replay, ReadsABoundedWayAheadAndStopsAtTheVisitorsError) {
  const auto log = StartObjectLog(owner_.parts, kLog, options_).value();
  const std::string record(2 << 20, 'x');
  for (int i = 0; i < 40; ++i) ASSERT_OK(log->Wait({.synced = *log->Append(1, record)}));
  owner_.Evict();
  CountReads();
  const auto refuse = [](TabletId /*tablet*/, std::string_view /*record*/) { return Down(); };
  EXPECT_ERROR(ReplayLog(heir_.parts, *heir_.Seal(), all_, refuse), Code::kUnavailable, "down");
  EXPECT_LT(bytes_asked_, 48U << 20);
}

TEST_F(Replay, CopesWithAnIndexOfManyTablets) {
  options_.roll_objects = 4;
  Writer writer(owner_.parts, options_);
  for (TabletId tablet = 1; tablet <= 8000; ++tablet) {
    ASSERT_OK(tablet % 2000 == 0 ? writer.Write(tablet, 150) : writer.Append(tablet, 150).status());
  }
  const Positions from{{1, 0}, {4000, 0}, {8000, 0}};
  EXPECT_EQ(*TakeOver(from), writer.Given(from));
}

TEST_F(Replay, NamesAnObjectThatHasAnyByteChangedOrIsCutOrMissingOrAnothers) {
  options_.roll_objects = 4;
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(6);
  ASSERT_TRUE(Eventually([&] { return world_.Names().size() == 3; }));
  const std::vector<std::string> names = world_.Names();
  ASSERT_OK(TakeOver());
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string& name = names[i];
    const std::string good = *world_.objects->Find(name);
    for (size_t at = 0; at < good.size(); ++at) {
      std::string bad = good;
      bad[at] ^= 0x10;
      world_.objects->Replace(name, bad);
      EXPECT_ERROR(TakeOver(), Code::kCorruption, name) << at;
      world_.objects->Replace(name, good.substr(0, at));
      EXPECT_ERROR(TakeOver(), Code::kCorruption, name) << at;
    }
    world_.objects->Replace(name, *world_.objects->Find(names[(i + 1) % names.size()]));
    EXPECT_ERROR(TakeOver(), Code::kCorruption, name + ": it holds the numbers");
    world_.objects->Erase(name);
    EXPECT_ERROR(TakeOver(), Code::kCorruption, name + ": it is missing");
    world_.objects->Replace(name, good);
  }
  EXPECT_EQ(*TakeOver(), writer.Given(all_));
}

TEST_F(Replay, AStoreThatIsAwayIsNotCorruption) {
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(2);
  ASSERT_OK(TakeOver());
  heir_.on_request.Set([](const Request& /*request*/) { return Down(); });
  EXPECT_ERROR(TakeOver(), Code::kUnavailable, "it is down");
}

TEST_F(Replay, RefusesAnObjectOfALaterFormat) {
  Writer writer(owner_.parts, options_);
  writer.WriteObjects(1);
  std::string bytes = *world_.objects->Find(NameOf(0));
  bytes[8] = 2;
  const size_t checked = objectlog::kHeaderBytes - 8;
  StoreFixed(&bytes[checked], Hash(bytes.substr(0, checked)));
  world_.objects->Replace(NameOf(0), bytes);
  EXPECT_ERROR(TakeOver(), Code::kNewerFormat, NameOf(0) + ": it has format 2");
}

TEST_F(Replay, RefusesALayoutThatIsCutOrOfALaterFormat) {
  objectlog::Layout layout{.first_loose = 300, .loose_start = 9000};
  layout.stretches = {{0, 200, 0, 700, true}, {200, 300, 700, 9000, false}};
  const std::string good = layout.Encode();
  for (size_t size = 0; size < good.size(); ++size) {
    const LogRecord cut{.id = kLog, .sealed = true, .layout = good.substr(0, size)};
    EXPECT_ERROR(Replayed(heir_.parts, cut, all_), Code::kCorruption, "layout of log 7");
  }
  const LogRecord later{.id = kLog, .sealed = true, .layout = "\2" + good.substr(1)};
  EXPECT_ERROR(Replayed(heir_.parts, later, all_), Code::kNewerFormat, "format 2");
}

}  // namespace
}  // namespace stele::test
