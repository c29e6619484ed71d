#include "bigtablefilter/byte_set.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"
#include "bigtablefilter/literals.h"
#include "service/request_rules.h"

namespace stele::bigtablefilter {
namespace {

// For programs and the automata that grow as they run: of one pattern, and of a filter's together.
constexpr size_t kMaxPatternMemory = size_t{4} << 20;
constexpr size_t kSharedMemory = size_t{32} << 20;
// Beyond that, for short patterns with great repetitions, whose share is too small.
constexpr size_t kGrantMemory = size_t{1} << 20;
constexpr size_t kMaxGrants = 32;
constexpr size_t kMaxInstructions = 200'000;
// Finding a pattern's bounds runs its automaton: for each of their bytes, up to every instruction.
constexpr size_t kMaxBoundingSteps = 500'000;
constexpr size_t kMaxBoundBytes = 256;

std::shared_ptr<const RE2> NewRegex(std::string_view pattern, size_t memory) {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  options.set_max_mem(static_cast<int64_t>(memory));
  auto regex = std::make_shared<const RE2>(std::string(pattern), options);
  // RE2 treats a literal after a leading anchor apart, and then gets its bounds wrong before \B,
  // and in some versions its high bytes. An empty group keeps the anchor from leading.
  const bool may_lead = pattern.find_first_of("^(\\") == 0 &&
                        std::min(pattern.find('^'), pattern.find("\\A")) != std::string_view::npos;
  if (!may_lead || !regex->ok()) return regex;
  return std::make_shared<const RE2>("()" + regex->pattern(), options);
}

Result<std::shared_ptr<const RE2>> Compile(std::string_view pattern, PatternBudget& budget) {
  if (!budget.may_compile) return WouldBlock();
  const size_t share = kSharedMemory * (pattern.size() + 2) / budget.filter_bytes;
  std::shared_ptr<const RE2> regex = NewRegex(pattern, std::min(share, kMaxPatternMemory));
  if (regex->error_code() == RE2::ErrorPatternTooLarge && share < kGrantMemory &&
      budget.grants++ < kMaxGrants) {
    regex = NewRegex(pattern, kGrantMemory);
  }
  if (!regex->ok()) {
    return Invalid("{} is not a valid RE2 regular expression: {}", Quoted(pattern),
                   regex->error().substr(0, regex->error().find(':')));
  }
  budget.instructions += static_cast<size_t>(regex->ProgramSize());
  if (budget.instructions > kMaxInstructions) {
    return Invalid("the filter's regular expressions compile to over {} instructions",
                   kMaxInstructions);
  }
  return regex;
}

KeyRange BoundsOf(const RE2& regex, PatternBudget& budget) {
  const size_t bytes = std::min(regex.pattern().size(), kMaxBoundBytes);
  budget.bounding_steps += bytes * static_cast<size_t>(regex.ProgramSize());
  std::string least;
  std::string greatest;
  if (budget.bounding_steps > kMaxBoundingSteps ||
      !regex.PossibleMatchRange(&least, &greatest, static_cast<int>(bytes)) || greatest.empty()) {
    return {};
  }
  return {std::move(least), KeyRange::After(greatest)};
}

}  // namespace

ByteSet::ByteSet(std::vector<KeyRange> ranges) : ranges_(std::move(ranges)) {
  // To NormalizeRanges, none means all.
  if (!ranges_.empty()) NormalizeRanges(ranges_);
}

Result<ByteSet> ByteSet::Matching(std::string_view pattern, PatternBudget& budget) {
  std::optional<Literals> literals = FindLiterals(pattern);
  std::shared_ptr<const RE2> regex;
  if (!literals || !literals->is_exact) {
    STELE_ASSIGN_OR_RETURN(regex, Compile(pattern, budget));
  }
  ByteSet set(literals ? std::move(literals->ranges) : std::vector{BoundsOf(*regex, budget)});
  set.regex_ = std::move(regex);
  set.is_plain_literal_ = literals && literals->is_plain;
  return set;
}

const KeyRange* ByteSet::RangeFrom(std::string_view bytes) const {
  const auto found = std::ranges::partition_point(
      ranges_, [bytes](const KeyRange& range) { return !range.end.empty() && range.end <= bytes; });
  return found == ranges_.end() ? nullptr : &*found;
}

bool ByteSet::Contains(std::string_view bytes) const {
  const KeyRange* range = RangeFrom(bytes);
  return range != nullptr && range->start <= bytes &&
         (regex_ == nullptr || regex_->Match({bytes.data(), bytes.size()}, 0, bytes.size(),
                                             RE2::ANCHOR_BOTH, nullptr, 0));
}

}  // namespace stele::bigtablefilter
