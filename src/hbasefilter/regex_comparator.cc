// Runs Java's regular expressions: RegexStringComparator, and the patterns that pick tables.
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>

#include "hbasefilter/comparison.h"
#include "hbasefilter/java_regex.h"
#include "hbasefilter/java_text.h"
#include "stele/limits.h"

namespace stele::hbasefilter {
namespace {

// For one value.
constexpr uint32_t kMaxSteps = 50'000'000;
constexpr uint32_t kMaxBacktrackDepth = 1'000'000;
constexpr uint32_t kMaxHeapKibibytes = 64 << 10;
// Machine code pays for its making only after about this many values.
constexpr uint64_t kValuesBeforeJit = 128;
// For all of a tree's expressions, since ten bytes of one can compile to 64 KiB.
constexpr size_t kMaxCodeBytes = size_t{32} << 20;

using Compiled = std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)>;

size_t SizeOf(const Compiled& code, uint32_t part) {
  size_t bytes = 0;
  pcre2_pattern_info(code.get(), part, &bytes);
  return bytes;
}

std::string ErrorText(int error) {
  std::array<PCRE2_UCHAR, 256> text{};
  const int size = pcre2_get_error_message(error, text.data(), text.size());
  return {text.begin(), text.begin() + std::max(size, 0)};
}

}  // namespace

// Shared by a tree's expressions, since it grows with use.
struct RegexMemory {
  RegexMemory() {
    STELE_CHECK(match != nullptr && limits != nullptr);
    pcre2_set_match_limit(limits.get(), kMaxSteps);
    pcre2_set_depth_limit(limits.get(), kMaxBacktrackDepth);
    pcre2_set_heap_limit(limits.get(), kMaxHeapKibibytes);
  }

  std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match{
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
  std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> limits{
      pcre2_match_context_create(nullptr), pcre2_match_context_free};
};

namespace {

class RegexComparator final : public Comparator {
 public:
  RegexComparator(std::string_view pattern, Compiled code, Charset charset, Reading& reading)
      : pattern_(pattern), code_(std::move(code)), charset_(charset), reading_(reading) {}

  int CompareTo(std::string_view stored) override {
    if (!reading_.status.ok()) return 1;
    if (!reading_.regex_memory) reading_.regex_memory = std::make_shared<RegexMemory>();
    if (++values_ == kValuesBeforeJit && reading_.regex_code_bytes < kMaxCodeBytes) {
      // If this fails, the interpreter carries on.
      pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
      reading_.regex_code_bytes += SizeOf(code_, PCRE2_INFO_JITSIZE);
    }
    const std::string_view text = Decode(stored, charset_, reading_.text);
    int result = Match(text, 0);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT) result = Match(text, PCRE2_NO_JIT);
    if (result < PCRE2_ERROR_NOMATCH) {
      reading_.Fail(Invalid("the regular expression {} gave up in row {}: {}", Quoted(pattern_),
                            Quoted(reading_.row), ErrorText(result)));
    }
    return result < 0;
  }
  Natures natures() const override { return kSlow | kMayFail; }

 private:
  int Match(std::string_view text, uint32_t options) {
    const RegexMemory& memory = *reading_.regex_memory;
    return pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()),
                       text.size(), 0, options | PCRE2_NO_UTF_CHECK, memory.match.get(),
                       memory.limits.get());
  }

  const std::string_view pattern_;
  const Compiled code_;
  const Charset charset_;
  Reading& reading_;
  uint64_t values_ = 0;
};

Result<Compiled> CompileRegex(std::string_view pattern, uint32_t flags, uint32_t options = 0) {
  if (pattern.size() > kMaxRegexBytes) {
    return Invalid("it is over the limit of {} bytes", kMaxRegexBytes);
  }
  STELE_ASSIGN_OR_RETURN(const std::string translated, TranslateRegex(pattern, flags));
  int error = 0;
  PCRE2_SIZE offset = 0;
  Compiled code(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(translated.data()), translated.size(),
                              PCRE2_UTF | PCRE2_DOTALL | options, &error, &offset, nullptr),
                pcre2_code_free);
  if (code != nullptr) return code;
  return Fail(Code::kUnimplemented, "Stele does not support it: {}", ErrorText(error));
}

}  // namespace

Result<ComparatorPtr> MakeRegexComparator(Message message, Reading& reading) {
  const std::string_view pattern = message.Bytes(1);
  auto flags = static_cast<uint32_t>(message.Int32(2));
  const std::optional<Charset> charset = CharsetNamed(message.Bytes(3));
  if (!charset) {
    return Fail(Code::kUnimplemented, "Stele does not support the charset {} in a comparator",
                Quoted(message.Bytes(3)));
  }
  if (const std::string_view engine = message.Find(4).value_or("JAVA"); engine == "JONI") {
    flags = (flags & (kCaseInsensitive | kDotAll | kMultiline)) | kUnicodeCase;
  } else if (engine != "JAVA") {
    return Invalid("RegexStringComparator has no engine {}", Quoted(engine));
  }
  Result<Compiled> code = CompileRegex(pattern, flags);
  if (!code.ok()) return code.status().WithContext("the regular expression " + Quoted(pattern));
  reading.regex_code_bytes += SizeOf(*code, PCRE2_INFO_SIZE);
  if (reading.regex_code_bytes > kMaxCodeBytes) {
    return Invalid("a read's regular expressions compile to over {} bytes", kMaxCodeBytes);
  }
  return ComparatorPtr(
      std::make_unique<RegexComparator>(pattern, std::move(*code), *charset, reading));
}

Result<NameMatcher> MakeNameMatcher(std::string_view pattern) {
  constexpr uint32_t kMaxNameSteps = 1'000'000;
  const std::string label = "the regular expression " + Quoted(pattern);
  Result<Compiled> compiled = CompileRegex(pattern, 0, PCRE2_ANCHORED | PCRE2_ENDANCHORED);
  if (!compiled.ok()) return compiled.status().WithContext(label);
  const std::shared_ptr<pcre2_code> code = std::move(*compiled);
  const auto memory = std::make_shared<RegexMemory>();
  pcre2_set_match_limit(memory->limits.get(), kMaxNameSteps);
  return NameMatcher([code, memory, label](const std::string& name) -> Result<bool> {
    const int result = pcre2_match(code.get(), reinterpret_cast<PCRE2_SPTR>(name.data()),
                                   name.size(), 0, 0, memory->match.get(), memory->limits.get());
    if (result < PCRE2_ERROR_NOMATCH) return Invalid("{} takes too long", label);
    return result >= 0;
  });
}

}  // namespace stele::hbasefilter
