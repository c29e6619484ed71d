#include "service/running_requests.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/errors.h"
#include "base/split_mix.h"
#include "base/units.h"
#include "stele/controls.h"

namespace stele {
namespace {

constexpr size_t kCancellationsKept = 256;
constexpr size_t kIdDigits = 16;
// A client chooses its name, and may make it long.
constexpr size_t kListedPrincipalBytes = 256;

thread_local std::string_view acting_for;

}  // namespace

std::vector<RequestInfo> RunningRequests::List() const {
  const std::lock_guard lock(mutex_);
  const Instant now = clock_.Now();
  std::vector<RequestInfo> requests;
  for (const RunningRequest* request : running_) {
    const RequestLabel& label = request->label_;
    const auto age = std::chrono::floor<std::chrono::milliseconds>(now - request->started_);
    requests.push_back({.id = label.id,
                        .kind = std::string(label.kind),
                        .table_id = label.table,
                        .principal = label.principal.substr(0, kListedPrincipalBytes),
                        .age = age,
                        .is_cancelled = request->is_cancelled_});
  }
  return JoinRequests(std::move(requests));
}

bool RunningRequests::Cancel(uint64_t id) {
  const std::lock_guard lock(mutex_);
  auto known = std::ranges::find(cancelled_, id, &Cancellation::id);
  if (known == cancelled_.end()) {
    if (cancelled_.size() == kCancellationsKept) cancelled_.pop_front();
    known = cancelled_.insert(cancelled_.end(), Cancellation{id});
  }
  for (RunningRequest* request : running_) {
    if (request->id() == id) request->is_cancelled_ = known->was_running = true;
  }
  return known->was_running;
}

RunningRequest::RunningRequest(RunningRequests& requests, RequestLabel label)
    : requests_(requests), label_(std::move(label)), started_(requests.clock_.Now() - label_.age) {
  if (label_.id == 0) label_.id = NextRandom(requests_.random_);
  if (label_.principal.empty()) label_.principal = acting_for;
  const std::lock_guard lock(requests_.mutex_);
  is_cancelled_ =
      std::ranges::count(requests_.cancelled_, id(), &RunningRequests::Cancellation::id) > 0;
  entry_ = requests_.running_.insert(requests_.running_.end(), this);
}

RunningRequest::~RunningRequest() {
  const std::lock_guard lock(requests_.mutex_);
  requests_.running_.erase(entry_);
}

Status RunningRequest::Check() const {
  if (!is_cancelled_.load(std::memory_order_relaxed)) return {};
  return Fail(Code::kCancelled, "an operator cancelled request {}", RequestIdText(id()));
}

OnBehalfOf::OnBehalfOf(std::string_view principal)
    : earlier_(std::exchange(acting_for, principal)) {}
OnBehalfOf::~OnBehalfOf() { acting_for = earlier_; }

std::vector<RequestInfo> JoinRequests(std::vector<RequestInfo> parts) {
  std::vector<RequestInfo> requests;
  std::map<uint64_t, size_t> places;
  for (RequestInfo& part : parts) {
    const auto [place, is_new] = places.try_emplace(part.id, requests.size());
    if (is_new) {
      requests.push_back(std::move(part));
      continue;
    }
    RequestInfo& whole = requests[place->second];
    whole.age = std::max(whole.age, part.age);
    whole.is_cancelled = whole.is_cancelled || part.is_cancelled;
    if (whole.principal.empty()) whole.principal = part.principal;
    for (std::string& node : part.nodes) {
      if (std::ranges::count(whole.nodes, node) == 0) whole.nodes.push_back(std::move(node));
    }
  }
  std::ranges::stable_sort(requests, std::greater(), &RequestInfo::age);
  return requests;
}

std::string RequestIdText(uint64_t id) { return fmt::format("{:0{}x}", id, kIdDigits); }

Result<uint64_t> ParseRequestId(std::string_view text) {
  const std::optional<uint64_t> id = ParseDigits(text, 16);
  if (id && text.size() == kIdDigits) return *id;
  return Invalid("{} is not a request's id, which has {} hexadecimal digits", Quoted(text),
                 kIdDigits);
}

}  // namespace stele
