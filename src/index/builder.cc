#include "index/builder.h"

#include <algorithm>
#include <limits>

#include "base/errors.h"

namespace stele::index {
namespace {

// A builder's offsets have 32 bits, and a piece can add several times its own size.
constexpr size_t kMaxHeldBytes = size_t{1} << 30;
// So many runs can be merged in the memory that one of them took.
constexpr size_t kBlocksPerRun = 256;
constexpr size_t kMinBlockBytes = size_t{4} << 10;

}  // namespace

Builder::Builder(BuildTerms terms) : terms_(std::move(terms)) {
  terms_.memory_bytes = std::min(terms_.memory_bytes, kMaxHeldBytes);
  for (const Name& name : terms_.names) parts_.push_back({{name}});
}

Status Builder::Add(std::string_view piece, uint64_t row) {
  if (row > std::numeric_limits<RowNumber>::max()) {
    return Invalid("a file with an index cannot have over {} rows; split its tablet", row);
  }
  PieceReader reader(piece);
  auto first = parts_.begin();
  for (Entry cell; reader.Next(cell);) {
    const FamilyId family = cell.column.family;
    if (first->outline.name.family < family) {
      first = std::partition_point(first, parts_.end(), [family](const Part& part) {
        return part.outline.name.family < family;
      });
      if (first == parts_.end()) break;
    }
    for (auto part = first; part != parts_.end() && part->outline.name.family == family; ++part) {
      if (part->builder == nullptr) {
        const Name& name = part->outline.name;
        part->builder = name.kind == Kind::kSpatial
                            ? NewBoxTreeBuilder(name.dimensions, terms_.memory_bytes)
                            : NewKeyTreeBuilder(name.kind, terms_.memory_bytes);
      }
      const size_t bytes = part->builder->Add(cell, static_cast<RowNumber>(row));
      part->outline.entries += bytes == 0 ? 0 : 1;
      held_bytes_ += bytes;
    }
  }
  const bool is_full = held_bytes_ >= terms_.memory_bytes;
  return is_full && terms_.new_scratch ? SpillAll() : Status();
}

Status Builder::SpillAll() {
  if (spill_ == nullptr) {
    STELE_ASSIGN_OR_RETURN(std::unique_ptr<Scratch> scratch, terms_.new_scratch());
    spill_ = std::make_unique<Spill>(std::move(scratch),
                                     std::max(held_bytes_ / kBlocksPerRun, kMinBlockBytes));
  }
  for (Part& part : parts_) {
    if (part.builder == nullptr) continue;
    STELE_RETURN_IF_ERROR(part.builder->SpillTo(*spill_));
    STELE_ASSIGN_OR_RETURN(part.runs.emplace_back(), spill_->EndRun());
  }
  held_bytes_ = 0;
  return {};
}

Result<std::vector<Outline>> Builder::Finish() {
  if (spill_ != nullptr) STELE_RETURN_IF_ERROR(SpillAll());
  std::vector<Outline> outlines;
  for (const Part& part : parts_) {
    if (part.builder != nullptr) outlines.push_back(part.outline);
  }
  return outlines;
}

Result<std::string> Builder::Pack(Outline& outline, size_t leaf_bytes, const LeafSink& sink,
                                  Executor* helpers) {
  Part& part = *std::ranges::lower_bound(parts_, outline.name, {},
                                         [](const Part& other) { return other.outline.name; });
  const LeafSink counted = [&](std::string_view leaf) {
    ++outline.leaves;
    return sink(leaf);
  };
  return part.builder->Pack({leaf_bytes, counted, helpers, spill_.get(), part.runs});
}

}  // namespace stele::index
