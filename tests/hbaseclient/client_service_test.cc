// What the stock client cannot be made to send, or does not show. tests/hbase has the rest.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <future>
#include <random>

#include "engine/directory.h"
#include "hbase/cell_block.h"
#include "hbase/part_count.h"
#include "hbase/services.h"
#include "hbasemodel/descriptor.h"
#include "support/plain_relay.h"
#include "support/scratch_directory.h"

namespace stele::hbase {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class TestCall final : public Call {
 public:
  void Finish(Outcome outcome) override { finished.set_value(std::move(outcome)); }

  std::promise<Outcome> finished;
};

std::string Block(const std::vector<std::string>& rows) {
  Buffer block;
  for (const std::string& row : rows) AppendKeyValue(row, {"f", "q", 1, "value"}, block);
  return std::string(block.view());
}

void MakePut(pb::MutationProto& put) {
  put.set_mutate_type(pb::MutationProto::PUT);
  put.set_associated_cell_count(1);
}

std::string GetOf(const std::string& row) {
  pb::Get get;
  get.set_row(row);
  return get.SerializeAsString();
}

// The table `t` has the rows a, b and c.
class ClientServiceTest : public testing::Test {
 protected:
  ClientServiceTest() {
    TableSchema schema = NewSchema();
    schema.families.push_back({.name = "f"});
    table_ = engine_.CreateTable("/t", schema, {}).value();
    name_ = RegionName{"t", "", engine_.ListTablets(table_)->front().id}.Text();
    for (const char* row : {"a", "b", "c"}) {
      EXPECT_TRUE(Ask("Mutate", PutRequest(), Block({row})).ok());
    }
  }

  template <typename Request>
  Request InRegion() const {
    Request request;
    request.mutable_region()->set_type(pb::RegionSpecifier::REGION_NAME);
    request.mutable_region()->set_value(name_);
    return request;
  }

  pb::MutateRequest PutRequest() const {
    auto request = InRegion<pb::MutateRequest>();
    MakePut(*request.mutable_mutation());
    return request;
  }

  pb::ScanRequest OpenRequest() const {
    auto request = InRegion<pb::ScanRequest>();
    request.mutable_scan();
    request.set_client_handles_partials(true);
    request.set_client_handles_heartbeats(true);
    return request;
  }

  Outcome Ask(std::string_view method, const google::protobuf::MessageLite& request,
              const std::string& cells = "") {
    const std::string bytes = request.SerializeAsString();
    const auto call = std::make_shared<TestCall>();
    calls_.push_back(call);  // The log's thread may be slow to leave Finish.
    call->context.may_block = may_block_;
    call->request = bytes;
    call->request_cells = cells;
    std::future<Outcome> outcome = call->finished.get_future();
    std::ranges::find(service_.methods, method, &Method::name)->handler(*call);
    return outcome.get();
  }

  template <typename Response>
  Response Last() const {
    Response response;
    EXPECT_TRUE(response.ParseFromString(std::string(calls_.back()->response.view())));
    return response;
  }

  std::string LastRows() const {
    std::string rows;
    const auto response = Last<pb::ScanResponse>();
    for (const pb::Result& result : response.results()) rows += result.cell(0).row();
    return rows;
  }

  std::string AllRows() {
    pb::ScanRequest request = OpenRequest();
    request.set_number_of_rows(100);
    EXPECT_TRUE(Ask("Scan", request).ok());
    return LastRows();
  }

  // Reads row a.
  uint64_t OpenScanner() {
    EXPECT_TRUE(Ask("Scan", OpenRequest()).ok());
    return Last<pb::ScanResponse>().scanner_id();
  }

  Exception Next(uint64_t id, uint64_t call_number, pb::ScanRequest request = {}) {
    request.set_scanner_id(id);
    request.set_next_call_seq(call_number);
    return Ask("Scan", request).exception();
  }

