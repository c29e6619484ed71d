#include "base/together.h"

#include <algorithm>
#include <atomic>
#include <vector>

namespace stele {

Status RunTogether(Executor* helpers, size_t count, size_t width,
                   const std::function<Status(size_t)>& task) {
  std::vector<Status> outcomes(count);
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t number = next++; number < count; number = next++) outcomes[number] = task(number);
  };
  TaskScope scope;
  for (size_t threads = 1; helpers != nullptr && threads < std::min(count, width); ++threads) {
    scope.Post(*helpers, work);
  }
  work();
  scope.Close();
  const auto failed = std::ranges::find(outcomes, false, &Status::ok);
  return failed == outcomes.end() ? Status() : *failed;
}

}  // namespace stele
