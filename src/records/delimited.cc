// CSV and TSV as records.
#include <simdjson.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "records/delimited_columns.h"
#include "records/field_names.h"
#include "records/formats.h"
#include "records/formula_guard.h"
#include "records/lined_text.h"
#include "records/text_pieces.h"

namespace stele::records {
namespace {

// Knows the header when it comes again, as it does in files that were joined.
class HeaderMatcher {
 public:
  enum class Match : uint8_t { kNo, kSame, kReordered };

  explicit HeaderMatcher(const DelimitedHead& survey) : dialect_(survey.dialect) {
    for (const std::string& field : survey.header) {
      names_.push_back(FoldName(field));
      shapes_ |= Shape(field);
    }
    sorted_ = names_;
    std::ranges::sort(sorted_);
  }

  Match Of(const DelimitedRow& row) const {
    // In a list of one column, the header's word may well be a value too.
    if (names_.size() == 1) return Match::kNo;
    if (!row.text.starts_with(kByteOrderMark)) return OfFields(row);
    // The mark hides an opening quote.
    RowReader reader(row.text.substr(kByteOrderMark.size()), row.line, dialect_);
    const DelimitedRow* unmarked = reader.Next();
    return unmarked == nullptr ? Match::kNo : OfFields(*unmarked);
  }

 private:
  // One bit, which is the same for all spellings of a name, and rules most values out at once.
  static uint64_t Shape(std::string_view field) {
    field = TrimName(field);
    if (field.empty() || (field[0] & 0x80) != 0) return 1;
    return uint64_t{1} << (ToUpper(field[0]) & 63);
  }

  Match OfFields(const DelimitedRow& row) const {
    if (row.fields.size() < names_.size()) return Match::kNo;
    const auto fields = std::span(row.fields).first(names_.size());
    const auto may_be_name = [this](std::string_view field) {
      return (Shape(field) & shapes_) != 0;
    };
    if (!std::ranges::all_of(fields, may_be_name) || row.Extent() != names_.size())
      return Match::kNo;
    std::vector<std::string> names;
    for (const std::string_view field : fields) {
      if (!std::ranges::binary_search(sorted_, names.emplace_back(FoldName(field))))
        return Match::kNo;
    }
    if (names == names_) return Match::kSame;
    std::ranges::sort(names);
    return names == sorted_ ? Match::kReordered : Match::kNo;
  }

  Dialect dialect_;
  std::vector<std::string> names_;  // Folded.
  std::vector<std::string> sorted_;
  uint64_t shapes_ = 0;
};

// What all the chunks of a file share.
struct DelimitedFile {
  const std::string name;
  const DelimitedHead survey;
  const DelimitedColumns columns;
  const Warn warn;
  const HeaderMatcher header{survey};
  std::atomic<bool> has_warned = false;
  std::atomic<bool> has_unguarded = false;
};

class DelimitedChunk final : public Chunk {
 public:
  DelimitedChunk(DelimitedFile& file, TextPiece piece) : file_(file), piece_(std::move(piece)) {}

  Status Parse(FieldSink& sink) override {
    is_utf8_ = simdjson::validate_utf8(piece_.text.view());
    fields_.resize(file_.columns.names.size());
    RowReader reader(piece_.text.view(), piece_.line, file_.survey.dialect);
    while (const DelimitedRow* row = reader.Next()) STELE_RETURN_IF_ERROR(ParseRow(*row, sink));
    return {};
  }

  std::string_view header() const override { return file_.survey.header_text; }

 private:
  Status ParseRow(const DelimitedRow& row, FieldSink& sink) {
    // Nothing tells where such a record was meant to end, so no later one can be trusted.
    if (row.unclosed) return UnclosedQuote(file_.name, row, file_.survey.dialect);
    if (IsBlank(row)) return {};
    if (const auto match = file_.header.Of(row);
        match != HeaderMatcher::Match::kNo && !IsMarkedAsData(row)) {
      return PassHeader(row, match);
    }
    RawRecord record{{file_.name, row.line, row.text}};
    if (const Status fault = Check(row); !fault.ok())
      return sink.Reject(record.origin, fault.message());

    const DelimitedColumns& columns = file_.columns;
    size_t count = 0;
    for (size_t i = 0; i < fields_.size(); ++i) {
      const std::string_view value = columns.has_guards ? Unguard(row.fields[i]) : row.fields[i];
      if (i == columns.row) {
        record.row = value;
      } else if (!value.empty() || (columns.has_empty_values && row.IsQuotedEmpty(i))) {
        Field& field = fields_[count++];
        field.family = columns.names[i].family;
        field.qualifier = columns.names[i].qualifier;
        field.value = value;
      }
    }
    record.fields = std::span(fields_).first(count);
    return sink.Take(record);
  }

  std::string_view Unguard(std::string_view field) {
    const std::string_view value = Unguarded(field);
    if (value.size() < field.size() && !file_.has_unguarded.exchange(true)) {
      file_.warn(
          fmt::format("{}: the apostrophes that an export puts before formulas are taken off; "
                      "--exact keeps them",
                      file_.name));
    }
    return value;
  }

  bool IsBlank(const DelimitedRow& row) const {
    if (row.Extent() > 0 || row.stray || row.fields.size() > kMaxColumns) return false;
    // In an export, even a key and a value of spaces are data.
    const std::optional<size_t> key = file_.columns.row;
    return !key || row.fields.size() < std::max<size_t>(fields_.size(), 2) ||
           row.fields[*key].empty();
  }

