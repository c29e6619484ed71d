#include "catalog/table_image.h"

#include <algorithm>

#include "base/coding.h"
#include "base/errors.h"
#include "base/proto_fields.h"
#include "catalog/record_codec.h"

namespace stele {
namespace {

constexpr uint64_t kImageVersion = 1;

TabletRecord ContentsOf(TabletRecord tablet, const TableSchema& schema) {
  const auto lacks_family = [&schema](FamilyId family) {
    return std::ranges::count(schema.families, family, &Family::id) == 0;
  };
  std::erase_if(tablet.files, [&schema](const FileRef& file) {
    return std::ranges::count(schema.groups, file.group, &AccessGroup::id) == 0;
  });
  std::erase_if(tablet.retention, [&](const auto& rule) { return lacks_family(rule.first); });
  std::erase_if(tablet.past_retention, [&](const auto& past) { return lacks_family(past.family); });
  return {.table = tablet.table,
          .id = tablet.id,
          .rows = std::move(tablet.rows),
          .files = std::move(tablet.files),
          .range_deletes = std::move(tablet.range_deletes),
          .flushed_sequence = tablet.flushed_sequence,
          .clock_nanos = tablet.clock_nanos,
          .schema_version = tablet.schema_version,
          .retention = std::move(tablet.retention),
          .past_retention = std::move(tablet.past_retention)};
}

// At least what a tablet's record takes once decoded. A few bytes of it can repeat a long bound.
uint64_t MemoryFor(std::string_view record) {
  constexpr uint64_t kBytesPerField = 2 * sizeof(FileRef);
  uint64_t fields = 0;
  size_t longest = 0;
  proto::ReadFields(record, [&](const proto::Field& field) {
    fields += (field.tag & 7) == proto::kDelimited ? 1 : 0;
    longest = std::max(longest, field.bytes.size());
  });
  return sizeof(TabletRecord) + fields * (kBytesPerField + 2 * longest);
}

template <typename Record>
Status DecodeInto(std::string_view bytes, Record& record) {
  const Status decoded =
      record_codec::Decode({record_codec::Key(record), std::string(bytes)}, record);
  if (decoded.code() != Code::kCorruption) return decoded.WithContext("the image");
  return Invalid("the image is malformed: {}", decoded.message());
}

}  // namespace

std::map<std::string, uint64_t> TableImage::Files() const {
  std::map<std::string, uint64_t> sizes;
  for (const TabletRecord& tablet : tablets) {
    for (const FileRef& file : tablet.files) sizes.emplace(file.name, file.file_bytes);
  }
  return sizes;
}

TableImage ImageOf(const TableRecord& table, std::vector<TabletRecord> tablets) {
  for (TabletRecord& tablet : tablets) tablet = ContentsOf(std::move(tablet), table.schema);
  TableImage image{{.id = table.id,
                    .schema = table.schema,
                    .next_family_id = table.next_family_id,
                    .next_group_id = table.next_group_id},
                   std::move(tablets)};
  image.table.schema.replica_of.reset();
  return image;
}

std::string EncodeImage(const TableImage& image) {
  std::string bytes;
  PutVarint(bytes, kImageVersion);
  PutVarint(bytes, image.table.id);
  PutString(bytes, record_codec::Encode(image.table));
  for (const TabletRecord& tablet : image.tablets) {
    PutVarint(bytes, tablet.id);
    PutString(bytes, record_codec::Encode(tablet));
  }
  return bytes;
}

Result<TableImage> DecodeImage(std::string_view bytes, uint64_t max_memory_bytes) {
  ByteReader in(bytes);
  const uint64_t version = in.Varint();
  if (version == 0) return Invalid("the image has no version");
  STELE_RETURN_IF_ERROR(CheckFormatVersion("the image", version, kImageVersion));
  TableImage image{.table = {.id = in.Varint()}};
  STELE_RETURN_IF_ERROR(DecodeInto(in.String(), image.table));
  for (uint64_t memory = 0; !in.empty();) {
    image.tablets.push_back({.table = image.table.id, .id = in.Varint()});
    const std::string_view record = in.String();
    memory += MemoryFor(record);
    if (memory > max_memory_bytes) {
      return Invalid("the image would take over {} bytes of memory", max_memory_bytes);
    }
    STELE_RETURN_IF_ERROR(DecodeInto(record, image.tablets.back()));
  }
  if (!in.ok()) return Invalid("the image is cut short");
  return image;
}

Result<TableImage> DecodeKeptImage(SnapshotId snapshot, std::string_view bytes) {
  Result<TableImage> image = DecodeImage(bytes);
  if (image.ok()) return image;
  if (image.status().code() == Code::kNewerFormat) {
    return image.status().WithContext(fmt::format("snapshot {}", snapshot));
  }
  return Corruption("snapshot {} is damaged: {}", snapshot, image.status().message());
}

Result<TableImage> ImageIn(const CatalogSnapshot& catalog, SnapshotId snapshot) {
  const auto record = catalog.snapshots.find(snapshot);
  const auto pages = catalog.images.find(snapshot);
  if (record == catalog.snapshots.end() || pages == catalog.images.end() ||
      pages->second.size() != record->second.pages) {
    return Corruption("the catalog has lost part of snapshot {}", snapshot);
  }
  std::string bytes;
  for (const ImagePage& page : pages->second) bytes += page.bytes;
  return DecodeKeptImage(snapshot, bytes);
}

}  // namespace stele
