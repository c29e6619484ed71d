#include "importer/checkpoint.h"

#include "support/assertions.h"

namespace stele::importer {
namespace {

TEST(ImportCheckpoint, OfALaterFormatIsRefusedAndNotTakenForNone) {
  TableSchema schema;
  std::string& text = schema.attributes[kCheckpointAttribute];
  text = Checkpoint{.source = "there"}.Encode();
  EXPECT_EQ(Checkpoint::Of(schema)->value_or(Checkpoint()).source, "there");
  text[0] = '2';
  EXPECT_ERROR(Checkpoint::Of(schema), Code::kNewerFormat, "has format 2");
  text = "nonsense";
  EXPECT_FALSE(Checkpoint::Of(schema)->has_value());
}

}  // namespace
}  // namespace stele::importer
