#include "tablet/change_file.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "catalog/change_history.h"
#include "cellfile/file_cursor.h"
#include "tablet/run.h"

namespace stele {
namespace {

constexpr std::string_view kDirectoryKey = "\xff";
constexpr uint32_t kBlockBytes = uint32_t{64} << 10;
constexpr size_t kKeptPieceBytes = size_t{1} << 20;

class ChangeKey {
 public:
  static constexpr size_t kLaneBytes = sizeof(uint32_t);
  static constexpr size_t kBytes = kLaneBytes + sizeof(Sequence) + sizeof(ChangeKind);

  ChangeKey(size_t lane, Sequence sequence, ChangeKind kind) {
    char* const rest = StoreFixed(bytes_.data(), __builtin_bswap32(static_cast<uint32_t>(lane)));
    StoreFixed(StoreFixed(rest, __builtin_bswap64(sequence)), kind);
  }
  std::string_view view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::array<char, kBytes> bytes_;
};

// Takes any bytes.
bool Parse(std::string_view key, std::string_view piece, ChangeView& change) {
  Entry cell;
  if (key.size() != ChangeKey::kBytes || !PieceReader(piece).Next(cell)) return false;
  change = {static_cast<ChangeKind>(key.back()),
            __builtin_bswap64(LoadFixed<Sequence>(&key[ChangeKey::kLaneBytes])),
            cell.timestamp,
            cell.column.qualifier,
            {},
            cell.value};
  if (change.kind == ChangeKind::kRow) return RunReader::IsWellFormed(change.data);
  ByteReader value(cell.value);
  change.end = value.String();
  change.data = value.rest();
  return value.ok() && change.kind <= ChangeKind::kSchema;
}

Status CheckChangeKind(std::string_view holder, ChangeKind kind) {
  if (kind <= ChangeKind::kSchema) return {};
  return NewerFormat("{} has a change of the unknown kind {}", holder, static_cast<int>(kind));
}

class ChangeFile final : public ChangeSource {
 public:
  ChangeFile(std::unique_ptr<CellFile> cells, std::vector<ChangeLane> lanes)
      : ChangeSource(std::move(lanes)), cells_(std::move(cells)) {}

  Status Visit(size_t lane, Sequence after, const Visitor& visit) const override {
    FileCursor cursor;
    cursor.Attach(*cells_, {.cache = CachePolicy::kNever});
    const ChangeKey first(lane, after + 1, ChangeKind::kRow);
    const std::string_view prefix = first.view().substr(0, ChangeKey::kLaneBytes);
    STELE_RETURN_IF_ERROR(cursor.Seek(first.view()));
    for (ChangeView change; cursor.valid() && cursor.key().starts_with(prefix);) {
      if (!Parse(cursor.key(), cursor.first_piece(), change)) {
        STELE_RETURN_IF_ERROR(CheckChangeKind(cells_->name(), change.kind));
        return cells_->Damaged("a change is malformed");
      }
      if (!visit(change)) return {};
      after = change.sequence;
      STELE_RETURN_IF_ERROR(cursor.Next());
    }
    if (after >= lanes()[lane].last_sequence) return {};
    return cells_->Damaged("it lacks changes that its directory lists");
  }

 private:
  const std::unique_ptr<CellFile> cells_;
};

class Notice final : public ChangeSource {
 public:
  explicit Notice(const ChangeFileRef& ref)
      : ChangeSource({{ref.rows, ref.rows, ref.last_sequence, ref.last_sequence, ref.last_nanos,
                       ref.last_nanos}}),
        bytes_(ref.notice) {}

  Status Visit(size_t lane, Sequence after, const Visitor& visit) const override {
    const ChangeLane& only = lanes()[lane];
    if (after >= only.last_sequence) return {};
    const auto kind = static_cast<ChangeKind>(bytes_.front());
    STELE_RETURN_IF_ERROR(CheckChangeKind("a tablet's record", kind));
    if (kind < ChangeKind::kImport) return Corruption("a tablet's record has a write as a notice");
    visit({kind, only.last_sequence, only.last_nanos, only.rows.start, only.rows.end,
           std::string_view(bytes_).substr(1)});
    return {};
  }

