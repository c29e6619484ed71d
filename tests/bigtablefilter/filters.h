// Row filters, as a client builds them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace stele::bigtablefilter {

struct Bound {
  std::string bytes;
  bool is_closed = true;
};

struct RowFilter {
  // By their numbers in the protocol.
  enum Field : uint8_t {
    kUnset = 0,
    kChain = 1,
    kInterleave = 2,
    kCondition = 3,
    kRowKeyRegex = 4,
    kFamilyRegex = 5,
    kQualifierRegex = 6,
    kColumnRange = 7,
    kTimestampRange = 8,
    kValueRegex = 9,
    kRowOffset = 10,
    kRowLimit = 11,
    kColumnLimit = 12,
    kStrip = 13,
    kSample = 14,
    kValueRange = 15,
    kSink = 16,
    kPassAll = 17,
    kBlockAll = 18,
    kLabel = 19,
    kBitmask = 20,
    kAbsent = 99,  // A part that a condition leaves out.
  };

  // Out of line, since tests make many and would be slow to compile.
  explicit RowFilter(Field kind = kUnset, int64_t value = 1);
  RowFilter(Field kind, const std::string& bytes);
  RowFilter(const RowFilter& other);
  RowFilter& operator=(const RowFilter& other);
  ~RowFilter();

  std::string Encode() const;
  std::string Print() const;

  Field field;
  int64_t number = 0;  // A count, a flag, or the start of a time range.
  int64_t end_micros = 0;
  double probability = 0;
  std::string text;  // A pattern, label or mask, or the family of a column range.
  std::optional<Bound> start;
  std::optional<Bound> end;
  std::vector<RowFilter> children;
};
using F = RowFilter;

F Chain(const std::vector<F>& filters);
F Interleave(const std::vector<F>& filters);
F If(const F& predicate, const F& then, const F& otherwise = F(F::kAbsent));
F Key(const std::string& pattern);
F Fam(const std::string& pattern);
F Qual(const std::string& pattern);
F Value(const std::string& pattern);
F Label(const std::string& label);
F Latest(int64_t count);
F Time(int64_t start_micros, int64_t end_micros);
F Sample(double probability);
F ColumnRange(const std::string& family, const std::optional<Bound>& start,
              const std::optional<Bound>& end);
F ValueRange(const std::optional<Bound>& start, const std::optional<Bound>& end);

std::string BytesField(int number, const std::string& bytes);

}  // namespace stele::bigtablefilter
