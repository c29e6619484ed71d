#include "simulation/report.h"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <sstream>

#include "base/errors.h"
#include "simulation/scheduler.h"
#include "simulation/stack_trace.h"

namespace stele::sim {
namespace {

// Ends a loop that has no scheduling point.
constexpr rlim_t kCpuSeconds = 60;

Report own_report;
Tracing own_tracing = Tracing::kOff;
int to_parent = -1;

[[noreturn]] void SendReport() {
  std::string text = fmt::format("{} {}\n", own_report.fingerprint, own_report.counts.size());
  for (const auto& [what, count] : own_report.counts) text += fmt::format("{} {}\n", count, what);
  text += own_report.failure;
  std::fflush(stdout);
  _exit(write(to_parent, text.data(), text.size()) == std::ssize(text) ? 0 : 1);
}

Report ReceiveReport(int from_child) {
  std::stringstream text;
  std::array<char, 4096> bytes{};
  for (ssize_t size = 0; (size = read(from_child, bytes.data(), bytes.size())) > 0;) {
    text.write(bytes.data(), size);
  }
  Report report;
  size_t lines = 0;
  text >> report.fingerprint >> lines;
  text.ignore();
  for (; lines > 0; --lines) {
    uint64_t count = 0;
    std::string what;
    std::getline((text >> count).ignore(), what);
    report.counts[what] = count;
  }
  std::getline(text, report.failure, '\0');
  return report;
}

void ReportSignals() {
  static std::array<char, size_t{256} << 10> stack;
  const stack_t spare{.ss_sp = stack.data(), .ss_size = stack.size()};
  sigaltstack(&spare, nullptr);
  struct sigaction action {};
  action.sa_flags = SA_ONSTACK | SA_RESETHAND;
  action.sa_handler = [](int signal) {
    FailRun(fmt::format("{}\n{}", strsignal(signal), DescribeStacks({CaptureStack()}).front()));
  };
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGXCPU}) {
    sigaction(signal, &action, nullptr);
  }
  const rlimit limit{kCpuSeconds, 2 * kCpuSeconds};
  setrlimit(RLIMIT_CPU, &limit);
}

}  // namespace

Report RunApart(const std::function<void()>& body, Tracing tracing) {
  std::array<int, 2> ends{};
  STELE_CHECK(pipe(ends.data()) == 0);
  std::fflush(stdout);
  const pid_t child = fork();
  STELE_CHECK(child >= 0);
  if (child == 0) {
    to_parent = ends[1];
    own_tracing = tracing;
    ReportSignals();
    mallopt(M_PERTURB, 0x5a);  // So that the use of freed memory tends to show.
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    try {
      body();
    } catch (const std::exception& error) {
      FailRun(error.what());
    }
    SendReport();
  }
  close(ends[1]);
  Report report = ReceiveReport(ends[0]);
  close(ends[0]);
  int status = 0;
  STELE_CHECK(waitpid(child, &status, 0) == child);
  if (status != 0) report.failure += fmt::format("it ended with wait status {}", status);
  return report;
}

void FailRun(std::string_view why) {
  own_report.failure = fmt::format("at {}: {}", Seconds(Now()), why);
  SendReport();
}

void Count(std::string_view what, uint64_t times) {
  auto found = own_report.counts.find(what);
  if (found == own_report.counts.end()) found = own_report.counts.emplace(what, 0).first;
  found->second += times;
}

void Fingerprint(uint64_t number) {
  own_report.fingerprint = Random(own_report.fingerprint ^ number).Next();
}

bool IsTracing() { return own_tracing != Tracing::kOff; }

void TraceLine(std::string_view line) {
  if (own_tracing != Tracing::kPrinted) return;
  fmt::print("{:>11} {:<9} {}\n", Seconds(Now()), InThread() ? ThisProcess().name : "", line);
}

std::string Seconds(Duration duration) {
  return fmt::format("{:.6f}s", std::chrono::duration<double>(duration).count());
}

}  // namespace stele::sim
