#include "exporter/row_format.h"

#include <algorithm>
#include <utility>

#include "base/base64.h"
#include "base/errors.h"
#include "base/text.h"
#include "hqltext/cell_writer.h"
#include "hqltext/utf8.h"
#include "hqltext/value_text.h"
#include "model/row_access.h"
#include "records/field_names.h"
#include "records/formats.h"
#include "records/formula_guard.h"

namespace stele::exporter {
namespace {

// The kinds of byte that make a field need a closer look.
enum ByteKind : uint8_t { kNotAscii = 1, kEscapedInJson = 2, kQuotedInCsv = 4 };

uint8_t KindsIn(std::string_view text) {
  uint8_t kinds = 0;
  // Without a table or a branch, so that it is vectorised.
  for (const char c : text) {
    const auto byte = static_cast<uint8_t>(c);
    kinds |= (byte >> 7) | (byte < ' ' ? kEscapedInJson | kQuotedInCsv : 0) |
             (byte == '"' ? kEscapedInJson | kQuotedInCsv : 0) |
             (byte == '\\' ? kEscapedInJson : 0) | (byte == ',' ? kQuotedInCsv : 0) |
             (byte == ';' ? kQuotedInCsv : 0) | (byte == '|' ? kQuotedInCsv : 0);
  }
  return kinds;
}

// As records::kRowField says.
bool GoesByQualifier(std::string_view family, std::string_view qualifier) {
  return family == records::kMainFamily && !qualifier.empty() && qualifier != records::kRowField &&
         qualifier.find(':') == std::string_view::npos;
}

// Without quotes, a row that has such a field could be taken for the header.
bool ReadsAsRowField(std::string_view field, uint8_t kinds) {
  if ((kinds & kNotAscii) != 0) field = records::TrimName(field);
  return field.size() == records::kRowField.size() && EqualsIgnoringCase(field, records::kRowField);
}

std::string FullName(std::string_view family, std::string_view qualifier) {
  return std::string(family).append(":").append(qualifier);
}

// Calls `use` with the first version of each column, and returns how many columns have more.
template <typename Use>
uint64_t ForEachColumn(const Row& row, Use use) {
  uint64_t versioned = 0;
  size_t version = 0;
  Cell last;
  for (const Cell& cell : row) {
    version = cell.qualifier == last.qualifier && cell.family == last.family ? version + 1 : 0;
    if (version == 0) use(cell);
    if (version == 1) ++versioned;
    last = cell;
  }
  return versioned;
}

class StringOutput final : public hql::Output {
 public:
  explicit StringOutput(std::string& text) : text_(text) {}

  Status Write(std::string_view bytes) override {
    text_ += bytes;
    return {};
  }
  Status Close() override { return {}; }

 private:
  std::string& text_;
};

class DumpFormat final : public RowFormat {
 public:
  explicit DumpFormat(const TableSchema& schema) : schema_(schema) {}

  std::string Header() const override {
    std::string text;
    STELE_CHECK(Write({}, /*header=*/true, text).ok());
    return text;
  }
  Status Append(std::span<const Row> rows, std::string& text) const override {
    return Write(rows, /*header=*/false, text);
  }
  size_t TextBytes(const Row& row) const override {
    return RowFormat::TextBytes(row) + row.size() * row.key().size();
  }

 private:
  Status Write(std::span<const Row> rows, bool header, std::string& text) const {
    StringOutput output(text);
    hql::CellWriter writer(output, cctz::utc_time_zone());
    hql::ValueText values(schema_);
    writer.Begin({.timestamps = hql::CellFormat::Timestamps::kInteger}, header);
    for (const Row& row : rows) {
      for (Cell cell : row) {
        cell.value = values.Of(cell);
        STELE_RETURN_IF_ERROR(writer.Add(row.key(), cell));
      }
    }
    return writer.Flush();
  }

  const TableSchema& schema_;
};

class JsonFormat final : public RowFormat {
 public:
  JsonFormat(const TableSchema& schema, Losses& losses) : schema_(schema), losses_(losses) {}

  Status Append(std::span<const Row> rows, std::string& text) const override {
    hql::ValueText values(schema_);
    uint64_t versioned = 0;
    for (const Row& row : rows) {
      text += '{';
      AppendString(records::kRowField, text);
      AppendValue(row.key(), text);
      versioned += ForEachColumn(row, [&](const Cell& cell) {
        text += ',';
        AppendName(cell, text);
        AppendValue(values.Of(cell), text);
      });
      text += "}\n";
    }
    losses_.versioned_columns += versioned;
    return {};
  }

 private:
  // Appends nothing, and returns false, unless `bytes` is UTF-8.
  static bool AppendString(std::string_view bytes, std::string& text) {
    const uint8_t kinds = KindsIn(bytes);
    if ((kinds & kNotAscii) != 0 && !hql::IsUtf8(bytes)) return false;
    text += '"';
    if ((kinds & kEscapedInJson) == 0) {
      text += bytes;
    } else {
      for (const char c : bytes) AppendEscaped(c, text);
    }
    text += '"';
    return true;
  }

