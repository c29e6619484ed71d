// `stele import` as a process of the Spark job, spark/stele_import.py. These throw Error.
#pragma once

#include <memory>
#include <optional>

#include "bulk/load.h"
#include "bulkjob/lead.h"
#include "cli/load.h"

namespace stele::cli {

// Says why, if a job cannot do this.
Status CheckSuitsJob(const Target& target, const LoadSettings& settings);

// Takes the place of a load's own sorting and writing.
class JobLead {
 public:
  JobLead(int socket, const LoadSettings& settings, records::Warn warn);

  // REQUIRES: `input` is mapped to `table`.
  std::unique_ptr<bulk::Sorted> Sample(LoadInput& input,
                                       const std::optional<records::TargetTable>& table,
                                       Codec codec);
  // Has tasks write the files. REQUIRES: what Sample returned outlives `options`.
  void Delegate(bulk::LoadOptions& options) const;

 private:
  const bulkjob::Driver driver_;
  bulkjob::LeadOptions options_;
  bulkjob::Sampled* sampled_ = nullptr;
};

// On standard input and output.
void RunJobTask(const Target& target, const InputSettings& input, const bulk::SortOptions& sort);

}  // namespace stele::cli
