#pragma once

#include <string>

#include "service/service.h"

namespace stele {

// A row with about half of the range's rows before it. Empty if the range has under two.
//
// It reads every key. A tablet that splits by itself asks its files' indexes instead
// (tablet/split_point.h), which see nothing of a memtable, nor within a block.
Result<std::string> ScanForMiddleRow(DataService& data, TableId table, const KeyRange& range);

}  // namespace stele
