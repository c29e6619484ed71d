#include "hbasefilter/filter_calls.h"

#include <algorithm>
#include <initializer_list>

#include "base/text.h"
#include "hbasefilter/comparison.h"
#include "hbasefilter/java_regex.h"

namespace stele::hbasefilter {
namespace {

// Moves arguments, in order, into the fields of a message. The first failure sticks.
class Call {
 public:
  explicit Call(std::span<const Argument> arguments) : arguments_(arguments) {}

  const Status& status() const { return status_; }
  std::string& message() { return message_; }
  bool has_more() const { return next_ < arguments_.size(); }

  // `in_words` names the counts that are allowed.
  Call& Takes(std::initializer_list<size_t> counts, std::string_view in_words) {
    if (std::ranges::count(counts, arguments_.size()) == 0) {
      status_ = Invalid("takes {}, not {}", in_words, arguments_.size());
    }
    return *this;
  }

  Call& String(uint64_t field) { return Add(BytesField(field, Next(true))); }
  Call& StringUnlessEmpty(uint64_t field) {
    const std::string_view text = Next(true);
    return text.empty() ? *this : Add(BytesField(field, text));
  }

  template <typename Integer>
  Call& Number(uint64_t field) {
    const std::optional<Integer> number = ParseExactly<Integer>(Next(false));
    if (!number) Reject(fmt::format("a whole number of {} bits", 8 * sizeof(Integer)));
    return Add(NumberField(field, number.value_or(0)));
  }

  Call& Bool(uint64_t field) {
    const std::string_view text = Next(false);
    const bool is_true = EqualsIgnoringCase(text, "true");
    if (!is_true && !EqualsIgnoringCase(text, "false")) Reject("true or false");
    return Add(NumberField(field, is_true));
  }

  // An operator for `field`, and a comparator for the next.
  Call& Compare(uint64_t field) { return Add(ComparisonFields(field)); }
  Call& CompareFilter() { return Add(BytesField(1, ComparisonFields(1))); }

  Call& Add(std::string_view fields) {
    message_ += fields;
    return *this;
  }

 private:
  void Reject(std::string_view wanted) {
    if (!status_.ok()) return;
    status_ = Invalid("argument {} must be {}, not {}", next_, wanted,
                      Quoted(arguments_[next_ - 1].text));
  }

  std::string_view Next(bool is_quoted) {
    if (!has_more()) return "";
    const Argument& argument = arguments_[next_++];
    if (argument.is_quoted != is_quoted) Reject(is_quoted ? "in single quotes" : "without quotes");
    return argument.text;
  }

  std::string ComparisonFields(uint64_t field) {
    constexpr std::string_view kOperators[] = {"<", "<=", "=", "!=", ">=", ">"};
    const auto* op = std::ranges::find(kOperators, Next(false));
    if (op == std::end(kOperators)) Reject("one of < <= = != >= >");
    const bool is_equality = op != std::end(kOperators) && (*op == "=" || *op == "!=");
    return NumberField(field, op - kOperators) +
           BytesField(field + 1, Comparator(Next(true), is_equality));
  }

  std::string Comparator(std::string_view text, bool is_equality) {
    const std::string_view type = text.substr(0, text.find(':') + 1);
    const std::string value = BytesField(1, text.substr(type.size()));
    if (type == "binary:") return Named("BinaryComparator", BytesField(1, value));
    if (type == "binaryprefix:") return Named("BinaryPrefixComparator", BytesField(1, value));
    if (type != "substring:" && type != "regexstring:" && type != "regexstringnocase:") {
      Reject("binary:, binaryprefix:, substring:, regexstring: or regexstringnocase: and a value");
    }
    if (!is_equality) Reject("binary: or binaryprefix: unless the operator is = or !=");
    if (type == "substring:") return Named("SubstringComparator", value);
    const int flags = type == "regexstring:" ? kDotAll : kDotAll | kCaseInsensitive;
    return Named("RegexStringComparator", value + NumberField(2, flags) + BytesField(3, "UTF-8"));
  }

  const std::span<const Argument> arguments_;
  size_t next_ = 0;
  std::string message_;
  Status status_;
};

void SingleColumnValue(Call& call) {
  call.Takes({4, 6}, "4 or 6 arguments").String(1).String(2).Compare(3);
  call.has_more() ? call.Bool(5).Bool(6) : call.Add(NumberField(6, true));
}

void DependentColumn(Call& call) {
  call.Takes({2, 3, 5}, "2, 3 or 5 arguments").String(2).String(3);
  if (call.has_more()) call.Bool(4);
  const std::string no_op = NumberField(1, static_cast<int64_t>(Operator::kNoOp));
  call.has_more() ? call.CompareFilter() : call.Add(BytesField(1, no_op));
}

// False if there is no such filter.
bool Fill(std::string_view name, Call& call) {
  if (name == "KeyOnlyFilter") {
    call.Takes({0, 1}, "1 argument or none").has_more() ? call.Bool(1)
                                                        : call.Add(NumberField(1, false));
  } else if (name == "FirstKeyOnlyFilter") {
    call.Takes({0}, "no arguments");
  } else if (name == "PrefixFilter" || name == "ColumnPrefixFilter" ||
             name == "InclusiveStopFilter") {
    call.Takes({1}, "1 argument").String(1);
  } else if (name == "MultipleColumnPrefixFilter") {
    while (call.has_more()) call.String(1);
  } else if (name == "TimestampsFilter") {
    while (call.has_more()) call.Number<int64_t>(1);
  } else if (name == "ColumnCountGetFilter") {
    call.Takes({1}, "1 argument").Number<int32_t>(1);
  } else if (name == "PageFilter") {
    call.Takes({1}, "1 argument").Number<int64_t>(1);
  } else if (name == "ColumnPaginationFilter") {
    call.Takes({2}, "2 arguments").Number<int32_t>(1).Number<int32_t>(2);
  } else if (name == "RowFilter" || name == "FamilyFilter" || name == "QualifierFilter" ||
             name == "ValueFilter") {
    call.Takes({2}, "2 arguments").CompareFilter();
  } else if (name == "ColumnRangeFilter") {
    call.Takes({4}, "4 arguments").StringUnlessEmpty(1).Bool(2).StringUnlessEmpty(3).Bool(4);
  } else if (name == "ColumnValueFilter") {
    call.Takes({4}, "4 arguments").String(1).String(2).Compare(3);
  } else if (name == "SingleColumnValueFilter") {
    SingleColumnValue(call);
  } else if (name == "SingleColumnValueExcludeFilter") {
    SingleColumnValue(call);
    call.message() = BytesField(1, call.message());
  } else if (name == "DependentColumnFilter") {
    DependentColumn(call);
  } else {
    return false;
  }
  return true;
}

}  // namespace

Result<std::string> EncodeCall(std::string_view name, std::span<const Argument> arguments,
                               Reading& trial) {
  Call call(arguments);
  if (!Fill(name, call)) return Invalid("the filter language has no filter {}", Quoted(name));
  if (!call.status().ok()) return Invalid("{} {}", name, call.status().message());
  std::string filter = Named(name, call.message());
  size_t nodes = 0;
  STELE_RETURN_IF_ERROR(Compile(filter, {trial, nodes}).status());
  STELE_RETURN_IF_ERROR(trial.status);
  return filter;
}

}  // namespace stele::hbasefilter
