#include "cli/load_input.h"

#include <algorithm>
#include <filesystem>

#include "base/errors.h"
#include "base/text.h"
#include "cli/progress_bar.h"
#include "cli/report_text.h"
#include "hqltext/local_files.h"

namespace stele::cli {
namespace {

constexpr size_t kMaxWarnings = 100;
constexpr uint64_t kCellsLookedAt = 2000;

// Opening it would empty it.
Status CheckRejectsAreNoInput(std::string_view name, std::span<const records::InputName> inputs) {
  STELE_ASSIGN_OR_RETURN(const std::string rejects, hql::LocalPath(name));
  for (const records::InputName& input : inputs) {
    const std::string_view path = input.name == "-" ? "/dev/stdin" : std::string_view(input.name);
    for (const std::string& written : {rejects, rejects + ".reasons"}) {
      std::error_code missing;
      if (std::filesystem::is_regular_file(written, missing) &&
          std::filesystem::equivalent(written, path, missing)) {
        return Invalid("--rejects: {} is one of the inputs", Quoted(written));
      }
    }
  }
  return {};
}

}  // namespace

records::Warn Warnings::Sink() {
  return [this](const std::string& text) {
    const std::string printable = Printable(text);
    const std::lock_guard lock(mutex_);
    if (given_.size() > kMaxWarnings || std::ranges::count(given_, printable) > 0) return;
    given_.push_back(given_.size() < kMaxWarnings ? printable : "later warnings are not shown");
    PrintWarning(given_.back());
  };
}

LoadInput::LoadInput(const InputSettings& settings, Warnings& warnings)
    : settings_(settings), warn_(warnings.Sink()) {
  if (std::ranges::none_of(settings.sources, mysql::HasScheme)) {
    OpenFiles();
    return;
  }
  if (settings.sources.size() > 1) throw Error(Invalid("a mysql:// source must be the only one"));
  mysql::SourceOptions options = settings.mysql;
  options.warn = warn_;
  options.timestamp_column = settings.mapping.timestamp;
  source_ = mysql::Open(settings.sources.front(), options).value();
}

void LoadInput::OpenFiles() {
  std::vector<records::InputName> inputs = records::FindInputs(settings_.sources).value();
  if (settings_.rejects) CheckRejectsAreNoInput(*settings_.rejects, inputs).OrThrow();
  source_.name = inputs.front().name;
  if (inputs.size() > 1) source_.name += " and " + Counted(inputs.size() - 1, "other file");
  records::ReadOptions options = settings_.read;
  options.named_fields = settings_.mapping.NamedFields();
  options.warn = warn_;
  source_.chunks = records::OpenFiles(std::move(inputs), std::move(options)).value();
}

records::MappedFeed& LoadInput::MapTo(const std::optional<records::TargetTable>& table) {
  if (table) source_.chunks->ExpectLists(table->ListFamilies()).OrThrow();
  mapping_ = records::Mapping::Of(settings_.mapping, outline(), table, warn_).value();
  if (settings_.rejects) {
    rejects_ = records::RejectsFile::Open(*settings_.rejects, outline(), warn_).value();
  }
  feed_ = std::make_unique<records::MappedFeed>(*source_.chunks, mapping_, rejects_.get(), warn_);
  return *feed_;
}

std::string LoadInput::Progress(double seconds) const {
  const records::FeedProgress& progress = feed_->progress();
  return ProgressBar("reading", progress.fraction_read, progress.bytes, seconds);
}

Result<std::optional<records::TargetTable>> DescribeTarget(const Database& db,
                                                           const std::string& path) {
  const Result<Table> table = db.OpenTable(path);
  if (table.status().code() == Code::kNotFound) return std::nullopt;
  STELE_RETURN_IF_ERROR(table.status());
  records::TargetTable target;
  STELE_ASSIGN_OR_RETURN(target.schema, table->Schema());
  ScanSpec first_cells;
  first_cells.max_versions = 1;
  first_cells.cell_limit = kCellsLookedAt;
  first_cells.keys_only = true;
  for (const Result<Row>& row : table->Scan(first_cells)) {
    STELE_RETURN_IF_ERROR(row.status());
    for (const Cell& cell : *row) {
      target.columns.insert({std::string(cell.family), std::string(cell.qualifier)});
    }
  }
  return target;
}

}  // namespace stele::cli
