// The keys, names or values that a filter passes.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "stele/status.h"
#include "stele/types.h"

namespace re2 {
class RE2;
}

namespace stele::bigtablefilter {

// What the patterns of one filter share.
struct PatternBudget {
  size_t filter_bytes = 0;  // A pattern's share of memory is its share of these.
  bool may_compile = true;  // If not, a pattern that needs RE2 is kWouldBlock.
  // So far.
  size_t instructions = 0;
  size_t grants = 0;
  size_t bounding_steps = 0;
};

// Some ranges of strings, and perhaps a pattern that those must match too. The default is empty.
class ByteSet {
 public:
  ByteSet() = default;
  explicit ByteSet(std::vector<KeyRange> ranges);
  // The strings that RE2, reading bytes, matches from end to end.
  static Result<ByteSet> Matching(std::string_view pattern, PatternBudget& budget);

  bool Contains(std::string_view bytes) const;
  // The first range that ends after `bytes`, or null.
  const KeyRange* RangeFrom(std::string_view bytes) const;
  // Sorted and apart.
  const std::vector<KeyRange>& ranges() const { return ranges_; }
  // Whether it holds all that they do.
  bool is_exact() const { return regex_ == nullptr; }
  // Whether it came from a pattern that is one literal, with no operator or anchor.
  bool is_plain_literal() const { return is_plain_literal_; }

 private:
  std::vector<KeyRange> ranges_;
  std::shared_ptr<const re2::RE2> regex_;
  bool is_plain_literal_ = false;
};

}  // namespace stele::bigtablefilter
