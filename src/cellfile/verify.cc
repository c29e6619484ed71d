#include "cellfile/verify.h"

#include <algorithm>

#include "base/errors.h"
#include "cellfile/block_walker.h"
#include "cellfile/bloom.h"
#include "cellfile/file_tree.h"
#include "index/audit.h"

namespace stele {
namespace {

// Works out from a file's blocks, given in order, what its indexes and summary should say.
class Verifier {
 public:
  explicit Verifier(const CellFile& file) : file_(file) {
    found_.bloom = file.properties().bloom;
    for (const TreePlace& tree : file.trees()) audits_.emplace_back(tree.outline.name);
  }

  Status AddBlock(const BlockWalker& walker) {
    const Block& block = walker.block();
    const IndexEntry indexed = walker.index_entry();
    const std::string_view key = walker.index_key();
    Entry first;
    PieceReader(block.body(0)).Next(first);
    const bool index_is_right =
        inside_row_ ? key == block.key(0) && indexed.column == first.column
                    : !indexed.column && key <= block.key(0) && key > found_.last_row;
    if (!index_is_right || indexed.row != found_.rows - (inside_row_ ? 1 : 0) ||
        !walker.AgreesWithSummary())
      return Fault(block.key(0), "is indexed wrongly");
    for (uint32_t item = 0; item < block.count(); ++item) {
      if (inside_row_ && item > 0) return Fault(found_.last_row, "continues within a block");
      STELE_RETURN_IF_ERROR(AddPiece(block.key(item), block.body(item), walker.filter()));
    }
    return {};
  }

  Status Finish() {
    if (inside_row_) return Fault(found_.last_row, "breaks off");
    if (found_ != file_.properties()) return file_.Damaged("its summary does not match its rows");
    for (size_t i = 0; i < audits_.size(); ++i) {
      ReadMeans means;
      FileTree tree(file_, file_.trees()[i], CachePolicy::kNever, means);
      STELE_RETURN_IF_ERROR(tree.VerifyPadding());
      STELE_ASSIGN_OR_RETURN(const bool matches, audits_[i].Check(tree));
      if (!matches) return file_.Damaged("one of its indexes does not match its rows");
    }
    return {};
  }

 private:
  Status Fault(std::string_view row, std::string_view what) const {
    return file_.Damaged(fmt::format("row {} {}", Quoted(row), what));
  }

  void ExpectInTrees(const Entry& entry) {
    const auto family_of = [](const index::Audit& audit) { return audit.name().family; };
    for (auto& audit : std::ranges::equal_range(audits_, entry.column.family, {}, family_of)) {
      audit.Expect(entry, static_cast<index::RowNumber>(found_.rows - 1));
    }
  }

  Status AddPiece(std::string_view row, std::string_view piece, std::string_view filter) {
    if (inside_row_ ? row != found_.last_row : row <= found_.last_row)
      return Fault(row, "is out of order");
    const uint64_t hash = Hash(row);
    const bool by_column = !inside_row_ && found_.bloom == BloomKind::kRowColumn &&
                           !bloom::MayContain(filter, bloom::AnyColumnHash(hash));
    if (!inside_row_) {
      if (found_.rows++ == 0) found_.first_row = row;
      found_.last_row = row;
      previous_.reset();
      if (!bloom::MayContain(filter, hash)) return Fault(row, "is missing from the Bloom filter");
    }
    PieceReader reader(piece);
    for (Entry entry; reader.Next(entry);) {
      if (previous_ && entry.Precedes(*previous_)) return Fault(row, "has cells out of order");
      if (by_column && !bloom::MayContain(filter, bloom::ColumnHash(hash, entry.column))) {
        return Fault(row, "has a column that is missing from the Bloom filter");
      }
      found_.Include(entry);
      ExpectInTrees(entry);
      previous_ = entry;
    }
    if (!reader.ok() || !reader.unread_values().empty() || !previous_)
      return Fault(row, "is malformed");
    inside_row_ = piece::Continues(piece);
    if (inside_row_) {
      previous_qualifier_ = std::string(previous_->column.qualifier);
      previous_->column.qualifier = previous_qualifier_;
    }
    return {};
  }

  const CellFile& file_;
  FileProperties found_;
  std::vector<index::Audit> audits_;  // For each of its trees.
  bool inside_row_ = false;
  std::optional<Entry> previous_;
  std::string previous_qualifier_;  // Outlives the block that previous_ came from.
};

}  // namespace

Status VerifyCellFile(Store& store, const std::string& name, uint64_t expected_bytes) {
  BlockCache no_cache(0);
  STELE_ASSIGN_OR_RETURN(const std::unique_ptr<CellFile> file,
                         CellFile::Open(store, no_cache, name, expected_bytes));
  BlockLoader loader;
  loader.Attach(*file, {});
  BlockWalker walker(loader);
  STELE_RETURN_IF_ERROR(walker.LocateOffset(0));
  Verifier verifier(*file);
  for (bool more = true; more;) {
    STELE_RETURN_IF_ERROR(walker.Load());
    STELE_RETURN_IF_ERROR(verifier.AddBlock(walker));
    STELE_ASSIGN_OR_RETURN(more, walker.Next());
  }
  return verifier.Finish();
}

}  // namespace stele
