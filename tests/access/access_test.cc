#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "access/audit_log.h"
#include "access/token.h"
#include "access/user.h"

namespace stele::access {
namespace {

using testing::HasSubstr;

class AuditLogTest : public testing::Test {
 protected:
  ManualClock clock_{0};
  std::vector<std::string> lines_;
  AuditLog log_{clock_, [this](std::string_view line) { lines_.emplace_back(line); }};
};

TEST_F(AuditLogTest, AFloodOfRefusalsIsCountedAndSilencesNothingElse) {
  const Status denied(Code::kPermissionDenied, "no");
  for (uint64_t i = 0; i < kAuditedFailuresPerMinute + 7; ++i) {
    log_.Add({.user = "ann", .outcome = denied});
  }
  log_.Tick();
  EXPECT_EQ(lines_.size(), kAuditedFailuresPerMinute);

  lines_.clear();
  log_.Add({.user = "bob", .outcome = denied});
  log_.Add({.user = "ann"});
  log_.Add({.user = "ann", .outcome = {Code::kOutcomeUnknown, "perhaps"}});
  clock_.Advance(std::chrono::minutes(1));
  log_.Tick();
  log_.Add({.user = "ann", .outcome = denied});
  ASSERT_EQ(lines_.size(), 5);
  EXPECT_THAT(lines_[3], HasSubstr(R"("user":"ann","action":"omit failures","detail":"7")"));
}

TEST_F(AuditLogTest, TextStaysTextOnOneShortLineWithoutSecrets) {
  const std::string token = NewToken().value();
  log_.Add({.object = "\"\n\xff\xe2\x80\xa8" + token, .detail = std::string(1 << 20, 'x')});
  ASSERT_EQ(lines_.size(), 1);
  EXPECT_THAT(lines_[0], HasSubstr(R"("\"\n\ufffd\u2028)" + token.substr(0, token.size() - 64) +
                                   std::string(64, '*') + '"'));
  EXPECT_LT(lines_[0].size(), 2048);
}

TEST(RenumberGrantsTest, KeepsGrantsOnlyOnTheTablesThatWereCopied) {
  const User user{.namespaces = {{"/n", {kAdminRight, 90}}},
                  .tables = {{1, kReadRight}, {2, kWriteRight}}};
  const User copy =
      User::Decode("user/u", {RenumberGrants(user.Encode(), {{2, 1}}).value()}).value();
  EXPECT_EQ(copy.tables, (std::map<TableId, Rights>{{1, kWriteRight}}));
  EXPECT_TRUE(copy.AdministersRemains("/n/t", 5));
}

TEST(StoredUser, WithAnUnknownFieldOrRightIsRefused) {
  const auto code_of = [](const std::string& value) {
    return User::Decode("user/ann", {value}).status().code();
  };
  User user;
  user.tables[7] = kAllRights;
  EXPECT_EQ(code_of(user.Encode()), Code::kOk);
  EXPECT_EQ(code_of(user.Encode() + "\x78\x01"), Code::kNewerFormat);  // Field 15.
  user.tables[7] = kAllRights + 1;
  EXPECT_EQ(code_of(user.Encode()), Code::kNewerFormat);
}

}  // namespace
}  // namespace stele::access
