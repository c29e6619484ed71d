#include "base/base64.h"

#include <gtest/gtest.h>

namespace stele {
namespace {

TEST(Base64, EachAlphabetGoesThereAndBack) {
  const std::string bytes("\xfb\xff\xbf\0", 4);
  EXPECT_EQ(ToBase64(bytes), "+/+/AA==");
  EXPECT_EQ(ToBase64Url(bytes), "-_-_AA");
  EXPECT_EQ(ToBase64(""), "");
  std::string back = "stale";
  EXPECT_TRUE(FromBase64("+/+/AA==", back));
  EXPECT_EQ(back, bytes);
  back = "stale";
  EXPECT_TRUE(FromBase64Url("-_-_AA", back));
  EXPECT_EQ(back, bytes);
}

TEST(Base64, TheOtherAlphabetAndANulAreRefused) {
  std::string bytes;
  EXPECT_FALSE(FromBase64("-_-_", bytes));
  EXPECT_FALSE(FromBase64Url("+/+/", bytes));
  const std::string_view cut_short("QUJD\0REVG", 9);
  EXPECT_FALSE(FromBase64(cut_short, bytes));
  EXPECT_FALSE(FromBase64Url(cut_short, bytes));
}

}  // namespace
}  // namespace stele
