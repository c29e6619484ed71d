// LOAD DATA INFILE. A file is read twice, first only to check it, so that a bad one changes
// nothing. A stream can be read only once, and loads up to its first bad line.
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/text.h"
#include "hql/line_parser.h"
#include "hql/statements.h"
#include "hqltext/utf8.h"

namespace stele::hql {
namespace {

constexpr uint64_t kMaxWarnings = 100;
constexpr size_t kBytesPerProgress = size_t{1} << 20;

std::string Locate(const Text& file, uint64_t line) {
  return fmt::format("{}, line {}", file.text == "-" ? "standard input" : Printable(file.text),
                     line);
}

// One reading of the input.
class Pass {
 public:
  // Without a `gatherer`, it only checks.
  Pass(const Context& context, const Load& load, const Target& target, Input& input,
       RowGatherer* gatherer)
      : context_(context),
        load_(load),
        target_(target),
        input_(input),
        lines_(input),
        gatherer_(gatherer) {}

  // An error is about line(), and nothing of that line has been passed on.
  Status Run(std::optional<Layout> header) {
    Layout layout;
    if (header) {
      layout = std::move(*header);
      STELE_RETURN_IF_ERROR(FitLineEnds(lines_, layout));
    } else {
      STELE_ASSIGN_OR_RETURN(layout, ReadLayout(load_, target_, lines_));
    }
    // Lines with timestamps are most likely a dump, in which any byte can only be data.
    warn_of_cr_ = !layout.crlf && !layout.timestamp_field;
    warn_of_quotes_ = !layout.cell_per_line || !layout.timestamp_field;
    warn_of_mark_ = warn_of_encoding_ = warn_of_quotes_;
    LineParser parser(load_, target_, layout, context_.zone);
    for (;; lines_.Advance()) {
      STELE_ASSIGN_OR_RETURN(const std::span<char> line, lines_.Peek());
      if (context_.host.cancelled()) return Cancelled();
      if (line.empty()) break;
      ShowProgress(line.size());
      if (gatherer_ != nullptr) WarnOfEncoding({line.data(), line.size()});
      const bool ends_with_cr = line.back() == '\r';
      if (const Status status = parser.Parse(line, parsed_); !status.ok()) {
        return Fail(status.code(), "{}{}", status.message(), LikelyCause(layout));
      }
      if (gatherer_ != nullptr) STELE_RETURN_IF_ERROR(Write(layout, ends_with_cr));
      ++data_lines_;
      cells_ += parsed_.changes.size();
    }
    if (skipped_ > kMaxWarnings) context_.host.Warn(fmt::format("{} lines were skipped", skipped_));
    return {};
  }

  uint64_t line() const { return lines_.line_number(); }
  uint64_t cells() const { return cells_; }

 private:
  // To follow what was found wrong with the line.
  std::string_view LikelyCause(const Layout& layout) const {
    if (parsed_.repeats_header) return "; this line repeats the header";
    if (parsed_.has_quoted_field) return kQuotesAdvice;
    // A header that lacks its # may pass as the first line, and then the second fails.
    if (!layout.header.empty() || data_lines_ > 1) return "";
    return layout.timestamp_field
               ? "; without a # header, the fields are timestamp, row, column and value"
               : "; without a # header, the fields are row, column and value";
  }

  Status Write(const Layout& layout, bool ends_with_cr) {
    if (!parsed_.skip_reason.empty()) {
      if (++skipped_ <= kMaxWarnings) {
        Warn(fmt::format("skipped: {}{}", parsed_.skip_reason, LikelyCause(layout)));
      }
      return {};
    }
    if (parsed_.repeats_header && std::exchange(warn_of_header_, false)) {
      Warn("this line repeats the header, and is loaded as data");
    }
    if (parsed_.has_quoted_field && std::exchange(warn_of_quotes_, false)) {
      Warn("a field is in quotes, which are loaded as part of it");
    }
    if (ends_with_cr && std::exchange(warn_of_cr_, false)) {
      Warn("line ends are mixed, so the CR of each CR LF is kept as part of its value");
    }
    for (const Change& change : parsed_.changes) {
      STELE_RETURN_IF_ERROR(gatherer_->Add(parsed_.row, change, line()));
    }
    return {};
  }

