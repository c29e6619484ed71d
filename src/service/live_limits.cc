#include "service/live_limits.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "stele/controls.h"

namespace stele {
namespace {

using namespace std::chrono_literals;

enum class Spelling : uint8_t { kSize, kSizeOrZero, kCount, kDuration, kTimesOfDay, kLevel };

// The least sizes keep a forgotten unit from reaching every node at once.
struct Rule {
  std::string_view name;
  Spelling spelling = Spelling::kCount;
  uint64_t least = 0;
  uint64_t most = 0;
};

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = kKiB * kKiB;
constexpr uint64_t kTiB = kMiB * kMiB;
constexpr uint64_t kHour = Duration(1h).count();
constexpr uint64_t kTenYears = kHour * 24 * 3650;
constexpr uint64_t kMinutesPerDay = 1440;

// In the order of LimitId.
constexpr std::array<Rule, kLimitCount> kRules = {{
    {"compaction-rate", Spelling::kSizeOrZero, 64 * kKiB, kTiB},
    {"flush-size", Spelling::kSize, 64 * kKiB, kTiB},
    {"split-size", Spelling::kSize, kMiB, 1024 * kTiB},
    {"memtable-size", Spelling::kSizeOrZero, kMiB, kTiB},
    {"cache-size", Spelling::kSizeOrZero, kMiB, kTiB},
    {"busy-rate", Spelling::kCount, 1, UINT32_MAX},
    {"merge-after", Spelling::kDuration, 0, kTenYears},
    {"major-period", Spelling::kDuration, 0, kTenYears},
    {"off-peak", Spelling::kTimesOfDay},
    {"max-connections", Spelling::kCount, 16, 1'000'000},
    {"max-scans", Spelling::kCount, 2, 1'000'000},
    {"reserved-cores", Spelling::kCount, 0, 1024},
    {"slow-request", Spelling::kDuration, 0, kHour},
    {"log-level", Spelling::kLevel},
}};

const Rule& RuleOf(LimitId limit) { return kRules[static_cast<size_t>(limit)]; }

Result<uint64_t> ParseAmount(LimitId limit, std::string_view text) {
  const Rule& rule = RuleOf(limit);
  uint64_t amount = 0;
  if (rule.spelling != Spelling::kCount) {
    STELE_ASSIGN_OR_RETURN(amount, ParseByteSize(text));
  } else if (const std::optional<uint64_t> count = ParseDigits(text)) {
    amount = *count;
  } else {
    return Invalid("{} is not a whole number", Quoted(text));
  }
  const bool takes_zero = rule.spelling == Spelling::kSizeOrZero;
  if ((amount >= rule.least && amount <= rule.most) || (amount == 0 && takes_zero)) return amount;
  return Invalid("{} is not {}from {} to {}", Quoted(text), takes_zero ? "0, or " : "",
                 LimitText(limit, rule.least), LimitText(limit, rule.most));
}

}  // namespace

uint64_t PackTimesOfDay(const TimesOfDay& window) {
  return window.start.count() * kMinutesPerDay + window.end.count();
}

TimesOfDay UnpackTimesOfDay(uint64_t value) {
  return {std::chrono::minutes(value / kMinutesPerDay),
          std::chrono::minutes(value % kMinutesPerDay)};
}

Result<LimitId> FindLimit(std::string_view name) {
  const auto plain = [](char c) { return c == '_' ? '-' : c; };
  std::vector<std::string_view> names;
  for (const Rule& rule : kRules) {
    if (std::ranges::equal(name, rule.name, {}, plain)) return static_cast<LimitId>(names.size());
    names.push_back(rule.name);
  }
  return Invalid("{} is not a limit that can be changed while running; those are {}", Quoted(name),
                 fmt::join(names, ", "));
}

std::string LimitKey(LimitId limit) { return fmt::format("limit/{}", RuleOf(limit).name); }

Result<uint64_t> ParseLimit(LimitId limit, std::string_view text) {
  const Rule& rule = RuleOf(limit);
  if (rule.spelling == Spelling::kDuration) {
    STELE_ASSIGN_OR_RETURN(const Duration duration,
                           ParseDuration(text, Duration(rule.least), Duration(rule.most)));
    return static_cast<uint64_t>(duration.count());
  }
  if (rule.spelling == Spelling::kTimesOfDay) {
    STELE_ASSIGN_OR_RETURN(const TimesOfDay window, ParseTimesOfDay(text));
    return PackTimesOfDay(window);
  }
  if (rule.spelling != Spelling::kLevel) return ParseAmount(limit, text);
  const auto* level = std::ranges::find(kLogLevelNames, text);
  if (level != kLogLevelNames.end()) return static_cast<uint64_t>(level - kLogLevelNames.begin());
  return Invalid("{} is not one of {}", Quoted(text), fmt::join(kLogLevelNames, ", "));
}

std::string LimitText(LimitId limit, uint64_t value) {
  switch (RuleOf(limit).spelling) {
    case Spelling::kSize:
    case Spelling::kSizeOrZero:
      return ByteSizeText(value);
    case Spelling::kDuration:
      return DurationText(std::chrono::ceil<std::chrono::milliseconds>(Duration(value)));
    case Spelling::kTimesOfDay: {
      const auto [start, end] = UnpackTimesOfDay(value);
      return fmt::format("{:02}:{:02}-{:02}:{:02}", start / 1h, start.count() % 60, end / 1h,
                         end.count() % 60);
    }
    case Spelling::kLevel:
      return std::string(kLogLevelNames.at(value));
    case Spelling::kCount:
      break;
  }
  return std::to_string(value);
}

void LiveLimits::Declare(LimitId limit, uint64_t flag, uint64_t usual) {
  const auto index = static_cast<size_t>(limit);
  const std::lock_guard lock(mutex_);
  sources_[index].flag = flag;
  sources_[index].usual = usual;
  values_[index] = sources_[index].stored.value_or(flag);
}

bool LiveLimits::Apply(const SettingMap& settings) {
  PauseSet pauses = PausesIn(settings);
  const std::lock_guard lock(mutex_);
  bool changed = pauses != pauses_;
  pauses_ = std::move(pauses);
  for (size_t i = 0; i < kLimitCount; ++i) {
    const auto limit = static_cast<LimitId>(i);
    std::optional<uint64_t> stored;
    if (const auto found = settings.find(LimitKey(limit)); found != settings.end()) {
      if (const Result<uint64_t> value = ParseLimit(limit, found->second.value); value.ok()) {
        stored = *value;
      }
    }
    changed = changed || stored != sources_[i].stored;
    sources_[i].stored = stored;
    values_[i] = stored.value_or(sources_[i].flag.value_or(0));
  }
  return changed;
}

std::optional<uint64_t> LiveLimits::Stored(LimitId limit) const {
  const std::lock_guard lock(mutex_);
  return sources_[static_cast<size_t>(limit)].stored;
}

std::vector<LimitInfo> LiveLimits::List() const {
  const std::lock_guard lock(mutex_);
  std::vector<LimitInfo> limits;
  for (size_t i = 0; i < kLimitCount; ++i) {
    const Sources& sources = sources_[i];
    if (!sources.flag && !sources.stored) continue;
    const auto limit = static_cast<LimitId>(i);
    LimitInfo info{.name = std::string(kRules[i].name), .value = LimitText(limit, values_[i])};
    if (sources.flag != sources.usual) info.source = LimitInfo::Source::kFlag;
    if (sources.stored) info.source = LimitInfo::Source::kStored;
    if (sources.flag) info.own_value = LimitText(limit, *sources.flag);
    limits.push_back(std::move(info));
  }
  return limits;
}

bool LiveLimits::IsPaused(Upkeep upkeep, TableId table) const {
  const std::lock_guard lock(mutex_);
  return pauses_.contains({upkeep, 0}) || pauses_.contains({upkeep, table});
}

}  // namespace stele
