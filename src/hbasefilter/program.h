// What a SieveProgram of HBase's dialect holds. It travels between nodes, so only add to it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "stele/status.h"
#include "stele/types.h"

namespace stele::hbasefilter {

struct FamilyTerms {
  std::string_view name;
  TimeRange time;
  // With NEW_VERSION_BEHAVIOR, HBase counts versions before the filter instead of after it.
  bool counts_versions_first = false;
  bool oldest_first = false;
};

struct Program {
  std::string_view filter;  // A serialized Filter message, or empty.
  uint32_t max_versions = 1;
  uint32_t store_limit = 0;  // 0 is none.
  uint32_t store_offset = 0;
  uint32_t families_read = 0;  // 0 if it is not known.
  // Those that have other terms than the default, in order of name.
  std::vector<FamilyTerms> families;

  std::string Encode() const;
  // The result refers to `bytes`.
  static Result<Program> Decode(std::string_view bytes);

  // Whether it may drop some of a row's cells even with no filter.
  bool TrimsRows() const;
};

}  // namespace stele::hbasefilter
