// The calls of an import, against an engine behind a real server.
#include <gtest/gtest.h>

#include "catalog/memory_catalog.h"
#include "client/remote_admin.h"
#include "engine/engine.h"
#include "log/local_log.h"
#include "rpc/import_codec.h"
#include "rpc/raw_socket.h"
#include "rpc/server.h"
#include "stele/stele.h"
#include "store/local_store.h"
#include "support/assertions.h"
#include "support/imports.h"
#include "support/sim_file_system.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;
using rpc::Op;

class ImportCalls : public testing::Test {
 protected:
  ImportCalls() { engine_->CreateTable("t", {.families = {{.name = "f"}}}, {"m"}).value(); }

  CallRunner Runner() {
    return [this](rpc::Call& call) { return channel_->Run(call); };
  }

  SystemClock clock_;
  FailurePoints failures_;
  ThreadPool threads_{"work", 4};
  const Runtime runtime_{clock_, threads_, threads_, failures_};
  SimFileSystem disk_;
  MemoryCatalog catalog_;
  const std::unique_ptr<Store> store_ = OpenLocalStore(disk_, "/db", false, failures_).value();
  const std::unique_ptr<LogStore> logs_ = NewLocalLogStore(disk_, "/db/log", runtime_, {});
  const std::unique_ptr<Engine> engine_ =
      Engine::Open(runtime_, {catalog_, *store_, *logs_}, {}).value();
  const RawSocket port_ = RawSocket::Reserve();
  const std::unique_ptr<rpc::Server> server_ =
      rpc::Server::Start(engine_->data(), *engine_, failures_, {.port = port_.port()}).value();
  const std::unique_ptr<rpc::Channel> channel_ =
      rpc::Channel::Open(net::ParseAddresses(port_.address(), 0).value(), 1, 600s).value();
  const std::unique_ptr<AdminService> admin_ = NewRemoteAdmin(Runner(), 600s);
  ImportService& imports_ = *admin_->imports();
};

TEST_F(ImportCalls, LoadATable) {
  const RowsToImport rows = {{"a", {{{"f", "", 1, "first"}}}}, {"z", {{{"f", "", 1, "last"}}}}};
  Uploaded import = UploadRows(*admin_, "t", rows).value();
  import.manifest.fingerprint = "two rows";
  ASSERT_OK(imports_.Renew(import.id));
  EXPECT_EQ(imports_.FindCommitted(import.manifest.table, "two rows").value(), std::nullopt);
  ASSERT_OK(imports_.Commit(import.id, import.manifest));
  EXPECT_EQ(imports_.FindCommitted(import.manifest.table, "two rows").value(), import.id);
  ASSERT_OK(Finish(imports_, import));
  EXPECT_EQ(Connect(port_.address())->OpenTable("t")->Get("z")->begin()->value, "last");
  EXPECT_ERROR(imports_.Renew(import.id), Code::kExpired, "ended");
}

TEST_F(ImportCalls, PartsMayBeRepeatedButNotOutOfPlace) {
  const ImportId id = imports_.Begin("parts").value();
  constexpr Code kInvalid = Code::kInvalidArgument;
  // A client that repeated this would wait for its whole timeout.
  EXPECT_ERROR(imports_.Upload({id, 1, 3, "def"}), Code::kUnavailable, "earlier parts");
  EXPECT_ERROR(imports_.Upload({id + 1, 1, 0, "abc"}), Code::kExpired, "given up");
  for (int i = 0; i < 2; ++i) ASSERT_OK(imports_.Upload({id, 1, 0, "abc"}));
  EXPECT_ERROR(imports_.Upload({id, 1, 4, "efg"}), kInvalid, "so far has 3 bytes");
  EXPECT_ERROR(imports_.Upload({id, 1, 2, "cde"}), kInvalid, "do not fit");
  EXPECT_ERROR(imports_.Upload({id, 1, UINT64_MAX, "abc"}), kInvalid, "do not fit");
  EXPECT_ERROR(imports_.Upload({id, 1, 0, "abc", true}), kInvalid, "do not fit");
  for (int i = 0; i < 2; ++i) ASSERT_OK(imports_.Upload({id, 1, 3, "def", true}));
  ASSERT_OK(imports_.Upload({id, 1, 0, "abc"}));
  EXPECT_ERROR(imports_.Upload({id, 1, 6, "ghi"}), kInvalid, "ended at 6 bytes");
  const std::string most(kMaxUploadPartBytes, 'x');
  ASSERT_OK(imports_.Upload({id, 2, 0, most, true}));
  EXPECT_ERROR(imports_.Upload({id, 3, 0, most + 'x'}), kInvalid, "over the limit");

  const std::vector<ObjectInfo> files = store_->List("tables/").value();
  ASSERT_EQ(files.size(), 2);
  Buffer scratch;
  EXPECT_EQ(store_->Open(files[0].name).value()->Read(0, files[0].bytes, scratch).value(),
            "abcdef");
}

TEST_F(ImportCalls, TheServerRefusesMalformedParts) {
  const ImportId id = imports_.Begin("malformed").value();
  const auto send = [&](Op op, const auto&... values) {
    const RawSocket socket = RawSocket::ConnectTo(port_.port());
    socket.Send(Request(1, Op::kHello, rpc::Hello()) + Request(2, op, values...));
    socket.ReceiveStatus().OrThrow();
    return socket.ReceiveStatus();
  };
  const std::string_view bytes = "abc";
  constexpr Code kInvalid = Code::kInvalidArgument;
  EXPECT_ERROR(send(Op::kUploadPart, id, 1, 0, true), kInvalid, "malformed");
  EXPECT_ERROR(send(Op::kUploadPart, id, 1, 0, true, 1000), kInvalid, "malformed");
  EXPECT_ERROR(send(Op::kUploadPart, id, 1, 0, 2, bytes), kInvalid, "malformed");
  EXPECT_ERROR(send(Op::kUploadPart, id, 1, 0, true, bytes, 0), kInvalid, "malformed");
  EXPECT_ERROR(send(Op::kUploadPart, id, 1, 0, true, std::string(kMaxUploadPartBytes + 1, 'x')),
               kInvalid, "over the limit");
  EXPECT_ERROR(send(Op::kCommitImport, id, 1, bytes), kInvalid, "malformed");
  EXPECT_TRUE(store_->List("tables/")->empty());
  EXPECT_OK(send(Op::kUploadPart, id, 1, 0, true, bytes));
}

TEST_F(ImportCalls, LaterPartsGoWhereTheFirstDid) {
  std::vector<int> nodes;
  int latest = 0;
  const auto stick = [&](rpc::Call& first) -> CallRunner {
    const CallRunner to_node = [&, node = ++latest](rpc::Call& call) {
      nodes.push_back(node);
      return channel_->Run(call);
    };
    (void)to_node(first);
    return to_node;
  };
  const std::unique_ptr<AdminService> admin = NewRemoteAdmin(Runner(), 600s, stick);
  const ImportId id = imports_.Begin("sticky").value();
  for (const uint64_t offset : {0, 1}) {
    for (const uint64_t file : {7, 8}) ASSERT_OK(admin->imports()->Upload({id, file, offset, "x"}));
  }
  EXPECT_EQ(nodes, (std::vector{1, 2, 1, 2}));
}

}  // namespace
}  // namespace stele::test
