#include "bigtablefilter/variants.h"

#include <algorithm>
#include <limits>

#include "base/errors.h"
#include "bigtablefilter/plan.h"

namespace stele::bigtablefilter {
namespace {

constexpr size_t kKeptWrapBytes = size_t{1} << 20;

uint32_t Rank(const Variant& variant) {
  return (variant.label == nullptr ? 0 : 2 * variant.label->id) + (variant.is_stripped ? 1 : 0);
}

// Makes one of each run of the same variant.
void Fold(Variants& variants) {
  size_t kept = 0;
  for (const Variant& variant : variants) {
    if (kept == 0 || Rank(variants[kept - 1]) != Rank(variant)) {
      variants[kept++] = variant;
    } else if (uint64_t& sum = variants[kept - 1].count;
               __builtin_add_overflow(sum, variant.count, &sum)) {
      sum = std::numeric_limits<uint64_t>::max();
    }
  }
  variants.resize(kept);
}

}  // namespace

void Add(const Variants& more, Variants& sum, Variants& spare) {
  if (more.empty()) return;
  if (sum.empty() || Rank(sum.back()) < Rank(more.front())) {
    sum.insert(sum.end(), more.begin(), more.end());
    return;
  }
  spare.resize(sum.size() + more.size());
  std::ranges::merge(sum, more, spare.begin(), {}, Rank, Rank);
  Fold(spare);
  sum.swap(spare);
}

void Strip(Variants& variants) {
  for (Variant& variant : variants) variant.is_stripped = true;
  Fold(variants);
}

void Label(const Node& label, Variants& variants) {
  for (Variant& variant : variants) variant.label = &label;
}

uint64_t KeepFirst(uint64_t count, Variants& variants) {
  uint64_t left = count;
  size_t kept = 0;
  for (; kept < variants.size() && left > 0; ++kept) {
    variants[kept].count = std::min(variants[kept].count, left);
    left -= variants[kept].count;
  }
  variants.resize(kept);
  return count - left;
}

uint64_t DropFirst(uint64_t count, Variants& variants) {
  uint64_t left = count;
  for (Variant& variant : variants) {
    const uint64_t dropped = std::min(variant.count, left);
    variant.count -= dropped;
    left -= dropped;
  }
  std::erase_if(variants, [](const Variant& variant) { return variant.count == 0; });
  return count - left;
}

// n: varint | n times (count: varint | stripped: 1 byte | label: string) | value
// The value is there once, or not at all if every copy is stripped.
void Wrap(const Variants& variants, std::string_view value, Buffer& out) {
  out.Reset(std::max(kKeptWrapBytes, 2 * value.size()));
  out.AppendVarint(variants.size());
  for (const Variant& variant : variants) {
    out.AppendVarint(variant.count);
    out.AppendFixed<uint8_t>(variant.is_stripped ? 1 : 0);
    out.AppendString(variant.label == nullptr ? std::string_view() : variant.label->text);
  }
  if (!std::ranges::all_of(variants, &Variant::is_stripped)) out.Append(value);
}

Status Unwrap(std::string_view wrapped, std::vector<Copies>& copies) {
  copies.clear();
  ByteReader reader(wrapped);
  for (uint64_t left = reader.Varint(); left > 0 && reader.ok(); --left) {
    Copies& some = copies.emplace_back();
    some.count = reader.Varint();
    // Where the value starts is not yet known.
    if (reader.Fixed<uint8_t>() == 0) some.value = wrapped;
    some.label = reader.String();
    if (some.count == 0) reader.Fail();
  }
  if (!reader.ok() || copies.empty()) return Corruption("a filter's output is malformed");
  for (Copies& some : copies) {
    if (!some.value.empty()) some.value = reader.rest();
  }
  return {};
}

}  // namespace stele::bigtablefilter
