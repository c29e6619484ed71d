#include "hbase/cell_block.h"

#include <gtest/gtest.h>

#include <string>

#include "model/piece.h"

namespace stele::hbase {
namespace {

TEST(CellBlock, ARowGoesInAsItsCellsDoOrNotAtAll) {
  const FamilyNames names(1, FamilyNames::Names{{1, "f"}, {2, "second"}});
  const std::string long_text(300, 'x');
  Buffer piece_bytes;
  PieceWriter writer;
  writer.Start(piece_bytes);
  writer.Add({.column = {1, ""}, .timestamp = 5, .value = "new"});
  writer.Add({.column = {1, ""}, .timestamp = -3, .sequence = 9, .until = 77});
  writer.Add({.column = {1, long_text}, .timestamp = 5, .value = "v"});
  writer.Add({.column = {2, long_text}, .timestamp = 6, .value = long_text});
  const std::string_view cells = writer.Finish(false);

  Buffer expected;
  expected.Append("earlier");
  const size_t start = expected.size();
  AppendKeyValue("row", {"f", "", 5, "new"}, expected);
  AppendKeyValue("row", {"f", "", -3, ""}, expected);
  AppendKeyValue("row", {"f", long_text, 5, "v"}, expected);
  AppendKeyValue("row", {"second", long_text, 6, long_text}, expected);
  const size_t bytes = expected.size() - start;

  Buffer block;
  block.Append("earlier");
  EXPECT_EQ(AppendKeyValues("row", cells, names, bytes - 1, block), 0U);
  EXPECT_EQ(block.view(), "earlier");
  EXPECT_EQ(AppendKeyValues("row", cells, names, bytes, block), 4U);
  EXPECT_EQ(block.view(), expected.view());
}

}  // namespace
}  // namespace stele::hbase
