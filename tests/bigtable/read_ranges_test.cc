// What a scan does when its stream breaks or goes back, which a real cluster shows only by chance.
#include <gmock/gmock.h>
#include <google/protobuf/message_lite.h>
#include <gtest/gtest.h>

#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "bigtable/read_source.h"
#include "bigtableapi/reads.pb.h"
#include "model/piece.h"

namespace stele::bigtable {
namespace {

using testing::ElementsAre;

// One answer of a stream: a cell of a row, or else how far it has come, or else a failure.
struct Answer {
  std::string key;
  std::string value;
  bool partial = false;
  bool last = false;
  std::string reached;
};

class ScriptedData final : public DataService {
 public:
  Result<std::unique_ptr<RowStream>> Scan(TableId /*table*/, ScanSpec spec,
                                          ScanMode /*mode*/) override {
    starts.push_back(spec.ranges.front().start);
    return std::make_unique<Stream>(script, pin);
  }
  Status Get(const CallContext& /*context*/, TableId /*table*/,
             std::span<const std::string_view> /*keys*/, const ScanSpec& /*spec*/,
             std::span<Row> /*rows*/) override {
    return Unused();
  }
  void Prefetch(TableId /*table*/, std::span<const std::string_view> /*keys*/) override {}
  Result<WriteReply> Write(const CallContext& /*context*/,
                           const WriteRequest& /*request*/) override {
    return Unused();
  }
  Status StartWrite(const CallContext& /*context*/, const WriteRequest& /*request*/,
                    WriteCallback /*done*/) override {
    return Unused();
  }

  std::deque<Answer> script;  // Shared by all its streams.
  std::vector<std::string> starts;
  std::shared_ptr<int> pin = std::make_shared<int>();  // Each stream holds it.

 private:
  class Stream final : public RowStream {
   public:
    Stream(std::deque<Answer>& script, std::shared_ptr<int> pin)
        : script_(script), pin_(std::move(pin)) {}

    Status Next(const CallContext& /*context*/, RowBatch& batch) override {
      answer_ = {};
      if (!script_.empty()) {
        answer_ = script_.front();
        script_.pop_front();
      }
      batch = {.last = answer_.last, .reached = answer_.reached};
      if (!answer_.reached.empty()) return {};
      if (answer_.key.empty()) return {Code::kUnavailable, "the node is gone"};
      PieceWriter piece;
      piece.Start(cells_);
      piece.Add({.column = {1, "q"}, .value = answer_.value});
      batch.rows.push_back({answer_.key, piece.Finish(false), answer_.partial});
      batch.names = std::make_shared<FamilyNames>(1, FamilyNames::Names{{1, "f"}});
      return {};
    }

   private:
    std::deque<Answer>& script_;
    const std::shared_ptr<int> pin_;
    Answer answer_;
    Buffer cells_;
  };

  static Status Unused() { return {Code::kUnimplemented, "a scan has no use for this"}; }
};

class PlainCall final : public grpcserver::Call {
 public:
  std::string_view Header(std::string_view /*name*/) const override { return {}; }
  bool is_cancelled() const override { return false; }
  void Finish(Status /*status*/) override {}
  void Continue() override {}
  void Hold() override {}
};

class ReadRangesTest : public testing::Test {
 protected:
  // What one step sends, which is at most one row, and then how it ended.
  std::string Step() {
    PlainCall call;
    call.step_bytes = 1;
    ChunkWriter out(call, 1, false);
    const auto progress = source_->Step(call, kNoRowLimit, out);
    out.Flush();
    constexpr size_t kPrefixBytes = 5;
    pb::ReadRowsResponse response;
    if (!call.replies.empty()) {
      EXPECT_TRUE(response.ParseFromString(std::string(call.replies.view().substr(kPrefixBytes))));
    }
    std::string text;
    for (const auto& chunk : response.chunks()) text += chunk.row_key() + "=" + chunk.value() + " ";
    if (!progress.ok()) return text + std::string(progress.status().message());
    return text + (progress->is_over ? "over" : ">" + std::string(progress->scanned));
  }

  ManualClock clock_{0};
  ManualExecutor timer_{clock_};
  ScriptedData data_;
  ReadTerms terms_{data_, timer_};
  std::unique_ptr<RowSource> source_ = NewRangeSource(terms_, {KeyRange()});
};

TEST_F(ReadRangesTest, ARowThatBreaksOffIsReadAgainWhole) {
  data_.script = {{"a", "1"}, {"b", "old", true}, {}, {"b", "new", true}, {"b", "2", false, true}};
  EXPECT_EQ(Step(), "a=1 >");
  EXPECT_EQ(Step(), "b=new =2 over");
  EXPECT_THAT(data_.starts, ElementsAre("", KeyRange::After("a")));
}

TEST_F(ReadRangesTest, ARowThatKeepsBreakingOffFailsTheRead) {
  for (int i = 0; i < 100; ++i) data_.script.insert(data_.script.end(), {{"a", "1", true}, {}});
  EXPECT_EQ(Step(), "the node is gone");
  EXPECT_LT(data_.starts.size(), 10);
}

TEST_F(ReadRangesTest, NothingComesFromBeforeWhatHasBeenReported) {
  data_.script = {{.reached = "m"}, {.reached = "c"}, {"d", "late"}, {"n", "1", false, true}};
  EXPECT_EQ(Step(), ">m");
  EXPECT_EQ(Step(), "n=1 over");
  EXPECT_THAT(data_.starts, ElementsAre("", KeyRange::After("m")));
}

TEST_F(ReadRangesTest, AStreamIsKeptBetweenStepsButNotForLong) {
  data_.script = {{"a", "1"}, {"b", "2"}, {"c", "3", false, true}};
  EXPECT_EQ(Step(), "a=1 >");
  EXPECT_EQ(Step(), "b=2 >");
  EXPECT_EQ(data_.pin.use_count(), 2);
  clock_.Advance(std::chrono::seconds(2));
  timer_.RunUntilIdle();
  EXPECT_EQ(data_.pin.use_count(), 1);
  EXPECT_EQ(Step(), "c=3 over");
  EXPECT_THAT(data_.starts, ElementsAre("", KeyRange::After("b")));
}

}  // namespace
}  // namespace stele::bigtable
