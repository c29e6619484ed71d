// A writer, sealers and collectors race on real threads, while requests and commits are lost, held
// up, and delivered late. A seed fixes the options and the faults' odds, but not the schedule.
//
//   STELE_TEST_SEED=N    plays only that seed
//   STELE_TEST_FULL=1    plays many more than usual
#include <atomic>
#include <cstdlib>
#include <random>
#include <thread>

#include "objectlog/layout.h"
#include "objectlog/rig.h"

namespace stele::test {
namespace {

constexpr TabletId kTablets = 5;

// Thread-safe.
class Network {
 public:
  explicit Network(uint64_t seed) : random_(seed), rarity_(8 + Below(60)) {}

  uint64_t Below(uint64_t limit) {
    const std::lock_guard lock(mutex_);
    return random_() % limit;
  }
  void Pause() { std::this_thread::sleep_for(std::chrono::microseconds(Below(1500))); }

  void Connect(Node& node) {
    node.on_request.Set([this](const Request& request) { return Send(request.apply, Down()); });
    node.on_commit.Set([this](const std::function<Result<Revision>()>& apply) {
      return Send(apply, Status(Code::kOutcomeUnknown, "no answer"));
    });
  }

  // Returns whether any was still on its way.
  bool DeliverOne() {
    std::unique_lock lock(mutex_);
    if (late_.empty()) return false;
    std::swap(late_[random_() % late_.size()], late_.back());
    const std::function<void()> deliver = std::move(late_.back());
    late_.pop_back();
    lock.unlock();
    deliver();
    return true;
  }

 private:
  template <typename Outcome>
  Outcome Send(const std::function<Outcome()>& apply, const Status& silence) {
    if (Below(2 * rarity_) == 0) DeliverOne();
    const uint64_t fault = Below(rarity_ * 4);
    if (fault == 0) return silence;
    if (fault == 1) {
      const std::lock_guard lock(mutex_);
      late_.emplace_back([apply] { (void)apply(); });
      return silence;
    }
    if (fault >= 2 && fault < 6) Pause();
    Outcome outcome = apply();
    if (fault >= 6 && fault < 8) Pause();
    if (fault == 8) return silence;
    return outcome;
  }

  std::mutex mutex_;
  std::mt19937_64 random_;
  const uint64_t rarity_;
  std::vector<std::function<void()>> late_;
};

class Race {
 public:
  explicit Race(uint64_t seed)
      : network_(seed),
        writer_(owner_.parts, {.pipeline_depth = 1 + network_.Below(6),
                               .roll_objects = 1 + network_.Below(6),
                               .roll_bytes = size_t{1000} << network_.Below(6),
                               .stall_after = kNeverStalls}) {}

  void Run() {
    world_.Refer(kLog);
    for (Node* node : {&owner_, &heirs_[0], &heirs_[1], &heirs_[2], &collector_}) {
      network_.Connect(*node);
    }
    std::vector<std::thread> others;
    for (uint64_t i = network_.Below(4); i < 4; ++i) others.emplace_back([this] { Write(); });
    others.emplace_back([this] { Collect(); });
    AwaitWrites(network_.Below(200));
    owner_.Evict();
    gone_ = true;
    AwaitWrites(network_.Below(2) * network_.Below(100));
    // Or it dies, and leaves the gaps that it has.
    if (network_.Below(2) == 0) writer_->Close();

    // The last heir has no tablets, so the log may be collected under it.
    others.emplace_back([this] {
      while (!IsSettled(heirs_[2].Seal().status())) network_.Pause();
    });
    std::thread rival([this] { TakeOver(1); });
    TakeOver(0);
    rival.join();
    world_.Refer(0);
    EXPECT_TRUE(Eventually([this] { return world_.Record().id == 0; }));
    over_ = true;
    for (std::thread& thread : others) thread.join();
    writer_->Close();
    while (network_.DeliverOne()) {
    }
    Check();
  }

 private:
  struct Takeover {
    LogRecord sealed;
    Records records;
  };

