#include "bigtablefilter/tree.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/errors.h"
#include "base/proto_fields.h"

namespace stele::bigtablefilter {
namespace {

using proto::Field;
using proto::kDelimited;
using proto::kFixed64;
using proto::kVarint;
using proto::ReadFields;
using proto::Tag;

constexpr size_t kMaxLabelBytes = 15;
// A filter with more than these is slow. So is one that needs RE2, since ten bytes of a pattern can
// take milliseconds to compile, and that shows only afterwards.
constexpr size_t kMaxQuickBytes = 1024;
constexpr uint32_t kMaxQuickNodes = 128;
constexpr int kMaxQuickConditions = 4;

// The members of RowFilter's oneof.
enum FilterTag : uint8_t {
  kChainTag = Tag(1, kDelimited),
  kInterleaveTag = Tag(2, kDelimited),
  kConditionTag = Tag(3, kDelimited),
  kRowKeyRegexTag = Tag(4, kDelimited),
  kFamilyRegexTag = Tag(5, kDelimited),
  kQualifierRegexTag = Tag(6, kDelimited),
  kColumnRangeTag = Tag(7, kDelimited),
  kTimestampRangeTag = Tag(8, kDelimited),
  kValueRegexTag = Tag(9, kDelimited),
  kRowOffsetTag = Tag(10, kVarint),
  kRowLimitTag = Tag(11, kVarint),
  kColumnLimitTag = Tag(12, kVarint),
  kStripTag = Tag(13, kVarint),
  kSampleTag = Tag(14, kFixed64),
  kValueRangeTag = Tag(15, kDelimited),
  kSinkTag = Tag(16, kVarint),
  kPassAllTag = Tag(17, kVarint),
  kBlockAllTag = Tag(18, kVarint),
  kLabelTag = Tag(19, kDelimited),
  kBitmaskTag = Tag(20, kDelimited),
};

// A field that holds one message. If it comes several times, the message is their concatenation.
class Submessage {
 public:
  void Add(std::string_view part) {
    if (++parts_ == 1) {
      first_ = part;
    } else {
      (parts_ == 2 ? joined_.assign(first_) : joined_).append(part);
    }
  }
  bool is_present() const { return parts_ > 0; }
  std::string_view bytes() const { return parts_ > 1 ? joined_ : first_; }

 private:
  size_t parts_ = 0;
  std::string_view first_;
  std::string joined_;
};

Status Malformed() { return Invalid("the filter is not a well-formed RowFilter"); }

int64_t CeilDivide(int64_t number, int64_t divisor) {
  return number / divisor + (number % divisor > 0 ? 1 : 0);
}

// Of a ColumnRange or ValueRange. From `first` on, its fields are the closed start, the open start,
// the closed end and the open end.
Result<ByteSet> ParseBounds(std::string_view message, uint64_t first) {
  KeyRange range;
  bool ends_at_empty = false;  // Which to a KeyRange would be no end.
  const bool ok = ReadFields(message, [&](const Field& field) {
    if (field.tag == Tag(first, kDelimited)) range.start = field.bytes;
    if (field.tag == Tag(first + 1, kDelimited)) range.start = KeyRange::After(field.bytes);
    const bool is_closed_end = field.tag == Tag(first + 2, kDelimited);
    if (!is_closed_end && field.tag != Tag(first + 3, kDelimited)) return;
    range.end = is_closed_end ? KeyRange::After(field.bytes) : std::string(field.bytes);
    ends_at_empty = range.end.empty();
  });
  if (!ok) return Malformed();
  return ends_at_empty ? ByteSet() : ByteSet({std::move(range)});
}

// Of field 1.
Result<std::string_view> FirstString(std::string_view message) {
  std::string_view found;
  const bool ok = ReadFields(message, [&](const Field& field) {
    if (field.tag == Tag(1, kDelimited)) found = field.bytes;
  });
  if (!ok) return Malformed();
  return found;
}

class Parser {
 public:
  Parser(size_t filter_bytes, int64_t micros_per_tick, bool may_block)
      : budget_{.filter_bytes = filter_bytes, .may_compile = may_block},
        micros_per_tick_(micros_per_tick) {}

  Result<Tree> ParseTree(std::string_view filter) {
    Node root;
    STELE_RETURN_IF_ERROR(ParseFilter(filter, 0, root));
    if (root.kind == kChain) {
      tree_.steps = std::move(root.children);
    } else {
      tree_.steps.push_back(std::move(root));
    }
    std::ranges::sort(tree_.families);
    tree_.families.erase(std::ranges::unique(tree_.families).begin(), tree_.families.end());
    tree_.is_slow = filter.size() > kMaxQuickBytes || tree_.last_id > kMaxQuickNodes ||
                    conditions_ > kMaxQuickConditions || budget_.instructions > 0;
    return std::move(tree_);
  }

