#include "cellfile/read_window.h"

#include <gtest/gtest.h>

#include <functional>
#include <latch>
#include <memory>

#include "support/assertions.h"

namespace stele {
namespace {

class Alphabet final : public ObjectReader {
 public:
  uint64_t size() const override { return kLetters.size(); }
  Result<std::string_view> Read(uint64_t offset, size_t length, Buffer& scratch) const override {
    STELE_RETURN_IF_ERROR(before_read());
    scratch.Clear();
    scratch.Append(kLetters.substr(offset, length));
    return scratch.view();
  }

  std::function<Status()> before_read = [] { return Status(); };

 private:
  static constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";
};

TEST(ReadWindow, AHelpersPastFailureIsTriedAgain) {
  ManualClock clock(0);
  ManualExecutor helper(clock);
  TaskScope tasks;
  const auto object = std::make_shared<Alphabet>();
  ReadWindow window;
  ASSERT_OK(window.Read(*object, {0, 5}, true));
  window.ReadNext(object, 10, helper, tasks);
  int reads = 0;
  object->before_read = [&] { return ++reads == 1 ? Fail(Code::kIoError, "down") : Status(); };
  helper.RunUntilIdle();
  ASSERT_TRUE(window.NextReaches({3, 4}));
  EXPECT_EQ(window.Slide({3, 4}).value(), "defg");
  EXPECT_EQ(window.At({13, 2}), "no");
  EXPECT_EQ(reads, 2);
}

TEST(ReadWindow, NobodyWaitsForAReadThatIsNoLongerWanted) {
  std::latch begun(1);
  std::latch released(1);
  ThreadPool helper("helper", 1);
  TaskScope tasks;
  std::weak_ptr<Alphabet> watched;
  {
    const auto object = std::make_shared<Alphabet>();
    watched = object;
    object->before_read = [&] {
      begun.count_down();
      released.wait();
      return Status();
    };
    ReadWindow window;
    window.ReadNext(object, 10, helper, tasks);
    begun.wait();
  }
  EXPECT_FALSE(watched.expired());
  released.count_down();
  tasks.Close();
  EXPECT_TRUE(watched.expired());
}

}  // namespace
}  // namespace stele