 private:
  const std::string bytes_;
};

Result<std::vector<ChangeLane>> ReadDirectory(const CellFile& file) {
  STELE_RETURN_IF_ERROR(file.damage());
  FileCursor cursor;
  cursor.Attach(file, {.cache = CachePolicy::kNever});
  STELE_RETURN_IF_ERROR(cursor.Seek(kDirectoryKey));
  Entry cell;
  if (cursor.valid()) PieceReader(cursor.first_piece()).Next(cell);
  ByteReader in(cell.value);
  std::vector<ChangeLane> lanes;
  while (!in.empty()) {
    ChangeLane& lane = lanes.emplace_back();
    for (KeyRange* rows : {&lane.rows, &lane.written}) {
      rows->start = in.String();
      rows->end = in.String();
    }
    lane.first_sequence = in.Varint();
    lane.last_sequence = in.Varint();
    lane.first_nanos = in.Fixed<int64_t>();
    lane.last_nanos = in.Fixed<int64_t>();
    if (lane.first_sequence == 0 || lane.first_sequence > lane.last_sequence) in.Fail();
  }
  if (!in.ok() || lanes.empty()) return file.Damaged("its directory of changes is malformed");
  return lanes;
}

void Widen(KeyRange& written, const ChangeView& change) {
  if (change.kind != ChangeKind::kRow) {
    written = Hull(written, change.rows());
  } else if (change.start < written.start) {
    written.start = change.start;
  } else if (!written.Contains(change.start)) {
    written.end.assign(change.start).push_back('\0');
  }
}

bool Touches(const ChangeView& change, const KeyRange& rows) {
  if (change.kind == ChangeKind::kRow) return rows.Contains(change.start);
  return !change.rows().Intersect(rows).IsEmpty();
}

}  // namespace

std::shared_ptr<const FlushedChanges> PinChanges(const ChangeHistory& history, FileSet& files) {
  if (history.stream == 0) return nullptr;
  auto changes = std::make_shared<FlushedChanges>(FlushedChanges{history});
  for (const ChangeFileRef& ref : history.files) {
    if (!ref.is_notice()) changes->pins.push_back(files.PinName(ref.name));
  }
  return changes;
}

Result<std::shared_ptr<const ChangeSource>> OpenChanges(const ChangeFileRef& ref, FileSet& files) {
  if (ref.is_notice()) return std::make_shared<Notice>(ref);
  STELE_ASSIGN_OR_RETURN(auto cells, files.OpenUnpinned(ref.name, ref.file_bytes));
  STELE_ASSIGN_OR_RETURN(std::vector<ChangeLane> lanes, ReadDirectory(*cells));
  return std::make_shared<ChangeFile>(std::move(cells), std::move(lanes));
}

Status ChangeFileWriter::Copy(const ChangeSource& source, size_t lane, const KeyRange& rows,
                              Sequence& after, uint64_t bytes) {
  const ChangeLane& from = source.lanes()[lane];
  const KeyRange own = from.rows.Intersect(rows);
  if (own.Intersect(from.written).IsEmpty()) {
    after = from.last_sequence;
    return {};
  }
  const bool takes_all = own == from.rows;
  bool has_lane = !lanes_.empty() && lanes_.back().rows == own;
  uint64_t read = 0;
  Status added;
  STELE_RETURN_IF_ERROR(source.Visit(lane, after, [&](const ChangeView& change) {
    if (takes_all || Touches(change, own)) {
      if (!has_lane) lanes_.push_back({own, change.rows(), change.sequence, 0, change.nanos});
      has_lane = true;
      added = Add(change);
    }
    after = change.sequence;
    read += change.bytes();
    return added.ok() && read < bytes;
  }));
  return added;
}

Status ChangeFileWriter::Add(const ChangeView& change) {
  ChangeLane& lane = lanes_.back();
  if (change.sequence <= lane.last_sequence) {
    return Corruption("the changes of tablet {} are out of order", tablet_);
  }
  lane.last_sequence = change.sequence;
  lane.last_nanos = change.nanos;
  Widen(lane.written, change);
  Entry cell{{kChangeFamily, change.start}, change.nanos};
  cell.value = change.data;
  if (change.kind != ChangeKind::kRow) {
    value_.Clear();
    value_.AppendString(change.end);
    value_.Append(change.data);
    cell.value = value_.view();
  }
  return AddRow(ChangeKey(lanes_.size() - 1, change.sequence, change.kind).view(), cell);
}

Status ChangeFileWriter::AddRow(std::string_view key, const Entry& cell) {
  if (!writer_) {
    STELE_ASSIGN_OR_RETURN(file_, files_.Create(table_, tablet_));
    writer_.emplace(std::move(file_.writer),
                    AccessGroup{.block_bytes = kBlockBytes, .bloom = BloomKind::kNone}, &helpers_);
  }
  piece_bytes_.Reset(kKeptPieceBytes);
  piece_.Start(piece_bytes_);
  piece_.Add(cell);
  return writer_->Add(key, piece_.Finish(false));
}

Result<std::optional<ChangeFileRef>> ChangeFileWriter::Finish() {
  if (!writer_) return std::nullopt;
  ChangeFileRef ref{.name = file_.name,
                    .rows = lanes_.front().rows,
                    .first_sequence = kMaxSequence,
                    .first_nanos = kMaxTimestamp,
                    .last_nanos = kMinTimestamp};
  value_.Clear();
  for (const ChangeLane& lane : lanes_) {
    for (const KeyRange* rows : {&lane.rows, &lane.written}) {
      value_.AppendString(rows->start);
      value_.AppendString(rows->end);
    }
    value_.AppendVarint(lane.first_sequence);
    value_.AppendVarint(lane.last_sequence);
    value_.AppendFixed(lane.first_nanos);
    value_.AppendFixed(lane.last_nanos);
    ref.rows = Hull(ref.rows, lane.rows);
    ref.first_sequence = std::min(ref.first_sequence, lane.first_sequence);
    ref.last_sequence = std::max(ref.last_sequence, lane.last_sequence);
    ref.first_nanos = std::min(ref.first_nanos, lane.first_nanos);
    ref.last_nanos = std::max(ref.last_nanos, lane.last_nanos);
  }
  STELE_RETURN_IF_ERROR(AddRow(kDirectoryKey, {.column = {kChangeFamily}, .value = value_.view()}));
  STELE_RETURN_IF_ERROR(writer_->Finish());
  ref.file_bytes = writer_->bytes();
  return ref;
}

}  // namespace stele
