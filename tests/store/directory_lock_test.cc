#include "store/directory_lock.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "support/assertions.h"
#include "support/scratch_directory.h"
#include "support/sim_files.h"

namespace stele::test {
namespace {

class DirectoryLockTest : public testing::Test {
 protected:
  Result<std::unique_ptr<DirectoryLock>> Acquire() {
    return DirectoryLock::Acquire(scratch_.path());
  }

  const ScratchDirectory scratch_;
};

TEST_F(DirectoryLockTest, NamesItsHolderUntilReleased) {
  auto lock = Acquire().value();
  utsname system{};
  uname(&system);
  EXPECT_EQ(Acquire().status().ToString(),
            fmt::format("unavailable: {} is in use by process {} ({}) on {}", scratch_.path(),
                        getpid(), Quoted("store_test"), system.nodename));
  lock.reset();
  EXPECT_OK(Acquire());
}

TEST_F(DirectoryLockTest, KeepsOutAnotherProcess) {
  const auto lock = Acquire().value();
  const std::string holder = fmt::format("in use by process {} ", getpid());
  EXPECT_EXIT(
      {
        fmt::print(stderr, "{}", Acquire().status().message());
        std::_Exit(0);
      },
      testing::ExitedWithCode(0), holder);
}

TEST_F(DirectoryLockTest, EndsWhenItsHolderIsKilled) {
  EXPECT_EXIT(
      {
        const auto lock = Acquire().value();
        std::raise(SIGKILL);
      },
      testing::KilledBySignal(SIGKILL), "");
  EXPECT_OK(Acquire());
}

TEST_F(DirectoryLockTest, RepeatsNoControlCharactersFromTheFile) {
  const auto lock = Acquire().value();
  WriteFile(*NewPosixFileSystem(), scratch_.path() + "/LOCK", "\x1b[2J");
  EXPECT_ERROR(Acquire(), Code::kUnavailable, "in use by another process");
}

TEST_F(DirectoryLockTest, NeedsTheDirectory) {
  EXPECT_ERROR(DirectoryLock::Acquire(scratch_.path() + "/absent"), Code::kNotFound, "/absent");
}

}  // namespace
}  // namespace stele::test
