#include "bulkjob/driver.h"

#include "base/errors.h"

namespace stele::bulkjob {

Result<Driver> Driver::Greet(int socket) {
  const Driver driver(socket);
  STELE_RETURN_IF_ERROR(driver.pipe_.Write(FrameKind::kHello, kProtocol, ""));
  return driver;
}

Result<std::vector<std::string>> Driver::Run(std::string_view name, std::string_view brief,
                                             std::span<const std::string> tasks,
                                             uint32_t partitions) const {
  std::vector<std::string> results;
  if (tasks.empty()) return results;
  STELE_RETURN_IF_ERROR(pipe_.Write(FrameKind::kBrief, 0, brief));
  for (const std::string& task : tasks) {
    STELE_RETURN_IF_ERROR(pipe_.Write(FrameKind::kTask, 0, task));
  }
  STELE_RETURN_IF_ERROR(pipe_.Write(FrameKind::kRun, partitions, name));
  results.resize(partitions > 0 ? partitions : tasks.size());
  for (std::string& result : results) {
    STELE_ASSIGN_OR_RETURN(Frame frame, pipe_.Read());
    if (frame.kind == FrameKind::kFailure) {
      return Fail(Code::kCancelled, "{} failed, and nothing was imported: {}", name, frame.payload);
    }
    if (frame.kind != FrameKind::kResult) return OutOfTurn(frame);
    result = std::move(frame.payload);
  }
  return results;
}

}  // namespace stele::bulkjob
