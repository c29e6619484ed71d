#include "index/audit.h"

#include <numeric>
#include <vector>

#include "base/errors.h"
#include "base/hash.h"
#include "index/box_nodes.h"
#include "index/key_nodes.h"

namespace stele::index {
namespace {

uint64_t DigestOf(const KeyEntry& entry) {
  return Hash(entry.key, uint64_t{entry.row} << 8 | entry.tag);
}

uint64_t DigestOf(const Box& box, RowNumber row) {
  return Hash({reinterpret_cast<const char*>(box.data()), sizeof box}, row);
}

}  // namespace

void Audit::Expect(const Entry& cell, RowNumber row) {
  if (name_.kind == Kind::kSpatial) {
    Box box{};
    if (!FindBox(cell, name_.dimensions, box)) return;
    digest_ += DigestOf(box, row);
  } else {
    const std::optional<KeyEntry> entry = finder_.Of(cell, row);
    if (!entry) return;
    digest_ += DigestOf(*entry);
  }
  ++count_;
}

bool Audit::CheckKeys(std::string_view inner, const Outline& outline, uint32_t number,
                      std::string_view leaf) {
  const std::string_view separator = Separators(inner, outline.leaves).Of(number);
  if (separator < last_key_) return false;
  last_key_ = separator;
  KeyLeafReader reader(leaf);
  for (KeyEntry entry; reader.Next(entry); --count_) {
    if (entry.key < last_key_) return false;
    last_key_ = entry.key;
    digest_ -= DigestOf(entry);
  }
  return reader.ok();
}

bool Audit::CheckBoxes(std::string_view inner, const Outline& outline, uint32_t number,
                       std::string_view bytes) {
  const BoxLeaf leaf(bytes, name_.dimensions);
  if (!leaf.ok()) return false;
  Box around = leaf.box(0);
  for (size_t entry = 0; entry < leaf.count(); ++entry, --count_) {
    if (entry > 0 && leaf.low(entry, 0) < leaf.low(entry - 1, 0)) return false;
    const Box box = leaf.box(entry);
    Enclose(box, name_.dimensions, around);
    digest_ -= DigestOf(box, leaf.row(entry));
  }
  const BoxLevels levels(inner, outline);
  for (uint32_t level = 0; level < levels.levels(); ++level, number /= kFanOut) {
    const Box stored = levels.box(level, number);
    Enclose(stored, name_.dimensions, around);
    if (around != stored) return false;
  }
  return true;
}

Result<bool> Audit::Check(Tree& tree) {
  const Outline& outline = tree.outline();
  if (outline.entries != count_) return false;
  if (outline.leaves == 0) return count_ == 0;
  STELE_ASSIGN_OR_RETURN(const std::string_view inner, tree.InnerNodes());
  std::vector<uint32_t> leaves(outline.leaves);
  std::iota(leaves.begin(), leaves.end(), 0);
  STELE_RETURN_IF_ERROR(tree.Visit(leaves, [&](size_t place, std::string_view leaf) {
    return name_.kind == Kind::kSpatial ? CheckBoxes(inner, outline, leaves[place], leaf)
                                        : CheckKeys(inner, outline, leaves[place], leaf);
  }));
  return count_ == 0 && digest_ == 0;
}

}  // namespace stele::index
