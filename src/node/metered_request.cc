#include "node/metered_request.h"

namespace stele {

metrics::Timing MeteredRequest::BeginTiming(metrics::Meters& meters, metrics::Operation operation,
                                            bool always) {
  const Instant now = meters.clock().Now();
  return always ? metrics::Timing{now, 1} : meters.Of(operation).Sample(now);
}

void MeteredRequest::EndTiming(MeteredRequest request, Code code, uint64_t rows,
                               RequestPlace place) {
  metrics::Meters& meters = *request.meters_;
  const Duration time = meters.clock().Now() - request.timing_.start;
  meters.Of(request.operation_).AddTime(time, request.timing_.weight);
  if (time < meters.slow_after()) return;
  meters.NoteSlow({.time = time,
                   .operation = request.operation_,
                   .table = place.table,
                   .row = std::string(place.row.substr(0, metrics::kSlowRowBytes)),
                   .rows = rows,
                   .code = code});
}

}  // namespace stele
