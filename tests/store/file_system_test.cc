// The contract of FileSystem, which the real and the simulated one must both keep.
#include "store/file_system.h"

#include <algorithm>

#include "support/assertions.h"
#include "support/scratch_directory.h"
#include "support/sim_file_system.h"
#include "support/sim_files.h"

namespace stele::test {
namespace {

class FileSystemTest : public testing::TestWithParam<std::string_view> {
 protected:
  FileSystemTest() { MakeDurableDirectory(*fs_, scratch_.path()).OrThrow(); }

  std::string Path(std::string_view name) const {
    return fmt::format("{}/{}", scratch_.path(), name);
  }
  Result<std::unique_ptr<File>> Open(std::string_view name, OpenMode mode, bool direct = false) {
    return fs_->Open(Path(name), mode, direct);
  }

  const ScratchDirectory scratch_;
  const std::unique_ptr<FileSystem> fs_ =
      GetParam() == "Posix" ? NewPosixFileSystem() : std::make_unique<SimFileSystem>();
};

INSTANTIATE_TEST_SUITE_P(, FileSystemTest, testing::Values("Posix", "Sim"),
                         [](const auto& test) { return std::string(test.param); });

TEST_P(FileSystemTest, ErrorsHaveTheirCodeAndNameThePath) {
  EXPECT_ERROR(Open("f", OpenMode::kRead), Code::kNotFound, Path("f"));
  EXPECT_ERROR(Open("f", OpenMode::kWrite), Code::kNotFound, Path("f"));
  EXPECT_ERROR(Open("d/f", OpenMode::kCreate), Code::kNotFound, Path("d/f"));
  EXPECT_ERROR(fs_->Remove(Path("f")), Code::kNotFound, Path("f"));
  EXPECT_ERROR(fs_->Rename(Path("f"), Path("g")), Code::kNotFound, Path("f"));
  EXPECT_ERROR(fs_->List(Path("d")), Code::kNotFound, Path("d"));
  EXPECT_ERROR(fs_->SyncDirectory(Path("d")), Code::kNotFound, Path("d"));
  WriteFile(*fs_, Path("f"), "x");
  EXPECT_ERROR(Open("f", OpenMode::kCreate), Code::kAlreadyExists, Path("f"));
  EXPECT_ERROR(fs_->MakeDirectory(Path("f")), Code::kAlreadyExists, Path("f"));
  EXPECT_ERROR(Open("f", OpenMode::kRead).value()->Write(0, "y"), Code::kIoError, Path("f"));
}

TEST_P(FileSystemTest, HolesAreZerosAndReadsStopAtTheEnd) {
  const auto file = Open("f", OpenMode::kCreate).value();
  ASSERT_OK(file->Write(2, "abc"));
  EXPECT_EQ(ReadFile(*fs_, Path("f")), std::string("\0\0abc", 5));
  std::string into(4, '.');
  EXPECT_EQ(file->Read(3, into).value(), 2U);
  EXPECT_EQ(into, "bc..");
  EXPECT_EQ(file->Read(9, into).value(), 0U);
  ASSERT_OK(file->Truncate(3));
  EXPECT_EQ(file->Size().value(), 3U);
}

TEST_P(FileSystemTest, AnOpenFileOutlivesItsName) {
  WriteFile(*fs_, Path("f"), "old");
  WriteFile(*fs_, Path("g"), "new");
  const auto file = Open("f", OpenMode::kRead).value();
  ASSERT_OK(fs_->Rename(Path("g"), Path("f")));
  EXPECT_EQ(ReadFile(*fs_, Path("f")), "new");
  std::string into(3, '.');
  ASSERT_OK(file->Read(0, into));
  EXPECT_EQ(into, "old");
}

TEST_P(FileSystemTest, ListsAndRemovesDirectories) {
  ASSERT_OK(MakeDurableDirectory(*fs_, Path("a/b/c")));
  ASSERT_OK(MakeDurableDirectory(*fs_, Path("a/b/c")));
  WriteFile(*fs_, Path("a/f"), "12345");
  auto entries = fs_->List(Path("a")).value();
  std::ranges::sort(entries, {}, &DirectoryEntry::name);
  ASSERT_EQ(entries.size(), 2U);
  EXPECT_EQ(std::tie(entries[0].name, entries[0].is_directory), std::tuple("b", true));
  EXPECT_EQ(std::tie(entries[1].name, entries[1].bytes), std::tuple("f", 5U));
  EXPECT_ERROR(fs_->Remove(Path("a/b")), Code::kIoError, "not empty");
  EXPECT_OK(RemoveIfPresent(*fs_, Path("a/b/c")));
  EXPECT_OK(RemoveIfPresent(*fs_, Path("a/b/c")));
  EXPECT_TRUE(ListIfPresent(*fs_, Path("a/b/c"))->empty());
}

TEST(ParentPathTest, HandlesRootsAndTrailingSlashes) {
  EXPECT_EQ(ParentPath("a/b/c"), "a/b");
  EXPECT_EQ(ParentPath("a/b/c//"), "a/b");
  EXPECT_EQ(ParentPath("/a"), "/");
  EXPECT_EQ(ParentPath("/"), "/");
  EXPECT_EQ(ParentPath("a"), ".");
}

}  // namespace
}  // namespace stele::test
