// The attribute is text, with a space between fields. A key is "x" and hexadecimal digits.
//
//   1 SOURCE SINCE|-1 BEGAN FAMILIES { left START END | saw ROW TIMESTAMP }...
#include "importer/checkpoint.h"

#include <sstream>

#include "base/errors.h"
#include "base/hash.h"
#include "base/text.h"

namespace stele::importer {
namespace {

constexpr int kFormat = 1;
// A table's attributes have 64 KiB between them.
constexpr size_t kMaxRangesBytes = size_t{32} << 10;
constexpr size_t kMaxKeyBytes = 1024;

std::string Hex(std::string_view key) { return "x" + ToHex(key); }

bool ReadHex(std::istream& in, std::string& key) {
  std::string text;
  if (!(in >> text) || text[0] != 'x') return false;
  const std::optional<std::string> bytes = FromHex(std::string_view(text).substr(1));
  if (bytes) key += *bytes;
  return bytes.has_value();
}

}  // namespace

std::string Checkpoint::Encode() const {
  std::string text = fmt::format("{} {} {} {} {}", kFormat, Hex(source),
                                 since ? since->count() : -1, began.count(), families);
  for (size_t i = 0; i < left.size(); ++i) {
    const std::string_view start = left[i].start;
    if (text.size() + 2 * (start.size() + left[i].end.size()) > kMaxRangesBytes) {
      text += fmt::format(" left {} x", Hex(start.substr(0, kMaxKeyBytes)));
      break;
    }
    text += fmt::format(" left {} {}", Hex(start), Hex(left[i].end));
  }
  for (const Witness& witness : witnesses) {
    if (witness.row.size() > kMaxKeyBytes) continue;
    text += fmt::format(" saw {} {}", Hex(witness.row), witness.timestamp);
  }
  return text;
}

Result<std::optional<Checkpoint>> Checkpoint::Of(const TableSchema& schema) {
  const auto attribute = schema.attributes.find(kCheckpointAttribute);
  if (attribute == schema.attributes.end()) return std::nullopt;
  std::istringstream in(attribute->second);
  Checkpoint read;
  int format = 0;
  int64_t since_millis = 0;
  int64_t began_millis = 0;
  if (in >> format && format > kFormat) {
    return NewerFormat("the target's attribute {} has format {}", kCheckpointAttribute, format);
  }
  if (format != kFormat || !ReadHex(in, read.source) ||
      !(in >> since_millis >> began_millis >> read.families)) {
    return std::nullopt;
  }
  if (since_millis >= 0) read.since.emplace(since_millis);
  read.began = std::chrono::milliseconds(began_millis);
  for (std::string word; in >> word;) {
    if (word == "left") {
      KeyRange& rows = read.left.emplace_back();
      if (!ReadHex(in, rows.start) || !ReadHex(in, rows.end)) return std::nullopt;
    } else {
      Witness& witness = read.witnesses.emplace_back();
      if (word != "saw" || !ReadHex(in, witness.row) || !(in >> witness.timestamp)) {
        return std::nullopt;
      }
    }
  }
  return read;
}

Result<bool> Checkpoint::IsBorneOut(const Description& from, const Target& target) const {
  if (families != 0 && families != FamiliesOf(from, target)) return false;
  for (const Witness& witness : witnesses) {
    const ScanSpec spec{.time = TimeRange::At(witness.timestamp),
                        .unit = target.unit(),
                        .cell_limit = 1,
                        .keys_only = true};
    STELE_ASSIGN_OR_RETURN(const Row row, target.table.Get(witness.row, spec));
    // Others may have been overwritten since.
    if (!row.empty()) return true;
  }
  return witnesses.empty();
}

uint64_t FamiliesOf(const Description& source, const Target& target) {
  uint64_t hash = 0;
  for (const Family& family : source.schema.families) {
    hash = Hash(family.name, hash + target.schema.FindFamily(family.name)->id);
  }
  return hash;
}

Status SaveCheckpoint(const Database& db, const std::string& path, const Target& target,
                      const std::optional<Checkpoint>& checkpoint) {
  while (true) {
    STELE_ASSIGN_OR_RETURN(TableSchema schema, target.table.Schema());
    schema.attributes.erase(kCheckpointAttribute);
    if (checkpoint) schema.attributes[kCheckpointAttribute] = checkpoint->Encode();
    const Status status = db.AlterTable(path, schema);
    if (status.code() != Code::kConflict) return status.WithContext("saving the checkpoint");
    // The conflict would last if the name had passed to another table.
    STELE_ASSIGN_OR_RETURN(const TableSchema now, target.table.Schema());
    if (now.version == schema.version) return status.WithContext("saving the checkpoint");
  }
}

}  // namespace stele::importer
