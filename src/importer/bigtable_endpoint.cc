#include "importer/bigtable_endpoint.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/back_off.h"
#include "base/clock.h"
#include "base/errors.h"
#include "base/text.h"

namespace stele::importer {
namespace {

using namespace std::chrono_literals;
using grpcclient::GrpcCall;
using grpcclient::GrpcChannel;
using grpcclient::Header;

constexpr unsigned kLeastAttempts = 3;
constexpr auto kConnectTimeout = 10s;
// A row of 256 MiB, and its framing.
constexpr int kMaxReplyBytes = 272 << 20;
constexpr size_t kMaxTokenBytes = size_t{16} << 10;
constexpr size_t kMaxGatheredBytes = size_t{256} << 20;

// A server might quote the header that it refuses.
std::string Without(std::string_view secret, std::string text) {
  for (size_t at = 0; !secret.empty() && (at = text.find(secret, at)) != std::string::npos;) {
    text.replace(at, secret.size(), secret.size(), '*');
    at += secret.size();
  }
  return text;
}

class Gathering final : public BigtableCall {
 public:
  explicit Gathering(const std::string& request) : request_(request) {}

  std::optional<std::string> Request() override {
    replies.clear();
    bytes_ = 0;
    return request_;
  }

  Result<bool> Take(std::string_view reply) override {
    bytes_ += sizeof(std::string) + reply.size();
    if (bytes_ > kMaxGatheredBytes) return Corruption("the source's answer has no end");
    replies.emplace_back(reply);
    return false;
  }

  std::vector<std::string> replies;

 private:
  const std::string& request_;
  size_t bytes_ = 0;
};

}  // namespace

Result<std::string> ReadToken(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    return Invalid("--source-token-file must name a regular file{}",
                   error ? ": " + error.message() : "");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) return SystemError(errno, "cannot open --source-token-file");
  std::string text(kMaxTokenBytes + 1, '\0');
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  const bool fits = text.size() <= kMaxTokenBytes;
  text = std::string(TrimBlanks(WithoutByteOrderMark(text)));
  if (!fits || text.empty() ||
      std::ranges::any_of(text, [](char c) { return c <= ' ' || c > '~'; })) {
    return Invalid(
        "--source-token-file must hold an OAuth access token and nothing else, in ASCII or UTF-8");
  }
  return text;
}

struct BigtableEndpoint::Outcome {
  Status status;  // kUnavailable if another attempt may do better.
  bool progressed = false;
};

Status BigtableEndpoint::Run(const char* method, const std::vector<Header>& headers,
                             BigtableCall& call) {
  std::minstd_rand random(SteadyNow().time_since_epoch().count());
  const Duration timeout = std::max<Duration>(access_.timeout, 1s);
  Instant failing_since;
  for (unsigned failures = 0;;) {
    // The first silence is more often a dead connection than a big row on a slow one.
    const Duration patience = failures == 0 ? timeout / 2 : timeout;
    STELE_ASSIGN_OR_RETURN(const Outcome outcome, Attempt(method, headers, call, patience));
    if (outcome.progressed) failures = 0;
    if (failures++ == 0) failing_since = SteadyNow();
    if (outcome.status.code() != Code::kUnavailable ||
        (failures >= kLeastAttempts &&
         (!has_answered_ || SteadyNow() - failing_since >= timeout))) {
      return outcome.status.WithContext("the Bigtable at " + address_);
    }
    std::this_thread::sleep_for(BackOff(failures, random));
  }
}

Result<std::vector<std::string>> BigtableEndpoint::Ask(const char* method,
                                                       const std::vector<Header>& headers,
                                                       const std::string& request) {
  Gathering call(request);
  STELE_RETURN_IF_ERROR(Run(method, headers, call));
  return std::move(call.replies);
}

