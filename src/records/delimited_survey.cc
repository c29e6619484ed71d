#include "records/delimited_survey.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>
#include <span>

#include "base/errors.h"
#include "base/text.h"
#include "hqltext/utf8.h"
#include "records/field_names.h"
#include "records/text_pieces.h"

namespace stele::records {
namespace {

constexpr size_t kSampleRows = 100;
constexpr std::string_view kSeparators = ",\t;|";

// A row that is not blank.
struct SampleRow {
  std::string_view text;
  uint64_t line = 0;
  std::vector<std::string> fields;  // Up to the last that is not blank.
  size_t count = 0;                 // With the blank ones after that.
  size_t filled = 0;                // How many are not blank.
  bool is_broken = false;           // By its quotes.
  Status unclosed;
};
using Sample = std::span<const SampleRow>;

// The text as one separator would have it.
struct Reading {
  Dialect dialect;
  std::vector<SampleRow> rows;
  size_t header = 0;         // In `rows`.
  size_t known_names = 0;    // In the header.
  size_t agreeing_rows = 0;  // With the header's number of fields, and itself among them.
  bool is_doubtful = false;  // The first row could be the header too.

  uint64_t header_line() const { return rows[header].line; }
  bool splits() const { return rows[header].count > 1; }
  size_t table_rows() const { return rows.size() - header; }
  // Not if a few values of one column happen to hold the separator.
  bool is_plausible() const {
    return !rows.empty() && splits() &&
           (header == 0 || (agreeing_rows > 1 && 2 * agreeing_rows > table_rows()));
  }
  // It explains every row below its header, and no fewer than `other`, which does not.
  bool IsTidierThan(const Reading& other) const {
    return agreeing_rows == table_rows() && other.agreeing_rows < other.table_rows() &&
           agreeing_rows >= other.agreeing_rows;
  }
  bool Beats(const Reading& other) const {
    if (known_names != other.known_names) return known_names > other.known_names;
    if (splits() != other.splits()) return splits();
    // A separator in a title explains none of the rows below it.
    if ((agreeing_rows > 1) != (other.agreeing_rows > 1)) return agreeing_rows > 1;
    if (IsTidierThan(other) || other.IsTidierThan(*this)) return IsTidierThan(other);
    return header_line() <= other.header_line() && agreeing_rows >= other.agreeing_rows &&
           (header_line() < other.header_line() || agreeing_rows > other.agreeing_rows);
  }
};

bool IsNumber(std::string_view field) {
  return std::ranges::any_of(field, IsDigit) &&
         field.find_first_not_of("0123456789+-.,:/ ") == std::string_view::npos;
}

// No name is one, though it may be a year or a date.
bool IsFraction(std::string_view field) {
  const size_t point = field.find('.');
  return point != std::string_view::npos && ParseInteger(field.substr(0, point)) &&
         field.size() > point + 3 && std::ranges::all_of(field.substr(point + 1), IsDigit);
}

// The commonest value of `measure`, and the greater of two that are as common.
template <typename Measure>
size_t Commonest(Sample rows, Measure measure) {
  std::map<size_t, size_t, std::greater<>> counts;
  for (const SampleRow& row : rows) ++counts[measure(row)];
  return std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; })->first;
}

class HeadSurveyor {
 public:
  HeadSurveyor(const std::string& name, std::string_view text, bool is_whole,
               const ReadOptions& options, const Outline* first)
      : name_(name), whole_(text), text_(text), is_whole_(is_whole), options_(options) {
    for (const std::string& field : options.named_fields) known_.insert(FoldName(field));
    if (first != nullptr) {
      for (const FieldName& field : first->names) known_.insert(FoldName(field.qualifier));
    }
    known_.erase("");
    dialect_.quotes = !options.no_quotes;
    const size_t end = text.find_first_of("\r\n");
    const size_t after = text.find_first_not_of('\r', end);
    if (end != std::string_view::npos && (after == std::string_view::npos || text[after] != '\n'))
      dialect_.line_end = '\r';
  }

