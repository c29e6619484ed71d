#include "cli/job.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/errors.h"
#include "bulkjob/tasks.h"
#include "cli/import.h"
#include "cli/progress_bar.h"

namespace stele::cli {

Status CheckSuitsJob(const Target& target, const LoadSettings& settings) {
  const std::vector<std::string>& sources = settings.input.sources;
  if (std::ranges::any_of(sources, mysql::HasScheme) ||
      std::ranges::any_of(sources, IsWideColumnSource)) {
    return Invalid(
        "the Spark job reads only files, since tasks cannot share a snapshot of a live database; "
        "use stele import itself");
  }
  if (settings.dry_run || settings.verify) {
    return Invalid("--dry-run and --verify do not run on Spark; use stele import itself");
  }
  if (target.address.empty()) {
    return Invalid("the Spark job needs --connect, since only one process can open --data");
  }
  if (settings.threads) {
    return Invalid("--threads is not for Spark: a task has one, and Spark says how many run");
  }
  return {};
}

JobLead::JobLead(int socket, const LoadSettings& settings, records::Warn warn)
    : driver_(bulkjob::Driver::Greet(socket).value()),
      options_{.read = settings.input.read, .task_bytes = settings.job.task_bytes} {
  // If the driver goes, this process stays to give the import up.
  std::signal(SIGPIPE, SIG_IGN);
  options_.inputs = bulkjob::FindSharedInputs(settings.input.sources).value();
  options_.read.named_fields = settings.input.mapping.NamedFields();
  options_.read.warn = std::move(warn);
}

std::unique_ptr<bulk::Sorted> JobLead::Sample(LoadInput& input,
                                              const std::optional<records::TargetTable>& table,
                                              Codec codec) {
  options_.table = table;
  options_.codec = codec;
  options_.rejects = input.rejects();
  const ProgressLine line([](double seconds) { return fmt::format("reading, {:.0f} s", seconds); });
  std::unique_ptr<bulkjob::Sampled> sampled = bulkjob::SampleInputs(driver_, options_).value();
  sampled_ = sampled.get();
  return sampled;
}

void JobLead::Delegate(bulk::LoadOptions& options) const {
  options.families = sampled_->families();
  options.write_files = std::bind_front(&bulkjob::Sampled::WriteFiles, sampled_);
}

void RunJobTask(const Target& target, const InputSettings& input, const bulk::SortOptions& sort) {
  bulkjob::RunTask({STDIN_FILENO, STDOUT_FILENO}, {.read = input.read,
                                                   .mapping = input.mapping,
                                                   .has_rejects = input.rejects.has_value(),
                                                   .sort = sort,
                                                   .connect = [&target] { return target.Reach(); }})
      .OrThrow();
}

}  // namespace stele::cli