 private:
  void Begin(Node& node, Kind kind) {
    node.kinds = node.kind = kind;
    node.id = ++tree_.last_id;
  }

  // These fill a default `node`. `depth` is how many filters enclose it.
  Status ParseFilter(std::string_view message, int depth, Node& node) {
    if (depth > kMaxNesting) return Invalid("the filter is nested over {} deep", kMaxNesting);
    Field chosen;
    Submessage inner;
    const bool ok = ReadFields(message, [&](const Field& field) {
      if (field.tag >> 3 > kBitmaskTag >> 3 && chosen.tag != 0) return;
      if (field.tag != chosen.tag) inner = {};
      inner.Add(field.bytes);
      chosen = field;
    });
    if (!ok) return Malformed();
    switch (chosen.tag) {
      case 0:
        Begin(node, kChain);
        return {};
      case kChainTag:
        return ParseList(kChain, inner.bytes(), depth, node);
      case kInterleaveTag:
        return ParseList(kInterleave, inner.bytes(), depth, node);
      case kConditionTag:
        return ParseCondition(inner.bytes(), depth, node);
      case kRowKeyRegexTag:
        return ParsePattern(kRowKey, "row_key_regex_filter", chosen.bytes, node);
      case kFamilyRegexTag:
        return ParsePattern(kFamily, "family_name_regex_filter", chosen.bytes, node);
      case kQualifierRegexTag:
        return ParsePattern(kQualifier, "column_qualifier_regex_filter", chosen.bytes, node);
      case kValueRegexTag:
        return ParsePattern(kValue, "value_regex_filter", chosen.bytes, node);
      case kColumnRangeTag:
        return ParseColumnRange(inner.bytes(), node);
      case kTimestampRangeTag:
        return ParseTimestampRange(inner.bytes(), node);
      case kValueRangeTag: {
        Begin(node, kValue);
        STELE_ASSIGN_OR_RETURN(node.set, ParseBounds(inner.bytes(), 1));
        return {};
      }
      case kBitmaskTag: {
        Begin(node, kBitmask);
        STELE_ASSIGN_OR_RETURN(node.text, FirstString(inner.bytes()));
        return {};
      }
      case kRowOffsetTag:
        return ParseCount(kRowOffset, "cells_per_row_offset_filter", chosen.number, node);
      case kRowLimitTag:
        return ParseCount(kRowLimit, "cells_per_row_limit_filter", chosen.number, node);
      case kColumnLimitTag:
        return ParseCount(kColumnLimit, "cells_per_column_limit_filter", chosen.number, node);
      case kStripTag:
        return ParseFlag(kStrip, "strip_value_transformer", chosen.number, node);
      case kSinkTag:
        return ParseFlag(kSink, "sink", chosen.number, node);
      case kPassAllTag:
        return ParseFlag(kChain, "pass_all_filter", chosen.number, node);
      case kBlockAllTag:
        return ParseFlag(kInterleave, "block_all_filter", chosen.number, node);
      case kSampleTag:
        return ParseSample(std::bit_cast<double>(chosen.number), node);
      case kLabelTag:
        return ParseLabel(chosen.bytes, node);
      default:
        // To take it for an unset filter would return cells that were not asked for.
        return Invalid("the filter is of an unknown kind (field {})", chosen.tag >> 3);
    }
  }

  Status ParseList(Kind kind, std::string_view message, int depth, Node& node) {
    Begin(node, kind);
    size_t members = 0;
    if (!ReadFields(message, [&](const Field& f) { members += f.tag == Tag(1, kDelimited); })) {
      return Malformed();
    }
    if (members < 2) {
      return Invalid("{} must contain at least two RowFilters, and this one has {}",
                     kind == kChain ? "Chain" : "Interleave", members);
    }
    node.children.reserve(members);
    Status status;
    ReadFields(message, [&](const Field& field) {
      if (status.ok() && field.tag == Tag(1, kDelimited)) {
        status = AddMember(field.bytes, depth + 1, node);
      }
    });
    return status;
  }

  Status AddMember(std::string_view message, int depth, Node& list) {
    Node member;
    STELE_RETURN_IF_ERROR(ParseFilter(message, depth, member));
    if (list.kind == kChain && list.Has(kLabel) && member.Has(kLabel)) {
      return Invalid("at most one filter of a Chain may contain an apply_label_transformer");
    }
    list.kinds |= member.kinds;
    if (list.kind == kChain && member.kind == kChain) {
      std::ranges::move(member.children, std::back_inserter(list.children));
    } else {
      list.children.push_back(std::move(member));
    }
    return {};
  }