  const test::ScratchDirectory folder_;
  std::vector<std::shared_ptr<TestCall>> calls_;
  const std::unique_ptr<Directory> directory_ =
      Directory::Open(folder_.path(), {}, [](std::string_view /*warning*/) {}).value();
  Engine& engine_ = directory_->engine();
  const Site site_{{engine_.data(), engine_.data(), engine_, engine_.atlas()}, "localhost", 1};
  ClientService service_ = NewClientService(site_, {});
  TableId table_ = 0;
  std::string name_;
  bool may_block_ = true;
};

TEST_F(ClientServiceTest, AScannerTakesEachCallOnceEvenTheLast) {
  const uint64_t id = OpenScanner();
  EXPECT_EQ(Next(id, 1), Exception::kOutOfOrderScannerNext);
  EXPECT_EQ(Next(id, 0), Exception::kNone);
  EXPECT_EQ(LastRows(), "b");
  EXPECT_EQ(Next(id, 0), Exception::kOutOfOrderScannerNext);
  pb::ScanRequest renewal;
  renewal.set_renew(true);
  EXPECT_EQ(Next(id, 1, renewal), Exception::kNone);
  EXPECT_EQ(LastRows(), "");
  EXPECT_EQ(Next(id, 2), Exception::kNone);
  EXPECT_EQ(LastRows(), "c");
  EXPECT_FALSE(Last<pb::ScanResponse>().more_results_in_region());
  EXPECT_TRUE(Last<pb::ScanResponse>().more_results());
  EXPECT_EQ(Next(id, 2), Exception::kOutOfOrderScannerNext);
  EXPECT_EQ(Next(id + 1, 0), Exception::kUnknownScanner);

  pb::ScanRequest close;
  close.set_scanner_id(id);
  close.set_close_scanner(true);
  EXPECT_TRUE(Ask("Scan", close).ok());
}

TEST_F(ClientServiceTest, TheLongestIdleScannerMakesRoom) {
  service_ = NewClientService(site_, {.max_scanners = 2});
  const uint64_t first = OpenScanner();
  const uint64_t second = OpenScanner();
  EXPECT_EQ(Next(first, 0), Exception::kNone);
  EXPECT_EQ(AllRows(), "abc");  // This one is over at once, and takes no place.
  OpenScanner();
  EXPECT_EQ(Next(second, 0), Exception::kUnknownScanner);
  EXPECT_EQ(Next(first, 1), Exception::kNone);
}

TEST_F(ClientServiceTest, OnlyALeaseThatHasRunOutIsSwept) {
  const uint64_t kept = OpenScanner();
  service_.sweep();
  EXPECT_EQ(Next(kept, 0), Exception::kNone);
  service_ = NewClientService(site_, {.lease = 0s});
  const uint64_t swept = OpenScanner();
  service_.sweep();
  EXPECT_EQ(Next(swept, 0), Exception::kUnknownScanner);
}

TEST_F(ClientServiceTest, AScanThatFindsNothingForLongGivesHeartbeatsAndCursors) {
  const Mutation put = Mutation("").Put("f", "q", "", 1);
  std::vector<std::string> keys;
  for (int i = 100'000; i < 170'000; ++i) keys.push_back(std::to_string(i));
  std::vector<RowWrite> rows;
  rows.reserve(keys.size());
  for (const std::string& key : keys) rows.push_back({key, MutationAccess::Operations(put)});
  ASSERT_TRUE(engine_.data().Write({}, {.table = table_, .rows = rows}).ok());

  service_ = NewClientService(site_, {.lease = 0s});
  pb::ScanRequest request = OpenRequest();
  request.mutable_scan()->set_need_cursor_result(true);
  request.mutable_scan()->mutable_time_range()->set_from(2);
  ASSERT_TRUE(Ask("Scan", request).ok());
  const auto first = Last<pb::ScanResponse>();
  EXPECT_TRUE(first.heartbeat_message() && first.more_results_in_region());
  EXPECT_TRUE(std::ranges::binary_search(keys, first.cursor().row()));
  EXPECT_EQ(Next(first.scanner_id(), 0), Exception::kNone);
  EXPECT_FALSE(Last<pb::ScanResponse>().more_results_in_region());

  // To a client that takes no heartbeats, an empty reply would be the region's end.
  request.clear_client_handles_heartbeats();
  ASSERT_TRUE(Ask("Scan", request).ok());
  EXPECT_FALSE(Last<pb::ScanResponse>().more_results_in_region());
}

TEST_F(ClientServiceTest, ARegionThatHasSplitTakesRowsButNoScans) {
  ASSERT_TRUE(engine_.Split(table_, "b").ok());
  EXPECT_TRUE(Ask("Mutate", PutRequest(), Block({"d"})).ok());
  EXPECT_EQ(Ask("Scan", OpenRequest()).exception(), Exception::kNotServingRegion);

  pb::ScanRequest request = OpenRequest();
  request.set_number_of_rows(100);
  request.mutable_region()->set_type(pb::RegionSpecifier::ENCODED_REGION_NAME);
  request.mutable_region()->set_value(
      RegionName{"t", "b", engine_.ListTablets(table_)->back().id}.Encoded());
  ASSERT_TRUE(Ask("Scan", request).ok());
  EXPECT_EQ(LastRows(), "bcd");

  ASSERT_TRUE(engine_.DropTable("/t").ok());
  EXPECT_EQ(Ask("Mutate", PutRequest(), Block({"e"})).exception(), Exception::kNotServingRegion);
}

TEST_F(ClientServiceTest, ShortCallsNeedNoThreadThatMayWaitAndOthersDoNothingWithoutOne) {
  may_block_ = false;
  EXPECT_TRUE(Ask("Mutate", PutRequest(), Block({"d"})).ok());
  auto get = InRegion<pb::GetRequest>();
  get.set_get(GetOf("d"));
  EXPECT_TRUE(Ask("Get", get).ok());
  EXPECT_EQ(Last<pb::GetResponse>().result().cell(0).value(), "value");

  pb::MultiRequest multi;
  pb::RegionAction& region = *multi.add_regionaction() = InRegion<pb::RegionAction>();
  for (int i = 0; i < 50; ++i) region.add_action()->set_get(GetOf("a"));
  EXPECT_TRUE(Ask("Multi", multi).ok());
  MakePut(*region.add_action()->mutable_mutation());
  MakePut(*region.add_action()->mutable_mutation());
  EXPECT_TRUE(Ask("Multi", multi, Block({"x", "y"})).would_block());
  EXPECT_EQ(AllRows(), "abcd");

  const uint64_t id = OpenScanner();
  EXPECT_EQ(Next(id, 0), Exception::kWouldBlock);
  may_block_ = true;
  EXPECT_EQ(Next(id, 0), Exception::kNone);
}

TEST_F(ClientServiceTest, WhatFailsInAMultiFailsAloneAndUsesUpItsCells) {
  pb::MultiRequest multi;
  pb::RegionAction& gone = *multi.add_regionaction() = InRegion<pb::RegionAction>();
  gone.mutable_region()->set_value("gone,,1");
  MakePut(*gone.add_action()->mutable_mutation());
  pb::RegionAction& atomic = *multi.add_regionaction() = InRegion<pb::RegionAction>();
  atomic.set_atomic(true);
  for (int i = 0; i < 3; ++i) MakePut(*atomic.add_action()->mutable_mutation());
  pb::RegionAction& plain = *multi.add_regionaction() = InRegion<pb::RegionAction>();
  for (const char* row : {"a", "", "b"}) plain.add_action()->set_get(GetOf(row));
  plain.add_action()->set_service_call("");
  for (int i = 0; i < 2; ++i) MakePut(*plain.add_action()->mutable_mutation());
  ASSERT_TRUE(Ask("Multi", multi, Block({"u", "v", "w", "x", "", "z"})).ok());

  const auto response = Last<pb::MultiResponse>();
  EXPECT_THAT(response.regionactionresult(0).exception().name(), HasSubstr("NotServingRegion"));
  EXPECT_THAT(response.regionactionresult(1).exception().value(), HasSubstr("cannot span rows"));
  EXPECT_FALSE(response.regionactionresult(2).has_processed());
  std::vector<std::string> answers;
  for (const auto& answer : response.regionactionresult(2).resultorexception()) {
    const auto& cells = answer.result().cell();
    answers.push_back(cells.empty() ? answer.exception().value() : cells[0].row());
  }
  EXPECT_THAT(answers, ElementsAre("a", HasSubstr("empty"), "b", HasSubstr("coprocessors"),
                                   HasSubstr("empty"), ""));
  EXPECT_EQ(AllRows(), "abcz");
}

// Turns away its first write, as a tablet does until it has split.
class Splitting final : public test::PlainRelay {
 public:
  using PlainRelay::PlainRelay;

