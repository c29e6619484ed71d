#include "hbasefilter/java_regex.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "hbasefilter/java_text.h"
#include "hbasefilter/regex_classes.h"

namespace stele::hbasefilter {
namespace {

constexpr char32_t kEnd = 0x200000;
constexpr char32_t kQuoted = 0x400000;  // Marks a character that stands for itself.
constexpr size_t kMaxClassDepth = 32;

bool IsDigit(char32_t c) { return c >= '0' && c <= '9'; }
bool IsLetter(char32_t c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
bool IsOneOf(char32_t c, std::string_view some) {
  return c < 0x80 && some.find(static_cast<char>(c)) != std::string_view::npos;
}

std::string Spell(char32_t c) {
  if (IsDigit(c) || IsLetter(c)) return {static_cast<char>(c)};
  return fmt::format("\\x{{{:x}}}", static_cast<uint32_t>(c));
}

// Takes out \Q and \E.
std::u32string Unquote(std::string_view pattern, bool is_literal) {
  std::u32string text;
  for (bool quoting = is_literal; !pattern.empty();) {
    if (!is_literal && pattern.starts_with(quoting ? "\\E" : "\\Q")) {
      quoting = !quoting;
      pattern.remove_prefix(2);
      continue;
    }
    text.push_back(TakeUtf8(pattern) | (quoting ? kQuoted : 0));
    if (text.back() == '\\' && !pattern.empty()) text.push_back(TakeUtf8(pattern));
  }
  return text;
}

// The first failure sticks, and ends the text.
class Translator {
 public:
  Translator(std::string_view pattern, uint32_t flags)
      : text_(Unquote(pattern, (flags & kLiteral) != 0)), flags_(flags) {
    if (Has(kUnicodeClasses)) flags_ |= kUnicodeCase;
  }

  Result<std::string> Run() {
    std::string out;
    while (Peek() != kEnd) out += Element();
    if (!outer_flags_.empty()) Reject("a group is not closed");
    STELE_RETURN_IF_ERROR(status_);
    return out;
  }

 private:
  // A union of characters, and of expressions that each match one character.
  struct Union {
    std::string members;
    std::vector<std::string> others;
  };

  bool Has(uint32_t flag) const { return (flags_ & flag) != 0; }
  bool FoldsUnicode() const { return Has(kCaseInsensitive) && Has(kUnicodeCase); }

  void Stop(Code code, std::string_view why) {
    if (status_.ok()) status_ = Fail(code, "{}, near character {}", why, at_);
    at_ = text_.size();
  }
  void Reject(std::string_view why) { Stop(Code::kInvalidArgument, why); }
  void Refuse(std::string_view what) {
    Stop(Code::kUnimplemented, fmt::format("Stele does not support {}", what));
  }

  char32_t Raw(size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : kEnd;
  }
  char32_t TakeRaw() { return at_ < text_.size() ? text_[at_++] : kEnd; }
  // These pass over space and comments, if those are allowed.
  char32_t Peek() {
    for (bool in_comment = false; Has(kComments) && Raw() != kEnd; ++at_) {
      in_comment = Raw() == '#' || (in_comment && !IsOneOf(Raw(), Has(kUnixLines) ? "\n" : "\n\r"));
      if (!in_comment && !IsOneOf(Raw(), " \t\n\v\f\r")) break;
    }
    return Raw();
  }
  char32_t Take() {
    Peek();
    return TakeRaw();
  }
  bool Accept(char32_t c) { return Peek() == c && TakeRaw() == c; }
  std::string TakeUntil(char32_t end) {
    std::string name;
    while (Raw() != end && Raw() != kEnd) AppendUtf8(TakeRaw() & ~kQuoted, name);
    if (TakeRaw() != end) Reject("a name is not closed");
    return name;
  }

  std::string Element() {
    const bool can_repeat = std::exchange(can_repeat_, true);
    const char32_t c = Take();
    switch (c) {
      case '*':
      case '+':
      case '?':
      case '{':
        if (!can_repeat) Reject("there is nothing to repeat");
        return Quantifier(c);
      case '|':
        can_repeat_ = false;
        return "|";
      case '(':
        can_repeat_ = false;
        return OpenGroup();
      case ')':
        return CloseGroup();
      case '[':
        return Class(1);
      case '.':
        if (Has(kDotAll)) return ".";
        return Has(kUnixLines) ? R"([^\n])" : R"([^\n\r\x85\x{2028}\x{2029}])";
      case '^':
        return LineStart();
      case '$':
        return LineEnd(Has(kMultiline));
      case '\\':
        return Escape();
      default:
        return Literal(c & ~kQuoted);
    }
  }

  std::string Quantifier(char32_t first) {
    can_repeat_ = false;
    std::string out(1, static_cast<char>(first));
    if (first == '{') {
      const auto digits = [&] {
        while (IsDigit(Peek())) out += static_cast<char>(Take());
      };
      if (!IsDigit(Raw())) Reject("a repetition has no count");
      digits();
      if (Accept(',')) out += ',';
      digits();
      if (!Accept('}')) Reject("a repetition is not closed");
      out += '}';
    }
    if (IsOneOf(Peek(), "?+")) out += static_cast<char>(Take());
    return out;
  }

  std::string OpenGroup() {
    outer_flags_.push_back(flags_);
    if (!Accept('?')) {
      ++groups_;
      return "(";
    }
    if (IsOneOf(Raw(), ":=!>")) return fmt::format("(?{}", static_cast<char>(TakeRaw()));
    if (Accept('<')) {
      if (IsOneOf(Raw(), "=!")) return fmt::format("(?<{}", static_cast<char>(TakeRaw()));
      ++groups_;
      return fmt::format("(?<{}>", GroupName());
    }
    ReadFlags();
    if (Accept(':')) return "(?:";
    if (!Accept(')')) Reject("there is no such kind of group");
    outer_flags_.pop_back();  // The flags last to the end of the group around them.
    return "";
  }

  std::string CloseGroup() {
    if (outer_flags_.empty()) {
      Reject("there is no group to close");
    } else {
      flags_ = outer_flags_.back();
      outer_flags_.pop_back();
    }
    return ")";
  }

  std::string GroupName() {
    std::string name = TakeUntil('>');
    const auto is_fit = [](unsigned char c) { return IsLetter(c) || IsDigit(c); };
    if (name.empty() || !std::ranges::all_of(name, is_fit)) Reject("a group's name is not a word");
    return name;
  }

  void ReadFlags() {
    constexpr std::string_view kLetters = "dixmsuU";
    constexpr uint32_t kFlags[] = {kUnixLines,
                                   kCaseInsensitive,
                                   kComments,
                                   kMultiline,
                                   kDotAll,
                                   kUnicodeCase,
                                   kUnicodeClasses | kUnicodeCase};
    for (bool sets = true;;) {
      if (sets && Accept('-')) sets = false;
      if (Peek() == 'c') Refuse("canonical equivalence");
      if (!IsOneOf(Peek(), kLetters)) return;
      const uint32_t flag = kFlags[kLetters.find(static_cast<char>(Take()))];
      flags_ = sets ? flags_ | flag : flags_ & ~flag;
    }
  }

  // No line starts at the end of the text, and none starts or ends inside \r\n.
  std::string LineStart() const {
    if (!Has(kMultiline)) return R"((?:\A))";
    if (Has(kUnixLines)) return R"((?:(?!\z)(?<![^\n])))";
    return R"((?:(?!\z)(?:(?<![^\n\x85\x{2028}\x{2029}])|(?<=\r)(?!\n))))";
  }
  std::string LineEnd(bool of_any_line) const {
    const std::string_view end =
        Has(kUnixLines) ? R"(\n)" : R"(\r\n|(?<!\r)\n|[\r\x85\x{2028}\x{2029}])";
    return fmt::format(R"((?=\z|(?:{}){}))", end, of_any_line ? "" : R"(\z)");
  }

  std::string Escape() {
    if (Union set; AddNamedSet(set)) return Join(set);
    if (IsDigit(Raw()) && Raw() != '0') return NumberedReference();
    if (!IsOneOf(Raw(), "AGzZbBRXk")) return Literal(EscapedCharacter());
    switch (const char32_t c = TakeRaw()) {
      case 'A':
      case 'G':
        return R"((?:\A))";
      case 'z':
        return R"((?:\z))";
      case 'Z':
        return LineEnd(false);
      case 'R':
        return R"((?:\r\n|\v))";
      case 'X':
        return R"(\X)";
      case 'k':
        if (TakeRaw() != '<') Reject("\\k is not followed by <name>");
        return Reference(GroupName());
      default:
        return Boundary(c == 'b');
    }
  }

  // To \b, though not to \w, a letter of any script is part of a word.
  std::string Boundary(bool is_wanted) {
    if (Raw() == '{' && Raw(1) == 'g') Refuse("\\b{g}");
    const std::string_view word =
        Has(kUnicodeClasses) ? ShorthandClass('w', flags_) : R"(\p{L}\p{Nd}_)";
    return fmt::format("(?:(?<=[{0}])(?{1}[{0}])|(?<![{0}])(?{2}[{0}]))", word,
                       is_wanted ? '!' : '=', is_wanted ? '=' : '!');
  }

  // A further digit belongs to the number if there are that many groups so far.
  std::string NumberedReference() {
    size_t group = TakeRaw() - '0';
    while (IsDigit(Raw()) && group * 10 + (Raw() - '0') <= groups_) {
      group = group * 10 + (TakeRaw() - '0');
    }
    return Reference(std::to_string(group));
  }
  std::string Reference(std::string_view group) const {
    return fmt::format("(?{}:\\g{{{}}})", Has(kCaseInsensitive) ? "i" : "", group);
  }

  // Reads from `least` to `most` digits.
  char32_t Number(char32_t base, int least, int most) {
    char32_t number = 0;
    for (int count = 0; count < most && number <= 0x10ffff; ++count, ++at_) {
      const char32_t c = Raw();
      const char32_t digit = IsDigit(c) ? c - '0' : IsLetter(c) ? (c | 0x20) - 'a' + 10 : base;
      if (digit >= base) {
        if (count < least) Reject("an escape lacks a digit");
        break;
      }
      number = number * base + digit;
    }
    return number;
  }

  // After a backslash.
  char32_t EscapedCharacter() {
    constexpr std::string_view kControls = "tnrfae";
    const char32_t c = TakeRaw();
    if (IsOneOf(c, kControls)) return U"\t\n\r\f\a\x1b"[kControls.find(static_cast<char>(c))];
    if (c == '0') return Number(8, 1, Raw() <= '3' ? 3 : 2);
    if (c == 'c' && Raw() != kEnd) return (TakeRaw() & ~kQuoted) ^ 0x40;
    if (c == 'x') {
      if (Raw() != '{') return Number(16, 2, 2);
      ++at_;
      const char32_t number = Number(16, 1, 64);
      if (TakeRaw() != '}' || number > 0x10ffff) Reject("\\x{...} holds no character");
      return number;
    }
    if (c == 'u') {
      const char32_t high = Number(16, 4, 4);
      if (high < 0xd800 || high > 0xdbff || Raw() != '\\' || Raw(1) != 'u') return high;
      at_ += 2;
      const char32_t low = Number(16, 4, 4);
      if (low < 0xdc00 || low > 0xdfff) Refuse("half of a surrogate pair");
      return 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff);
    }
    if (c == 'N') Refuse("characters by name");
    if (c == kEnd || IsLetter(c) || IsDigit(c)) Reject("there is no such escape");
    return c;
  }

  std::string Literal(char32_t c) const {
    if (!Has(kCaseInsensitive)) return Spell(c);
    Union set;
    AddRange(c, c, set);
    return Join(set);
  }

  // Unless Unicode's cases are asked for, Java folds ASCII's alone, which PCRE2 cannot.
  void AddRange(char32_t first, char32_t last, Union& set) const {
    const auto add = [&set](char32_t from, char32_t to) {
      set.members += from == to ? Spell(from) : Spell(from) + "-" + Spell(to);
    };
    add(first, last);
    if (!Has(kCaseInsensitive)) return;
    for (const char32_t a : {U'a', U'A'}) {
      const char32_t from = std::max(first, a);
      const char32_t to = std::min<char32_t>(last, a + 25);
      if (from <= to) add(from ^ 0x20, to ^ 0x20);
    }
  }

  // After a backslash. False if no set is named there.
  bool AddNamedSet(Union& set) {
    if (!IsOneOf(Raw(), "dswhvpDSWHVP")) return false;
    const char32_t letter = TakeRaw();
    std::string members;
    if ((letter | 0x20) == 'p') {
      std::string name;
      if (Accept('{')) {
        name = TakeUntil('}');
      } else if (IsLetter(Raw())) {
        AppendUtf8(TakeRaw(), name);
      }
      const std::optional<std::string> property = PropertyClass(name, flags_);
      if (!property) Refuse("the character property " + Quoted(name));
      members = property.value_or("");
    } else {
      members = ShorthandClass(static_cast<char>(letter | 0x20), flags_);
    }
    if (letter >= 'a') {
      set.members += members;
    } else {
      set.others.push_back("[^" + members + "]");
    }
    return true;
  }

  std::string Bracket(std::string_view members, bool negated) const {
    const std::string bracket = fmt::format("[{}{}]", negated ? "^" : "", members);
    return FoldsUnicode() ? "(?i:" + bracket + ")" : bracket;
  }

  std::string Join(const Union& set) const {
    std::string out = set.members.empty() ? "" : Bracket(set.members, false);
    if (set.others.empty()) return out;
    if (out.empty() && set.others.size() == 1) return set.others.front();
    for (const std::string& other : set.others) out += (out.empty() ? "" : "|") + other;
    return "(?>" + out + ")";
  }

  // After a bracket. PCRE2 has no classes within classes, nor &&, so those become look-aheads.
  std::string Class(size_t depth) {
    if (depth > kMaxClassDepth) Refuse("classes nested so deep");
    const bool negated = Raw() == '^' && TakeRaw() == '^';
    std::string conditions;
    Union set;
    for (bool is_first = true; is_first || !Accept(']'); is_first = false) {
      if (Peek() == kEnd) {
        Reject("a class is not closed");
        return "";
      }
      if (Accept('[')) {
        set.others.push_back(Class(depth + 1));
      } else if (Raw() == '&' && Raw(1) == '&') {
        at_ += 2;
        if (const std::string left = Join(std::exchange(set, {})); !left.empty()) {
          conditions += "(?=" + left + ")";
        }
      } else {
        AddMember(set);
      }
    }
    if (conditions.empty() && set.others.empty()) {
      if (set.members.empty()) Reject("a class is empty");
      return Bracket(set.members, negated);
    }
    const std::string last = Join(set);
    const std::string all = conditions + (last.empty() ? "." : last);
    return negated ? "(?:(?!" + all + ").)" : "(?:" + all + ")";
  }

  void AddMember(Union& set) {
    const auto character = [this](char32_t c) {
      return c == '\\' ? EscapedCharacter() : c & ~kQuoted;
    };
    const char32_t c = Take();
    if (c == '\\' && AddNamedSet(set)) return;
    const char32_t first = character(c);
    char32_t last = first;
    if (Peek() == '-' && !IsOneOf(Raw(1), "[]")) {
      ++at_;
      last = character(Take());
      if (last < first) Reject("a range of characters runs backwards");
    }
    AddRange(first, last, set);
  }

  const std::u32string text_;
  size_t at_ = 0;
  uint32_t flags_;
  std::vector<uint32_t> outer_flags_;  // One for each open group.
  size_t groups_ = 0;                  // That capture, so far.
  bool can_repeat_ = false;
  Status status_;
};

}  // namespace

Result<std::string> TranslateRegex(std::string_view pattern, uint32_t flags) {
  if (flags >= 2 * kUnicodeClasses) return Invalid("it has the unknown flags {:#x}", flags);
  if ((flags & kCanonicalEquivalence) != 0) {
    return Fail(Code::kUnimplemented, "Stele does not support the flag CANON_EQ");
  }
  return Translator(pattern, flags).Run();
}

}  // namespace stele::hbasefilter
