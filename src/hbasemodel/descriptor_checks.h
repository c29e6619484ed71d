// What makes a descriptor acceptable. No refusal is tried again.
#pragma once

#include <string_view>

#include "hbasemodel/descriptor.h"

namespace stele::hbase {

// Whether HBase's client can take a descriptor and a cell that name it.
bool IsFamilyName(std::string_view name);

// Applies HBase's own checks, and refuses what Stele would not honour if that changes an answer.
// `settings` are the table's values and configuration together.
Outcome CheckDescriptor(const TableDescriptor& descriptor, const Attributes& settings);

}  // namespace stele::hbase
