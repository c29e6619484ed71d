// What a tablet appends to the log. A record is replayed whole or not at all.
//
//   record := u8 version | i64 the tablet's clock | item...
//   item   := u8 kind | varint sequence | string key | u32 body bytes | body
#pragma once

#include <cstdint>
#include <string_view>

#include "base/buffer.h"
#include "model/ids.h"
#include "stele/status.h"

namespace stele {

struct LogItem {
  enum class Kind : uint8_t {
    kRow = 0,          // The key is a row's, and the body is a run.
    kReceipt = 1,      // The same, in the hidden key space.
    kRangeDelete = 2,  // The key is the range's start, and the body its end.
    kNote = 3,         // The body is a TxnNote.
    // The key is a transaction's, and the body a NoteEnd for its intents. The runs that it applies
    // take a sequence each, in the order of their notes, up to its own.
    kResolve = 4,
    kForget = 5,     // The key is that of a transaction whose note of commit ends.
    kPosition = 16,  // Of a replica: see replica_state.h.
  };

  Kind kind = Kind::kRow;
  Sequence sequence = 0;
  std::string_view key;
  std::string_view body;
};

// Meant to be reused.
class LogRecordBuilder {
 public:
  void Start();
  // Returns the buffer to which to append the body. Follow with EndItem or DropItem.
  Buffer& StartItem(LogItem::Kind kind, Sequence sequence, std::string_view key);
  void EndItem();
  void DropItem() { bytes_.Truncate(item_start_); }
  std::string_view Finish(int64_t clock_nanos);

  size_t bytes() const { return bytes_.size(); }

 private:
  Buffer bytes_;
  size_t item_start_ = 0;
  size_t body_start_ = 0;
};

// Reads any bytes safely.
class LogRecordReader {
 public:
  explicit LogRecordReader(std::string_view record);

  int64_t clock_nanos() const { return clock_nanos_; }
  // False at the end, and at an error.
  bool Next(LogItem& item);
  Status status() const;

 private:
  ByteReader bytes_;
  uint8_t version_;
  int64_t clock_nanos_;
  uint8_t unknown_kind_ = 0;  // Of the item that it stopped at, if that is why.
  uint8_t unknown_end_ = 0;   // Likewise, of a kResolve.
};

}  // namespace stele
