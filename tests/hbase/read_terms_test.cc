#include "hbase/read_terms.h"

#include <gtest/gtest.h>

#include "hbasefilter/filter_text.h"

namespace stele::hbase {
namespace {

template <typename Read>
size_t CountConditions(bool is_indexed) {
  Read read;
  read.set_filter(
      hbasefilter::ParseFilterText("ColumnValueFilter('f', 'q', =, 'binary:v')").value());
  ScanSpec spec;
  EXPECT_TRUE(ToSpec(read, {.families = {{.name = "f", .value_index = is_indexed}}}, spec).ok());
  return spec.row_conditions.size();
}

TEST(ReadTerms, OnlyAScanOfAnIndexedFamilyGetsARowCondition) {
  EXPECT_EQ(CountConditions<pb::Scan>(true), 1U);
  EXPECT_EQ(CountConditions<pb::Scan>(false), 0U);
  EXPECT_EQ(CountConditions<pb::Get>(true), 0U);
}

}  // namespace
}  // namespace stele::hbase
