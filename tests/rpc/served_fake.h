#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "rpc/fake_service.h"
#include "rpc/raw_socket.h"
#include "rpc/server.h"
#include "stele/stele.h"
#include "support/assertions.h"

namespace stele::test {

// A real server in front of a FakeService, on a port that stays this test's across restarts.
class ServedFake : public testing::Test {
 protected:
  using State = FakeService::State;

  ServedFake() { Restart(); }
  ~ServedFake() override { service_.Release(); }

  // Takes up any change to `options_`.
  void Restart() {
    server_.reset();
    server_ = *rpc::Server::Start(service_, service_, failures_, options_);
  }
  Table OpenTable(const ConnectOptions& options = {}) const {
    return *Connect(port_.address(), options)->OpenTable("t");
  }
  void Stall() {
    service_.Change([](State& state) { state.stalled = true; });
  }
  void HoldWrites() {
    service_.Change([](State& state) { state.hold_writes = true; });
  }

  const RawSocket port_ = RawSocket::Reserve();
  FakeService service_;
  FailurePoints failures_;
  rpc::ServerOptions options_{.port = port_.port(), .database_id = "ours"};
  std::unique_ptr<rpc::Server> server_;
};

}  // namespace stele::test
