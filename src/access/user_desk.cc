#include "access/user_desk.h"

#include <algorithm>

#include "access/token.h"
#include "access/user.h"
#include "base/errors.h"
#include "base/text.h"
#include "model/schema_rules.h"
#include "service/snapshot_service.h"

namespace stele::access {
namespace {

// Each conflict is someone else's progress, so only a flood of other changes reaches this.
constexpr int kMaxAttempts = 1000;
// As in the name of a node's certificate.
constexpr std::string_view kReservedStart = "stele-";

Status CheckName(std::string_view name) {
  const auto is_forbidden = [](char c) { return IsControl(c) || c == ':'; };
  if (name.empty() || name.size() > kMaxUserNameBytes || std::ranges::any_of(name, is_forbidden)) {
    return Invalid("a user's name has 1 to {} bytes, and no colon or control byte",
                   kMaxUserNameBytes);
  }
  if (!name.starts_with(kReservedStart)) return {};
  return Invalid("names that start with {} are reserved", Quoted(kReservedStart));
}

std::string KeyOf(std::string_view name) { return fmt::format("{}{}", kUserPrefix, name); }

Result<std::shared_ptr<const SettingMap>> Latest(Settings& settings) {
  STELE_RETURN_IF_ERROR(settings.CatchUp());
  return settings.Current();
}

Result<Setting> FindSetting(Settings& settings, std::string_view name) {
  if (name.empty()) return Invalid("name a user: without --auth, a server cannot tell who calls");
  STELE_ASSIGN_OR_RETURN(const auto all, Latest(settings));
  const auto found = all->find(KeyOf(name));
  if (found == all->end()) return Fail(Code::kNotFound, "user {} does not exist", Quoted(name));
  return found->second;
}

Result<User> FindUser(Settings& settings, std::string_view name) {
  STELE_ASSIGN_OR_RETURN(const Setting setting, FindSetting(settings, name));
  return User::Decode(KeyOf(name), setting);
}

Status EditUser(Settings& settings, std::string_view name,
                const std::function<Status(User&)>& edit) {
  for (int attempt = 1;; ++attempt) {
    STELE_ASSIGN_OR_RETURN(User user, FindUser(settings, name));
    STELE_RETURN_IF_ERROR(edit(user));
    Status status = settings.Change({{KeyOf(name), user.Encode(), user.revision}});
    if (status.code() != Code::kConflict || attempt == kMaxAttempts) return status;
  }
}

class UserDesk final : public AccessService {
 public:
  UserDesk(AdminService& admin, Atlas& atlas, Clock& clock)
      : admin_(admin), atlas_(atlas), clock_(clock) {}

  Status CreateUser(std::string_view user) override {
    STELE_RETURN_IF_ERROR(CheckName(user));
    STELE_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListUsers());
    if (names.size() >= kMaxUsers) return Invalid("there can be at most {} users", kMaxUsers);
    Status status = settings().Change({{KeyOf(user), User().Encode(), 0}});
    if (status.code() != Code::kConflict) return status;
    return Fail(Code::kAlreadyExists, "user {} already exists", Quoted(user));
  }

  Status DropUser(std::string_view user) override {
    STELE_RETURN_IF_ERROR(FindSetting(settings(), user).status());
    return settings().Change({{.key = KeyOf(user)}});
  }

  Result<std::vector<std::string>> ListUsers() override {
    STELE_ASSIGN_OR_RETURN(const auto all, Latest(settings()));
    std::vector<std::string> names;
    for (const auto& [key, setting] : SettingsUnder(*all, kUserPrefix)) {
      names.push_back(key.substr(kUserPrefix.size()));
    }
    return names;
  }

  Result<std::string> CurrentUser() override { return std::string(); }

  Status AddGrant(const Grant& grant) override {
    return AddGrantIf(grant, [](Rights /*held*/) { return Status(); });
  }

