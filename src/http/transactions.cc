#include "http/transactions.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/guid.h"

namespace stele::http {
namespace {

constexpr size_t kMaxOpen = 256;
constexpr size_t kMaxReservedBytes = size_t{256} << 20;
constexpr size_t kExpiredRemembered = 4096;

}  // namespace

OpenTransactions::OpenTransactions(std::chrono::milliseconds idle_timeout)
    : idle_timeout_(idle_timeout),
      places_(kMaxOpen, "open transactions"),
      bytes_(kMaxReservedBytes, "bytes of writes in open transactions") {}

Result<std::string> OpenTransactions::Add(std::unique_ptr<hql::Session> session,
                                          std::string_view user) {
  net::Shares::Portion place;
  STELE_RETURN_IF_ERROR(places_.Take(user, 1, place));
  std::string id = NewGuid();
  const std::lock_guard lock(mutex_);
  open_[id] = {std::move(session), SteadyNow(), std::string(user), std::move(place)};
  return id;
}

Result<std::unique_ptr<hql::Session>> OpenTransactions::Take(const std::string& id,
                                                             std::string_view user) {
  const std::lock_guard lock(mutex_);
  if (const auto found = open_.find(id); found != open_.end() && found->second.user == user) {
    if (found->second.session != nullptr) return std::move(found->second.session);
    return Fail(Code::kFailedPrecondition, "the transaction is still running another statement");
  }
  if (std::ranges::find(expired_, id) != expired_.end()) {
    return Fail(Code::kExpired, "the transaction was idle for {} ms, and has been rolled back",
                idle_timeout_.count());
  }
  return Fail(Code::kNotFound,
              "no transaction {} is open here: it has ended, or began on another node", Quoted(id));
}

Status OpenTransactions::Reserve(const std::string& id, size_t bytes) {
  const std::lock_guard lock(mutex_);
  Entry& entry = open_.at(id);
  return bytes_.Take(entry.user, bytes, entry.reserved);
}

void OpenTransactions::GiveBack(const std::string& id, std::unique_ptr<hql::Session> session) {
  using State = hql::TransactionBlock::State;
  const State state = session->transaction_state();
  const std::lock_guard lock(mutex_);
  Entry& entry = open_.at(id);
  if (state != State::kOpen) entry.reserved = net::Shares::Portion();
  entry.session = std::move(session);
  entry.idle_since = SteadyNow();
  if (state == State::kNone) open_.erase(id);
}

void OpenTransactions::Expire() {
  const Instant too_old = SteadyNow() - idle_timeout_;
  const std::lock_guard lock(mutex_);
  std::erase_if(open_, [&](const auto& item) {
    const auto& [id, entry] = item;
    if (entry.session == nullptr || entry.idle_since > too_old) return false;
    expired_.push_back(id);
    if (expired_.size() > kExpiredRemembered) expired_.pop_front();
    return true;
  });
}

}  // namespace stele::http
