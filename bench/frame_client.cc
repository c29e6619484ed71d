#include "frame_client.h"

#include <unistd.h>

#include <chrono>
#include <stdexcept>

#include "loopback.h"
#include "row_tally.h"
#include "rpc/codec.h"

namespace stele::bench {

FrameClient::FrameClient(uint16_t loopback_port, std::string_view table_path)
    : socket_(ConnectTo(loopback_port)) {
  Queue(rpc::Op::kHello, rpc::kNoCall, rpc::Hello{.client = 1, .connection = 1});
  Send();
  Receive();
  inbox_.PopFrame();

  Queue(rpc::Op::kFindTable, next_call_id_++, table_path);
  Send();
  table_ = rpc::Decoder(Receive().payload()).Read<TableId>();
  inbox_.PopFrame();
}

FrameClient::~FrameClient() { close(socket_); }

void FrameClient::Read(std::span<const Key> keys, Tally& tally) {
  const uint64_t first_id = next_call_id_;
  const ScanSpec whole_row;
  for (const std::string_view key : keys) {
    Queue(rpc::Op::kGet, next_call_id_++, table_, rpc::Encoder::NamesTag(names_.get()),
          std::span<const std::string_view>(&key, 1), whole_row);
  }
  Send();

  Row row;
  for (size_t answered = 0; answered < keys.size(); ++answered) {
    const rpc::Frame reply = Receive();
    const uint64_t index = reply.call_id() - first_id;
    rpc::Decoder in(reply.payload());
    in.GetNames(names_);
    const auto cells = in.Read<std::string_view>();
    if (!in.Finish() || index >= keys.size()) throw std::runtime_error("a reply is malformed");
    RowAccess::SetNames(row, names_);
    RowAccess::Borrow(row, keys[index], cells, /*partial=*/false);
    TallyRow(row, tally);
    inbox_.PopFrame();
  }
}

template <typename... Values>
void FrameClient::Queue(rpc::Op op, uint64_t call_id, const Values&... body) {
  Buffer request = rpc::NewRequest(op);
  rpc::Encoder{request}(body...);
  rpc::StampRequest(request, call_id, std::chrono::minutes(1), /*is_retry=*/false);
  requests_.Append(request.view());
}

void FrameClient::Send() {
  Check(send(socket_, requests_.data(), requests_.size(), MSG_NOSIGNAL), "send");
  requests_.Clear();
}

rpc::Frame FrameClient::Receive() {
  while (!inbox_.IsBroken(rpc::kMaxFrameBytes)) {
    if (const std::optional<rpc::Frame> reply = inbox_.Peek()) {
      reply->status().OrThrow();
      return *reply;
    }
    const std::span<char> room = inbox_.Room(inbox_.claimed_bytes());
    const ssize_t got = Check(recv(socket_, room.data(), room.size(), 0), "recv");
    if (got == 0) throw std::runtime_error("the server hung up");
    inbox_.Received(got);
  }
  throw std::runtime_error("a reply has an impossible size");
}

}  // namespace stele::bench
