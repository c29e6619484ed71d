// The grammar, in which a string is in single quotes and '' stands for a quote:
//
//   any  = all {OR all}
//   all  = one {AND one}
//   one  = SKIP one | WHILE one | "(" any ")" | name "(" [argument {"," argument}] ")"
#include "hbasefilter/filter_text.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "hbasefilter/compiler.h"
#include "hbasefilter/filter_calls.h"

namespace stele::hbasefilter {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

// A Filter message in parts, so that each byte is copied once however deep it lies.
struct Expression {
  std::string head;
  uint64_t field = 0;  // Of the children, which follow the head.
  std::vector<Expression> children;
  size_t size = 0;

  void AppendTo(std::string& out) const {
    out += head;
    for (const Expression& child : children) child.AppendTo(out += FieldHead(field, child.size));
  }
};

Expression Parent(std::string_view name, const std::string& own_fields, uint64_t field,
                  std::vector<Expression> children) {
  size_t size = 0;
  for (const Expression& child : children) size += FieldHead(field, child.size).size() + child.size;
  std::string head = ClassField(name) + FieldHead(2, own_fields.size() + size) + own_fields;
  size += head.size();
  return {std::move(head), field, std::move(children), size};
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Result<Expression> Whole() {
    STELE_ASSIGN_OR_RETURN(Expression whole, List(Joint::kOr, 1));
    if (SkipSpace() < text_.size()) return Expected("AND, OR or the end");
    return whole;
  }

 private:
  enum class Joint : uint8_t { kAnd = 1, kOr = 2 };  // As FilterList numbers them.

  size_t SkipSpace() { return at_ = std::min(text_.find_first_not_of(kSpace, at_), text_.size()); }
  bool Accept(char c) {
    if (SkipSpace() == text_.size() || text_[at_] != c) return false;
    ++at_;
    return true;
  }
  std::string_view PeekWord() {
    const std::string_view rest = text_.substr(SkipSpace());
    return rest.substr(0, rest.find_first_of(" \t\r\n(),'"));
  }
  bool AcceptWord(std::string_view word) {
    if (PeekWord() != word) return false;
    at_ += word.size();
    return true;
  }

  static Status At(size_t place, const Status& error) {
    return error.WithContext(fmt::format("in the filter at byte {}", place + 1));
  }
  Status Expected(std::string_view what) const {
    return At(at_, Invalid("expected {}, but found {}", what,
                           at_ == text_.size() ? "the end" : Quoted(text_.substr(at_))));
  }

  Status CountFilter() {
    return ++filters_ <= kMaxNodes ? Status()
                                   : At(at_, Invalid("it has over {} filters", kMaxNodes));
  }

  Result<Expression> List(Joint joint, size_t depth) {
    std::vector<Expression> members;
    do {
      STELE_ASSIGN_OR_RETURN(Expression member,
                             joint == Joint::kOr ? List(Joint::kAnd, depth) : One(depth));
      members.push_back(std::move(member));
    } while (AcceptWord(joint == Joint::kOr ? "OR" : "AND"));
    if (members.size() == 1) return std::move(members.front());
    return Parent("FilterList", NumberField(1, static_cast<int64_t>(joint)), 2, std::move(members));
  }

  Result<Expression> One(size_t depth) {
    if (depth > kMaxDepth) return At(at_, Invalid("it is nested over {} deep", kMaxDepth));
    if (const bool skips = AcceptWord("SKIP"); skips || AcceptWord("WHILE")) {
      STELE_RETURN_IF_ERROR(CountFilter());
      std::vector<Expression> inner(1);
      STELE_ASSIGN_OR_RETURN(inner.front(), One(depth + 1));
      return Parent(skips ? "SkipFilter" : "WhileMatchFilter", "", 1, std::move(inner));
    }
    if (!Accept('(')) return Call();
    Result<Expression> inner = List(Joint::kOr, depth + 1);
    if (inner.ok() && !Accept(')')) return Expected("AND, OR or ')'");
    return inner;
  }

  // Kept out of line, so that its variables do not add to each level of nesting.
  [[gnu::noinline]] Result<Expression> Call() {
    const std::string_view name = PeekWord();
    const size_t start = at_;
    if (name.empty() || name == "AND" || name == "OR") return Expected("a filter");
    STELE_RETURN_IF_ERROR(CountFilter());
    at_ += name.size();
    if (!Accept('(')) return Expected(fmt::format("'(' after {}", Quoted(name)));
    std::vector<Argument> arguments;
    while (!Accept(')')) {
      if (Accept(',')) continue;  // HBase takes commas as space.
      if (arguments.size() == kMaxNodes) return Expected("fewer arguments");
      STELE_ASSIGN_OR_RETURN(Argument argument, TakeArgument());
      arguments.push_back(std::move(argument));
    }
    Result<std::string> filter = EncodeCall(name, arguments, trial_);
    if (!filter.ok()) return At(start, filter.status());
    const size_t size = filter->size();
    return Expression{.head = std::move(*filter), .size = size};
  }

  Result<Argument> TakeArgument() {
    if (!Accept('\'')) {
      const std::string_view word = PeekWord();
      if (word.empty()) return Expected("an argument or ')'");
      at_ += word.size();
      return Argument{std::string(word), false};
    }
    Argument argument{.is_quoted = true};
    for (const size_t start = at_ - 1;; ++at_) {
      const size_t quote = text_.find('\'', at_);
      if (quote == std::string_view::npos) return At(start, Invalid("a string is not closed"));
      argument.text += text_.substr(at_, quote - at_);
      at_ = quote + 1;
      if (!text_.substr(at_).starts_with('\'')) return argument;
      argument.text += '\'';
    }
  }

  const std::string_view text_;
  size_t at_ = 0;
  size_t filters_ = 0;  // Less the lists, which are fewer.
  Reading trial_;
};

}  // namespace

Result<std::string> ParseFilterText(std::string_view text) {
  STELE_ASSIGN_OR_RETURN(const Expression whole, Parser(text).Whole());
  std::string filter;
  filter.reserve(whole.size);
  whole.AppendTo(filter);
  return filter;
}

}  // namespace stele::hbasefilter
