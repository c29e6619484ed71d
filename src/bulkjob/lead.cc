#include "bulkjob/lead.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "bulk/cuts.h"
#include "bulkjob/messages.h"
#include "bulkjob/partitions.h"
#include "hqltext/local_files.h"
#include "records/input_store.h"

namespace stele::bulkjob {
namespace {

constexpr uint64_t kAllSampleBytes = uint64_t{16} << 20;
// Partitions are about as many as tasks, so this is what each partition is judged by.
constexpr uint64_t kLeastSampleBytes = 16 << 10;
// Each takes time to open, however small it is.
constexpr uint64_t kMaxFilesInTask = 1000;

class Lead final : public Sampled {
 public:
  Lead(Driver driver, uint64_t task_bytes) : driver_(driver), task_bytes_(task_bytes) {}

  Status Sample(const LeadOptions& options) {
    brief_.codec = static_cast<uint8_t>(options.codec);
    if (options.table) {
      brief_.schema = options.table->schema;
      brief_.columns.assign(options.table->columns.begin(), options.table->columns.end());
    }
    STELE_ASSIGN_OR_RETURN(const std::vector<FilePart> files, ListFiles(options));
    STELE_ASSIGN_OR_RETURN(const std::vector<FilePart> parts, CutBigFiles(files));
    ShareOut(parts);
    tasks_.front().is_first = true;
    brief_.sample_bytes = std::max(kAllSampleBytes / tasks_.size(), kLeastSampleBytes);
    STELE_ASSIGN_OR_RETURN(auto reports, RunStage<SampleReport>("sampling", tasks_));
    STELE_RETURN_IF_ERROR(PassOn(reports, options));
    for (size_t i = 0; i < reports.size(); ++i) {
      tasks_[i].earlier_records = tally_.records;
      tasks_[i].tally = reports[i].tally;
      tally_.Append(reports[i].tally);
      std::ranges::move(reports[i].keys, std::back_inserter(sample_.keys));
      families_.insert(reports[i].families.begin(), reports[i].families.end());
    }
    bulk::SortAndCombine(sample_.keys);
    sample_.records = tally_.records;
    sample_.bytes = tally_.bytes;
    return {};
  }

  Result<bulk::WrittenFiles> WriteFiles(std::span<const std::string> cuts,
                                        const bulk::FileOrder& order) override {
    WriteBrief write{.terms = order.terms,
                     .families = {order.families.begin(), order.families.end()},
                     .record_bytes = bytes(),
                     .tablet_cuts = {cuts.begin(), cuts.end()},
                     .partition_cuts = PartitionCuts(sample_.keys, cuts, bytes() / task_bytes_ + 1,
                                                     order.terms.schema)};
    if (order.service != nullptr) write.import = order.import;
    const char* const name = write.import ? "writing" : "measuring";
    const auto partitions = static_cast<uint32_t>(write.partition_cuts.size() + 1);
    brief_.write = std::move(write);
    STELE_ASSIGN_OR_RETURN(auto reports, RunStage<PartitionReport>(name, tasks_, partitions));
    STELE_RETURN_IF_ERROR(CheckAllCame(reports));
    order.written_bytes += bytes();
    bulk::WrittenFiles all;
    spilled_bytes_ = 0;
    for (PartitionReport& report : reports) {
      spilled_bytes_ += report.spilled_bytes;
      all.Append(std::move(report.written));
    }
    return all;
  }

  const std::set<std::string>& families() const override { return families_; }
  uint64_t records() const override { return tally_.records; }
  uint64_t bytes() const override { return tally_.bytes; }
  uint64_t stored_bytes() const override { return bulk::TotalWeight(sample_.keys); }
  uint64_t spilled_bytes() const override { return spilled_bytes_; }
  uint64_t digest() const override { return tally_.digest; }
  const bulk::KeySample& sample() const override { return sample_; }
  std::vector<std::string> Splits(size_t parts) const override { return sample_.Splits(parts); }
  uint32_t threads() const override { return 1; }
  Result<std::unique_ptr<bulk::SortedReader>> Read(const KeyRange& /*rows*/) const override {
    return Fail(Code::kUnimplemented, "a job's lead has no records to read");
  }

 private:
  // The first fault in the order of the tasks is the error.
  template <typename Report>
  Result<std::vector<Report>> RunStage(std::string_view name, std::span<const Task> tasks,
                                       uint32_t partitions = 0) const {
    std::vector<std::string> payloads;
    std::ranges::transform(tasks, std::back_inserter(payloads), Encoded<Task>);
    STELE_ASSIGN_OR_RETURN(payloads, driver_.Run(name, Encoded(brief_), payloads, partitions));
    std::vector<Report> reports;
    for (std::string& payload : payloads) {
      STELE_ASSIGN_OR_RETURN(auto outcome, Decoded<Outcome<Report>>(std::exchange(payload, {})));
      STELE_RETURN_IF_ERROR(outcome.fault);
      reports.push_back(std::move(outcome.report));
    }
    return reports;
  }

