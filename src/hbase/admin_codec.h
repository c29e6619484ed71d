// Names and descriptors in the messages of MasterService.
#pragma once

#include "hbase/admin.pb.h"
#include "hbasemodel/descriptor.h"
#include "hbasemodel/names.h"

namespace stele::hbase {

using StringPairs = google::protobuf::RepeatedPtrField<pb::admin::NameStringPair>;

// Fails for a name that HBase's client would refuse.
Outcome Decode(const pb::TableName& message, TableName& name);
Attributes Decode(const StringPairs& pairs);
FamilyDescriptor Decode(const pb::admin::ColumnFamilySchema& message);
TableDescriptor Decode(const pb::admin::TableSchema& message);

void Encode(const TableName& name, pb::TableName& message);
void Encode(const Attributes& entries, StringPairs& pairs);
void Encode(const TableName& name, const TableDescriptor& descriptor,
            pb::admin::TableSchema& message);

}  // namespace stele::hbase