  static void AppendEscaped(char c, std::string& text) {
    constexpr std::string_view kEscaped = "\"\\\n\r\t";
    constexpr std::string_view kLetters = "\"\\nrt";
    if (static_cast<uint8_t>(c) >= ' ' && c != '"' && c != '\\') {
      text += c;
    } else if (const size_t i = kEscaped.find(c); i != std::string_view::npos) {
      text += {'\\', kLetters[i]};
    } else {
      fmt::format_to(std::back_inserter(text), "\\u{:04x}", static_cast<int>(c));
    }
  }

  static void AppendName(const Cell& cell, std::string& text) {
    if (GoesByQualifier(cell.family, cell.qualifier) && AppendString(cell.qualifier, text)) return;
    const std::string name = FullName(cell.family, cell.qualifier);
    if (cell.family == "base64" || !AppendString(name, text)) {
      AppendString("base64:" + ToBase64(name), text);
    }
  }

  static void AppendValue(std::string_view bytes, std::string& text) {
    text += ':';
    if (!AppendString(bytes, text)) text += R"({"base64":")" + ToBase64(bytes) + "\"}";
  }

  const TableSchema& schema_;
  Losses& losses_;
};

class CsvFormat final : public RowFormat {
 public:
  CsvFormat(const TableSchema& schema, CsvLayout layout, Losses& losses)
      : schema_(schema), layout_(std::move(layout)), losses_(losses) {
    header_ = records::kRowField;
    for (const auto& [family, qualifier] : layout_.columns) {
      places_.push_back({{family, qualifier}, places_.size()});
      header_ += layout_.separator;
      // In full, a name such as @id needs no guard, and one with spaces around it keeps them.
      const bool is_short = GoesByQualifier(family, qualifier) && !records::NeedsGuard(qualifier) &&
                            records::TrimName(qualifier) == qualifier;
      AppendField(is_short ? qualifier : FullName(family, qualifier), header_);
    }
    header_ += '\n';
    std::ranges::sort(places_, {}, &Place::column);
  }

  std::string Header() const override { return header_; }
  size_t TextBytes(const Row& row) const override {
    return RowFormat::TextBytes(row) + places_.size();
  }

  Status Append(std::span<const Row> rows, std::string& text) const override {
    hql::ValueText values(schema_);
    std::vector<Cell> cells(places_.size());
    uint64_t versioned = 0;
    for (const Row& row : rows) {
      Status status;
      auto place = places_.begin();
      versioned += ForEachColumn(row, [&](const Cell& cell) {
        const std::pair column(cell.family, cell.qualifier);
        place = std::ranges::find(place, places_.end(), column, &Place::column);
        if (place != places_.end()) {
          cells[place++->index] = cell;
        } else if (status.ok()) {
          status = Fail(Code::kConflict,
                        "the column {} was written after the header was; export again, or use "
                        "--columns or --format jsonl",
                        Quoted(FullName(cell.family, cell.qualifier)));
        }
      });
      STELE_RETURN_IF_ERROR(status);
      AppendField(row.key(), text);
      for (Cell& cell : cells) {
        text += layout_.separator;
        if (!cell.family.empty()) AppendField(values.Of(std::exchange(cell, {})), text);
      }
      text += '\n';
    }
    losses_.versioned_columns += versioned;
    return {};
  }

 private:
  struct Place {
    std::pair<std::string_view, std::string_view> column;
    size_t index = 0;
  };

  void AppendField(std::string_view field, std::string& text) const {
    const uint8_t kinds = KindsIn(field);
    if ((kinds & kNotAscii) != 0 && !hql::IsUtf8(field)) ++losses_.not_utf8;
    const bool guarded = layout_.guards_formulas && records::NeedsGuard(field);
    if (guarded) ++losses_.formulas;
    // Quotes tell an empty value from none. Some readers trim a field that has no quotes.
    const bool quoted = (kinds & kQuotedInCsv) != 0 || field.empty() || field.front() == ' ' ||
                        field.back() == ' ' || ReadsAsRowField(field, kinds);
    if (quoted) text += '"';
    if (guarded) text += records::kGuard;
    for (size_t quote = 0; quoted && (quote = field.find('"')) != std::string_view::npos;) {
      text.append(field.substr(0, quote)).append("\"\"");
      field.remove_prefix(quote + 1);
    }
    text += field;
    if (quoted) text += '"';
  }

  const TableSchema& schema_;
  const CsvLayout layout_;
  Losses& losses_;
  std::vector<Place> places_;  // In the order of a row's cells.
  std::string header_;
};

}  // namespace

size_t RowFormat::TextBytes(const Row& row) const {
  return row.key().size() + RowAccess::Cells(row).size();
}

std::unique_ptr<RowFormat> NewDumpFormat(const TableSchema& schema) {
  return std::make_unique<DumpFormat>(schema);
}

std::unique_ptr<RowFormat> NewJsonFormat(const TableSchema& schema, Losses& losses) {
  return std::make_unique<JsonFormat>(schema, losses);
}

std::unique_ptr<RowFormat> NewCsvFormat(const TableSchema& schema, CsvLayout layout,
                                        Losses& losses) {
  return std::make_unique<CsvFormat>(schema, std::move(layout), losses);
}

}  // namespace stele::exporter
