// The parts are the segments of a local log; or the layout and objects of a log in a store; or the
// records from which a database recovers. Checksums are put right first.
#include "base/hash.h"
#include "catalog/memory_catalog.h"
#include "fuzz/sandbox.h"
#include "fuzz/target.h"
#include "log/segment_reader.h"
#include "objectlog/layout.h"
#include "objectlog/object_log.h"
#include "support/memory_shared_store.h"
#include "support/sim_file_system.h"
#include "support/sim_files.h"
#include "tablet/log_record.h"
#include "tablet/txn_note.h"

namespace stele::fuzz {
namespace {

enum Form : uint8_t { kSegments, kObjects, kRecords, kForms };
constexpr LogId kLog = 1;

LogPosition FloorOf(const Sample& sample) { return sample.choices / kForms; }

Status ReadRecord(TabletId /*tablet*/, std::string_view record) {
  LogRecordReader reader(record);
  for (LogItem item; reader.Next(item);) {
    if (item.kind == LogItem::Kind::kNote) (void)TxnNote::Parse(item.body);
  }
  return {};
}

// Seals the frames up to one that lacks the magic, and returns how many bytes of records they have.
uint64_t SealFrames(std::string& segment, SegmentId id) {
  uint64_t total = 0;
  for (size_t at = 0; at + kFrameHeaderBytes <= segment.size() &&
                      std::string_view(segment).substr(at).starts_with(kFrameMagic);) {
    ByteReader header(std::string_view(segment).substr(at + kFrameMagic.size() + 1));
    const auto kind = header.Fixed<FrameKind>();
    const size_t bytes =
        std::min<size_t>(header.Fixed<uint32_t>(), segment.size() - at - kFrameHeaderBytes);
    SealFrame({&segment[at], kFrameHeaderBytes + bytes}, kind, header.Fixed<LogPosition>(),
              FrameSeed(id, at));
    at += kFrameHeaderBytes + bytes;
    total += bytes;
  }
  return total;
}

Status ReplayLocal(const Sample& sample, const LogStore::Visitor& visit) {
  test::SimFileSystem disk;
  MustSucceed(disk.MakeDirectory("log"));
  std::vector<SegmentId> segments;
  LogPosition start = 0;
  for (std::string segment : sample.parts) {
    const SegmentId id = segments.emplace_back(SegmentId{kLog, start});
    start += std::max<uint64_t>(SealFrames(segment, id), 1);
    test::WriteFile(disk, id.PathIn("log"), segment);
  }
  return ReplaySegments(disk, "log", kLog, segments, FloorOf(sample), visit);
}

// Returns its name. objectlog/object_format.h draws the bytes.
std::string SealObject(std::string& object) {
  using namespace objectlog;
  object.resize(std::max(object.size(), kHeaderBytes));
  const auto word = [&object](size_t at) { return LoadFixed<uint64_t>(&object[at]); };
  const auto seal = [&object](size_t at, size_t from, size_t bytes) {
    const std::string_view all = object;
    StoreFixed(&object[at], Hash(all.substr(std::min(from, all.size()), bytes)));
  };
  const size_t index_end = IndexEnd(object);
  size_t part = index_end;
  for (size_t at = kHeaderBytes; at + kEntryBytes <= std::min(index_end, object.size());
       at += kEntryBytes) {
    seal(at + 24, part, word(at + 16));
    part += word(at + 16);
  }
  seal(kHeaderBytes - 16, kHeaderBytes, index_end - kHeaderBytes);
  seal(kHeaderBytes - 8, 0, kHeaderBytes - 8);
  return ObjectId{kLog, word(24), word(32), word(32) != word(24) + 1}.Name();
}

Status ReplayObjects(const Sample& sample, const LogStore::Visitor& visit) {
  test::MemorySharedStore store;
  for (std::string object : std::span(sample.parts).subspan(1)) {
    const std::string name = SealObject(object);
    objectlog::ObjectId::Parse(name);
    store.objects()->Replace(name, std::move(object));
  }
  SystemClock clock;
  ManualExecutor executor(clock);
  FailurePoints failures;
  MemoryCatalog catalog;
  RecordStore records(catalog);
  return ReplayLog({{clock, executor, executor, failures}, records, store},
                   {kLog, FloorOf(sample), true, sample.parts.front()}, {{1, 0}, {2, 0}}, visit);
}

// Each record follows a byte, which is its tablet's id.
LoggedRecords RecordsOf(const Sample& sample) {
  LoggedRecords records;
  for (const std::string& part : sample.parts) {
    if (!part.empty()) records.emplace_back(static_cast<uint8_t>(part[0]), part.substr(1));
  }
  return records;
}

Status Recover(const Sample& sample) {
  STELE_ASSIGN_OR_RETURN(const auto sandbox, Sandbox::Recover(RecordsOf(sample)));
  Status read = sandbox->ReadEveryWay();
  STELE_RETURN_IF_ERROR(sandbox->table().Compact());
  return read;
}

std::string Frame(FrameKind kind, LogPosition synced, std::string_view record) {
  std::string frame(kFrameHeaderBytes, '\0');
  if (!record.empty()) PutString(frame += '\1', record);
  SealFrame(frame, kind, synced, 0);
  return frame;
}

Sample ObjectsWith(std::string_view record) {
  using namespace objectlog;
  std::string part(1, '\0');
  PutString(part, record);
  const LogPosition size = part.size();
  const Header rolled{{kLog, 0, 2, true}, 0, 2 * size};
  const Header loose{ObjectId::Numbered(kLog, 2), 2 * size, 3 * size, 2};
  const Layout layout{{{0, 2, 0, 2 * size, true}}, 2, 2 * size, 1};
  return {kObjects,
          {layout.Encode(),
           std::string(BuildObject(rolled, {{1, size, part}, {2, 2 * size, part}}).bytes.view()),
           std::string(BuildObject(loose, {{1, 3 * size, part}}).bytes.view())}};
}

}  // namespace

void Try(const Sample& sample) {
  if (sample.choices % kForms == kRecords) return (void)Recover(sample);
  const auto replay = sample.choices % kForms == kSegments ? ReplayLocal : ReplayObjects;
  const Status status = replay(sample, ReadRecord);
  if (status.code() != Code::kCorruption && status.code() != Code::kNewerFormat) {
    MustSucceed(status);
  }
}

std::vector<Sample> Seeds() {
  const LoggedRecords& log = Sandbox::CrashedLog();
  std::vector<Sample> seeds{{kRecords, {}}};
  for (const auto& [tablet, record] : log) {
    const std::string part = static_cast<char>(tablet) + record;
    seeds.front().parts.push_back(part);
    seeds.push_back({kRecords, {part}});
  }
  STELE_CHECK(RecordsOf(seeds.front()) == log);
  MustSucceed(Recover(seeds.front()));
  STELE_CHECK(!Sandbox::Recover(log).value()->table().Get("z").value().empty());
  const std::string& record = log.back().second;
  const std::string frame = Frame(FrameKind::kRecords, 0, record);
  const Sample local{kSegments,
                     {frame + Frame(FrameKind::kContinued, 0, ""),
                      frame + Frame(FrameKind::kRecords, record.size(), record)}};
  const Sample objects = ObjectsWith(record);
  // The checksums are right, or the search would stop at them.
  size_t visits = 0;
  const auto count = [&visits](TabletId /*tablet*/, std::string_view /*record*/) {
    ++visits;
    return Status();
  };
  MustSucceed(ReplayLocal(local, count));
  MustSucceed(ReplayObjects(objects, count));
  STELE_CHECK(visits == 6);
  seeds.insert(seeds.end(), {local, objects});
  return seeds;
}

}  // namespace stele::fuzz
