// Filter messages, as the Java client makes them.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hbasefilter/comparison.h"
#include "hbasefilter/filter_text.h"
#include "hbasefilter/java_regex.h"

namespace stele::hbasefilter {

inline std::string Text(std::string_view text) { return ParseFilterText(text).value(); }

inline std::string ListOf(int op, const std::vector<std::string>& filters) {
  std::string message = NumberField(1, op);
  for (const std::string& filter : filters) message += BytesField(2, filter);
  return Named("FilterList", message);
}
inline std::string And(const std::vector<std::string>& filters) { return ListOf(1, filters); }
inline std::string Or(const std::vector<std::string>& filters) { return ListOf(2, filters); }
inline std::string Around(std::string_view name, std::string_view filter) {
  return Named(name, BytesField(1, filter));
}

inline std::string Range(std::string_view start, bool takes_start, std::string_view stop,
                         bool takes_stop) {
  return BytesField(1, BytesField(1, start) + NumberField(2, takes_start) + BytesField(3, stop) +
                           NumberField(4, takes_stop));
}
inline std::string RowRanges(std::string_view ranges) {
  return Named("MultiRowRangeFilter", ranges);
}

// In a pattern, ? is any byte.
inline std::string Fuzzy(const std::vector<std::string>& patterns, char fixed = '\xff',
                         char free = 2) {
  std::string message = NumberField(2, free != 0);
  for (const std::string& pattern : patterns) {
    std::string mask;
    for (const char c : pattern) mask += c == '?' ? free : fixed;
    message += BytesField(1, BytesField(1, pattern) + BytesField(2, mask));
  }
  return Named("FuzzyRowFilter", message);
}

inline std::string Comparable(std::string_view name, std::string_view value,
                              const std::string& more = "") {
  return Named(name, BytesField(1, BytesField(1, value)) + more);
}
inline std::string Regex(std::string_view pattern, int flags = kDotAll,
                         std::string_view charset = "UTF-8") {
  return Named("RegexStringComparator",
               BytesField(1, pattern) + NumberField(2, flags) + BytesField(3, charset));
}
inline std::string ValueIs(Operator op, std::string_view comparator) {
  return Named("ValueFilter",
               BytesField(1, NumberField(1, static_cast<int64_t>(op)) + BytesField(2, comparator)));
}

}  // namespace stele::hbasefilter
