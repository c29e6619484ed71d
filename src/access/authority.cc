#include "access/authority.h"

#include <utility>

#include "base/errors.h"
#include "service/txn_settle.h"

namespace stele::access {
namespace {

// The sweeper makes up for any that are left out, or fail.
constexpr size_t kMaxUnsettled = 64;
constexpr Duration kSettleTimeout = std::chrono::seconds(1);

}  // namespace

Authority::Authority(const Backing& backing, Clock& clock, AuditLog::Sink audit)
    : backing_(backing), audit_(clock, std::move(audit)) {
  watch_ = backing_.admin.settings()->Watch([this](const SettingMap& all) { Follow(all); });
}

std::shared_ptr<const Authority::Roster> Authority::roster() const {
  const std::lock_guard lock(mutex_);
  return roster_;
}

std::shared_ptr<const User> Authority::FindUser(std::string_view name) const {
  const auto users = roster();
  const auto found = users->by_name.find(name);
  return found == users->by_name.end() ? nullptr : found->second;
}

std::shared_ptr<const User> Authority::FindHolder(const TokenPrint& token) const {
  const auto users = roster();
  for (auto [at, end] = users->by_token.equal_range(token.id); at != end; ++at) {
    if (token.Matches(at->second->tokens.at(token.id).digest)) return at->second;
  }
  return nullptr;
}

void Authority::Follow(const SettingMap& settings) {
  auto next = std::make_shared<Roster>();
  for (const auto& [key, setting] : SettingsUnder(settings, kUserPrefix)) {
    auto user = FindUser(std::string_view(key).substr(kUserPrefix.size()));
    if (user == nullptr || user->revision != setting.revision) {
      Result<User> decoded = User::Decode(key, setting);
      if (!decoded.ok()) continue;  // It is then no user. SHOW GRANTS names it.
      user = std::make_shared<const User>(std::move(*decoded));
    }
    next->by_name.emplace(user->name, user);
    for (const auto& [id, token] : user->tokens) next->by_token.emplace(id, user);
  }
  const std::shared_ptr<const Roster> previous = roster();  // Freed without the lock.
  const std::lock_guard lock(mutex_);
  roster_ = std::move(next);
  ForgetDecisions();
}

Status Authority::CatchUp() {
  Status status = catching_up_.Run([this] {
    STELE_RETURN_IF_ERROR(backing_.atlas.CatchUp());
    return backing_.admin.settings()->CatchUp();
  });
  if (status.ok()) return status;
  // Whatever befell the catalog, the call that waits for this has done nothing.
  return Fail(Code::kUnavailable, "cannot check the caller's rights: {}", status.message());
}

void Authority::SettleSoon(const Blocker& blocker) {
  if (unsettled_ >= kMaxUnsettled) return;
  ++unsettled_;
  tasks_.Post(settlers_, [this, blocker] {
    (void)Settle(backing_.routed, {.timeout = kSettleTimeout}, blocker, TxnFate::kOpen);
    --unsettled_;
  });
}

void Authority::Tick() {
  ForgetDecisions();
  audit_.Tick();
}

}  // namespace stele::access
