// What a filter makes of one cell. It can only label a copy or strip its value, so however many
// copies there are, they are of few variants, and are counted rather than made.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "bigtablefilter/tree.h"

namespace stele::bigtablefilter {

struct Variant {
  const Node* label = nullptr;
  bool is_stripped = false;
  uint64_t count = 1;  // At least 1. It saturates.
};

// Each variant once. The unlabelled come first, then labels in the order of the filter's text, and
// within each the stripped last. Limits and offsets count copies in that order.
using Variants = std::vector<Variant>;

// Adds `more` to `sum`, and leaves anything in `spare`.
void Add(const Variants& more, Variants& sum, Variants& spare);
void Strip(Variants& variants);
// REQUIRES: none has a label.
void Label(const Node& label, Variants& variants);
// These return how many copies they kept and dropped, which is at most `count`.
uint64_t KeepFirst(uint64_t count, Variants& variants);
uint64_t DropFirst(uint64_t count, Variants& variants);

// Replaces `out` by what plan.h's Unwrap takes.
void Wrap(const Variants& variants, std::string_view value, Buffer& out);

}  // namespace stele::bigtablefilter
