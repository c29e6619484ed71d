#include "http/guest.h"

#include <utility>

#include "base/base64.h"
#include "client/local_backend.h"
#include "http/json_reply.h"

namespace stele::http {
namespace {

std::string TokenIn(std::string_view authorization) {
  const std::string_view basic = CredentialsIn(authorization, "Basic");
  if (basic.empty()) return std::string(CredentialsIn(authorization, "Bearer"));
  std::string pair;
  if (!FromBase64(basic, pair)) return "";
  return pair.substr(pair.find(':') + 1);  // npos + 1 is 0.
}

}  // namespace

Status Guest::Authenticate(const Head& head, const Connection& connection) {
  if (gate_ == nullptr) return {};
  if (std::string token = TokenIn(head.authorization); !admitted_ || !IsSameSecret(token, token_)) {
    const Backing backing = gate_->Admit(VisitorOn("http", connection, token));
    db_ =
        Database(NewLocalBackend(backing.routed, backing.admin, Options().timeout, backing.caller));
    admitted_.emplace(backing);
    token_ = std::move(token);
  }
  return Verify(*admitted_, true);
}

Status Guest::RequireMonitor(std::string_view path) const {
  return admitted_ ? Require(*admitted_, kMonitorRight, "/", "view " + std::string(path))
                   : Status();
}

Reply AccessRefusal(const Head& head, const Status& why) {
  Reply reply = ErrorReply(why);
  if (why.code() != Code::kUnauthenticated) return reply;
  reply.headers.emplace_back("WWW-Authenticate",
                             head.method == "POST"
                                 ? R"(Bearer realm="Stele")"
                                 : R"(Basic realm="Stele: a token is the password")");
  return reply;
}

}  // namespace stele::http
