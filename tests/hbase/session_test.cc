// A session without a socket, and with methods that finish when the test says.
#include "hbase/session.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <semaphore>
#include <thread>

#include "base/errors.h"

namespace stele::hbase {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::IsEmpty;

std::string Sized(const std::string& bytes) {
  std::string frame;
  PutFixed(frame, __builtin_bswap32(static_cast<uint32_t>(bytes.size())));
  return frame + bytes;
}

std::string Request(uint32_t id, const std::string& method, const std::string& message = "",
                    const std::string& cells = "", uint32_t timeout_ms = 0) {
  pb::RequestHeader header;
  header.set_call_id(id);
  header.set_method_name(method);
  header.set_request_param(true);
  header.set_timeout(timeout_ms);
  header.mutable_cell_block_meta()->set_length(static_cast<uint32_t>(cells.size()));
  std::string bytes;
  PutString(bytes, header.SerializeAsString());
  PutString(bytes, message);
  return Sized(bytes + cells);
}

void Echo(Call& call) {
  call.response.Append(call.request);
  call.response_cells.Append(call.request_cells);
  call.Finish({});
}

class SessionTest : public testing::Test {
 protected:
  SessionTest() {
    const auto note = [this](Call& call) {
      calls_.push_back(&call);
      Echo(call);
    };
    const auto wait = [](Call& call) {
      if (call.context.may_block) return Echo(call);
      call.response.Append("half an answer");
      call.Finish(WouldBlock());
    };
    const auto hold_then_echo = [this](Call& call) {
      call.context.may_block ? Echo(call) : calls_.push_back(&call);
    };
    server_.services["S"] = {
        {"S", "Echo", Pool::kReads, true, note},
        {"S", "Wait", Pool::kReads, true, wait},
        {"S", "Write", Pool::kWrites, true, hold_then_echo},
        {"S", "Hold", Pool::kWrites, true, [this](Call& call) { calls_.push_back(&call); }},
        {"S", "Throw", Pool::kAdmin, false, [](Call& /*call*/) { throw std::bad_alloc(); }},
    };
    pb::ConnectionHeader header;
    header.set_service_name("S");
    Send("HBas\0\x50"s + Sized(header.SerializeAsString()));
  }

  void Send(std::string_view bytes) {
    while (!bytes.empty()) {
      ASSERT_TRUE(session_.MayReceive());
      const std::span<char> room = session_.inbox().Room(session_.frame_bytes());
      const size_t count = bytes.copy(room.data(), room.size());
      ASSERT_GT(count, 0);
      session_.inbox().Received(count);
      bytes.remove_prefix(count);
      session_.Advance();
    }
  }

  void AwaitIdle() {
    while (!session_.idle()) {
      wakes_.acquire();
      session_.Advance();
    }
  }

  // Each as "id message|cells", or "id !text".
  std::vector<std::string> TakeReplies() {
    std::vector<std::string> replies;
    for (net::Outbox& outbox = session_.outbox(); !outbox.empty();) {
      const size_t size = FrameBytes(outbox.unsent());
      ByteReader in(outbox.unsent().substr(kSizeBytes, size - kSizeBytes));
      pb::ResponseHeader header;
      EXPECT_TRUE(header.ParseFromString(std::string(in.String())));
      if (header.has_exception()) {
        replies.push_back(
            fmt::format("{} !{}", header.call_id(), header.exception().stack_trace()));
      } else {
        const std::string_view message = in.String();
        replies.push_back(fmt::format("{} {}|{}", header.call_id(), message, in.rest()));
      }
      EXPECT_EQ(in.rest().size(), header.cell_block_meta().length());
      outbox.Sent(size);
    }
    return replies;
  }