  Status AddGrantIf(const Grant& grant, const std::function<Status(Rights)>& may) {
    STELE_ASSIGN_OR_RETURN(const Object object, ObjectOf(grant));
    uint64_t earlier_snapshots = 0;
    if (!grant.is_on_table) {
      STELE_RETURN_IF_ERROR(admin_.GetNamespaceAttributes(grant.path).status());
      STELE_ASSIGN_OR_RETURN(earlier_snapshots, LastUnnamedSnapshot(object.path));
    }
    return EditUser(settings(), grant.user, [&](User& user) -> Status {
      STELE_RETURN_IF_ERROR(may(grant.is_on_table ? user.OnTable(object.path, object.table)
                                                  : user.OnNamespace(object.path)));
      if (grant.is_on_table) {
        user.tables[object.table] |= grant.rights;
      } else {
        User::NamespaceGrant& held = user.namespaces[object.path];
        if ((held.rights & kAdminRight) == 0) held.earlier_snapshots = earlier_snapshots;
        held.rights |= grant.rights;
      }
      return KeepWithinLimit(user);
    });
  }

  // Revoking from the wrong object must not pass for success, which would leave the right in force.
  Status RemoveGrant(const Grant& grant) override {
    STELE_ASSIGN_OR_RETURN(const Object object, ObjectOf(grant));
    return EditUser(settings(), grant.user, [&](User& user) {
      Rights& held =
          grant.is_on_table ? user.tables[object.table] : user.namespaces[object.path].rights;
      if ((held & grant.rights) == 0) {
        return Fail(Code::kNotFound, "user {} has no grant of {} on {} itself", Quoted(user.name),
                    RightsText(grant.rights), Quoted(grant.path));
      }
      held &= static_cast<Rights>(~grant.rights);
      std::erase_if(user.tables, [](const auto& entry) { return entry.second == 0; });
      std::erase_if(user.namespaces, [](const auto& entry) { return entry.second.rights == 0; });
      return Status();
    });
  }

  Result<std::vector<Grant>> ListGrants(std::string_view user) override {
    if (!user.empty()) STELE_RETURN_IF_ERROR(FindSetting(settings(), user).status());
    STELE_ASSIGN_OR_RETURN(const auto all, Latest(settings()));
    STELE_RETURN_IF_ERROR(atlas_.CatchUp());
    std::vector<Grant> grants;
    for (const auto& [key, setting] : SettingsUnder(*all, kUserPrefix)) {
      if (!user.empty() && key != KeyOf(user)) continue;
      STELE_ASSIGN_OR_RETURN(const User holder, User::Decode(key, setting));
      STELE_RETURN_IF_ERROR(AppendGrants(holder, grants));
    }
    std::ranges::sort(grants, {}, [](const Grant& g) { return std::tie(g.user, g.path); });
    return grants;
  }

  Result<std::string> CreateToken(std::string_view user) override {
    STELE_ASSIGN_OR_RETURN(std::string token, NewToken());
    const std::optional<TokenPrint> print = TokenPrint::Of(token);
    if (!print) return Fail(Code::kIoError, "cannot hash a token");
    STELE_RETURN_IF_ERROR(EditUser(settings(), user, [&](User& holder) {
      holder.tokens[print->id] = {print->digest, clock_.WallNanos() / std::nano::den};
      if (holder.tokens.size() <= kMaxTokensPerUser) return Status();
      return Invalid("a user can have at most {} tokens", kMaxTokensPerUser);
    }));
    return token;
  }

  Status DropToken(std::string_view user, std::string_view id) override {
    const std::optional<uint64_t> number = ParseTokenId(id);
    if (!number) return Invalid("a token's id is {} hexadecimal digits", kTokenIdDigits);
    return EditUser(settings(), user, [&](User& holder) {
      if (holder.tokens.erase(*number) == 1) return Status();
      return Fail(Code::kNotFound, "user {} has no token {}", Quoted(user), TokenIdText(*number));
    });
  }

