#include "tablet/run.h"

#include <algorithm>
#include <ranges>

namespace stele {

void RunWriter::Start(Buffer& out, size_t piece_bytes) {
  out_ = &out;
  start_ = out.size();
  piece_bytes_ = piece_bytes;
  piece_.Start(out);
  ends_.clear();
}

void RunWriter::EndPiece(bool continues) {
  piece_.Finish(continues);
  ends_.push_back(static_cast<uint32_t>(out_->size() - start_));
}

std::string_view RunWriter::Finish() {
  if (piece_.empty()) return {};
  EndPiece(false);
  if (ends_.size() > 1) {
    for (const uint32_t end : ends_) out_->AppendFixed(end);
  }
  out_->AppendFixed(static_cast<uint32_t>(ends_.size()));
  return out_->view().substr(start_);
}

bool RunReader::IsWellFormed(std::string_view run) {
  if (run.size() < sizeof(uint32_t)) return false;
  const uint32_t count = Count(run);
  if (count == 1) return !piece::Continues(FirstPiece(run));
  const size_t table_bytes = (size_t{count} + 1) * sizeof(uint32_t);
  if (count == 0 || table_bytes > run.size()) return false;
  for (uint32_t index = 0; index < count; ++index) {
    const uint32_t start = index == 0 ? 0 : End(run, index - 1);
    if (End(run, index) < start || End(run, index) > run.size() - table_bytes) return false;
    if (piece::Continues(Piece(run, index)) != (index + 1 < count)) return false;
  }
  return true;
}

uint32_t RunReader::End(std::string_view run, uint32_t index) {
  return LoadFixed<uint32_t>(run.end() - (size_t{Count(run)} + 1 - index) * sizeof(uint32_t));
}

std::string_view RunReader::Piece(std::string_view run, uint32_t index) {
  const uint32_t start = index == 0 ? 0 : End(run, index - 1);
  return run.substr(start, End(run, index) - start);
}

Result<std::string_view> RunReader::PieceBefore(const ColumnKey& column) {
  const auto later = std::views::iota(uint32_t{1}, Count(run_));
  const auto after = std::ranges::partition_point(later, [&](uint32_t index) {
    Entry first;
    PieceReader(Piece(run_, index)).Next(first);
    return first.column < column;
  });
  index_ = static_cast<uint32_t>(after - later.begin());
  return Piece(run_, index_);
}

Result<std::string_view> RunReader::NextPiece() { return Piece(run_, ++index_); }

}  // namespace stele