  Status StartWrite(const CallContext& context, const WriteRequest& request,
                    WriteCallback done) override {
    if (!std::exchange(has_split_, true)) return {Code::kUnavailable, "splitting"};
    return data().StartWrite(context, request, std::move(done));
  }

 private:
  bool has_split_ = false;
};

TEST_F(ClientServiceTest, NoWriteOfAMultiOvertakesOneThatItsRegionTurnedAway) {
  using Proto = pb::MutationProto;
  for (const bool is_atomic : {false, true}) {
    Splitting data(engine_.data());
    const Site site({data, data, engine_, engine_.atlas()}, "localhost", 1);
    service_ = NewClientService(site, {});
    pb::MultiRequest request;
    pb::RegionAction* region = nullptr;
    for (const auto type : {Proto::PUT, Proto::APPEND, Proto::PUT}) {
      if (region == nullptr || is_atomic) {
        region = request.add_regionaction();
        *region = InRegion<pb::RegionAction>();
        region->set_atomic(is_atomic);
      }
      Proto& mutation = *region->add_action()->mutable_mutation();
      mutation.set_row("x");
      mutation.set_mutate_type(type);
      Proto::ColumnValue& column = *mutation.add_column_value();
      column.set_family("f");
      column.add_qualifier_value()->set_value("v");
    }
    pb::RegionAction& other = *request.add_regionaction();
    other = InRegion<pb::RegionAction>();
    other.mutable_region()->set_value(RegionName{"t", "y", 99}.Text());
    MakePut(*other.add_action()->mutable_mutation());

    ASSERT_TRUE(Ask("Multi", request, Block({"y"})).ok());
    const auto response = Last<pb::MultiResponse>();
    for (int i = 0; i < 3; ++i) {
      const pb::RegionActionResult& answer = response.regionactionresult(is_atomic ? i : 0);
      EXPECT_THAT((is_atomic ? answer.exception() : answer.resultorexception(i).exception()).name(),
                  HasSubstr("NotServingRegionException"));
    }
    EXPECT_EQ(AllRows(), "abcy");
  }
}

TEST_F(ClientServiceTest, AGetsFieldsMayComeInAnyOrder) {
  pb::Get terms;
  terms.set_existence_only(true);
  auto get = InRegion<pb::GetRequest>();
  for (const std::string row : {"a", "nothing"}) {
    get.set_get(terms.SerializeAsString() + GetOf(row));
    ASSERT_TRUE(Ask("Get", get).ok());
    EXPECT_EQ(Last<pb::GetResponse>().result().exists(), row == "a");
  }
}

TEST_F(ClientServiceTest, ADamagedCellBlockIsRefusedForGood) {
  pb::MutateRequest request = PutRequest();
  request.mutable_mutation()->set_row("d");
  request.mutable_mutation()->set_durability(pb::MutationProto::ASYNC_WAL);
  const std::string block = Block({"d"});
  for (size_t size = 0; size < block.size(); ++size) {
    EXPECT_EQ(Ask("Mutate", request, block.substr(0, size)).exception(), Exception::kDoNotRetry);
  }
  std::string tagged = block + "tags";
  tagged[3] += 4;
  EXPECT_THAT(Ask("Mutate", request, tagged).message(), HasSubstr("tags"));
  EXPECT_EQ(AllRows(), "abc");

  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = block;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    const Outcome outcome = Ask("Mutate", request, damaged);
    EXPECT_TRUE(outcome.ok() || !outcome.is_retried()) << outcome.message();
  }
}

