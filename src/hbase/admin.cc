// MasterService and AdminService put together, with what they refuse.
#include "base/errors.h"
#include "hbase/admin_desk.h"
#include "hbase/client_calls.h"
#include "hbase/services.h"

namespace stele::hbase {
namespace {

using namespace pb::admin;

Outcome GetProcedureResult(AdminDesk& desk, const GetProcedureResultRequest& request,
                           GetProcedureResultResponse& response) {
  const std::optional<Outcome> outcome = desk.state.procedures.OutcomeOf(request.proc_id());
  response.set_state(outcome ? GetProcedureResultResponse::FINISHED
                             : GetProcedureResultResponse::RUNNING);
  if (outcome && !outcome->ok()) {
    GenericExceptionMessage& thrown = *response.mutable_exception()->mutable_generic_exception();
    thrown.set_class_name(std::string(JavaClass(outcome->exception())));
    thrown.set_message(outcome->message());
  }
  return {};
}

// A client keeps to one master for as long as it says yes.
Outcome IsMasterRunning(AdminDesk& desk, const pb::Empty& /*request*/, Flag& response) {
  response.set_on(true);
  return desk.atlas.Nodes().status();
}

Outcome SetNormalizerRunning(AdminDesk& /*desk*/, const Flag& request, Flag& response) {
  response.set_on(false);
  return request.on() ? Unsupported("the region normalizer") : Outcome();
}

void AddFixedAnswers(AdminMethodList& methods) {
  Flag flag;
  flag.set_on(true);
  for (const char* name :
       {"IsCatalogJanitorEnabled", "IsCleanerChoreEnabled", "IsSnapshotCleanupEnabled"}) {
    methods.AddConstant(kMasterService, name, flag);
  }
  flag.set_on(false);
  for (const char* name : {"IsMasterInMaintenanceMode", "IsNormalizerEnabled", "Normalize",
                           "IsRpcThrottleEnabled", "AbortProcedure"}) {
    methods.AddConstant(kMasterService, name, flag);
  }
  // Each lists or counts what there is none of.
  for (const char* name : {"GetProcedures", "GetLocks", "ClearDeadServers", "RunCatalogScan"}) {
    methods.AddConstant(kMasterService, name, pb::Empty());
  }
  SecurityCapabilitiesResponse security;
  security.add_capabilities(SecurityCapabilitiesResponse::SIMPLE_AUTHENTICATION);
  methods.AddConstant(kMasterService, "getSecurityCapabilities", security);
}

// A method that is neither here nor served is refused by its own name.
void AddRefusals(AdminMethodList& methods) {
  const auto refuse = [&methods](std::string_view feature, std::initializer_list<const char*> names,
                                 std::string_view service = kMasterService) {
    for (const char* name : names) methods.AddRefusal(service, name, Unsupported(feature));
  };
  refuse("quotas", {"SetQuota", "GetQuotaStates", "GetSpaceQuotaRegionSizes", "SwitchRpcThrottle",
                    "SwitchExceedThrottleQuota"});
  refuse("quotas", {"GetSpaceQuotaSnapshots"}, kAdminService);
  refuse("replication peers",
         {"AddReplicationPeer", "RemoveReplicationPeer", "EnableReplicationPeer",
          "DisableReplicationPeer", "GetReplicationPeerConfig", "UpdateReplicationPeerConfig",
          "ListReplicationPeers", "IsReplicationPeerEnabled", "ReplicationPeerModificationSwitch",
          "GetReplicationPeerModificationProcedures", "IsReplicationPeerModificationEnabled"});
  refuse("replication peers", {"ReplicateWALEntry"}, kAdminService);
  refuse("ACLs", {"Grant", "Revoke", "GetUserPermissions", "HasUserPermissions"});
  refuse("taking a region offline or assigning it",
         {"AssignRegion", "UnassignRegion", "OfflineRegion"});
  refuse("being stopped by a client", {"Shutdown", "StopMaster"});
  refuse("being stopped by a client", {"StopServer"}, kAdminService);
  methods.AddRefusal(kMasterService, "ExecMasterService", NoCoprocessors());
}

}  // namespace

Methods AdminMethods(const Site& site) {
  AdminMethodList methods(site);
  AddTableMethods(methods);
  AddListingMethods(methods);
  AddNamespaceMethods(methods);
  AddRegionMethods(methods);
  AddUpkeepMethods(methods);
  AddClusterMethods(methods);
  AddSnapshotMethods(methods);
  AddSwitchMethods(methods);
  methods.Add(kMasterService, "getProcedureResult", GetProcedureResult);
  methods.Add(kMasterService, "IsMasterRunning", IsMasterRunning);
  methods.Add(kMasterService, "SetNormalizerRunning", SetNormalizerRunning);
  AddFixedAnswers(methods);
  AddRefusals(methods);
  return methods.Take();
}

}  // namespace stele::hbase
