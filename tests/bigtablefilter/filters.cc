#include "bigtablefilter/filters.h"

#include "base/coding.h"
#include "base/errors.h"

namespace stele::bigtablefilter {
namespace {

std::string NumberField(int number, int64_t value) {
  std::string field;
  PutVarint(field, static_cast<uint64_t>(number) << 3);
  PutVarint(field, static_cast<uint64_t>(value));
  return field;
}

std::string BoundField(int closed_number, const std::optional<Bound>& bound) {
  return bound ? BytesField(closed_number + (bound->is_closed ? 0 : 1), bound->bytes) : "";
}

F Parent(F::Field field, const std::vector<F>& children) {
  F filter(field);
  filter.children = children;
  return filter;
}

}  // namespace

std::string BytesField(int number, const std::string& bytes) {
  std::string field;
  PutVarint(field, static_cast<uint64_t>(number) << 3 | 2);
  PutString(field, bytes);
  return field;
}

RowFilter::RowFilter(Field kind, int64_t value) : field(kind), number(value) {}
RowFilter::RowFilter(Field kind, const std::string& bytes) : field(kind), text(bytes) {}
RowFilter::RowFilter(const RowFilter& other) = default;
RowFilter& RowFilter::operator=(const RowFilter& other) = default;
RowFilter::~RowFilter() = default;

std::string RowFilter::Encode() const {
  std::string inner;
  switch (field) {
    case kUnset:
    case kAbsent:
      return "";
    case kChain:
    case kInterleave:
    case kCondition:
      for (size_t i = 0; i < children.size(); ++i) {
        if (children[i].field == kAbsent) continue;
        inner +=
            BytesField(field == kCondition ? static_cast<int>(i) + 1 : 1, children[i].Encode());
      }
      return BytesField(field, inner);
    case kRowKeyRegex:
    case kFamilyRegex:
    case kQualifierRegex:
    case kValueRegex:
    case kLabel:
      return BytesField(field, text);
    case kColumnRange:
      return BytesField(field, BytesField(1, text) + BoundField(2, start) + BoundField(4, end));
    case kValueRange:
      return BytesField(field, BoundField(1, start) + BoundField(3, end));
    case kTimestampRange:
      return BytesField(field, NumberField(1, number) + NumberField(2, end_micros));
    case kBitmask:
      return BytesField(field, BytesField(1, text));
    case kSample:
      PutVarint(inner, kSample << 3 | 1);
      PutFixed(inner, probability);
      return inner;
    default:
      return NumberField(field, number);
  }
}

std::string RowFilter::Print() const {
  static constexpr const char* kNames[] = {
      "unset",   "chain",  "interleave", "if",     "key",   "family", "qualifier",
      "columns", "time",   "value",      "offset", "limit", "latest", "strip",
      "sample",  "values", "sink",       "pass",   "block", "label",  "mask"};
  if (field == kAbsent) return "-";
  std::string inner;
  for (const RowFilter& child : children) inner += (inner.empty() ? "" : ", ") + child.Print();
  if (!text.empty()) inner += Quoted(text);
  if (start) inner += (start->is_closed ? " >=" : " >") + Quoted(start->bytes);
  if (end) inner += (end->is_closed ? " <=" : " <") + Quoted(end->bytes);
  if (field == kTimestampRange) inner += fmt::format("{}, {}", number, end_micros);
  if (field >= kRowOffset && field <= kColumnLimit) inner += std::to_string(number);
  if (field == kSample) inner += std::to_string(probability);
  return fmt::format("{}({})", kNames[field], inner);
}

F Chain(const std::vector<F>& filters) { return Parent(F::kChain, filters); }
F Interleave(const std::vector<F>& filters) { return Parent(F::kInterleave, filters); }
F If(const F& predicate, const F& then, const F& otherwise) {
  return Parent(F::kCondition, {predicate, then, otherwise});
}
F Key(const std::string& pattern) { return {F::kRowKeyRegex, pattern}; }
F Fam(const std::string& pattern) { return {F::kFamilyRegex, pattern}; }
F Qual(const std::string& pattern) { return {F::kQualifierRegex, pattern}; }
F Value(const std::string& pattern) { return {F::kValueRegex, pattern}; }
F Label(const std::string& label) { return {F::kLabel, label}; }
F Latest(int64_t count) { return F(F::kColumnLimit, count); }

F Time(int64_t start_micros, int64_t end_micros) {
  F filter(F::kTimestampRange, start_micros);
  filter.end_micros = end_micros;
  return filter;
}

F Sample(double probability) {
  F filter(F::kSample);
  filter.probability = probability;
  return filter;
}

F ColumnRange(const std::string& family, const std::optional<Bound>& start,
              const std::optional<Bound>& end) {
  F filter(F::kColumnRange, family);
  filter.start = start;
  filter.end = end;
  return filter;
}

F ValueRange(const std::optional<Bound>& start, const std::optional<Bound>& end) {
  F filter = ColumnRange("", start, end);
  filter.field = F::kValueRange;
  return filter;
}

}  // namespace stele::bigtablefilter
