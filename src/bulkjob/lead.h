// An import that many machines share. Its lead is the usual load (bulk/load.h): it plans the
// tablets, holds the lease and commits. But it has only a sample of the records, and has tasks sort
// and write them. bulkjob/messages.h lists the stages.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bulk/files.h"
#include "bulkjob/driver.h"
#include "records/formats.h"
#include "records/mapping.h"
#include "records/rejects.h"

namespace stele::bulkjob {

inline constexpr uint64_t kMaxTasks = 200'000;

// As records::FindInputs, by names that hold in any directory. Refuses pipes.
Result<std::vector<records::InputName>> FindSharedInputs(std::span<const std::string> patterns);

struct LeadOptions {
  std::vector<records::InputName> inputs;
  records::ReadOptions read;  // Its `warn` gets the tasks' warnings too.
  std::optional<records::TargetTable> table;
  Codec codec = Codec::kLz4;  // As in bulk::SortOptions.
  records::RejectSink* rejects = nullptr;
  uint64_t task_bytes = 0;  // About what each reads, and what each sorts.
};

// Records that are not here, so Read is kUnimplemented. For one thread.
class Sampled : public bulk::Sorted {
 public:
  virtual const std::set<std::string>& families() const = 0;
  // As bulk::WriteFiles. It fails unless the files hold every record once.
  virtual Result<bulk::WrittenFiles> WriteFiles(std::span<const std::string> cuts,
                                                const bulk::FileOrder& order) = 0;
};

// Has all the input parsed. Without `rejects`, its first bad record is the error.
Result<std::unique_ptr<Sampled>> SampleInputs(Driver driver, const LeadOptions& options);

}  // namespace stele::bulkjob