  std::vector<Call*> calls_;
  std::counting_semaphore<> wakes_{0};
  ServerState server_{{.memory_bytes = size_t{1} << 20}};
  ThreadState thread_;
  Session session_{server_, thread_, [this] { wakes_.release(); }};
};

TEST_F(SessionTest, AHastyCallIsAnsweredAtOnceAndItsMemoryReused) {
  Send(Request(1, "Echo", "m", "cells") + Request(300, "Echo", "n"));
  EXPECT_THAT(TakeReplies(), ElementsAre("1 m|cells", "300 n|"));
  EXPECT_EQ(calls_.at(0), calls_.at(1));
  EXPECT_FALSE(wakes_.try_acquire());
}

TEST_F(SessionTest, CallsThatFinishTogetherWakeItOnceAndHoldUpNoOther) {
  Send(Request(1, "Hold", "a") + Request(2, "Hold", "b", "", 250));
  Send(Request(3, "Echo", std::string(100, 'c')));
  EXPECT_EQ(TakeReplies().size(), 1);
  EXPECT_EQ(calls_.at(1)->context.timeout, std::chrono::milliseconds(250));
  std::thread([this] {
    Echo(*calls_.at(1));
    Echo(*calls_.at(0));
  }).join();
  EXPECT_TRUE(wakes_.try_acquire());
  EXPECT_FALSE(wakes_.try_acquire());
  session_.Advance();
  EXPECT_THAT(TakeReplies(), ElementsAre("2 b|", "1 a|"));
}

TEST_F(SessionTest, ACallThatWouldBlockStartsOverOnAWorker) {
  Send(Request(1, "Wait", "m", "c"));
  AwaitIdle();
  EXPECT_THAT(TakeReplies(), ElementsAre("1 m|c"));
}

TEST_F(SessionTest, ARequestBiggerThanTheBudgetIsServedAndItsMemoryGivenBack) {
  const std::string cells(size_t{3} << 20, 'c');
  Send(Request(1, "Wait", "m", cells));
  AwaitIdle();
  EXPECT_TRUE(TakeReplies() == std::vector{"1 m|" + cells});
  EXPECT_FALSE(server_.budget.exhausted());
}

TEST_F(SessionTest, RunningOutOfMemoryFailsOneCall) {
  Send(Request(1, "Throw"));
  AwaitIdle();
  Send(Request(2, "Echo"));
  EXPECT_THAT(TakeReplies(), ElementsAre("1 !out of memory", "2 |"));
}

TEST_F(SessionTest, PastTheBudgetItTakesRequestsOnlyAsOthersFinish) {
  std::string requests;
  for (uint32_t id = 0; id < 300; ++id) requests += Request(id, "Hold");
  Send(requests);
  Send(Request(300, "Echo"));
  EXPECT_TRUE(session_.Saturated());
  EXPECT_THAT(TakeReplies(), IsEmpty());
  for (Call* call : std::exchange(calls_, {})) call->Finish({});
  session_.Advance();
  session_.Advance();
  EXPECT_EQ(TakeReplies().size(), 301);
}

TEST_F(SessionTest, WithManyRepliesUnsentItBeginsNoCallThatWasWaitingForAWorker) {
  constexpr size_t kUnsentBytes = size_t{129} << 20;
  Send(Request(1, "Write"));
  session_.outbox().buffer().Append(std::string(kUnsentBytes, 'x'));
  session_.Advance();
  calls_.at(0)->Finish(WouldBlock());
  AwaitIdle();
  session_.outbox().Sent(kUnsentBytes);
  EXPECT_THAT(TakeReplies(), ElementsAre("1 !the client has many replies yet to take"));
}

TEST_F(SessionTest, AStoppedSessionAnswersWhatHasBegunAndBeginsNoMore) {
  Send(Request(1, "Hold"));
  session_.Stop();
  Send(Request(2, "Echo"));
  calls_.at(0)->Finish({});
  AwaitIdle();
  EXPECT_THAT(TakeReplies(), ElementsAre("1 |"));
}

TEST_F(SessionTest, OnlyAPeerInTheMiddleOfAFrameCanStall) {
  for (const char byte : Request(1, "Echo", "m")) {
    EXPECT_THAT(TakeReplies(), IsEmpty());
    Send({&byte, 1});
    EXPECT_EQ(session_.is_owed_bytes(), session_.outbox().empty());
  }
  EXPECT_THAT(TakeReplies(), ElementsAre("1 m|"));
}

}  // namespace
}  // namespace stele::hbase
