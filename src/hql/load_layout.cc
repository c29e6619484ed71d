#include "hql/load_layout.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "hql/text.h"
#include "hql/unpack.h"

namespace stele::hql {
namespace {

constexpr size_t kMaxFields = 1'000'000;

using std::string_view_literals::operator""sv;
using Names = std::vector<std::string_view>;

std::string_view WithoutCr(std::string_view line) {
  return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
}

// Empty at the end of the input.
Result<std::string_view> FirstLine(LineReader& lines) {
  STELE_ASSIGN_OR_RETURN(const std::span<char> bytes, lines.Peek());
  const std::string_view line(bytes.data(), bytes.size());
  const bool wide_mark = line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff");
  const bool wide_hash = line.starts_with("#\0"sv) || line.starts_with("\0#\0"sv);
  if (wide_hash || (wide_mark && line.find('\0') != std::string_view::npos)) {
    return Invalid("the file is in UTF-16 or UTF-32; save it as UTF-8");
  }
  if (const std::optional<std::string_view> kind = BinaryKind(line)) {
    return Invalid("the file is {}; LOAD DATA reads text: plain, gzip or zstd", *kind);
  }
  return line;
}

// For a first line that does not split as it should.
std::string_view SeparatorHint(std::string_view line, char separator) {
  if (WithoutCr(line).find('\r') != std::string_view::npos) {
    return "; lines must end with LF or CR LF, not with CR alone";
  }
  if (line.find(separator) != std::string_view::npos) return "";
  return separator == '\t' ? "; fields are separated by tabs unless FS says otherwise"
                           : "; it has no FS character";
}

Result<Names> SplitHeader(std::string_view line, char separator) {
  line = WithoutCr(line.substr(line.starts_with('#') ? 1 : 0));
  if (line.find('\r') != std::string_view::npos) {
    return Invalid("the header holds a CR{}", SeparatorHint(line, separator));
  }
  Names names;
  for (size_t start = 0; start <= line.size();) {
    if (names.size() == kMaxFields) return Invalid("a header has at most {} fields", kMaxFields);
    const size_t end = std::min(line.find(separator, start), line.size());
    names.push_back(TrimBlanks(line.substr(start, end - start)));
    start = end + 1;
  }
  while (!names.empty() && names.back().empty()) names.pop_back();
  return names;
}

bool IsStandardHeader(const Names& names) {
  const size_t row = !names.empty() && names[0] == "timestamp" ? 1 : 0;
  return names.size() == row + 3 && (names[row] == "row" || names[row] == "rowkey") &&
         (names[row + 1] == "column" || names[row + 1] == "columnkey") && names[row + 2] == "value";
}

Result<size_t> FindField(const Names& names, const Text& name) {
  const auto found = std::ranges::find(names, name.text);
  if (found == names.end()) return Invalid("the header has no field {}", Quoted(name.text));
  return static_cast<size_t>(found - names.begin());
}

Status FindKeyAndTimestamp(const Load& load, const Names& names, Layout& layout) {
  for (const Load::KeyField& part : load.key_fields) {
    STELE_ASSIGN_OR_RETURN(const size_t field, FindField(names, part.name));
    layout.key.push_back({field, part});
  }
  if (load.timestamp_field) {
    STELE_ASSIGN_OR_RETURN(layout.timestamp_field, FindField(names, *load.timestamp_field));
  }
  return {};
}

Result<Layout> CellLayout(const Load& load, const Names& names) {
  Layout layout{.field_count = names.size()};
  STELE_RETURN_IF_ERROR(FindKeyAndTimestamp(load, names, layout));
  const size_t row = names.size() - 3;
  if (layout.key.empty()) layout.key.push_back({row});
  if (row > 0 && !layout.timestamp_field) layout.timestamp_field = 0;
  if (layout.key.size() == 1 && layout.key[0].field == row &&
      layout.timestamp_field == (row > 0 ? std::optional<size_t>(0) : std::nullopt)) {
    return layout;
  }
  return Invalid("with a cell on each line, the key and the timestamp cannot be other fields");
}

Result<Layout> RowLayout(const Load& load, const Target& target, const Names& names) {
  Layout layout{.cell_per_line = false, .field_count = names.size()};
  STELE_RETURN_IF_ERROR(FindKeyAndTimestamp(load, names, layout));
  if (layout.key.empty()) layout.key.emplace_back();
  std::vector<bool> stored(names.size(), true);
  if (layout.timestamp_field) stored[*layout.timestamp_field] = false;
  for (const Layout::KeyPart& part : layout.key) stored[part.field] = load.store_key_fields;

  for (size_t field = 0; field < names.size(); ++field) {
    if (!stored[field]) continue;
    const ColumnName column(names[field]);
    if (const Family* family = target.schema.FindFamily(column.family)) {
      std::string qualifier(column.qualifier.value_or(""));
      layout.columns.push_back({field, family, std::string(Unescape(qualifier, load))});
    } else if (!load.ignore_unknown_families) {
      return target.UnknownFamily(column.family);
    }
  }
  return layout;
}

Result<Layout> ShapeOfHeader(const Load& load, const Target& target, std::string_view line) {
  STELE_ASSIGN_OR_RETURN(const Names names, SplitHeader(line, load.separator));
  if (IsStandardHeader(names)) return CellLayout(load, names);
  if (load.single_cell_format) {
    return Invalid("with SINGLE_CELL_FORMAT, the header must be [timestamp] row column value");
  }
  if (names.size() < (load.store_key_fields ? 1 : 2)) {
    return Invalid("the header {} names no column beside the key{}", Quoted(WithoutCr(line)),
                   SeparatorHint(line, load.separator));
  }
  return RowLayout(load, target, names);
}

Result<Layout> LayoutOfHeader(const Load& load, const Target& target, std::string_view line) {
  STELE_ASSIGN_OR_RETURN(Layout layout, ShapeOfHeader(load, target, line));
  layout.header = WithoutCr(line);
  layout.padded = layout.header.ends_with(load.separator);
  return layout;
}

Result<Layout> LayoutOfData(const Load& load, std::string_view line) {
  if (line.starts_with("\"#")) return Invalid("the header is in quotes{}", kQuotesAdvice);
  if (!load.key_fields.empty() || load.timestamp_field) {
    return Invalid("ROW_KEY_COLUMN and TIMESTAMP_COLUMN need a header line, which starts with #");
  }
  auto count = static_cast<size_t>(std::ranges::count(line, load.separator)) + 1;
  if (DeleteMarker(WithoutCr(line.substr(line.rfind(load.separator) + 1)))) --count;
  if (count == 3) return CellLayout(load, {"row", "column", "value"});
  if (count == 4) return CellLayout(load, {"timestamp", "row", "column", "value"});
  return Invalid("without a header line, which starts with #, a line needs 3 or 4 fields, not {}{}",
                 count, SeparatorHint(line, load.separator));
}

bool IsHeader(const Load& load, std::string_view line) {
  if (!line.starts_with('#')) return false;
  return !load.single_cell_format || CellHeaderFields(line, load.separator);
}

}  // namespace

Result<Layout> ReadLayout(const Load& load, const Target& target, LineReader& lines) {
  STELE_ASSIGN_OR_RETURN(const std::string_view line, FirstLine(lines));
  if (line.empty()) return Layout();
  if (!IsHeader(load, line)) {
    STELE_ASSIGN_OR_RETURN(Layout layout, LayoutOfData(load, line));
    STELE_RETURN_IF_ERROR(FitLineEnds(lines, layout));
    return layout;
  }
  STELE_ASSIGN_OR_RETURN(Layout layout, LayoutOfHeader(load, target, line));
  // A dump prints CR as it is, has a cell on each line, and ends its header with LF alone.
  layout.crlf = !layout.cell_per_line || line.ends_with('\r');
  lines.Advance();
  return layout;
}

Result<Layout> ReadHeaderFile(const Load& load, const Target& target, LineReader& header) {
  STELE_ASSIGN_OR_RETURN(const std::string_view line, FirstLine(header));
  if (line.empty()) return Invalid("the header file is empty");
  return LayoutOfHeader(load, target, line);
}

Status FitLineEnds(LineReader& lines, Layout& layout) {
  STELE_RETURN_IF_ERROR(FirstLine(lines).status());
  const std::string_view text = lines.buffered();
  const auto is_bare_lf = [](char before, char c) { return c == '\n' && before != '\r'; };
  layout.crlf = !layout.cell_per_line || std::ranges::adjacent_find(text, is_bare_lf) == text.end();
  return {};
}

std::optional<size_t> CellHeaderFields(std::string_view line, char separator) {
  const Result<Names> names = SplitHeader(line, separator);
  if (!names.ok() || !IsStandardHeader(*names)) return std::nullopt;
  return names->size();
}

std::optional<Change::Kind> DeleteMarker(std::string_view field) {
  if (field == "DELETE_ROW") return Change::Kind::kDeleteRow;
  if (field == "DELETE_COLUMN_FAMILY") return Change::Kind::kDeleteFamily;
  if (field == "DELETE_CELL") return Change::Kind::kDeleteCell;
  if (field == "DELETE_CELL_VERSION") return Change::Kind::kDeleteVersion;
  return std::nullopt;
}

std::string_view Unescape(std::span<char> text, const Load& load) {
  return load.escaped ? Unescape(text, load.separator) : std::string_view(text.data(), text.size());
}

std::string_view Unescape(std::span<char> text, char separator) {
  const std::string_view whole(text.data(), text.size());
  size_t kept = whole.find('\\');
  if (kept == std::string_view::npos) return whole;
  for (size_t i = kept; i < text.size(); ++i) {
    char byte = text[i];
    const char letter = byte == '\\' && i + 1 < text.size() ? text[i + 1] : '?';
    if (letter == '\\' || letter == 'n' || letter == '0' || (letter == 't' && separator == '\t')) {
      if (letter == 'n') byte = '\n';
      if (letter == 't') byte = '\t';
      if (letter == '0') byte = '\0';
      ++i;
    }
    text[kept++] = byte;
  }
  return whole.substr(0, kept);
}

}  // namespace stele::hql
