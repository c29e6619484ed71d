#include "tablet/file_builder.h"

#include <algorithm>

#include "base/errors.h"
#include "cellfile/writer.h"

namespace stele {
namespace {

constexpr size_t kRowsBetweenReports = 256;

// The piece with `base` added to its sequences, which are differences from its directory's.
// REQUIRES: it has a trailer.
Result<std::string_view> Rebased(std::string_view piece, Sequence base, Buffer& out) {
  const uint32_t flags = piece::Flags(piece);
  piece.remove_suffix(piece::kTrailerBytes);
  const size_t directory_bytes = LoadFixed<uint32_t>(piece.end()) >> piece::kFlagBits;
  if (directory_bytes > piece.size()) return Corruption("a row's cells are malformed");
  const size_t value_bytes = piece.size() - directory_bytes;
  ByteReader directory(piece.substr(value_bytes));
  out.Clear();
  out.Append(piece.substr(0, value_bytes));
  out.AppendVarint(base + directory.Varint());
  out.Append(directory.rest());
  out.AppendFixed(static_cast<uint32_t>((out.size() - value_bytes) << piece::kFlagBits) | flags);
  return out.view();
}

// Cuts rows into pieces, and makes the file when the first of them arrives.
class Output {
 public:
  Output(const FileJob& job, const AccessGroup& group, FileSet& files, Executor& helpers)
      : job_(job), group_(group), files_(files), helpers_(helpers) {
    piece_.Start(piece_bytes_);
  }

  Status AddPiece(std::string_view row, std::string_view piece) {
    if (!writer_) {
      STELE_ASSIGN_OR_RETURN(file_, files_.Create(job_.table, job_.tablet));
      writer_.emplace(
          std::move(file_.writer), group_, &helpers_,
          index::BuildTerms{index::NamesIn(job_.version.layout->schema(), group_), job_.sort_bytes,
                            [this] { return files_.CreateScratch(job_.table, job_.tablet); }});
    }
    return writer_->Add(row, piece);
  }
  Status AddEntry(std::string_view row, const Entry& entry) {
    if (!piece_.empty() && piece_.IsFull(group_.block_bytes)) {
      STELE_RETURN_IF_ERROR(EndPiece(row, true));
      STELE_RETURN_IF_ERROR(Report());
    }
    piece_.Add(entry);
    return {};
  }
  Status EndRow(std::string_view row) { return piece_.empty() ? Status() : EndPiece(row, false); }

  Status Report() {
    const uint64_t bytes = writer_ ? writer_->bytes() : 0;
    return job_.progress ? job_.progress(bytes - std::exchange(reported_bytes_, bytes)) : Status();
  }

  Result<std::optional<TabletFile>> Finish(const KeyRange& rows) {
    if (!writer_) return std::nullopt;
    STELE_RETURN_IF_ERROR(writer_->Finish([this] { return Report(); }));
    const uint64_t bytes = writer_->bytes();
    STELE_ASSIGN_OR_RETURN(
        TabletFile file,
        OpenTabletFile({file_.name, group_.id, rows, bytes, bytes}, *job_.version.layout, files_));
    STELE_RETURN_IF_ERROR(file.cells->damage());
    return file;
  }

 private:
  Status EndPiece(std::string_view row, bool continues) {
    Status status = AddPiece(row, piece_.Finish(continues));
    piece_bytes_.Reset(size_t{1} << 20);
    piece_.Start(piece_bytes_);
    return status;
  }

  const FileJob& job_;
  const AccessGroup& group_;
  FileSet& files_;
  Executor& helpers_;
  FileSet::NewFile file_;
  std::optional<CellFileWriter> writer_;
  Buffer piece_bytes_;
  PieceWriter piece_;
  uint64_t reported_bytes_ = 0;
};

}  // namespace

Result<std::optional<TabletFile>> BuildFile(const FileJob& job, RowMerger& rows, FileSet& files,
                                            Executor& helpers) {
  const TableLayout& layout = *job.version.layout;
  const AccessGroup& group = *layout.FindGroup(job.terms.group.value_or(0));
  const bool hidden = group.id == kReceiptGroup;
  const int64_t now = job.terms.judgement.now_nanos;
  const TimeRange kept =
      TimeRange::From(hidden ? layout.FindFamily(kReceiptFamily)->rule.OldestKept(now)
                             : layout.OldestKeptByAll(now));
  const bool copies_plain_rows = !job.mixes_groups && job.terms.judgement.past_rules.empty();
  const KeyRange range = hidden ? KeyRange() : job.version.rows;

  Output output(job, group, files, helpers);
  RowRewriter rewriter;
  Buffer rebased;
  STELE_RETURN_IF_ERROR(rows.Seek(range.start, range.end));
  for (size_t count = 1; rows.valid(); ++count) {
    const std::string_view row = rows.key();
    std::string_view plain = copies_plain_rows ? rows.parts().PlainPiece(kept) : "";
    if (!plain.empty()) {
      if (const Sequence base = rows.parts().parts().front().base_sequence; base != 0) {
        STELE_ASSIGN_OR_RETURN(plain, Rebased(plain, base, rebased));
      }
      STELE_RETURN_IF_ERROR(output.AddPiece(row, plain));
    } else {
      STELE_RETURN_IF_ERROR(rewriter.Rewrite(rows.parts(), job.terms, [&](const Entry& entry) {
        return output.AddEntry(row, entry);
      }));
      STELE_RETURN_IF_ERROR(output.EndRow(row));
    }
    if (count % kRowsBetweenReports == 0 || plain.size() > group.block_bytes) {
      STELE_RETURN_IF_ERROR(output.Report());
    }
    STELE_RETURN_IF_ERROR(rows.Next());
  }
  if (job.forgotten != nullptr) {
    *job.forgotten = std::max(*job.forgotten, rewriter.forgotten());
    // What these remove, the rewriter never sees.
    for (const PastRule& past : job.terms.judgement.past_rules) {
      *job.forgotten = std::max(*job.forgotten, past.last_sequence);
    }
  }
  return output.Finish(range);
}

Result<TabletFile> OpenTabletFile(FileRef ref, const TableLayout& layout, FileSet& files) {
  TabletFile file{std::move(ref)};
  STELE_ASSIGN_OR_RETURN(file.cells, files.Open(file.ref.name, file.ref.file_bytes));
  file.holds_dropped_families =
      std::ranges::any_of(file.cells->properties().families,
                          [&layout](FamilyId id) { return layout.FindFamily(id) == nullptr; });
  const AccessGroup* group = layout.FindGroup(file.ref.group);
  file.in_memory = group != nullptr && group->in_memory;
  return file;
}

}  // namespace stele