  void WarnOfEncoding(std::string_view text) {
    if (text.starts_with(kByteOrderMark) && std::exchange(warn_of_mark_, false)) {
      Warn("this line starts with a byte order mark, which is loaded as part of its first field");
    }
    if (warn_of_encoding_ && !IsUtf8(text)) {
      warn_of_encoding_ = false;
      Warn("this line is not in UTF-8, and its bytes are loaded unconverted");
    }
  }

  void Warn(std::string_view message) {
    context_.host.Warn(fmt::format("{}: {}", Locate(load_.file, line()), message));
  }

  void ShowProgress(size_t line_bytes) {
    unshown_bytes_ += line_bytes;
    if (unshown_bytes_ < kBytesPerProgress) return;
    unshown_bytes_ = 0;
    context_.host.ShowProgress(
        {gatherer_ != nullptr ? "loading" : "checking", input_.FractionRead(), cells_});
  }

  const Context& context_;
  const Load& load_;
  const Target& target_;
  Input& input_;
  LineReader lines_;
  RowGatherer* const gatherer_;
  ParsedLine parsed_;
  uint64_t cells_ = 0;
  uint64_t skipped_ = 0;
  size_t unshown_bytes_ = 0;
  uint64_t data_lines_ = 0;  // Before the current one.
  // Each of these warnings is given once.
  bool warn_of_cr_ = false;
  bool warn_of_quotes_ = false;
  bool warn_of_mark_ = false;
  bool warn_of_encoding_ = false;
  bool warn_of_header_ = true;
};

class Loader {
 public:
  Loader(const Context& context, const Load& load, const Target& target)
      : context_(context), load_(load), target_(target) {}

  Result<uint64_t> Run() {
    if (load_.header_file) STELE_RETURN_IF_ERROR(ReadHeader(*load_.header_file));
    STELE_ASSIGN_OR_RETURN(const std::unique_ptr<Input> input, Open(load_.file));
    if (input->FractionRead()) STELE_RETURN_IF_ERROR(Check(*input));
    return Write(*input);
  }

 private:
  static constexpr std::string_view kNothingLoaded = "nothing was loaded";

  Result<std::unique_ptr<Input>> Open(const Text& file) const {
    return context_.source.At(file.offset, context_.host.OpenInput(file.text));
  }

  Status Error(const Text& file, uint64_t line, const Status& cause, std::string_view state) const {
    // The signal that cancels a statement also breaks off a read.
    const Status& shown = context_.host.cancelled() ? Cancelled() : cause;
    return context_.source.At(
        file.offset, Fail(shown.code(), "{}: {}; {}", Locate(file, line), shown.message(), state));
  }

  Status ReadHeader(const Text& file) {
    STELE_ASSIGN_OR_RETURN(const std::unique_ptr<Input> input, Open(file));
    LineReader lines(*input);
    Result<Layout> layout = ReadHeaderFile(load_, target_, lines);
    if (!layout.ok()) return Error(file, lines.line_number(), layout.status(), kNothingLoaded);
    header_ = std::move(*layout);
    return {};
  }

  Status Check(Input& input) const {
    Pass pass(context_, load_, target_, input, nullptr);
    Status status = pass.Run(header_);
    if (status.ok()) status = input.Rewind();
    return status.ok() ? status : Error(load_.file, pass.line(), status, kNothingLoaded);
  }

  Result<uint64_t> Write(Input& input) const {
    BufferedWriter writer = target_.table.NewWriter();
    RowGatherer gatherer(target_.schema, [&writer](const Mutation& mutation, uint64_t line) {
      return writer.Add(mutation, line);
    });
    Pass pass(context_, load_, target_, input, &gatherer);
    const Status read = pass.Run(header_);
    Status written = gatherer.Flush();
    if (written.ok()) written = writer.Flush();
    if (!written.ok()) {
      return Error(load_.file, writer.failed_tag().value_or(pass.line()), written,
                   "the lines before it were loaded, and perhaps some after it");
    }
    if (read.ok()) return pass.cells();
    return Error(load_.file, pass.line(), read,
                 pass.cells() == 0 ? std::string(kNothingLoaded)
                                   : fmt::format("the lines before it were loaded ({})",
                                                 Counted(pass.cells(), "cell")));
  }

  const Context& context_;
  const Load& load_;
  const Target& target_;
  std::optional<Layout> header_;  // From HEADER_FILE.
};

}  // namespace

Result<uint64_t> RunLoad(const Context& context, const Load& load) {
  STELE_ASSIGN_OR_RETURN(const Target target, context.Open(load.table));
  return Loader(context, load, target).Run();
}

}  // namespace stele::hql