  Result<DelimitedHead> Run() {
    std::optional<char> separator = TakeSeparatorLine();
    if (options_.separator) separator = options_.separator;
    if (separator &&
        ((*separator == '"' && dialect_.quotes) || separator == '\n' || separator == '\r')) {
      return Invalid("{} cannot separate fields", Quoted({&*separator, 1}));
    }
    while (line_ < options_.header_line.value_or(0) && !text_.empty()) SkipLine();
    STELE_ASSIGN_OR_RETURN(Reading reading, Choose(separator));
    if (IsSpaced(reading)) {
      dialect_.spaced = true;
      reading = Read(reading.dialect.separator);
      if (reading.rows.empty()) return NoRows();
      options_.warn(fmt::format(
          "{}: a space follows every separator, so spaces around fields are dropped", name_));
    }
    if (!lacks_header()) {
      STELE_RETURN_IF_ERROR(Check(reading));
      WarnOfHeader(reading);
    }
    DelimitedHead survey = Conclude(reading);
    if (options_.names) STELE_RETURN_IF_ERROR(GiveNames(*options_.names, reading, survey));
    NoteValues(reading, survey);
    return survey;
  }

 private:
  bool lacks_header() const { return options_.names && !options_.header_line; }

  Status NoRows() const {
    return Invalid("{} has no {}{}", name_, lacks_header() ? "record" : "header",
                   is_whole_ ? "" : fmt::format(" in its first {} KiB", whole_.size() >> 10));
  }

  void SkipLine() {
    text_.remove_prefix(std::min(text_.find(dialect_.line_end), text_.size() - 1) + 1);
    ++line_;
  }

  // Excel's "sep=;".
  std::optional<char> TakeSeparatorLine() {
    std::string_view line = text_.substr(0, text_.find_first_of("\r\n"));
    if (line.size() > 2 && line.starts_with('"') && line.ends_with('"')) {
      line = line.substr(1, line.size() - 2);
    }
    constexpr std::string_view kMark = "sep=";
    if (line.size() <= kMark.size() || !EqualsIgnoringCase(line.substr(0, kMark.size()), kMark) ||
        line.find_first_not_of(line.back(), kMark.size()) != std::string_view::npos) {
      return std::nullopt;
    }
    SkipLine();
    return line.back();
  }

  Result<Reading> Choose(std::optional<char> separator) const {
    const char usual = separator.value_or(options_.format == Format::kTsv ? '\t' : ',');
    std::vector<Reading> readings = {Read(usual)};
    if (readings[0].rows.empty()) return NoRows();
    if (separator || (usual == '\t' && readings[0].splits())) return std::move(readings[0]);
    for (const char other : kSeparators) {
      if (other == usual) continue;
      Reading reading = Read(other);
      if (reading.is_plausible()) readings.push_back(std::move(reading));
    }
    Reading* best = readings.data();
    for (Reading& reading : readings) {
      if (reading.Beats(*best)) best = &reading;
    }
    for (const Reading& rival : readings) {
      if (&rival == best || best->Beats(rival)) continue;
      return Invalid("{}: fields could be separated by {} or by {}; give --separator", name_,
                     Quoted({&best->dialect.separator, 1}), Quoted({&rival.dialect.separator, 1}));
    }
    return std::move(*best);
  }

  Reading Read(char separator) const {
    Reading reading{dialect_};
    reading.dialect.separator = separator;
    RowReader reader(text_, line_, reading.dialect);
    const DelimitedRow* row = nullptr;
    while (reading.rows.size() < kSampleRows && (row = reader.Next()) != nullptr) {
      if (!is_whole_ && row->text.end() == text_.end() && !reading.rows.empty()) break;
      const auto fields = std::span(row->fields).first(row->Extent());
      // A blank row of a spreadsheet is blank whichever separator is being tried.
      if (fields.empty() || row->text.find_first_not_of(",\t;| ") == std::string_view::npos)
        continue;
      SampleRow& kept = reading.rows.emplace_back(
          SampleRow{row->text, row->line, {fields.begin(), fields.end()}, row->fields.size()});
      for (const std::string_view field : fields) kept.filled += TrimName(field).empty() ? 0 : 1;
      kept.is_broken = row->stray || row->unclosed;
      if (row->unclosed) kept.unclosed = UnclosedQuote(name_, *row, reading.dialect);
    }
    if (reading.rows.empty()) return reading;
    if (!options_.header_line && !options_.names) FindHeader(reading);
    const SampleRow& header = reading.rows[reading.header];
    const size_t given = options_.names ? options_.names->size() : 0;
    reading.known_names = !options_.names ? KnownNames(header) : header.count == given ? given : 0;
    for (const SampleRow& each : Sample(reading.rows).subspan(reading.header)) {
      const bool fits = each.count >= header.fields.size() && each.fields.size() <= header.count;
      if (fits && !each.is_broken && each.count > 1) ++reading.agreeing_rows;
    }
    return reading;
  }

