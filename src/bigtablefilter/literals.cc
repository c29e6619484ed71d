#include "bigtablefilter/literals.h"

#include <cstdint>
#include <string>

#include "base/text.h"

namespace stele::bigtablefilter {
namespace {

constexpr int kMaxGroupDepth = 8;
// Groups multiply, so the strings may be only this many times the size of the pattern.
constexpr int64_t kMaxGrowth = 16;

struct Branch {
  std::string bytes;
  bool is_prefix = false;
};
using Branches = std::vector<Branch>;

bool IsPunctuation(char c) { return static_cast<uint8_t>(c) < 0x80 && !IsLetter(c) && !IsDigit(c); }

class Reader {
 public:
  explicit Reader(std::string_view pattern)
      : rest_(pattern), budget_(kMaxGrowth * (std::ssize(pattern) + 1)) {}

  std::optional<Literals> Read() {
    Branches branches;
    if (!ReadAlternatives(0, branches) || !rest_.empty()) return std::nullopt;
    for (const Branch& branch : branches) {
      found_.ranges.push_back(branch.is_prefix ? KeyRange::Prefix(branch.bytes)
                                               : KeyRange::Only(branch.bytes));
    }
    return std::move(found_);
  }

 private:
  bool TakeOperator(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    found_.is_plain = false;
    return true;
  }

  bool TakeByte(std::string& out) {
    constexpr std::string_view kOperators = "\\.+*?()|[]{}^$";
    if (rest_.empty()) return false;
    size_t size = 1;
    std::optional<char> byte = rest_[0];
    if (rest_.size() >= 4 && rest_.starts_with("\\x")) {
      size = 4;
      byte = HexByte(rest_.substr(2));
    } else if (rest_.size() >= 2 && rest_[0] == '\\' && IsPunctuation(rest_[1])) {
      size = 2;
      byte = rest_[1];
    } else if (kOperators.find(rest_[0]) != std::string_view::npos) {
      return false;
    }
    if (!byte) return false;
    out.push_back(*byte);
    rest_.remove_prefix(size);
    return true;
  }

  bool TakeWildcard() {
    if (TakeOperator("\\C*")) return true;
    if (!TakeOperator(".") && !TakeOperator("\\C")) return false;
    if (!TakeOperator("*")) TakeOperator("+");
    found_.is_exact = false;
    return true;
  }

  bool ReadAlternatives(int depth, Branches& out) {
    do {
      Branches sequence(1);
      if (!ReadSequence(depth, sequence)) return false;
      for (Branch& branch : sequence) out.push_back(std::move(branch));
    } while (TakeOperator("|"));
    return true;
  }

  // Stops at what it does not know, a repetition included, which then fails the caller.
  bool ReadSequence(int depth, Branches& heads) {
    if (depth == 0) TakeOperator("^");
    while (true) {
      Branch run;
      while (TakeByte(run.bytes)) continue;
      run.is_prefix = TakeWildcard();
      if (run.is_prefix || !run.bytes.empty()) {
        if (!Extend(heads, {std::move(run)})) return false;
      } else if (TakeOperator("(?:") || TakeOperator("(")) {
        Branches tails;
        if (depth == kMaxGroupDepth || !ReadAlternatives(depth + 1, tails) || !TakeOperator(")") ||
            !Extend(heads, tails)) {
          return false;
        }
      } else {
        if (depth == 0) TakeOperator("$");
        return true;
      }
    }
  }

  bool Extend(Branches& heads, const Branches& tails) {
    Branches joined;
    for (Branch& head : heads) {
      if (head.is_prefix) {
        found_.is_exact = false;
        --budget_;
        joined.push_back(std::move(head));
        continue;
      }
      for (const Branch& tail : tails) {
        budget_ -= std::ssize(head.bytes) + std::ssize(tail.bytes) + 1;
        if (budget_ < 0) return false;
        joined.push_back({head.bytes + tail.bytes, tail.is_prefix});
      }
    }
    heads = std::move(joined);
    return budget_ >= 0;
  }

  std::string_view rest_;
  int64_t budget_;
  Literals found_;
};

}  // namespace

std::optional<Literals> FindLiterals(std::string_view pattern) { return Reader(pattern).Read(); }

}  // namespace stele::bigtablefilter
