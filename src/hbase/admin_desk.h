// What the methods of MasterService and AdminService share.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "hbase/admin.pb.h"
#include "hbase/call.h"
#include "hbase/compactions.h"
#include "hbase/procedures.h"
#include "hbase/site.h"
#include "hbasemodel/namespaces.h"
#include "hbasemodel/tables.h"

namespace stele::hbase {

inline constexpr std::string_view kMasterService = "MasterService";
inline constexpr std::string_view kAdminService = "AdminService";

// Each message that is just a yes or a no.
using Flag = pb::admin::SetBalancerRunningRequest;

template <typename Request>
Nonce NonceOf(const Request& request) {
  return request.nonce() == 0 ? Nonce() : Nonce{request.nonce_group(), request.nonce()};
}

// What lasts between calls. Thread-safe.
struct AdminState {
  SystemClock clock;
  Compactions compactions{clock};
  std::mutex flushes_mutex;
  std::map<std::string, uint64_t> flushes;  // The procedure of each ExecProcedure, by table.
  // Last, since its work uses the others.
  Procedures procedures;
};

// One call's, with its client's rights. Work that outlasts the call takes a copy.
struct AdminDesk {
  AdminDesk(Site served, AdminState& lasting) : site(std::move(served)), state(lasting) {}

  int64_t NowMillis() { return state.clock.WallNanos() / 1'000'000; }
  // Fails too if the table is disabled.
  Outcome FindEnabled(const TableName& name, std::shared_ptr<const TableCard>& card);
  // Whether it is not paused everywhere.
  Result<bool> IsOn(Upkeep upkeep);

  const Site site;
  AdminState& state;
  AdminService& admin = site.backing().admin;
  Atlas& atlas = site.backing().atlas;
  Tables tables{site.backing()};
  Namespaces namespaces{admin};
};

// Collects methods, each of which keeps the state alive.
class AdminMethodList {
 public:
  explicit AdminMethodList(const Site& site) : site_(site) {}

  template <typename Request, typename Response>
  void Add(std::string_view service, std::string_view name,
           Outcome (*serve)(AdminDesk&, const Request&, Response&)) {
    AddAtDesk(service, name, [serve](AdminDesk& desk, Call& call) {
      Unary<Request, Response>([&](const Request& request, Response& response) {
        return serve(desk, request, response);
      })(call);
    });
  }

  // A method of MasterService that is answered with the id of a procedure.
  template <typename Request>
  void AddProcedure(std::string_view name, Outcome (*work)(AdminDesk&, const Request&, Nonce)) {
    AddAtDesk(kMasterService, name, [work](AdminDesk& desk, Call& call) {
      Request request;
      if (Outcome parsed = call.Parse(request); !parsed.ok()) return call.Finish(std::move(parsed));
      const Nonce nonce = NonceOf(request);
      Start(desk, call, nonce, [desk, work, request = std::move(request), nonce]() mutable {
        return work(desk, request, nonce);
      });
    });
  }

  // A method that ignores its request and never waits.
  void AddConstant(std::string_view service, std::string_view name,
                   const google::protobuf::MessageLite& response);
  void AddRefusal(std::string_view service, std::string_view name, const Outcome& refusal);

  Methods Take() { return std::move(methods_); }

 private:
  static void Start(AdminDesk& desk, Call& call, Nonce nonce, std::function<Outcome()> work);
  void Add(std::string_view service, std::string_view name, bool is_hasty,
           std::function<void(Call&)> handler);
  void AddAtDesk(std::string_view service, std::string_view name,
                 std::function<void(AdminDesk&, Call&)> handler);

  const Site& site_;
  const std::shared_ptr<AdminState> state_ = std::make_shared<AdminState>();
  Methods methods_;
};

void AddTableMethods(AdminMethodList& methods);
void AddListingMethods(AdminMethodList& methods);
void AddNamespaceMethods(AdminMethodList& methods);
void AddRegionMethods(AdminMethodList& methods);
void AddUpkeepMethods(AdminMethodList& methods);
void AddClusterMethods(AdminMethodList& methods);
void AddSnapshotMethods(AdminMethodList& methods);
void AddSwitchMethods(AdminMethodList& methods);

}  // namespace stele::hbase