  size_t KnownNames(const SampleRow& row) const {
    if (known_.empty()) return 0;
    std::set<std::string> found;
    for (const std::string& field : row.fields) {
      if (std::string name = FoldName(field); known_.contains(name)) found.insert(std::move(name));
    }
    return found.size();
  }

  // A title is a row above the header that is narrower than the table.
  void FindHeader(Reading& reading) const {
    const Sample rows = reading.rows;
    const auto extent = [](const SampleRow& row) { return row.fields.size(); };
    const Sample table(
        std::ranges::find_if(rows, [](const SampleRow& row) { return row.filled > 1; }),
        rows.end());
    const size_t width = Commonest(table.size() > 1 ? table : rows, extent);
    const auto is_narrow = [&](const SampleRow& row) { return extent(row) < width; };
    const auto wide = static_cast<size_t>(std::ranges::find_if_not(rows, is_narrow) - rows.begin());

    // The names that the user or the first file has given outweigh any shape.
    std::pair<size_t, bool> best_score;
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::pair score(KnownNames(rows[i]), i == wide);
      if (score.first == 0 || score <= best_score) continue;
      best_score = score;
      reading.header = i;
    }
    if (best_score.first > 0) return;

    // A narrow row of several fields may instead be a header that lacks a name.
    reading.header = wide;
    if (wide == 0) return;
    const SampleRow& above = rows[wide - 1];
    if (above.filled == 1 || above.text.starts_with('#') || above.line + 1 < rows[wide].line)
      return;
    if (std::ranges::any_of(above.fields, IsNumber)) return;
    if (std::ranges::any_of(rows[wide].fields, IsNumber)) {
      reading.header = wide - 1;
    } else {
      reading.is_doubtful = true;
    }
  }

  // As in "a, b, c", in the header and in the rows alike. A row may lack the space before a quote.
  static bool IsSpaced(const Reading& reading) {
    const Sample rows = Sample(reading.rows).subspan(reading.header);
    const char separator = reading.dialect.separator;
    const auto is_spaced = [&](const SampleRow& row) {
      bool quoted = false;
      for (size_t i = 0; i + 1 < row.text.size(); ++i) {
        quoted = quoted != (row.text[i] == '"');
        const char next = row.text[i + 1];
        const bool is_excused = next == separator || (next == '"' && &row != rows.data());
        if (!quoted && row.text[i] == separator && next != ' ' && !is_excused) return false;
      }
      return true;
    };
    const auto is_split = [](const SampleRow& row) { return row.filled > 1; };
    return separator != ' ' && is_split(rows[0]) &&
           std::ranges::any_of(rows.subspan(1), is_split) && std::ranges::all_of(rows, is_spaced);
  }

  bool IsGuessed(const Reading& reading) const {
    return !options_.header_line && reading.known_names == 0;
  }

  Status Check(const Reading& reading) const {
    const SampleRow& header = reading.rows[reading.header];
    STELE_RETURN_IF_ERROR(header.unclosed);
    const auto fail = [&](std::string_view reason) {
      return Invalid("{}:{}: {}", name_, header.line, reason);
    };
    if (options_.header_line && header.line != *options_.header_line) {
      return Invalid("{}:{}: --header-line names a line with no header", name_,
                     *options_.header_line);
    }
    // A table's own qualifier may hold one.
    if (header.text.find('\0') != std::string_view::npos && header.fields.front() != kRowField) {
      return fail("the header holds NUL, so this is no text, or needs --encoding");
    }
    if (!hql::IsUtf8(header.text)) {
      return fail("the header is not UTF-8; give --encoding, such as windows-1252");
    }
    if (header.is_broken) {
      return fail("the header has text after a closing quote; see --separator and --no-quotes");
    }
    if (header.count > kMaxColumns || (!is_whole_ && header.text.end() == text_.end())) {
      return fail(
          fmt::format("the header is over the limit of {} fields, or is cut off", kMaxColumns));
    }
    if (IsGuessed(reading) && std::ranges::any_of(header.fields, IsFraction)) {
      return fail(fmt::format(
          "{} looks like data. If there is no header, give --names a,b,c or --no-header, and if "
          "this is it, --header-line {}",
          Quoted(header.text), header.line));
    }
    if (!reading.is_doubtful) return {};
    const SampleRow& above = reading.rows[reading.header - 1];
    return fail(fmt::format(
        "this line of {} fields could be the header, or line {} with its {}; give --header-line",
        header.fields.size(), above.line, above.fields.size()));
  }

  void WarnOfHeader(const Reading& reading) const {
    const SampleRow& header = reading.rows[reading.header];
    if (reading.header > 0) {
      options_.warn(fmt::format(
          "{}: the header is taken to be line {}, and the title {}{} above it is skipped; "
          "--header-line says otherwise",
          name_, header.line, Quoted(reading.rows[0].text),
          reading.header > 1 ? fmt::format(" with {} more", reading.header - 1) : ""));
    }
    if (IsGuessed(reading) && std::ranges::any_of(header.fields, IsNumber)) {
      options_.warn(
          fmt::format("{}:{}: {} is taken for the header, though it looks like data; if "
                      "there is none, give --names a,b,c or --no-header",
                      name_, header.line, Quoted(header.text)));
    }
  }

  DelimitedHead Conclude(const Reading& reading) const {
    if (lacks_header()) {
      return {.dialect = reading.dialect, .data_offset = whole_.size() - text_.size()};
    }
    const SampleRow& header = reading.rows[reading.header];
    return {.dialect = reading.dialect,
            .header_line = header.line,
            .header_text = std::string(header.text),
            .header = header.fields,
            .padded_fields = header.count,
            .data_offset = static_cast<size_t>(header.text.end() - whole_.begin())};
  }

  // Fields past the names are left with none, like those of a header.
  Status GiveNames(const std::vector<std::string>& names, const Reading& reading,
                   DelimitedHead& survey) const {
    const size_t width = Commonest(reading.rows, [](const SampleRow& row) { return row.count; });
    if (width > kMaxColumns) return Invalid("{}: rows have over {} fields", name_, kMaxColumns);
    if (names.size() > width) {
      return Invalid("{}: --names has {} names, and the rows have {}; see --separator", name_,
                     names.size(), Counted(width, "field"));
    }
    if (const SampleRow& first = reading.rows.front();
        lacks_header() && first.filled == 1 &&
        Commonest(reading.rows, std::mem_fn(&SampleRow::filled)) > 2) {
      options_.warn(
          fmt::format("{0}:{1}: {2} is taken for a record; if it is a title, give --names and "
                      "--header-line {1}",
                      name_, first.line, Quoted(first.text)));
    }
    survey.header = names;
    survey.header.resize(width);
    for (size_t i = 0; names.empty() && i < width; ++i) {
      survey.header[i] = fmt::format("column_{}", i + 1);
    }
    return {};
  }

  void NoteValues(const Reading& reading, DelimitedHead& survey) const {
    survey.has_values.resize(survey.header.size());
    // One row with a blank field too many may hold an unquoted separator. All rows will not.
    std::optional<size_t> fewest;
    for (const SampleRow& row :
         Sample(reading.rows).subspan(lacks_header() ? 0 : reading.header + 1)) {
      fewest = std::min(row.count, fewest.value_or(row.count));
      for (size_t i = 0; i < std::min(row.fields.size(), survey.header.size()); ++i) {
        if (!row.fields[i].empty()) survey.has_values[i] = true;
      }
    }
    survey.padded_fields =
        std::min(std::max(survey.padded_fields, fewest.value_or(0)), kMaxColumns);
  }

  const std::string& name_;
  const std::string_view whole_;
  std::string_view text_;  // From `line_` on.
  uint64_t line_ = 1;
  const bool is_whole_;
  const ReadOptions& options_;
  std::set<std::string> known_;  // Folded.
  Dialect dialect_;              // But for its separator.
};

}  // namespace

Result<DelimitedHead> SurveyRows(const std::string& name, std::string_view text, bool is_whole,
                                 const ReadOptions& options, const Outline* first) {
  return HeadSurveyor(name, text, is_whole, options, first).Run();
}

Status UnclosedQuote(std::string_view name, const DelimitedRow& row, const Dialect& dialect) {
  const std::string_view quoted = row.unclosed.value_or("");
  const std::string_view before = row.text.substr(0, row.text.size() - quoted.size());
  return Invalid(
      "{}:{}: the quote that opens {} is not closed; if quotes are data, give --no-quotes", name,
      row.line + CountByte(before, dialect.line_end), Quoted(quoted.substr(0, 20)));
}

}  // namespace stele::records