Result<BigtableEndpoint::Outcome> BigtableEndpoint::Attempt(const char* method,
                                                            std::vector<Header> headers,
                                                            BigtableCall& call, Duration patience) {
  Outcome outcome;
  const std::optional<std::string> request = call.Request();
  if (!request) return outcome;
  std::string token;
  if (access_.token_file) {
    Result<std::string> read = ReadToken(*access_.token_file);
    // It may be in the middle of being replaced.
    if (!read.ok()) return Outcome{{Code::kUnavailable, std::string(read.status().message())}};
    token = *std::move(read);
    headers.push_back({"authorization", "Bearer " + token});
  }

  std::unique_ptr<GrpcChannel> channel = TakeChannel();
  std::optional<GrpcCall::Ending> ending;
  {
    GrpcCall running(*channel, method, *request, {.headers = std::move(headers)});
    while (const std::optional<std::string> reply = running.Next(SteadyNow() + patience)) {
      has_answered_ = true;
      STELE_ASSIGN_OR_RETURN(const bool progressed, call.Take(*reply));
      outcome.progressed = outcome.progressed || progressed;
    }
    ending = running.ending();
  }
  if (ending) {
    outcome.status = Explain({ending->code, Without(token, ending->message)});
  } else {
    outcome.status = Fail(Code::kUnavailable, "it sent nothing for {:.0f} s: --timeout allows more",
                          std::chrono::duration<double>(patience).count());
  }
  if (outcome.status.code() != Code::kUnavailable) {
    has_answered_ = true;
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(channel));
  }
  return outcome;
}

Status BigtableEndpoint::Explain(const GrpcCall::Ending& ending) const {
  const std::string& text = ending.message;
  const auto says = [&text](const char* words) {
    return strcasestr(text.c_str(), words) != nullptr;
  };
  switch (ending.code) {
    case GRPC_STATUS_OK:
      return {};
    case GRPC_STATUS_UNAVAILABLE:
      if (has_answered_) return {Code::kUnavailable, text};
      return Fail(Code::kUnavailable, "cannot reach it {} TLS: {}",
                  access_.tls ? "with" : "without", text);
    case GRPC_STATUS_ABORTED:
    case GRPC_STATUS_DEADLINE_EXCEEDED:
    case GRPC_STATUS_CANCELLED:  // Not by us, so by a reset of the stream.
      return {Code::kUnavailable, text};
    case GRPC_STATUS_INTERNAL:
      if (says("rst_stream") || says("rst stream") || says("unexpected eos")) {
        return {Code::kUnavailable, text};
      }
      break;
    case GRPC_STATUS_RESOURCE_EXHAUSTED:  // A quota, unless it is our own limit.
      if (!says("larger than max")) return {Code::kUnavailable, text};
      break;
    case GRPC_STATUS_UNAUTHENTICATED:
      if (!access_.token_file) {
        return Fail(Code::kFailedPrecondition,
                    "it wants an access token, in --source-token-file: {}", text);
      }
      // One that has expired may be about to be replaced.
      return Fail(Code::kUnavailable, "it refuses the access token: {}", text);
    case GRPC_STATUS_PERMISSION_DENIED:
      return Fail(Code::kFailedPrecondition, "permission is denied: {}", text);
    case GRPC_STATUS_NOT_FOUND:
      return {Code::kNotFound, text};
    case GRPC_STATUS_UNIMPLEMENTED:
      return {Code::kUnimplemented, text};
    default:
      break;
  }
  return Fail(Code::kFailedPrecondition, "{} (gRPC status {})", text,
              static_cast<int>(ending.code));
}

std::unique_ptr<GrpcChannel> BigtableEndpoint::TakeChannel() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) {
    grpcclient::ChannelOptions options{.connect_timeout = kConnectTimeout,
                                       .max_reply_bytes = kMaxReplyBytes};
    if (access_.tls) options.tls = grpcclient::ChannelTls{.roots = access_.roots};
    return std::make_unique<GrpcChannel>(address_, options);
  }
  std::unique_ptr<GrpcChannel> channel = std::move(idle_.back());
  idle_.pop_back();
  return channel;
}

}  // namespace stele::importer
