// Assertions on Status and Result.
#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "stele/status.h"

namespace stele::test {

inline Status StatusOf(const Status& status) { return status; }
template <typename T>
Status StatusOf(const Result<T>& result) {
  return result.status();
}

inline testing::AssertionResult HasCode(const Status& status, Code code, std::string_view words) {
  if (status.code() == code && status.message().find(words) != std::string_view::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << status.ToString();
}

}  // namespace stele::test

// The outcome must have this code, and these words in its message.
#define EXPECT_ERROR(outcome, code, words) \
  EXPECT_TRUE(::stele::test::HasCode(::stele::test::StatusOf(outcome), code, words))
#define EXPECT_OK(outcome) EXPECT_ERROR(outcome, ::stele::Code::kOk, "")
#define ASSERT_OK(outcome) \
  ASSERT_TRUE(::stele::test::HasCode(::stele::test::StatusOf(outcome), ::stele::Code::kOk, ""))
