#include <fmt/chrono.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "base/errors.h"
#include "cli/commands.h"
#include "engine/directory.h"

namespace stele::cli {
namespace {

void Log(std::string_view message) {
  const std::string line =
      fmt::format("{:%FT%TZ} {}\n", fmt::gmtime(std::chrono::system_clock::now()), message);
  std::fputs(line.c_str(), stderr);
}

// Leaves the engine its minimum, even if the two shares then add up to a little more.
void ShareMemory(Options& engine, rpc::ServerOptions& server) {
  constexpr uint64_t kMiB = uint64_t{1} << 20;
  constexpr uint64_t kEngineMinimum = 16 * kMiB;
  const uint64_t total = engine.memory_bytes;
  server.memory_bytes = std::min(total / 16, 256 * kMiB);
  server.max_scans = std::clamp<uint64_t>(total / (4 * kMiB), 64, 4096);
  engine.memory_bytes = std::max(total - server.memory_bytes, std::min(total, kEngineMinimum));
}

// The other half is for the engine, which cannot flush without a descriptor.
void ShareDescriptors(rpc::ServerOptions& server) {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  server.max_connections = std::min<size_t>(server.max_connections, files.rlim_cur / 2);
}

std::string Banner(const rpc::Server* server) {
  if (server == nullptr) return fmt::format("ready on no port, process {}\n", getpid());
  return fmt::format(
      "ready on {0}, process {1}\n"
      "  shell  stele shell --connect '{0}'\n"
      "  C++    stele::Connect(\"{0}\")\n",
      server->address(), getpid());
}

}  // namespace

int Serve(const std::string& directory, Options options, std::optional<rpc::ServerOptions> native) {
  // Threads inherit the mask, so the signals wait for `sigwait` below.
  sigset_t stop;
  sigemptyset(&stop);
  for (const int number : {SIGINT, SIGTERM}) sigaddset(&stop, number);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  // The server outlives whatever was reading its output.
  std::signal(SIGPIPE, SIG_IGN);

  if (native) ShareMemory(options, *native);
  const auto opened = Directory::Open(directory, options, Log).value();
  Engine& engine = opened->engine();
  std::unique_ptr<rpc::Server> server;
  if (native) {
    ShareDescriptors(*native);
    native->warn = Log;
    server = rpc::Server::Start(engine.data(), engine, opened->failures(), *native).value();
  }
  std::fputs(Banner(server.get()).c_str(), stdout);
  std::fflush(stdout);

  int received = 0;
  sigwait(&stop, &received);
  Log("closing; a second signal stops at once");
  pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
  return 0;
}

}  // namespace stele::cli