  static bool IsSettled(const Status& status) {
    EXPECT_NE(status.code(), Code::kCorruption) << status.ToString();
    return status.ok() || status.code() == Code::kNotFound || status.code() == Code::kCorruption;
  }

  static Positions AllFrom(LogPosition position) {
    Positions from;
    for (TabletId tablet = 1; tablet <= kTablets; ++tablet) from[tablet] = position;
    return from;
  }

  void AwaitWrites(uint64_t count) {
    const uint64_t goal = writes_ + count;
    EXPECT_TRUE(Eventually([&] { return writes_ >= goal; }));
  }

  // Goes on until it dies or meets the seal.
  void Write() {
    for (LogPosition flushed = 0;; ++writes_) {
      const size_t bytes = network_.Below(network_.Below(10) == 0 ? 2000 : 40);
      const Result<LogPosition> end = writer_.Append(1 + network_.Below(kTablets), bytes);
      if (!end.ok()) return;
      if (network_.Below(4) == 0) continue;
      if (!writer_.Wait(*end).ok()) return;
      if (network_.Below(40) > 0) continue;
      // Only a node that can commit a flush can release anything, but this one tries.
      EXPECT_OK(writer_->Release(std::exchange(flushed, *end)));
    }
  }

  void Collect() {
    while (!over_) {
      IsSettled(CollectLogs(collector_.parts, [this](LogId /*log*/) { return gone_.load(); }));
      network_.Pause();
    }
  }

  void TakeOver(size_t heir) {
    for (Status status = Down(); !IsSettled(status);) {
      const Result<LogRecord> sealed = heirs_[heir].Seal();
      if (status = sealed.status(); !status.ok()) continue;
      // A long replay would seldom get through the faults.
      heirs_[heir].on_request.Set({});
      Result<Records> records = Replayed(heirs_[heir].parts, *sealed, AllFrom(0));
      if (status = records.status(); status.ok()) takeovers_[heir] = {*sealed, std::move(*records)};
    }
  }

  void Check() {
    const auto& [sealed, records] = takeovers_[0];
    ASSERT_TRUE(sealed.sealed);
    EXPECT_EQ(sealed.layout, takeovers_[1].sealed.layout);
    EXPECT_TRUE(records == takeovers_[1].records);
    const LogPosition end = std::max(sealed.floor, writer_.EndOf(records));
    EXPECT_GE(end, writer_.acknowledged()) << "an acknowledged record was not replayed";
    EXPECT_TRUE(records == writer_.Given(AllFrom(sealed.floor), end));

    ASSERT_OK(Node(world_).Collect());
    EXPECT_NE(world_.objects->Find(NameOf(objectlog::Layout::Of(sealed)->seal())), nullptr);
    for (const ObjectInfo& object : world_.objects->List("")) {
      EXPECT_EQ(object.bytes, objectlog::kSealBytes) << object.name;
    }
  }

  World world_;
  Network network_;
  Node owner_{world_};
  Node heirs_[3] = {Node(world_), Node(world_), Node(world_)};
  Node collector_{world_};
  Writer writer_;
  std::atomic<uint64_t> writes_ = 0;
  std::atomic<bool> gone_ = false;
  std::atomic<bool> over_ = false;
  Takeover takeovers_[2];
};

uint64_t Setting(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr || *text == '\0' ? 0 : std::stoull(text);
}

TEST(Races, EveryAcknowledgedRecordIsReplayedAndOnlySealsAreLeft) {
  const uint64_t only = Setting("STELE_TEST_SEED");
  const uint64_t usual = Setting("STELE_TEST_FULL") != 0 ? 2000 : 100;
  for (uint64_t seed = only != 0 ? only : 1; seed <= (only != 0 ? only : usual); ++seed) {
    Race(seed).Run();
    ASSERT_FALSE(HasFailure()) << "STELE_TEST_SEED=" << seed;
  }
}

}  // namespace
}  // namespace stele::test
