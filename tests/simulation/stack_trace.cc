#include "simulation/stack_trace.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <map>
#include <string_view>

namespace stele::sim {
namespace {

constexpr int kMaxFrames = 48;

// Where in the program's file the call before `address` is. 0 if it is in a shared library.
uintptr_t OffsetOfCall(void* address) {
  Dl_info program{};
  Dl_info found{};
  dladdr(reinterpret_cast<void*>(&CaptureStack), &program);
  if (dladdr(address, &found) == 0 || found.dli_fbase != program.dli_fbase) return 0;
  return static_cast<char*>(address) - static_cast<char*>(program.dli_fbase) - 1;
}

bool ReadLine(FILE* file, std::string& line) {
  line.clear();
  for (int byte = fgetc(file); byte != EOF; byte = fgetc(file)) {
    if (byte == '\n') return true;
    line += static_cast<char>(byte);
  }
  return false;
}

bool IsOfInterest(std::string_view place) {
  for (const char* plumbing : {"/usr/", "??", "scheduler.cc", "wrappers.cc", "stack_trace.cc"}) {
    if (place.find(plumbing) != std::string_view::npos) return false;
  }
  return true;
}

}  // namespace

StackTrace CaptureStack() {
  StackTrace stack(kMaxFrames);
  stack.resize(backtrace(stack.data(), kMaxFrames));
  return stack;
}

std::vector<std::string> DescribeStacks(const std::vector<StackTrace>& stacks) {
  std::map<uintptr_t, std::string> frames;
  for (const StackTrace& stack : stacks) {
    for (void* address : stack) frames[OffsetOfCall(address)];
  }
  std::string command = fmt::format("addr2line -aCfi -e /proc/{}/exe", getpid());
  for (const auto& [offset, text] : frames) command += fmt::format(" {:#x}", offset);
  if (FILE* const output = popen(command.c_str(), "r")) {
    // Each address is followed by a function and a place for each call that was inlined there.
    uintptr_t offset = 0;
    for (std::string line, place; ReadLine(output, line);) {
      if (line.starts_with("0x")) {
        offset = std::stoull(line, nullptr, 16);
      } else if (ReadLine(output, place) && IsOfInterest(place)) {
        place = place.substr(0, place.find(" ("));
        frames[offset] += fmt::format("    {} {:.90}\n", place.substr(place.rfind('/') + 1), line);
      }
    }
    pclose(output);
  }
  std::vector<std::string> texts;
  for (const StackTrace& stack : stacks) {
    std::string& text = texts.emplace_back();
    for (void* address : stack) text += frames[OffsetOfCall(address)];
  }
  return texts;
}

}  // namespace stele::sim
