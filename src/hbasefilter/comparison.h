// HBase's comparators, and the operators that go with them.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "hbasefilter/compiler.h"

namespace stele::hbasefilter {

// HBase's CompareType.
enum class Operator : uint8_t {
  kLess,
  kLessOrEqual,
  kEqual,
  kNotEqual,
  kGreaterOrEqual,
  kGreater,
  kNoOp,  // Nothing passes.
};

class Comparator {
 public:
  virtual ~Comparator() = default;
  // Below zero if the comparator's own value is the lesser. One that only matches gives 0 for a
  // match and otherwise 1. A failure goes to the Reading.
  virtual int CompareTo(std::string_view stored) = 0;
  virtual Natures natures() const { return 0; }
};
using ComparatorPtr = std::unique_ptr<Comparator>;

// `stored OP given`.
class Comparison {
 public:
  // From the operator in `field` and the comparator in the next. Only kNoOp needs none.
  static Result<Comparison> Of(Message message, uint64_t field, Reading& reading);
  // From the CompareFilter in field 1.
  static Result<Comparison> OfCompareFilter(Message message, Reading& reading);

  bool Passes(std::string_view stored);
  Operator op() const { return op_; }
  bool has_comparator() const { return comparator_ != nullptr; }
  Natures natures() const { return has_comparator() ? comparator_->natures() : 0; }

 private:
  Operator op_ = Operator::kNoOp;
  ComparatorPtr comparator_;
};

// Each is in a file of its own.
Result<ComparatorPtr> MakeDecimalComparator(std::string_view given, Reading& reading);
Result<ComparatorPtr> MakeRegexComparator(Message message, Reading& reading);

}  // namespace stele::hbasefilter
