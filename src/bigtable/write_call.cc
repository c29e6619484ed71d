#include "bigtable/write_call.h"

#include "base/errors.h"
#include "bigtable/write_fields.h"

namespace stele::bigtable {

Result<Table> WriteCall::Find(int table_name_field, int authorized_view_name_field) const {
  std::string_view name;
  std::string_view view;
  FieldReader fields(call.request);
  while (fields.Next()) {
    if (fields.tag() == BytesTag(table_name_field)) name = fields.bytes();
    if (fields.tag() == BytesTag(authorized_view_name_field)) view = fields.bytes();
  }
  STELE_RETURN_IF_ERROR(fields.status());
  if (!view.empty()) return Fail(Code::kUnimplemented, "Stele has no authorized views");
  return FindTable(backing, name, call.context.may_block, /*afresh=*/call.state != nullptr);
}

void WriteCall::Refuse(const Status& status) const {
  const bool may_rest_on_card =
      status.code() == Code::kNotFound || status.code() == Code::kInvalidArgument;
  if (!may_rest_on_card || has_fresh_card()) return call.Finish(status);
  call.state = std::make_unique<grpcserver::Call::State>();
  call.Continue();
}

}  // namespace stele::bigtable
