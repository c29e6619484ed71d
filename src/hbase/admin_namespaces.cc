#include "base/errors.h"
#include "hbase/admin_codec.h"
#include "hbase/admin_desk.h"

namespace stele::hbase {
namespace {

using namespace pb::admin;

Outcome CreateNamespace(AdminDesk& desk, const CreateNamespaceRequest& request, Nonce nonce) {
  const NamespaceDescriptor& space = request.namespacedescriptor();
  return desk.namespaces.Create(space.name(), Decode(space.configuration()), nonce);
}

Outcome ModifyNamespace(AdminDesk& desk, const CreateNamespaceRequest& request, Nonce /*nonce*/) {
  const NamespaceDescriptor& space = request.namespacedescriptor();
  return desk.namespaces.Modify(space.name(), Decode(space.configuration()));
}

Outcome DeleteNamespace(AdminDesk& desk, const DeleteNamespaceRequest& request, Nonce /*nonce*/) {
  return desk.namespaces.Delete(request.namespacename());
}

Outcome Describe(AdminDesk& desk, const std::string& name,
                 ListNamespaceDescriptorsResponse& response) {
  Attributes configuration;
  STELE_RETURN_IF_THROWN(desk.namespaces.Find(name, configuration));
  NamespaceDescriptor& space = *response.add_namespacedescriptor();
  space.set_name(name);
  Encode(configuration, *space.mutable_configuration());
  return {};
}

Outcome GetNamespaceDescriptor(AdminDesk& desk, const DeleteNamespaceRequest& request,
                               ListNamespaceDescriptorsResponse& response) {
  return Describe(desk, request.namespacename(), response);
}

Outcome ListNamespaceDescriptors(AdminDesk& desk, const pb::Empty& /*request*/,
                                 ListNamespaceDescriptorsResponse& response) {
  STELE_ASSIGN_OR_RETURN(const std::vector<std::string> names, desk.namespaces.List());
  for (const std::string& name : names) {
    Outcome outcome = Describe(desk, name, response);
    if (!outcome.ok() && outcome.exception() != Exception::kNamespaceNotFound) return outcome;
  }
  return {};
}

Outcome ListNamespaces(AdminDesk& desk, const pb::Empty& /*request*/,
                       ListNamespacesResponse& response) {
  STELE_ASSIGN_OR_RETURN(const std::vector<std::string> names, desk.namespaces.List());
  for (const std::string& name : names) response.add_namespacename(name);
  return {};
}

}  // namespace

void AddNamespaceMethods(AdminMethodList& methods) {
  methods.AddProcedure("CreateNamespace", CreateNamespace);
  methods.AddProcedure("ModifyNamespace", ModifyNamespace);
  methods.AddProcedure("DeleteNamespace", DeleteNamespace);
  methods.Add(kMasterService, "GetNamespaceDescriptor", GetNamespaceDescriptor);
  methods.Add(kMasterService, "ListNamespaceDescriptors", ListNamespaceDescriptors);
  methods.Add(kMasterService, "ListNamespaces", ListNamespaces);
}

}  // namespace stele::hbase
