#include "bigtable/admin_backup_query.h"

#include <re2/re2.h>

#include <algorithm>
#include <ctime>
#include <functional>
#include <optional>
#include <variant>

#include "base/errors.h"
#include "base/text.h"

namespace stele::bigtable {
namespace {

// It also bounds how deeply a filter nests.
constexpr size_t kMaxQueryBytes = 2048;

// A time is in whole seconds.
using Operand = std::variant<std::string, int64_t>;
using Test = std::function<bool(const pb::Backup&)>;

std::optional<Operand> FieldOf(const pb::Backup& backup, std::string_view field) {
  if (field == "name") return LowerCase(backup.name());
  if (field == "source_table") return LowerCase(backup.source_table());
  if (field == "state") return LowerCase(pb::Backup::State_Name(backup.state()));
  if (field == "start_time") return backup.start_time().seconds();
  if (field == "end_time") return backup.end_time().seconds();
  if (field == "expire_time") return backup.expire_time().seconds();
  if (field == "size_bytes") return backup.size_bytes();
  return std::nullopt;
}

Result<Operand> ParseOperand(const std::string& field, const std::string& text) {
  if (field == "size_bytes") {
    if (const std::optional<int64_t> bytes = ParseExactly<int64_t>(text)) return Operand(*bytes);
    return Invalid("{} is no number of bytes", Quoted(text));
  }
  if (!field.ends_with("_time")) return Operand(text);
  std::tm time{};
  const char* const end = strptime(text.c_str(), "%Y-%m-%dt%H:%M:%Sz", &time);
  if (end == text.data() + text.size()) return Operand(int64_t{timegm(&time)});
  return Invalid("{} is not of the form YYYY-MM-DDTHH:MM:SSZ", Quoted(text));
}

// In quotes, what a name has is the whole of it, or of its last part.
bool Holds(const Operand& value, std::string_view comparison, const Operand& operand,
           bool is_quoted) {
  const auto* text = std::get_if<std::string>(&value);
  if (comparison == ":" && text != nullptr) {
    const auto& part = std::get<std::string>(operand);
    if (is_quoted) return *text == part || text->ends_with("/" + part);
    return text->find(part) != std::string::npos;
  }
  if (value == operand) return comparison != "<" && comparison != ">" && comparison != "!=";
  return comparison == "!=" || comparison.starts_with(value < operand ? '<' : '>');
}

// As in all Google's filters, OR binds more tightly than AND, which may be left out.
class FilterParser {
 public:
  explicit FilterParser(const std::string& text) : rest_(text) {}

  Result<Test> Parse() {
    STELE_ASSIGN_OR_RETURN(Test test, All());
    if (!rest_.empty()) return Invalid("a parenthesis is closed that is not open");
    return test;
  }

 private:
  template <typename... Parts>
  bool Take(const RE2& pattern, Parts*... parts) {
    return RE2::Consume(&rest_, pattern, parts...);
  }

  Result<Test> All() {
    static const RE2 kBlanks(R"(\s*)");
    static const RE2 kAnd(R"(and\b)");
    std::vector<Test> tests;
    while (Take(kBlanks) && !rest_.empty() && rest_[0] != ')') {
      if (!tests.empty()) Take(kAnd);
      STELE_ASSIGN_OR_RETURN(tests.emplace_back(), Any());
    }
    return Test([tests = std::move(tests)](const pb::Backup& backup) {
      return std::ranges::all_of(tests, [&](const Test& test) { return test(backup); });
    });
  }

  Result<Test> Any() {
    static const RE2 kOr(R"(\s*or\b)");
    std::vector<Test> tests;
    do {
      STELE_ASSIGN_OR_RETURN(tests.emplace_back(), One());
    } while (Take(kOr));
    return Test([tests = std::move(tests)](const pb::Backup& backup) {
      return std::ranges::any_of(tests, [&](const Test& test) { return test(backup); });
    });
  }

  Result<Test> One() {
    static const RE2 kNot(R"(\s*not\b)");
    static const RE2 kOpen(R"(\s*\()");
    static const RE2 kClose(R"(\))");
    if (Take(kNot)) {
      STELE_ASSIGN_OR_RETURN(Test test, One());
      return Test(std::not_fn(std::move(test)));
    }
    if (!Take(kOpen)) return Comparison();
    if (++depth_ > kMaxDepth) return Invalid("it nests over {} deep", kMaxDepth);
    STELE_ASSIGN_OR_RETURN(Test test, All());
    --depth_;
    if (!Take(kClose)) return Invalid("a parenthesis is not closed");
    return test;
  }

  Result<Test> Comparison() {
    static const RE2 kComparison(R"re(\s*(\w+)\s*(<=|>=|!=|[<>=:])\s*(?:"([^"]*)"|([^\s()"]+)))re");
    std::string field;
    std::string comparison;
    std::string quoted;
    std::string bare;
    if (!Take(kComparison, &field, &comparison, &quoted, &bare)) {
      return Invalid("expected a comparison at {}", Quoted({rest_.data(), rest_.size()}));
    }
    if (!FieldOf({}, field)) return Invalid("there is no field {}", Quoted(field));
    STELE_ASSIGN_OR_RETURN(const Operand operand, ParseOperand(field, quoted + bare));
    return Test([=](const pb::Backup& backup) {
      return Holds(FieldOf(backup, field).value_or(operand), comparison, operand, bare.empty());
    });
  }

  static constexpr int kMaxDepth = 32;

  re2::StringPiece rest_;
  int depth_ = 0;
};

Status Sort(const std::string& order_by, std::vector<pb::Backup>& backups) {
  static const RE2 kKey(R"(\s*(\w+)(?:\s+(asc|desc))?\s*(?:,|$))");
  std::vector<std::pair<std::string, std::string>> keys;
  for (re2::StringPiece rest(order_by); !rest.empty();) {
    auto& [field, direction] = keys.emplace_back();
    if (!RE2::Consume(&rest, kKey, &field, &direction) || !FieldOf({}, field)) {
      return Invalid("backups cannot be ordered by {}", Quoted(order_by));
    }
  }
  std::stable_sort(backups.begin(), backups.end(), [&keys](const auto& a, const auto& b) {
    for (const auto& [field, direction] : keys) {
      auto first = std::pair(FieldOf(a, field), 0);
      auto second = std::pair(FieldOf(b, field), 0);
      if (field == "start_time" || field == "end_time") {
        first.second = a.start_time().nanos();
        second.second = b.start_time().nanos();
      }
      if (first != second) return (first < second) != (direction == "desc");
    }
    return false;
  });
  return {};
}

}  // namespace

Status SelectBackups(std::string_view filter, std::string_view order_by,
                     std::vector<pb::Backup>& backups) {
  if (std::max(filter.size(), order_by.size()) > kMaxQueryBytes) {
    return Invalid("a filter or an order_by is over the limit of {} bytes", kMaxQueryBytes);
  }
  const std::string lowered = LowerCase(filter);
  const Result<Test> test = FilterParser(lowered).Parse();
  STELE_RETURN_IF_ERROR(test.status().WithContext("the filter is malformed"));
  std::erase_if(backups, std::not_fn(*test));
  return Sort(order_by.empty() ? "start_time desc" : LowerCase(order_by), backups);
}

}  // namespace stele::bigtable
