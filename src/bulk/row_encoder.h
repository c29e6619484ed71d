// Turns a row's records into what the same puts and adds would have left in a tablet.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "model/piece.h"
#include "records/record.h"
#include "stele/schema.h"

namespace stele::bulk {

inline constexpr size_t kMaxCellsInRow = size_t{1} << 23;

// The same for all the files of an import.
struct RowTerms {
  TableSchema schema;  // With its ids.
  int64_t now_nanos = 0;
  bool keeps_last_record = false;  // Of a row, and not all as versions.
  bool deletes_rows = false;       // What they held before.
};

// For one thread.
class RowEncoder {
 public:
  using PieceSink = std::function<Status(std::string_view piece)>;

  // `terms` must outlive it.
  explicit RowEncoder(const RowTerms& terms);

  // Starts on a row, whose records must last until the next call.
  Status Read(std::span<const records::Record> records);
  // Gives the pieces, if any, that the row has in that one of the schema's groups. Returns how many
  // cells they hold.
  Result<size_t> Write(size_t group, const PieceSink& sink);

 private:
  struct Destination {
    FamilyId id = 0;
    size_t group = 0;
    FamilyKind kind = FamilyKind::kPlain;
    bool oldest_first = false;
    Timestamp oldest_kept = kMinTimestamp;
  };

  struct InputCell {
    const Destination* family;
    std::string_view qualifier;
    std::string_view value;
    Timestamp timestamp;
    uint32_t record;  // These two rise through the row's input.
    uint32_t place;

    int CompareColumns(const InputCell& other) const;
    bool Precedes(const InputCell& other) const;
    // Whether the two become one entry.
    bool Joins(const InputCell& other) const;
  };

  Status ReadRecord(std::string_view cells, uint32_t number, Timestamp now);
  // Folds numbers that join into one, and dates it.
  static int64_t Fold(std::span<const InputCell> cells, Timestamp& timestamp);
  Status EndPiece(bool continues, const PieceSink& sink);

  const RowTerms& terms_;
  const Timestamp now_;
  std::map<std::string_view, Destination> families_;
  std::vector<InputCell> cells_;
  bool are_apart_ = false;  // They came in order, and each has a column of its own.
  Buffer piece_bytes_;
  PieceWriter piece_;
};

}  // namespace stele::bulk
