#pragma once

#include <span>
#include <string>

#include "log/log.h"
#include "log/segment_format.h"
#include "store/file_system.h"

namespace stele {

// As LogStore::Replay. `segments` are all that one log has in `directory`, in order.
Status ReplaySegments(FileSystem& fs, const std::string& directory, LogId log,
                      std::span<const SegmentId> segments, LogPosition floor,
                      const LogStore::Visitor& visit);

}  // namespace stele
