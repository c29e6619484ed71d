// Calls to one address of the Bigtable API: their connections, access token and retries.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "grpcclient/grpc.h"
#include "net/address.h"
#include "stele/status.h"

namespace stele::importer {

struct BigtableAccess {
  bool tls = false;
  std::string roots;                      // PEM. If empty, the system's.
  std::optional<std::string> token_file;  // Read again for each call.
  std::chrono::milliseconds timeout{};
};

// No error shows the token, or the path, which may be a token that was given by mistake.
Result<std::string> ReadToken(const std::string& path);

// A call that is safe to repeat, and what becomes of its replies.
class BigtableCall {
 public:
  virtual ~BigtableCall() = default;

  // Begins each attempt. Nothing means that there is no more to ask for.
  virtual std::optional<std::string> Request() = 0;
  // Whether `reply` has left less for the next attempt to do. A failure is final.
  virtual Result<bool> Take(std::string_view reply) = 0;
};

// Thread-safe. Each call that is running has a connection to itself.
class BigtableEndpoint {
 public:
  BigtableEndpoint(const net::Address& address, BigtableAccess access)
      : address_(address.ToString()), access_(std::move(access)) {}

  // After a stall or a failure that may pass, it tries again on a new connection, until the timeout
  // has gone by without progress. It soon gives up on an address that has never answered.
  Status Run(const char* method, const std::vector<grpcclient::Header>& headers,
             BigtableCall& call);
  // The replies of the attempt that succeeds. They must be small.
  Result<std::vector<std::string>> Ask(const char* method,
                                       const std::vector<grpcclient::Header>& headers,
                                       const std::string& request);

  const std::string& address() const { return address_; }

 private:
  struct Outcome;

  // Fails only if `call` does.
  Result<Outcome> Attempt(const char* method, std::vector<grpcclient::Header> headers,
                          BigtableCall& call, Duration patience);
  Status Explain(const grpcclient::GrpcCall::Ending& ending) const;
  std::unique_ptr<grpcclient::GrpcChannel> TakeChannel();

  const std::string address_;
  const BigtableAccess access_;
  std::atomic<bool> has_answered_ = false;
  std::mutex mutex_;
  std::vector<std::unique_ptr<grpcclient::GrpcChannel>> idle_;
};

}  // namespace stele::importer
