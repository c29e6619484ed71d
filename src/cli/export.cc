#include "cli/export.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/errors.h"
#include "base/text.h"
#include "cli/progress_bar.h"
#include "exporter/export.h"

namespace stele::cli {

void ExportTable(Target target, const ExportSettings& settings) {
  const exporter::ExportOptions options{
      .path = settings.path,
      .type = exporter::ChooseFileType(settings.format, settings.path).value(),
      .rows = settings.rows.Intersect(KeyRange::Prefix(settings.prefix)),
      .columns = settings.columns,
      .exact = settings.exact,
      .threads = settings.threads.value_or(std::max(std::thread::hardware_concurrency(), 1U))};
  const bool is_on_screen = settings.path == "-" && isatty(STDOUT_FILENO) != 0;
  if (is_on_screen && options.type.packing != exporter::Packing::kNone) {
    throw Error(Invalid("a terminal cannot show packed data; name a file, or redirect it"));
  }
  target.options.create_if_missing = false;
  const Table table = target.Reach().value().OpenTable(settings.table).value();

  const auto began = std::chrono::steady_clock::now();
  exporter::ExportProgress progress;
  std::optional<ProgressLine> line;
  if (!is_on_screen && isatty(STDERR_FILENO) != 0) {
    line.emplace([&progress](double seconds) {
      return ProgressBar("exporting", progress.fraction, progress.written_bytes, seconds);
    });
  }
  exporter::Export(table, options, progress, PrintWarning).OrThrow();
  line.reset();
  if (settings.path == "-") return;
  const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - began;
  fmt::print(stderr, "Exported {} to {}: {} in {:.1f} s\n", Counted(progress.rows, "row"),
             Printable(settings.path), ShortBytes(static_cast<double>(progress.written_bytes)),
             passed.count());
}

}  // namespace stele::cli
