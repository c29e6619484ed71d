#include "hbase/get_reader.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "base/errors.h"
#include "base/per_thread.h"
#include "hbase/cell_block.h"
#include "hbase/meta.h"
#include "hbase/part_count.h"
#include "hbase/read_terms.h"
#include "hbase/reused.h"

namespace stele::hbase {
namespace {

constexpr char kRowTag = pb::Get::kRowFieldNumber << 3 | 2;
constexpr size_t kKeptTermsBytes = size_t{4} << 10;
constexpr size_t kKeptRowBytes = size_t{64} << 10;

Status ReadMetaRow(const Site& site, const CallContext& context, std::string_view key,
                   const ScanSpec& spec, Row& row) {
  if (key.empty()) return Invalid("a row key cannot be empty");
  row = Row();
  STELE_ASSIGN_OR_RETURN(const auto stream,
                         ScanMeta(site, {std::string(key), std::string(key), true, true}, spec));
  RowBatch batch;
  while (batch.rows.empty() && !batch.last) STELE_RETURN_IF_ERROR(stream->Next(context, batch));
  if (batch.rows.empty()) return {};
  RowAccess::Assign(row, key, batch.rows.front().cells);
  RowAccess::SetNames(row, batch.names);
  return {};
}

}  // namespace

EncodedGet::EncodedGet(std::string_view bytes) : terms(bytes) {
  if (!bytes.starts_with(kRowTag)) return;
  ByteReader reader(bytes.substr(1));
  row = reader.String();
  if (reader.ok()) terms = reader.rest();
}

struct GetReader::Kept {
  struct Terms {
    CardPtr table;  // Null if the rest is not valid.
    std::string bytes;
    std::optional<std::string> row;  // If it was not the first field.
    bool existence_only = false;
    ScanSpec spec;
  };

  Terms terms;
  std::array<Row, kMaxRows> rows;
};

GetReader::GetReader(const Site& site, Call& call)
    : site_(site), call_(call), kept_(PerThread<Kept>()) {}

GetReader::~GetReader() {
  if (kept_.terms.bytes.size() > kKeptTermsBytes) std::exchange(kept_.terms, {});
  for (Row& row : std::span(kept_.rows).first(used_rows_)) {
    if (RowAccess::Cells(row).size() > kKeptRowBytes) row = Row();
  }
}

bool GetReader::IsSetFor(const CardPtr& table, const EncodedGet& get) const {
  return kept_.terms.table == table && kept_.terms.bytes == get.terms;
}

Outcome GetReader::SetFor(const CardPtr& table, const EncodedGet& get) {
  if (IsSetFor(table, get)) return {};
  Kept::Terms& terms = kept_.terms;
  terms.table.reset();
  terms.bytes = get.terms;
  terms.row.reset();
  terms.spec = {};
  STELE_RETURN_IF_THROWN(CheckPartCount(get.terms, {pb::Get::kColumnFieldNumber}));
  const Reused<pb::Get> parsed(get.terms.size());
  if (!parsed->ParsePartialFromString(terms.bytes) || !parsed->IsInitialized()) {
    return Invalid("a Get is malformed, or lacks a required field");
  }
  STELE_RETURN_IF_THROWN(ToSpec(*parsed, table->schema, terms.spec));
  if (parsed->has_row()) terms.row = parsed->row();
  terms.existence_only = parsed->existence_only();
  terms.table = table;
  return {};
}

std::string_view GetReader::RowOf(const EncodedGet& get) const {
  const std::optional<std::string>& row = kept_.terms.row;
  return row ? *row : get.row;
}

Outcome GetReader::Read(std::span<const std::string_view> keys) {
  const Kept::Terms& terms = kept_.terms;
  const std::span<Row> rows = std::span(kept_.rows).first(keys.size());
  used_rows_ = std::max(used_rows_, rows.size());
  if (!IsMeta(*terms.table)) {
    return OfData(
        site_.backing().hosted.Get(call_.context, terms.table->id, keys, terms.spec, rows));
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    STELE_RETURN_IF_ERROR(ReadMetaRow(site_, call_.context, keys[i], terms.spec, rows[i]));
  }
  return {};
}

size_t GetReader::Answer(size_t i, pb::Result& result) {
  Row& row = kept_.rows[i];
  size_t bytes = 0;
  if (kept_.terms.existence_only) {
    result.set_exists(!row.empty());
  } else if (!call_.has_codec) {
    bytes = FillResult(row.key(), row, nullptr, result);
  } else if (!row.empty()) {
    Buffer& block = call_.response_cells;
    const size_t start = block.size();
    const size_t cells =
        AppendKeyValues(row.key(), RowAccess::Cells(row), *RowAccess::Names(row), SIZE_MAX, block);
    result.set_associated_cell_count(static_cast<int32_t>(cells));
    bytes = block.size() - start;
  }
  if (RowAccess::Cells(row).size() > kKeptRowBytes) row = Row();
  return bytes;
}

}  // namespace stele::hbase
