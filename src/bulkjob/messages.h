// What the lead tells tasks, and what they answer. A job has three stages:
//
//   1. Scan, if any file is too big for one task: where can it be cut?
//   2. Sample: each task parses its parts, and reports their keys and their bad records.
//   3. Write: each task parses them again and deals the records out. After the shuffle, a task for
//      each partition sorts its records and uploads their files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/errors.h"
#include "bulk/files.h"
#include "bulkjob/file_parts.h"
#include "bulkjob/seal.h"
#include "bulkjob/tally.h"
#include "records/rejects.h"
#include "rpc/import_codec.h"

// In the types' own namespaces, where the codec finds them. The bindings make sure that a new
// member is not left behind.
namespace stele::records {

inline auto Fields(InputName& v) {
  auto& [name, bytes] = v;
  return std::tie(name, bytes);
}
inline auto Fields(FieldName& v) { return std::tie(v.family, v.qualifier); }
inline auto Fields(RejectedRecords& v) {
  auto& [header, texts, reasons, count] = v;
  return std::tie(header, texts, reasons, count);
}

}  // namespace stele::records

namespace stele::bulk {

inline auto Fields(KeySample::Key& v) { return std::tie(v.row, v.weight); }
inline auto Fields(RowTerms& v) {
  auto& [schema, now_nanos, keeps_last_record, deletes_rows] = v;
  return std::tie(schema, now_nanos, keeps_last_record, deletes_rows);
}
inline auto Fields(WrittenFiles& v) {
  auto& [files, cells, slices, slice_rows] = v;
  return std::tie(files, cells, slices, slice_rows);
}

}  // namespace stele::bulk

namespace stele::bulkjob {

struct WriteBrief {
  bulk::RowTerms terms;
  std::vector<std::string> families;
  std::optional<ImportId> import;  // None if the files are only to be measured.
  uint64_t record_bytes = 0;       // Of all partitions.
  std::vector<std::string> tablet_cuts;
  std::vector<std::string> partition_cuts;
};

struct Brief {
  records::InputName first_input;
  // As in records::TargetTable, if the table exists.
  std::optional<TableSchema> schema;
  std::vector<records::FieldName> columns;
  uint8_t codec = 0;
  uint64_t sample_bytes = 0;  // What each task may report of its keys.
  std::optional<WriteBrief> write;
};

struct Task {
  std::vector<FilePart> parts;
  // To scan: a range of bytes in the only part.
  std::optional<std::pair<uint64_t, uint64_t>> range;
  // To deal: how many records come before these, and what the sample found them to be.
  uint64_t earlier_records = 0;
  Tally tally;
  bool is_first = false;
};

struct SampleReport {
  Tally tally;
  std::vector<bulk::KeySample::Key> keys;
  std::vector<std::string> families;
  std::vector<records::RejectedRecords> rejected;
  std::vector<std::string> warnings;
};

struct PartitionReport {
  uint32_t partition = 0;
  uint64_t records = 0;
  uint64_t order_sum = 0;
  uint64_t spilled_bytes = 0;
  bulk::WrittenFiles written;
};

// A fault is one of the input, which another attempt would meet too.
template <typename Report>
struct Outcome {
  Status fault;
  Report report;
};

inline auto Fields(FilePlace& v) { return std::tie(v.offset, v.line); }
inline auto Fields(FilePart& v) { return std::tie(v.input, v.is_first_input, v.start, v.end); }
inline auto Fields(RangeScan::Guess& v) { return std::tie(v.record, v.ends_in_quotes); }
inline auto Fields(RangeScan& v) { return std::tie(v.can_be_cut, v.lines, v.outside, v.inside); }
inline auto Fields(Tally& v) { return std::tie(v.records, v.bytes, v.digest); }
inline auto Fields(WriteBrief& v) {
  return std::tie(v.terms, v.families, v.import, v.record_bytes, v.tablet_cuts, v.partition_cuts);
}
inline auto Fields(Brief& v) {
  return std::tie(v.first_input, v.schema, v.columns, v.codec, v.sample_bytes, v.write);
}
inline auto Fields(Task& v) {
  return std::tie(v.parts, v.range, v.earlier_records, v.tally, v.is_first);
}
inline auto Fields(SampleReport& v) {
  return std::tie(v.tally, v.keys, v.families, v.rejected, v.warnings);
}
inline auto Fields(PartitionReport& v) {
  return std::tie(v.partition, v.records, v.order_sum, v.spilled_bytes, v.written);
}
template <typename Report>
auto Fields(Outcome<Report>& v) {
  return std::tie(v.fault, v.report);
}

template <typename Message>
std::string Encoded(const Message& message) {
  Buffer body;
  rpc::Encoder{body}(message);
  return Seal(body.view());
}

template <typename Message>
Result<Message> Decoded(std::string_view payload) {
  STELE_ASSIGN_OR_RETURN(const std::string_view body, Unseal(payload));
  rpc::Decoder decoder(body);
  auto message = decoder.Read<Message>();
  if (!decoder.Finish()) return Corruption("a message between the job's processes is malformed");
  return message;
}

}  // namespace stele::bulkjob
