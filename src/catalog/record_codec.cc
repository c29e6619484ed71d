#include "catalog/record_codec.h"

#include "base/errors.h"
#include "catalog/records.pb.h"
#include "catalog/tablet_codec.h"
#include "model/schema_codec.h"

namespace stele::record_codec {
namespace {

namespace pb = records_proto;

std::string Hex(uint64_t id) { return fmt::format("{:016x}", id); }

void Pack(const Attributes& attributes, google::protobuf::RepeatedPtrField<pb::Attribute>& out) {
  for (const auto& [key, value] : attributes) {
    pb::Attribute& attribute = *out.Add();
    attribute.set_key(key);
    attribute.set_value(value);
  }
}

Status Unpack(const pb::Name& in, NameRecord& name) {
  name.table = in.table();
  for (const pb::Attribute& one : in.attributes()) name.attributes[one.key()] = one.value();
  STELE_ASSIGN_OR_RETURN(
      name.path, name.is_namespace() ? Path::OfNamespace(in.path()) : Path::OfTable(in.path()));
  return name.path.is_root() ? Invalid("its path is empty") : Status();
}

Status Unpack(const pb::Table& in, TableRecord& table) {
  table.id = in.id();
  STELE_ASSIGN_OR_RETURN(table.schema, DecodeSchema(in.schema()));
  table.next_family_id = in.next_family_id();
  table.next_group_id = in.next_group_id();
  table.staged_by = in.staged_by();
  table.dropped = in.dropped();
  for (const pb::TableHold& hold : in.holds()) {
    table.holds[hold.snapshot()] =
        hold.refuses_writes() ? TableHold::kWrites : TableHold::kTransactions;
  }
  return {};
}

Status Unpack(const pb::Tablet& in, TabletRecord& tablet) { return UnpackTablet(in, tablet); }

Status Unpack(const pb::Log& in, LogRecord& log) {
  log.id = in.id();
  log.floor = in.floor();
  log.sealed = in.sealed();
  log.layout = in.layout();
  return {};
}

void SpellOut(const KeyRange& rows, pb::KeyRange& out) {
  out.set_start(rows.start);
  out.set_end(rows.end);
}

Status Unpack(const pb::Import& in, ImportRecord& import) {
  if (in.state() > static_cast<uint32_t>(ImportState::kEnded)) {
    return NewerFormat("it has the unknown state {}", in.state());
  }
  import = {.id = in.id(),
            .state = static_cast<ImportState>(in.state()),
            .description = in.description(),
            .changes = in.changes(),
            .parts = in.parts(),
            .first_part = in.first_part(),
            .end_part = in.end_part(),
            .table = in.table(),
            .rows = {in.rows().start(), in.rows().end()},
            .fingerprint = in.fingerprint(),
            .committed_nanos = in.committed_nanos()};
  return {};
}

Status Unpack(const pb::ManifestPart& in, ManifestPart& part) {
  part.import = in.import();
  part.number = in.number();
  for (const pb::ManifestFile& file : in.files()) {
    part.files.push_back(
        {file.file(), file.group(), file.bytes(), {file.rows().start(), file.rows().end()}});
  }
  return {};
}

Status Unpack(const pb::Snapshot& in, SnapshotRecord& snapshot) {
  if (in.state() > static_cast<uint32_t>(SnapshotState::kDeleted) ||
      in.kind() > static_cast<uint32_t>(SnapshotInfo::Kind::kReplaced)) {
    return NewerFormat("it has the unknown state {} or kind {}", in.state(), in.kind());
  }
  snapshot = {.info = {.id = in.id(),
                       .kind = static_cast<SnapshotInfo::Kind>(in.kind()),
                       .path = in.path(),
                       .table = in.table(),
                       .table_id = in.table_id(),
                       .taken_nanos = in.taken_nanos(),
                       .expires_nanos = in.expires_nanos(),
                       .tablets = in.tablets(),
                       .bytes = in.bytes(),
                       .damage = in.damage()},
              .state = static_cast<SnapshotState>(in.state()),
              .staged_by = in.staged_by(),
              .pages = in.pages(),
              .changes = in.changes()};
  for (const auto& one : in.attributes()) snapshot.info.attributes[one.key()] = one.value();
  return {};
}

Status Unpack(const pb::SnapshotName& in, SnapshotName& name) {
  name.snapshot = in.snapshot();
  STELE_ASSIGN_OR_RETURN(name.path, Path::OfTable(in.path()));
  return {};
}

Status Unpack(const pb::ImagePage& in, ImagePage& page) {
  page = {in.snapshot(), in.number(), in.bytes()};
  return {};
}

Status Damaged(const CatalogEntry& entry, std::string_view why) {
  return Corruption("catalog entry {} is damaged: {}", Quoted(entry.key), why);
}

template <typename Message, typename Record>
Status DecodeAs(const CatalogEntry& entry, Record& record) {
  Message message;
  if (!message.ParseFromString(entry.value)) return Damaged(entry, "it is malformed");
  if (Status status = Unpack(message, record); !status.ok()) {
    if (status.code() != Code::kNewerFormat) return Damaged(entry, status.message());
    return status.WithContext("catalog entry " + Quoted(entry.key));
  }
  if (Key(record) != entry.key) return Damaged(entry, "it belongs under another key");
  // This finds them at any depth, even in the messages that a record holds as bytes.
  if (Encode(record).size() < entry.value.size()) {
    return NewerFormat("catalog entry {} has unknown fields", Quoted(entry.key));
  }
  record.revision = entry.revision;
  return {};
}

}  // namespace

std::string ChildrenPrefix(const Path& parent) { return "names" + parent.text() + "//"; }
std::string TabletsPrefix(TableId table) { return kTabletsPrefix + Hex(table) + "/"; }
std::string ManifestPrefix(ImportId import) { return kManifestsPrefix + Hex(import) + "/"; }
std::string SnapshotNamesPrefix(const Path& parent) { return "snapshot-" + ChildrenPrefix(parent); }

std::string Key(const NameRecord& name) {
  return ChildrenPrefix(name.path.parent()).append(name.path.name());
}
std::string Key(const TableRecord& table) { return kTablesPrefix + Hex(table.id); }
std::string Key(const TabletRecord& tablet) { return TabletsPrefix(tablet.table) + Hex(tablet.id); }
std::string Key(const LogRecord& log) { return kLogsPrefix + Hex(log.id); }
std::string Key(const ImportRecord& import) { return kImportsPrefix + Hex(import.id); }
std::string Key(const ManifestPart& part) { return ManifestPrefix(part.import) + Hex(part.number); }
std::string Key(const SnapshotRecord& snapshot) { return kSnapshotsPrefix + Hex(snapshot.info.id); }
std::string Key(const SnapshotName& name) {
  return SnapshotNamesPrefix(name.path.parent()).append(name.path.name());
}
std::string Key(const ImagePage& page) {
  return kImagesPrefix + Hex(page.snapshot) + "/" + Hex(page.number);
}

std::string Encode(uint64_t number) {
  pb::Number out;
  out.set_value(number);
  return out.SerializeAsString();
}

std::string Encode(const NameRecord& name) {
  pb::Name out;
  out.set_path(name.path.text());
  out.set_table(name.table);
  Pack(name.attributes, *out.mutable_attributes());
  return out.SerializeAsString();
}

std::string Encode(const TableRecord& table) {
  pb::Table out;
  out.set_id(table.id);
  out.set_schema(EncodeSchema(table.schema));
  out.set_next_family_id(table.next_family_id);
  out.set_next_group_id(table.next_group_id);
  out.set_staged_by(table.staged_by);
  out.set_dropped(table.dropped);
  for (const auto& [snapshot, hold] : table.holds) {
    pb::TableHold& packed = *out.add_holds();
    packed.set_snapshot(snapshot);
    packed.set_refuses_writes(hold == TableHold::kWrites);
  }
  return out.SerializeAsString();
}

std::string Encode(const LogRecord& log) {
  pb::Log out;
  out.set_id(log.id);
  out.set_floor(log.floor);
  out.set_sealed(log.sealed);
  out.set_layout(log.layout);
  return out.SerializeAsString();
}

std::string Encode(const ImportRecord& import) {
  pb::Import out;
  out.set_id(import.id);
  out.set_state(static_cast<uint32_t>(import.state));
  out.set_description(import.description);
  out.set_changes(import.changes);
  out.set_parts(import.parts);
  out.set_first_part(import.first_part);
  out.set_end_part(import.end_part);
  out.set_table(import.table);
  SpellOut(import.rows, *out.mutable_rows());
  out.set_fingerprint(import.fingerprint);
  out.set_committed_nanos(import.committed_nanos);
  return out.SerializeAsString();
}

std::string Encode(const ManifestPart& part) {
  pb::ManifestPart out;
  out.set_import(part.import);
  out.set_number(part.number);
  for (const ManifestFile& file : part.files) {
    pb::ManifestFile& packed = *out.add_files();
    packed.set_file(file.file);
    packed.set_group(file.group);
    packed.set_bytes(file.bytes);
    SpellOut(file.rows, *packed.mutable_rows());
  }
  return out.SerializeAsString();
}

std::string Encode(const SnapshotRecord& snapshot) {
  const SnapshotInfo& info = snapshot.info;
  pb::Snapshot out;
  out.set_id(info.id);
  out.set_state(static_cast<uint32_t>(snapshot.state));
  out.set_staged_by(snapshot.staged_by);
  out.set_pages(snapshot.pages);
  out.set_changes(snapshot.changes);
  out.set_kind(static_cast<uint32_t>(info.kind));
  out.set_path(info.path);
  out.set_table(info.table);
  out.set_table_id(info.table_id);
  out.set_taken_nanos(info.taken_nanos);
  out.set_expires_nanos(info.expires_nanos);
  out.set_tablets(info.tablets);
  out.set_bytes(info.bytes);
  Pack(info.attributes, *out.mutable_attributes());
  out.set_damage(info.damage);
  return out.SerializeAsString();
}

std::string Encode(const SnapshotName& name) {
  pb::SnapshotName out;
  out.set_path(name.path.text());
  out.set_snapshot(name.snapshot);
  return out.SerializeAsString();
}

std::string Encode(const ImagePage& page) {
  pb::ImagePage out;
  out.set_snapshot(page.snapshot);
  out.set_number(page.number);
  out.set_bytes(page.bytes);
  return out.SerializeAsString();
}

Status Decode(const CatalogEntry& entry, uint64_t& number) {
  pb::Number in;
  if (!in.ParseFromString(entry.value) || in.value() == 0) return Damaged(entry, "it is malformed");
  number = in.value();
  return {};
}

Status CheckFormat(const CatalogEntry& mark) {
  uint64_t version = 0;
  STELE_RETURN_IF_ERROR(Decode(mark, version));
  return CheckFormatVersion("the catalog", version, kFormatVersion);
}

Status Decode(const CatalogEntry& entry, NameRecord& name) {
  return DecodeAs<pb::Name>(entry, name);
}
Status Decode(const CatalogEntry& entry, TableRecord& table) {
  return DecodeAs<pb::Table>(entry, table);
}
Status Decode(const CatalogEntry& entry, TabletRecord& tablet) {
  return DecodeAs<pb::Tablet>(entry, tablet);
}
Status Decode(const CatalogEntry& entry, LogRecord& log) { return DecodeAs<pb::Log>(entry, log); }
Status Decode(const CatalogEntry& entry, ImportRecord& import) {
  return DecodeAs<pb::Import>(entry, import);
}
Status Decode(const CatalogEntry& entry, ManifestPart& part) {
  return DecodeAs<pb::ManifestPart>(entry, part);
}
Status Decode(const CatalogEntry& entry, SnapshotRecord& snapshot) {
  return DecodeAs<pb::Snapshot>(entry, snapshot);
}
Status Decode(const CatalogEntry& entry, SnapshotName& name) {
  return DecodeAs<pb::SnapshotName>(entry, name);
}
Status Decode(const CatalogEntry& entry, ImagePage& page) {
  return DecodeAs<pb::ImagePage>(entry, page);
}

}  // namespace stele::record_codec
