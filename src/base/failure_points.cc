#include "base/failure_points.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "base/errors.h"

namespace stele {
namespace {

std::string_view TakeField(std::string_view& text) {
  const std::string_view field = text.substr(0, text.find(':'));
  text.remove_prefix(std::min(text.size(), field.size() + 1));
  return field;
}

}  // namespace

Status FailurePoints::Arm(std::string_view setting) {
  std::string_view count = setting;
  const std::string_view name = TakeField(count);
  const std::string_view action = TakeField(count);
  const auto* found = std::ranges::find(kFailurePointNames, name);
  if (found == kFailurePointNames.end()) {
    return Invalid("there is no failure point {}; choose from {}", Quoted(name),
                   fmt::join(kFailurePointNames, ", "));
  }
  int64_t nth = 1;
  const auto [end, error] = std::from_chars(count.begin(), count.end(), nth);
  const bool count_ok = count.empty() || (error == std::errc() && end == count.end() && nth >= 0);
  if ((action != "exit" && action != "error") || !count_ok) {
    return Invalid("{} is not of the form NAME:exit:N or NAME:error:N", Quoted(setting));
  }
  Trigger& trigger = triggers_[static_cast<size_t>(found - kFailurePointNames.begin())];
  trigger.exits = action == "exit";
  trigger.countdown = std::max<int64_t>(nth, 1);
  return {};
}

Status FailurePoints::Reach(FailurePoint point) {
  const auto index = static_cast<size_t>(point);
  Trigger& trigger = triggers_[index];
  if (trigger.countdown.load(std::memory_order_relaxed) <= 0) return {};
  if (--trigger.countdown != 0) return {};
  if (trigger.exits) {
    fmt::print(stderr, "induced exit at {}\n", kFailurePointNames[index]);
    std::_Exit(kExitStatus);
  }
  return Fail(Code::kIoError, "induced failure at {}", kFailurePointNames[index]);
}

}  // namespace stele
