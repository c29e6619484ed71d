// From a Filter message to a tree of nodes.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "base/errors.h"
#include "hbasefilter/filter_node.h"
#include "hbasefilter/message.h"

namespace stele::hbasefilter {

inline constexpr size_t kMaxDepth = 1000;
inline constexpr size_t kMaxNodes = 1'000'000;

// FilterList's operators.
inline constexpr int32_t kMustPassAll = 1;
inline constexpr int32_t kMustPassOne = 2;

// Where in a tree a filter stands.
struct Setting {
  Reading& reading;
  size_t& nodes;  // So far.
  bool reversed = false;
  size_t depth = 0;
};

// The tree refers to the bytes and to the Reading.
Result<NodePtr> Compile(std::string_view filter, Setting setting);

// Checks the fields of a message.
Result<Message> Open(std::string_view bytes);
// A filter or a comparator.
struct Instance {
  std::string_view java_class;
  std::string_view name;  // Empty if the class is not in HBase's package.
  Message message;
};
Result<Instance> OpenInstance(std::string_view bytes);
// Those of the repeated field 1.
Result<std::vector<std::string_view>> SortedStrings(Message message);

template <typename Node, typename... Args>
Result<NodePtr> New(Args&&... args) {
  return NodePtr(std::make_unique<Node>(std::forward<Args>(args)...));
}

// Each takes the message of the filter that it is named for.
using Maker = Result<NodePtr>(Message message, Setting setting);
// row_filters.cc
Maker MakeRow, MakePrefix, MakeInclusiveStop, MakePage, MakeRandomRow;
// row_set_filters.cc
Maker MakeMultiRowRange, MakeFuzzyRow;
// column_filters.cc
Maker MakeFamily, MakeQualifier, MakeColumnPrefix, MakeMultipleColumnPrefix, MakeColumnRange,
    MakeTimestamps;
// counting_filters.cc
Maker MakeColumnPagination, MakeColumnCountGet, MakeFirstKeyOnly, MakeFirstKeyMatching;
// value_filters.cc
Maker MakeValue, MakeColumnValue, MakeSingleColumnValue, MakeSingleColumnValueExclude,
    MakeDependentColumn, MakeKeyOnly;
// lists.cc
Maker MakeList;
// wrappers.cc
Maker MakeSkip, MakeWhileMatch, MakeWrapper;

}  // namespace stele::hbasefilter
