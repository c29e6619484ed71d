#include <fmt/chrono.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include "base/errors.h"
#include "cli/commands.h"
#include "cli/flag_values.h"
#include "cli/stop_signal.h"
#include "engine/directory.h"
#include "hql/text.h"

namespace stele::cli {
namespace {

using namespace std::chrono_literals;

void Log(std::string_view message) {
  const std::string line = fmt::format(
      "{:%FT%TZ} {}\n", fmt::gmtime(std::chrono::system_clock::now()), hql::Printable(message));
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

void Prepare(Options& engine, rpc::ServerOptions& server) {
  ShareMemory(engine, server);
  ShareDescriptors(server);
  server.warn = Log;
}

// For a unit of Type=notify. A name that starts with '@' is abstract.
void TellSystemd() {
  const char* variable = std::getenv("NOTIFY_SOCKET");
  const std::string_view name = variable == nullptr ? "" : variable;
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (name.empty() || name.size() > sizeof address.sun_path) return;
  name.copy(address.sun_path, name.size());
  if (name[0] == '@') address.sun_path[0] = '\0';
  constexpr std::string_view kReady = "READY=1";
  const int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (sendto(sender, kReady.data(), kReady.size(), 0, reinterpret_cast<sockaddr*>(&address),
             static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size())) < 0) {
    Log(SystemError(errno, "cannot tell systemd").message());
  }
  if (sender >= 0) close(sender);
}

void AnnounceReady(const std::optional<std::string>& address) {
  std::string banner =
      fmt::format("ready on {}, process {}\n", address.value_or("no port"), getpid());
  if (address) {
    banner += fmt::format(
        "  shell  stele shell --connect '{0}'\n"
        "  C++    stele::Connect(\"{0}\")\n",
        *address);
  }
  std::fputs(banner.c_str(), stdout);
  std::fflush(stdout);
  TellSystemd();
}

std::string AdvertisedAddress(const NodeSettings& settings, const rpc::Server& server) {
  if (!settings.advertise) return server.address();
  net::Address address = *settings.advertise;
  if (address.port == 0) address.port = server.port();
  return address.ToString();
}

// False if the signal came first.
bool Join(ClusterNode& node, const std::string& address, const StopSignal& stop) {
  auto pause = 100ms;
  Instant next_complaint;
  while (true) {
    const Status status = node.Join(address);
    if (status.ok()) return true;
    if (status.code() != Code::kUnavailable) throw Error(status);
    if (const Instant now = std::chrono::steady_clock::now(); now >= next_complaint) {
      Log(fmt::format("cannot join yet, and will keep trying: {}", status.message()));
      next_complaint = now + 5s;
    }
    if (stop.WaitFor(pause)) return false;
    pause = std::min(2 * pause, 1000ms);
  }
}

}  // namespace

void ServeDirectory(const std::string& directory, Options options,
                    std::optional<rpc::ServerOptions> native) {
  const StopSignal stop(Log);
  if (native) Prepare(options, *native);
  const auto opened = Directory::Open(directory, options, Log).value();
  Engine& engine = opened->engine();
  std::unique_ptr<rpc::Server> server;
  if (native) {
    server = rpc::Server::Start(engine.data(), engine, opened->failures(), *native).value();
  }
  AnnounceReady(server ? std::optional(server->address()) : std::nullopt);
  stop.Wait();
}

void ServeCluster(NodeSettings settings, rpc::ServerOptions native) {
  if (!settings.advertise && IsWildcard(native.host)) {
    throw Error(Invalid("--host {} is no address that others can reach: give one with --advertise",
                        Quoted(native.host)));
  }
  const StopSignal stop(Log);
  Prepare(settings.member.engine, native);
  const auto node = ClusterNode::Open(settings, Log).value();
  Member& member = node->member();
  native.peer = &member;
  const auto server = rpc::Server::Start(member.routed(), member, node->failures(), native).value();
  const std::string address = AdvertisedAddress(settings, *server);
  if (!Join(*node, address, stop)) return;
  AnnounceReady(address);
  stop.Wait();
  // The server still runs, for the tablets that have not gone yet and for routing to the rest.
  member.Leave(settings.drain_timeout)
      .WithContext("not every tablet was handed over, so the rest will be recovered from the log")
      .OrThrow();
}

}  // namespace stele::cli
