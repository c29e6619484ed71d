#include "store/replacement.h"

#include "support/assertions.h"
#include "support/scratch_directory.h"

namespace stele::test {
namespace {

TEST(ReplacementTest, OnlyARelativeNameNeedsTheWorkingDirectory) {
  const ScratchDirectory kept;
  const std::filesystem::path usual = std::filesystem::current_path();
  {
    const ScratchDirectory gone;
    std::filesystem::current_path(gone.path());
  }
  const auto absolute = Replacement::Begin(kept.path() + "/file");
  const auto relative = Replacement::Begin("file");
  std::filesystem::current_path(usual);

  EXPECT_ERROR(relative.status(), Code::kNotFound, "cannot write file");
  ASSERT_OK(absolute.status());
  ASSERT_OK((*absolute)->Finish());
  EXPECT_TRUE(std::filesystem::exists(kept.path() + "/file"));
}

}  // namespace
}  // namespace stele::test
