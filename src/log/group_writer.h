#pragma once

#include <memory>

#include "base/executor.h"
#include "log/log.h"
#include "log/segment_writer.h"

namespace stele {

namespace metrics {
class Meters;
}

// A LogWriter that gathers records into frames of about `frame_bytes`, and commits them in groups.
// `meters` may be null.
std::shared_ptr<LogWriter> NewGroupWriter(std::unique_ptr<SegmentWriter> segments,
                                          Executor& executor, size_t frame_bytes,
                                          metrics::Meters* meters);

}  // namespace stele