  Result<std::vector<TokenInfo>> ListTokens(std::string_view user) override {
    STELE_ASSIGN_OR_RETURN(const User holder, FindUser(settings(), user));
    std::vector<TokenInfo> tokens;
    tokens.reserve(holder.tokens.size());
    for (const auto& [id, token] : holder.tokens) {
      tokens.push_back({TokenIdText(id), token.made_seconds});
    }
    std::ranges::stable_sort(tokens, {}, &TokenInfo::made_seconds);
    return tokens;
  }

 private:
  struct Object {
    std::string path;
    TableId table = 0;
  };

  Settings& settings() { return *admin_.settings(); }

  Result<Object> ObjectOf(const Grant& grant) {
    if (grant.rights == 0 || grant.rights > kAllRights) return Invalid("those are no rights");
    STELE_ASSIGN_OR_RETURN(const Path path, Path::OfNamespace(grant.path));
    if ((grant.rights & kMonitorRight) != 0 && !path.is_root()) {
      return Invalid("MONITOR applies only to the namespace '/'");
    }
    if (!grant.is_on_table) return Object{path.text()};
    STELE_ASSIGN_OR_RETURN(const TableId table, admin_.FindTable(grant.path));
    return Object{path.text(), table};
  }

  // The root is never dropped, so all that it has was always its own.
  Result<uint64_t> LastUnnamedSnapshot(const std::string& path) {
    uint64_t last = 0;
    if (path.empty() || admin_.snapshots() == nullptr) return last;
    STELE_ASSIGN_OR_RETURN(const auto snapshots, admin_.snapshots()->List(path));
    for (const SnapshotInfo& snapshot : snapshots) {
      if (snapshot.path.empty()) last = std::max(last, snapshot.id);
    }
    return last;
  }

  // A grant on a table that is gone means nothing, and stays until its room is needed.
  Status KeepWithinLimit(User& user) {
    const auto fits = [&user] {
      return user.tables.size() + user.namespaces.size() <= kMaxGrantsPerUser;
    };
    if (fits()) return {};
    STELE_RETURN_IF_ERROR(atlas_.CatchUp());
    std::erase_if(user.tables, [this](const auto& grant) {
      return atlas_.PathOf(grant.first, true).status().code() == Code::kNotFound;
    });
    return fits() ? Status() : Invalid("a user can have at most {} grants", kMaxGrantsPerUser);
  }

  Status AppendGrants(const User& user, std::vector<Grant>& grants) {
    for (const auto& [path, grant] : user.namespaces) {
      grants.push_back({user.name, grant.rights, false, path.empty() ? "/" : path});
    }
    for (const auto& [table, rights] : user.tables) {
      Result<std::string> path = atlas_.PathOf(table, true);
      if (path.status().code() == Code::kNotFound) continue;
      STELE_RETURN_IF_ERROR(path.status());
      grants.push_back({user.name, rights, true, std::move(*path)});
    }
    return {};
  }

  AdminService& admin_;
  Atlas& atlas_;
  Clock& clock_;
};

}  // namespace

std::unique_ptr<AccessService> NewUserDesk(AdminService& admin, Atlas& atlas, Clock& clock) {
  return std::make_unique<UserDesk>(admin, atlas, clock);
}

Status AddGrantIf(AdminService& admin, Atlas& atlas, const Grant& grant,
                  const std::function<Status(Rights)>& may) {
  SystemClock clock;
  return UserDesk(admin, atlas, clock).AddGrantIf(grant, may);
}

Status EditEveryUser(AdminService& admin, const std::function<bool(User&)>& edit) {
  Settings& settings = *admin.settings();
  STELE_ASSIGN_OR_RETURN(const auto all, Latest(settings));
  for (const auto& [key, setting] : SettingsUnder(*all, kUserPrefix)) {
    // One that cannot be read has no rights.
    Result<User> seen = User::Decode(key, setting);
    if (!seen.ok() || !edit(*seen)) continue;
    const Status status = EditUser(settings, seen->name, [&edit](User& user) {
      edit(user);
      return Status();
    });
    if (status.code() != Code::kNotFound) STELE_RETURN_IF_ERROR(status);
  }
  return {};
}

}  // namespace stele::access
