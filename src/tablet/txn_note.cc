#include "tablet/txn_note.h"

#include "base/errors.h"
#include "stele/limits.h"
#include "tablet/run.h"

namespace stele {

Result<TxnNote> TxnNote::Parse(std::string_view bytes) {
  ByteReader in(bytes);
  TxnNote note;
  note.kind = in.Fixed<Kind>();
  if (note.kind > Kind::kCommit) {
    return NewerFormat("the note of a transaction is of the unknown kind {}",
                       static_cast<int>(note.kind));
  }
  note.txn.id = {in.Fixed<uint64_t>(), in.Fixed<uint64_t>()};
  note.txn.primary = {in.Varint(), std::string(in.String())};
  note.lease = Duration(in.Varint());
  note.due_nanos = in.Fixed<int64_t>();
  bool sound = note.lease >= Duration::zero();
  while (!in.empty()) {
    const Entry& entry = note.rows.emplace_back(Entry{in.Varint(), in.String(), in.String()});
    sound = sound && !entry.row.empty() && entry.row.size() <= kMaxRowKeyBytes;
    ForEachRun(entry.runs,
               [&sound](std::string_view run) { sound = sound && RunReader::IsWellFormed(run); });
  }
  if (!sound || !in.ok() || note.rows.empty()) {
    return Corruption("the note of a transaction is malformed");
  }
  return note;
}

void TxnNote::AppendTo(Buffer& out) const {
  out.AppendFixed(kind);
  out.AppendFixed(txn.id.client);
  out.AppendFixed(txn.id.serial);
  out.AppendVarint(txn.primary.table);
  out.AppendString(txn.primary.row);
  out.AppendVarint(static_cast<uint64_t>(lease.count()));
  out.AppendFixed(due_nanos);
  for (const Entry& entry : rows) AppendRow(entry, out);
}

void TxnNote::AppendRow(const Entry& entry, Buffer& out) {
  out.AppendVarint(entry.table);
  out.AppendString(entry.row);
  out.AppendString(entry.runs);
}

std::string TxnKey(WriteToken id) {
  std::string key;
  PutFixed(key, __builtin_bswap64(id.client));
  PutFixed(key, __builtin_bswap64(id.serial));
  return key;
}

WriteToken TxnOfKey(std::string_view key) {
  ByteReader in(key);
  return {__builtin_bswap64(in.Fixed<uint64_t>()), __builtin_bswap64(in.Fixed<uint64_t>())};
}

}  // namespace stele