  // An export quotes a value that reads as kRowField, and never that name in its header.
  bool IsMarkedAsData(const DelimitedRow& row) const {
    return file_.columns.has_empty_values &&
           CountByte(row.text, '"') > CountByte(file_.survey.header_text, '"');
  }

  Status PassHeader(const DelimitedRow& row, HeaderMatcher::Match match) {
    if (match == HeaderMatcher::Match::kReordered) {
      return Invalid(
          "{}:{}: the header comes again in another order; import the parts as files of their own",
          file_.name, row.line);
    }
    if (!file_.has_warned.exchange(true)) {
      file_.warn(fmt::format("{}: lines that repeat the header are skipped", file_.name));
    }
    return {};
  }

  Status Check(const DelimitedRow& row) const {
    if (!is_utf8_ && !simdjson::validate_utf8(row.text)) {
      return Invalid("the text is not UTF-8; give --encoding, such as windows-1252");
    }
    if (row.stray) return StrayQuote(row, *row.stray);
    const size_t count = row.fields.size();
    const size_t wanted = fields_.size();
    if (count == wanted) return {};
    if (count > wanted && count <= file_.survey.padded_fields) {
      if (row.Extent() <= wanted) return {};
      return Invalid("field {} has a value, but the header names only {}", row.Extent(), wanted);
    }
    return Invalid("the record has {}{}, and {} {}{}", count > kMaxColumns ? "over " : "",
                   Counted(std::min(count, kMaxColumns), "field"),
                   file_.survey.header_line == 0 ? "most have" : "the header has", wanted,
                   Advice(row));
  }

  std::string Advice(const DelimitedRow& row) const {
    const char separator = file_.survey.dialect.separator;
    if (row.fields.size() < fields_.size()) {
      const uint64_t header = file_.survey.header_line;
      if (header == 0 || row.line > header + 1) return "";
      return fmt::format("; if line {} is a title, give --key or --header-line", header);
    }
    return fmt::format("; a value with {} in it needs quotes, or see --separator and --header-line",
                       Quoted({&separator, 1}));
  }

  Status StrayQuote(const DelimitedRow& row, std::string_view stray) const {
    const std::string_view before = row.text.substr(0, row.text.size() - stray.size());
    const uint64_t lines = CountByte(before, file_.survey.dialect.line_end);
    return Invalid(
        "{}text follows a closing quote, at {}; inside quotes a quote is written \"\"{}, and "
        "--no-quotes makes all quotes data",
        lines == 0 ? "" : fmt::format("a quote may not be closed: {} on, ", Counted(lines, "line")),
        Quoted(stray.substr(0, 20)), before.ends_with('\\') ? ", not \\\"" : "");
  }

  DelimitedFile& file_;
  const TextPiece piece_;
  bool is_utf8_ = false;
  std::vector<Field> fields_;  // Room for one of each column.
};

class DelimitedSource final : public ChunkSource, public LinedText {
 public:
  explicit DelimitedSource(std::unique_ptr<Input> input) : pieces_(std::move(input)) {}

  Status Start(const ReadOptions& options, const Outline* first) {
    const std::string& name = pieces_.input().name();
    const auto lines = [](std::string_view text) { return text.find_last_of("\r\n") + 1; };
    STELE_RETURN_IF_ERROR(pieces_.Fill(lines).status());
    if (pieces_.is_overlong()) return Overlong();
    STELE_ASSIGN_OR_RETURN(DelimitedHead survey,
                           SurveyRows(name, pieces_.rest(), pieces_.has_ended(), options, first));
    STELE_ASSIGN_OR_RETURN(DelimitedColumns columns, NameColumns(name, survey, options, first));
    pieces_.Take(survey.data_offset, survey.dialect.line_end);
    file_.reset(new DelimitedFile{name, std::move(survey), std::move(columns), options.warn});
    return {};
  }

  const Outline& outline() const override { return file_->columns.outline; }
  std::optional<double> FractionRead() const override { return pieces_.input().FractionRead(); }

  LinedText* lined_text() override { return this; }
  Body body() const override {
    return {file_->survey.dialect, file_->survey.data_offset, pieces_.line()};
  }
  void JumpTo(std::unique_ptr<Input> rest, uint64_t line) override {
    pieces_ = TextPieces(std::move(rest), line);
  }

  Result<std::unique_ptr<Chunk>> Next() override {
    const Dialect& dialect = file_->survey.dialect;
    const auto rows = [&dialect](std::string_view text) { return WholeRowBytes(text, dialect); };
    STELE_ASSIGN_OR_RETURN(const size_t bytes, pieces_.Fill(rows));
    if (bytes > 0) {
      return std::make_unique<DelimitedChunk>(*file_, pieces_.Take(bytes, dialect.line_end));
    }
    if (!pieces_.is_overlong()) return nullptr;
    RowReader reader(pieces_.rest(), pieces_.line(), dialect);
    const DelimitedRow* row = reader.Next();
    return row->unclosed ? UnclosedQuote(file_->name, *row, dialect) : Overlong();
  }

 private:
  Status Overlong() const {
    return Invalid("{}:{}: the record is over the limit of {} MiB", pieces_.input().name(),
                   pieces_.line(), kMaxRecordBytes >> 20);
  }

  TextPieces pieces_;
  std::unique_ptr<DelimitedFile> file_;
};

}  // namespace

Result<std::unique_ptr<ChunkSource>> OpenDelimited(std::unique_ptr<Input> input,
                                                   const ReadOptions& options,
                                                   const Outline* first) {
  auto source = std::make_unique<DelimitedSource>(std::move(input));
  STELE_RETURN_IF_ERROR(source->Start(options, first));
  return std::unique_ptr<ChunkSource>(std::move(source));
}

}  // namespace stele::records
