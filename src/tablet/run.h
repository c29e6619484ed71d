// A run is what one write adds to one row, or several writes once merged. The log and the memtable
// hold the same bytes:
//
//   run := piece | u32 1
//        | piece... | u32 end offset of each piece | u32 count
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "model/piece.h"

namespace stele {

// Appends a run to a buffer.
class RunWriter {
 public:
  // Nothing else may append to `out` until Finish.
  void Start(Buffer& out, size_t piece_bytes);
  // REQUIRES: entries come in order.
  void Add(const Entry& entry) {
    if (!piece_.empty() && piece_.IsFull(piece_bytes_)) EndPiece(true);
    piece_.Add(entry);
  }
  // Empty if nothing was added.
  std::string_view Finish();

 private:
  void EndPiece(bool continues);

  Buffer* out_ = nullptr;
  size_t start_ = 0;
  size_t piece_bytes_ = 0;
  PieceWriter piece_;
  std::vector<uint32_t> ends_;
};

class RunReader final : public PieceSource {
 public:
  // Whether the pieces of `run` can be found. Any bytes may be passed.
  static bool IsWellFormed(std::string_view run);
  // REQUIRES, here and below: the run is well formed.
  static std::string_view FirstPiece(std::string_view run) {
    return Count(run) == 1 ? run.substr(0, run.size() - sizeof(uint32_t)) : Piece(run, 0);
  }

  explicit RunReader(std::string_view run) : run_(run) {}
  RunReader(const RunReader&) = default;
  RunReader& operator=(const RunReader&) = default;
  ~RunReader() = default;

  Result<std::string_view> PieceBefore(const ColumnKey& column) override;
  Result<std::string_view> NextPiece() override;

 private:
  static uint32_t Count(std::string_view run) {
    return LoadFixed<uint32_t>(run.end() - sizeof(uint32_t));
  }
  static uint32_t End(std::string_view run, uint32_t index);
  // REQUIRES: Count(run) > 1.
  static std::string_view Piece(std::string_view run, uint32_t index);

  std::string_view run_;
  uint32_t index_ = 0;
};

}  // namespace stele