  // From the first that is not empty.
  Result<std::vector<FilePart>> ListFiles(const LeadOptions& options) {
    std::vector<FilePart> files;
    uint64_t total_bytes = 0;
    for (const records::InputName& input : options.inputs) {
      if (files.empty()) {
        STELE_ASSIGN_OR_RETURN(const auto source, OpenFileAfter(nullptr, input, options.read));
        if (source == nullptr) continue;
        brief_.first_input = input;
      }
      total_bytes += files.emplace_back(FilePart{input, files.empty()}).bytes();
    }
    if (files.empty()) return Invalid("the input is empty");
    if (total_bytes / task_bytes_ <= kMaxTasks) return files;
    return Invalid("the input would make over {} tasks; give a greater --task-size", kMaxTasks);
  }

  uint64_t RangesIn(const FilePart& file) const {
    return file.bytes() > task_bytes_ ? (file.bytes() - 1) / task_bytes_ + 1 : 0;
  }

  Result<std::vector<FilePart>> CutBigFiles(std::span<const FilePart> files) const {
    std::vector<Task> tasks;
    for (const FilePart& file : files) {
      const uint64_t count = RangesIn(file);
      for (uint64_t i = 0; i < count; ++i) {
        const uint64_t step = file.bytes() / count + 1;
        tasks.push_back({{file}, std::pair(i * step, (i + 1) * step)});
      }
    }
    STELE_ASSIGN_OR_RETURN(const auto scans, RunStage<RangeScan>("scanning", tasks));
    std::vector<FilePart> parts;
    std::span<const RangeScan> rest = scans;
    for (const FilePart& file : files) {
      std::ranges::move(CutFile(file, rest.first(RangesIn(file))), std::back_inserter(parts));
      rest = rest.subspan(RangesIn(file));
    }
    return parts;
  }

  void ShareOut(std::span<const FilePart> parts) {
    uint64_t gathered = 0;
    for (const FilePart& part : parts) {
      if (tasks_.empty() || gathered + part.bytes() > task_bytes_ ||
          tasks_.back().parts.size() == kMaxFilesInTask) {
        tasks_.emplace_back();
        gathered = 0;
      }
      tasks_.back().parts.push_back(part);
      gathered += part.bytes();
    }
  }

  static Status PassOn(std::span<SampleReport> reports, const LeadOptions& options) {
    for (const SampleReport& report : reports)
      std::ranges::for_each(report.warnings, options.read.warn);
    if (options.rejects == nullptr) return {};
    uint64_t chunk = 0;
    for (SampleReport& report : reports) {
      for (records::RejectedRecords& rejected : report.rejected) {
        STELE_RETURN_IF_ERROR(options.rejects->Add(chunk++, std::move(rejected)));
      }
    }
    return options.rejects->Close();
  }

  Status CheckAllCame(std::span<const PartitionReport> reports) const {
    uint64_t count = 0;
    uint64_t order_sum = 0;
    bool in_order = true;
    for (size_t i = 0; i < reports.size(); ++i) {
      in_order = in_order && reports[i].partition == i;
      count += reports[i].records;
      order_sum += reports[i].order_sum;
    }
    const auto all = static_cast<__uint128_t>(records());
    if (in_order && count == all && order_sum == static_cast<uint64_t>(all * (all - 1) / 2)) {
      return {};
    }
    return Corruption(
        "the shuffle did not bring each of the {} records once, but {} in all. Nothing was "
        "imported",
        records(), count);
  }

  const Driver driver_;
  const uint64_t task_bytes_;
  Brief brief_;
  std::vector<Task> tasks_;
  Tally tally_;
  bulk::KeySample sample_;
  std::set<std::string> families_;
  uint64_t spilled_bytes_ = 0;
};

}  // namespace

Result<std::vector<records::InputName>> FindSharedInputs(std::span<const std::string> patterns) {
  STELE_ASSIGN_OR_RETURN(std::vector<records::InputName> inputs, records::FindInputs(patterns));
  for (records::InputName& input : inputs) {
    if (!input.bytes || hql::DescriptorAt(input.name)) {
      return Invalid("{} is a stream that only the driver has; on Spark, import from files",
                     input.name == "-" ? "standard input" : Printable(input.name));
    }
    if (!records::IsRemote(input.name)) input.name = std::filesystem::absolute(input.name);
  }
  return inputs;
}

Result<std::unique_ptr<Sampled>> SampleInputs(Driver driver, const LeadOptions& options) {
  auto lead = std::make_unique<Lead>(driver, options.task_bytes);
  STELE_RETURN_IF_ERROR(lead->Sample(options));
  return lead;
}

}  // namespace stele::bulkjob