TEST_F(ClientServiceTest, ARequestOfTooManyPartsIsRefusedUnparsed) {
  std::string empty_qualifiers;
  for (size_t i = 0; i < kMaxParts; ++i) empty_qualifiers.append("\x12\x00", 2);
  std::string terms = "\x12";  // A column.
  PutString(terms, empty_qualifiers);
  auto get = InRegion<pb::GetRequest>();
  get.set_get(GetOf("a") + terms);
  EXPECT_EQ(Ask("Get", get).exception(), Exception::kRequestTooBig);

  // The same bytes as a value are one part.
  auto put = InRegion<pb::MutateRequest>();
  put.mutable_mutation()->set_mutate_type(pb::MutationProto::PUT);
  put.mutable_mutation()->set_row("d");
  auto& column = *put.mutable_mutation()->add_column_value();
  column.set_family("f");
  column.add_qualifier_value()->set_value(terms);
  EXPECT_TRUE(Ask("Mutate", put).ok());
}

TEST_F(ClientServiceTest, NamesWhatItLacks) {
  EXPECT_THAT(Ask("BulkLoadHFile", pb::Empty()).message(), HasSubstr("bulk loads"));
  EXPECT_THAT(Ask("ExecService", pb::Empty()).message(), HasSubstr("coprocessors"));
  EXPECT_EQ(Ask("Scan", pb::Empty()).exception(), Exception::kDoNotRetry);
}

}  // namespace
}  // namespace stele::hbase