  Status ParseCondition(std::string_view message, int depth, Node& node) {
    Begin(node, kCondition);
    ++conditions_;
    std::array<Submessage, 3> parts;
    const bool ok = ReadFields(message, [&](const Field& field) {
      const uint64_t index = (field.tag >> 3) - 1;
      if ((field.tag & 7) == kDelimited && index < parts.size()) parts[index].Add(field.bytes);
    });
    if (!ok) return Malformed();
    node.children.resize(parts.size());
    for (size_t i = 0; i < parts.size(); ++i) {
      Node& child = node.children[i];
      if (i == 0 || parts[i].is_present()) {
        STELE_RETURN_IF_ERROR(ParseFilter(parts[i].bytes(), depth + 1, child));
      } else {
        Begin(child, kInterleave);
      }
      node.kinds |= child.kinds;
    }
    return node.Has(kSink) ? Invalid("a sink cannot be used inside a Condition") : Status();
  }

  Status ParsePattern(Kind kind, std::string_view name, std::string_view pattern, Node& node) {
    Begin(node, kind);
    if (kind == kFamily && pattern.find(':') != std::string_view::npos) {
      return Invalid("{}: {} must not contain ':'", name, Quoted(pattern));
    }
    Result<ByteSet> set = ByteSet::Matching(pattern, budget_);
    if (!set.ok()) return set.status().WithContext(name);
    node.set = std::move(*set);
    if (kind == kFamily && node.set.is_plain_literal()) NameFamily(node);
    return {};
  }

  void NameFamily(Node& node) {
    node.names_family = true;
    tree_.families.push_back(*node.named_family());
  }

  Status ParseColumnRange(std::string_view message, Node& node) {
    Begin(node, kChain);
    node.kinds |= kFamily | kQualifier;
    node.children.resize(2);
    Node& family = node.children[0];
    Node& qualifiers = node.children[1];
    Begin(family, kFamily);
    Begin(qualifiers, kQualifier);
    STELE_ASSIGN_OR_RETURN(const std::string_view name, FirstString(message));
    family.set = ByteSet({KeyRange::Only(name)});
    NameFamily(family);
    STELE_ASSIGN_OR_RETURN(qualifiers.set, ParseBounds(message, 2));
    return {};
  }

  Status ParseTimestampRange(std::string_view message, Node& node) {
    Begin(node, kTime);
    int64_t start = 0;
    int64_t end = 0;
    const bool ok = ReadFields(message, [&](const Field& field) {
      if (field.tag == Tag(1, kVarint)) start = static_cast<int64_t>(field.number);
      if (field.tag == Tag(2, kVarint)) end = static_cast<int64_t>(field.number);
    });
    if (!ok) return Malformed();
    if (end != 0 && start >= end) {
      node.time = {kMaxTimestamp, kMinTimestamp};
    } else {
      node.time = {CeilDivide(start, micros_per_tick_),
                   end == 0 ? kMaxTimestamp : CeilDivide(end, micros_per_tick_) - 1};
    }
    return {};
  }

  Status ParseCount(Kind kind, std::string_view name, uint64_t number, Node& node) {
    Begin(node, kind);
    const auto count = static_cast<int32_t>(number);
    const int32_t least = kind == kRowOffset ? 0 : 1;
    if (count < least) return Invalid("{} must be at least {}, and is {}", name, least, count);
    node.count = static_cast<uint64_t>(count);
    return {};
  }

  Status ParseFlag(Kind kind, std::string_view name, uint64_t flag, Node& node) {
    Begin(node, kind);
    return flag != 0 ? Status() : Invalid("{} must be true if it is set", name);
  }

  Status ParseSample(double probability, Node& node) {
    Begin(node, kSample);
    node.probability = probability;
    if (probability > 0 && probability < 1) return {};
    return Invalid("row_sample_filter must be above 0 and below 1, and is {}", probability);
  }

  Status ParseLabel(std::string_view label, Node& node) {
    Begin(node, kLabel);
    node.text = label;
    const bool is_spelt_well =
        label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
    if (is_spelt_well && !label.empty() && label.size() <= kMaxLabelBytes) return {};
    return Invalid("apply_label_transformer: the label {} must be 1 to {} of a-z, 0-9 and '-'",
                   Quoted(label), kMaxLabelBytes);
  }

  PatternBudget budget_;
  const int64_t micros_per_tick_;
  int conditions_ = 0;
  Tree tree_;
};

}  // namespace

Result<Tree> Parse(std::string_view filter, int64_t micros_per_tick, bool may_block) {
  if (filter.size() > kMaxFilterBytes) {
    return Invalid("a filter of {} bytes is over the limit of {}", filter.size(), kMaxFilterBytes);
  }
  if (!may_block && filter.size() > kMaxQuickBytes) return WouldBlock();
  return Parser(filter.size(), micros_per_tick, may_block).ParseTree(filter);
}

}  // namespace stele::bigtablefilter
