#include "bigtable/admin_alter.h"

#include <gtest/gtest.h>

#include "support/assertions.h"

namespace stele::bigtable {
namespace {

class AlterOnceTest : public testing::Test {
 protected:
  Status Commit(const TableSchema& schema) {
    if (schema.version != stored_.version) return {Code::kConflict, "overtaken"};
    stored_ = schema;
    ++stored_.version;
    return {};
  }

  // Adds a family. `first_try` takes the place of the first commit.
  Status Add(const std::string& name, std::function<Status(const TableSchema&)> first_try = {}) {
    const auto edit = [&name](TableSchema& schema) {
      schema.families.push_back({name});
      return Status();
    };
    const auto store = [&](const TableSchema& schema) {
      return first_try ? std::exchange(first_try, nullptr)(schema) : Commit(schema);
    };
    return AlterOnce({[this] { return stored_; }, edit, store}).status();
  }

  // The same with a first try in doubt, after which others make some changes.
  Status AddInDoubt(const std::string& name, bool is_stored, int rivals) {
    return Add(name, [&](const TableSchema& schema) {
      if (is_stored) Commit(schema).OrThrow();
      for (int i = 0; i < rivals; ++i) Add("r").OrThrow();
      return Status(Code::kOutcomeUnknown, "no reply");
    });
  }

  std::string Names() const {
    std::string names;
    for (const Family& family : stored_.families) names += family.name;
    return names;
  }

  TableSchema stored_;
};

TEST_F(AlterOnceTest, AnOvertakenChangeIsMadeAfterTheOther) {
  EXPECT_OK(Add("a", [this](const TableSchema& schema) {
    Add("r").OrThrow();
    return Commit(schema);
  }));
  EXPECT_EQ(Names(), "ra");
}

TEST_F(AlterOnceTest, AChangeInDoubtIsMadeOnce) {
  EXPECT_OK(AddInDoubt("a", true, 0));
  EXPECT_OK(AddInDoubt("b", false, 0));
  EXPECT_OK(AddInDoubt("c", true, 7));
  EXPECT_OK(AddInDoubt("d", false, 8));
  EXPECT_EQ(Names(), "abcrrrrrrrrrrrrrrrd");
}

TEST_F(AlterOnceTest, ADoubtThatCannotBeSettledIsPassedOn) {
  EXPECT_ERROR(AddInDoubt("a", true, 8), Code::kOutcomeUnknown, "no reply");
  EXPECT_EQ(Names(), "arrrrrrrr");
}

}  // namespace
}  // namespace stele::bigtable
