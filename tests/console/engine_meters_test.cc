#include <gmock/gmock.h>

#include "client/local_backend.h"
#include "engine/directory.h"
#include "metrics/meters.h"
#include "service/import_service.h"
#include "service/observatory.h"
#include "stele/database.h"
#include "support/scratch_directory.h"

namespace stele {
namespace {

using testing::ElementsAre;
using testing::Field;

class EngineMetersTest : public testing::Test {
 protected:
  // Requests, rows, and requests that were refused as invalid.
  std::array<uint64_t, 3> CountsOf(metrics::Operation operation) {
    const metrics::RequestTotals totals = meters_.Of(operation).Read();
    return {totals.requests, totals.rows,
            totals.errors[static_cast<size_t>(Code::kInvalidArgument)]};
  }

  test::ScratchDirectory scratch_;
  SystemClock clock_;
  metrics::Meters meters_{clock_};
  const std::unique_ptr<Directory> directory_ = *Directory::Open(
      scratch_.path(), {}, [](std::string_view /*message*/) {}, &meters_);
  Engine& engine_ = directory_->engine();
  const Database db_{NewLocalBackend(engine_.data(), engine_, std::chrono::seconds(60), nullptr)};
  const Table table_ = *db_.CreateTable("t", {.families = {{.name = "f"}}});
};

TEST_F(EngineMetersTest, CountsEachKindOfOperationApart) {
  ASSERT_TRUE(table_.Put("a", "f", "q", "x").ok());
  ASSERT_EQ(table_.Put("a", "no such family", "q", "x").code(), Code::kNotFound);
  ASSERT_TRUE(table_.MultiGet(std::vector<std::string>{"a", "b", "c"}).ok());
  ASSERT_FALSE(table_.Get("a", {.ranges = {{"a", "b"}}}).ok());
  ASSERT_TRUE(*table_.CheckAndMutate(Condition::Exists("f", "q"), Mutation("a").Put("f", "r", "")));
  ASSERT_TRUE(table_.DeleteRows({"a", "z"}).ok());
  EXPECT_EQ(CountsOf(metrics::Operation::kWrite)[0], 2);
  EXPECT_EQ(
      meters_.Of(metrics::Operation::kWrite).Read().errors[static_cast<size_t>(Code::kNotFound)],
      1);
  EXPECT_THAT(CountsOf(metrics::Operation::kGet), ElementsAre(2, 3, 1));
  EXPECT_THAT(CountsOf(metrics::Operation::kCheckAndMutate), ElementsAre(1, 1, 0));
  EXPECT_THAT(CountsOf(metrics::Operation::kDeleteRange), ElementsAre(1, 0, 0));
}

TEST_F(EngineMetersTest, CountsNoAttemptThatIsToBeRepeated) {
  const std::vector<std::string_view> keys(1000, "a");  // Too many for a network thread.
  std::vector<Row> rows(keys.size());
  const TableId id = *engine_.FindTable("t");
  ASSERT_EQ(engine_.data().Get({.may_block = false}, id, keys, {}, rows).code(), Code::kWouldBlock);
  EXPECT_THAT(CountsOf(metrics::Operation::kGet), ElementsAre(0, 0, 0));
}

TEST_F(EngineMetersTest, SurveysAnImportThatIsUnderWay) {
  ASSERT_TRUE(engine_.imports()->Begin("a file into /t").ok());
  EXPECT_THAT(engine_.observatory().TakeSurvey().value().imports,
              ElementsAre(Field(&Survey::Import::description, "a file into /t")));
}

}  // namespace
}  // namespace stele
