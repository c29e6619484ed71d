// What a request to create or change a table does to its schema. After a refusal, discard that.
#pragma once

#include "bigtableapi/admin.pb.h"
#include "stele/schema.h"
#include "stele/status.h"

namespace stele::bigtable {

Result<TableSchema> NewSchema(const pb::Table& table);
Status Edit(const pb::UpdateTableRequest& request, TableSchema& schema);
Status Edit(const pb::ModifyColumnFamiliesRequest& request, TableSchema& schema);

}  // namespace stele::bigtable
