#include "cli/ports.h"

#include <sys/resource.h>

#include <algorithm>
#include <thread>

#include "access/guard.h"
#include "base/errors.h"
#include "base/guid.h"
#include "cli/allocator.h"
#include "cli/audit_file.h"
#include "cli/flag_values.h"
#include "client/local_backend.h"

namespace stele::cli {
namespace {

// So that a second server on one host needs no flag but --port, a port that nobody chose gives way
// to a free one if it is taken, or if the native one is to be any that is free.
template <typename Server, typename Options>
std::unique_ptr<Server> StartBeside(Result<std::unique_ptr<Server>> (*start)(const Backing&,
                                                                             const Options&),
                                    const Backing& backing, const PortFlag& native,
                                    const PortFlag& flag, std::string_view name, Options options) {
  if (!flag.port) return nullptr;
  options.port = !flag.is_given && native.port == 0 ? 0 : *flag.port;
  auto server = start(backing, options);
  if (!server.ok() && !flag.is_given) {
    options.warn(fmt::format("{}, so {} is a free one", server.status().message(), name));
    options.port = 0;
    server = start(backing, options);
  }
  if (!server.ok()) throw Error(server.status().WithContext(name));
  return std::move(*server);
}

Result<std::unique_ptr<http::Server>> StartHttp(const Backing& backing,
                                                const http::ServerOptions& options) {
  const Database db(NewLocalBackend(backing.routed, backing.admin, Options().timeout, nullptr));
  return http::Server::Start(db, options);
}

// Comes before any port is bound.
void CheckExposure(const PortSettings& settings) {
  if (settings.is_insecure || (settings.uses_tls() && settings.authenticates) ||
      net::NamesLoopback(settings.host).value()) {
    return;
  }
  const char* missing = settings.uses_tls()      ? "--auth"
                        : settings.authenticates ? "--tls-cert and --tls-key"
                                                 : "--auth, --tls-cert and --tls-key";
  throw Error(Invalid(
      "--host {} is beyond loopback, where others could read and change the data: add {}, or else "
      "--insecure",
      Quoted(settings.host), missing));
}

// A certificate is likelier to have the name that was given than the address that it stands for.
PortSettings Completed(PortSettings settings) {
  if (settings.uses_tls() && !settings.advertise && !IsWildcard(settings.host)) {
    settings.advertise = net::Address{settings.host, 0};
  }
  return settings;
}

// A server on a full disk still serves reads. Its clients will refuse it after a restart.
std::string IdToServeUnder(AdminService& database,
                           const std::function<void(std::string_view)>& warn) {
  const Result<std::string> id = database.DatabaseId();
  if (id.ok()) return *id;
  warn(fmt::format("the database's id lasts only until a restart: {}", id.status().message()));
  return NewGuid();
}

}  // namespace

Ports::Ports(PortSettings settings, uint64_t& memory_bytes, const Log& log, LiveLimits& limits)
    : settings_(Completed(std::move(settings))),
      log_(log),
      warn_(log.At(LogLevel::kWarning)),
      max_connections_(limits.Follow(LimitId::kMaxConnections)),
      max_scans_(limits.Follow(LimitId::kMaxScans)) {
  CheckExposure(settings_);
  if (settings_.uses_tls()) tls_ = certificates_.Watch("ports", settings_.tls);

  constexpr uint64_t kMiB = uint64_t{1} << 20;
  constexpr uint64_t kEngineMinimum = 16 * kMiB;
  constexpr uint64_t kUsualConnections = 4096;
  const auto is_open = [](const PortFlag& flag) { return flag.port.has_value(); };
  const auto open = static_cast<uint64_t>(std::ranges::count_if(
      std::initializer_list<PortFlag>{settings_.native, settings_.hbase, settings_.thrift,
                                      settings_.bigtable, settings_.http},
      is_open));
  limits.set_process_bytes(memory_bytes);
  // A smaller budget has no room for them in its eighth for buffers.
  if (memory_bytes >= 1024 * kMiB) KeepFreedBuffers();
  memory_bytes_ = std::min(memory_bytes / 32, 256 * kMiB);
  const uint64_t usual_scans = std::clamp<uint64_t>(memory_bytes / (4 * kMiB), 64, 4096);
  limits.Declare(LimitId::kMaxScans, settings_.max_scans.value_or(usual_scans), usual_scans);
  limits.Declare(LimitId::kMaxConnections, settings_.max_connections.value_or(kUsualConnections),
                 kUsualConnections);
  const uint64_t usual_cores = (std::thread::hardware_concurrency() + 7) / 8;
  limits.Declare(LimitId::kReservedCores, settings_.reserved_cores.value_or(usual_cores),
                 usual_cores);
  // The engine keeps its minimum, even if the shares then add up to a little more.
  memory_bytes =
      std::max(memory_bytes - open * memory_bytes_, std::min(memory_bytes, kEngineMinimum));
  // The other half is for the engine, which cannot flush without a descriptor.
  if (rlimit files{}; open > 0 && getrlimit(RLIMIT_NOFILE, &files) == 0) {
    max_connections_ = max_connections_.AtMost(files.rlim_cur / 2 / open);
  }
}

void Ports::Open(const Backing& node, FailurePoints& failures, Peer* peer,
                 std::function<Status()> readiness, metrics::Meters& meters,
                 Observatory& observatory) {
  if (settings_.authenticates) {
    gate_ = access::NewGuard(node, peer, AuditSink(settings_.audit_file, log_));
    peer = strangers_.emplace(gate_->Admit({})).caller->peer();
  }
  const Backing& backing = strangers_ ? *strangers_ : node;
  if (settings_.native.port) {
    const std::string id = peer == nullptr ? IdToServeUnder(node.admin, warn_) : std::string();
    native_ = rpc::Server::Start(backing.routed, backing.admin, failures,
                                 {.host = settings_.host,
                                  .port = *settings_.native.port,
                                  .tls = tls_,
                                  .network_threads = settings_.network_threads,
                                  .peer = peer,
                                  .database_id = id,
                                  .gate = gate_.get(),
                                  .memory_bytes = memory_bytes_,
                                  .max_connections = max_connections_,
                                  .max_scans = max_scans_,
                                  .warn = warn_})
                  .value();
  }
  hbase_ = StartBeside(
      hbase::Server::Start, backing, settings_.native, settings_.hbase, "--hbase-port",
      hbase::ServerOptions{.host = settings_.host,
                           .tls = tls_,
                           .advertised_host = settings_.advertise ? settings_.advertise->host : "",
                           .network_threads = settings_.network_threads,
                           .gate = gate_.get(),
                           .memory_bytes = memory_bytes_,
                           .max_connections = max_connections_,
                           .scanners = {.max_scanners = max_scans_},
                           .warn = warn_});
  thrift_ = StartBeside(hbasethrift::Server::Start, backing, settings_.native, settings_.thrift,
                        "--thrift-port",
                        hbasethrift::ServerOptions{.host = settings_.host,
                                                   .tls = tls_,
                                                   .gate = gate_.get(),
                                                   .memory_bytes = memory_bytes_,
                                                   .max_connections = max_connections_,
                                                   .max_scanners = max_scans_,
                                                   .warn = warn_});
  bigtable_ = StartBeside(bigtable::StartServer, backing, settings_.native, settings_.bigtable,
                          "--bigtable-port",
                          grpcserver::ServerOptions{.host = settings_.host,
                                                    .tls = tls_,
                                                    .network_threads = settings_.network_threads,
                                                    .gate = gate_.get(),
                                                    .memory_bytes = memory_bytes_,
                                                    .max_connections = max_connections_,
                                                    .max_scans = max_scans_,
                                                    .warn = warn_});

  if (!settings_.http.port) return;
  console_ = std::make_unique<console::Console>(meters, observatory);
  http::ServerOptions http = settings_.http_options;
  http.pages = console_->Pages();
  http::Page& page = http.pages["/metrics"];
  page = [this, own = page](const auto&... request) {
    http::Reply reply = own(request...);
    if (reply.status == 200) reply.body += certificates_.Metrics();
    return reply;
  };
  http.host = settings_.host;
  http.tls = tls_;
  if (settings_.advertise) http.allowed_hosts.push_back(settings_.advertise->host);
  http.gate = gate_.get();
  http.readiness = std::move(readiness);
  http.memory_bytes = memory_bytes_;
  http.max_connections = max_connections_.AtMost(http.max_connections);
  http.warn = warn_;
  http.trace = log_.At(LogLevel::kDebug);
  http_ = StartBeside(StartHttp, backing, settings_.native, settings_.http, "--http-port",
                      std::move(http));
}

net::Address Ports::Advertised(const std::string& address) const {
  net::Address own = net::ParseAddresses(address, 0).value().front();
  if (settings_.advertise) own.host = settings_.advertise->host;
  return own;
}

std::string Ports::native_address() const {
  if (native_ == nullptr) return "";
  const bool is_whole = settings_.advertise && settings_.advertise->port != 0;
  return (is_whole ? *settings_.advertise : Advertised(native_->address())).ToString();
}

std::string Ports::hbase_address() const { return hbase_ == nullptr ? "" : hbase_->address(); }

std::string Ports::TlsInstructions() const {
  std::string lines;
  if (native_ != nullptr) {
    lines +=
        fmt::format("  shell     stele shell --connect '{}' --tls-ca FILE\n", native_address());
  }
  if (hbase_ != nullptr) {
    lines += fmt::format(
        "  HBase     "
        "hbase.client.registry.impl=org.apache.hadoop.hbase.client.RpcConnectionRegistry\n"
        "            hbase.client.bootstrap.servers={}\n"
        "            hbase.client.netty.tls.enabled=true\n",
        hbase_address());
  }
  if (thrift_ != nullptr) {
    lines += fmt::format("  Python    stele proxy --thrift '{}' --tls-ca FILE\n",
                         Advertised(thrift_->address()).ToString());
  }
  if (bigtable_ != nullptr) {
    lines += fmt::format("  Bigtable  stele proxy --bigtable '{}' --tls-ca FILE\n",
                         Advertised(bigtable_->address()).ToString());
  }
  if (http_ != nullptr) {
    lines += fmt::format("  HTTP      https://{}\n", Advertised(http_->address()).ToString());
  }
  return lines;
}

std::string Ports::Instructions() const {
  if (tls_ != nullptr) return TlsInstructions();
  std::string lines;
  if (native_ != nullptr) {
    lines += fmt::format(
        "  shell     stele shell --connect '{0}'\n"
        "  C++       stele::Connect(\"{0}\")\n",
        native_address());
  }
  if (hbase_ != nullptr) {
    lines += fmt::format(
        "  HBase     "
        "hbase.client.registry.impl=org.apache.hadoop.hbase.client.RpcConnectionRegistry\n"
        "            hbase.client.bootstrap.servers={}\n",
        hbase_address());
  }
  if (thrift_ != nullptr) {
    const net::Address address = Advertised(thrift_->address());
    lines +=
        fmt::format("  Python    happybase.Connection(\"{}\", {})\n", address.host, address.port);
  }
  if (bigtable_ != nullptr) {
    lines += fmt::format("  Bigtable  export BIGTABLE_EMULATOR_HOST={}\n",
                         Advertised(bigtable_->address()).ToString());
  }
  if (http_ != nullptr) {
    lines += fmt::format("  HTTP      http://{}\n", Advertised(http_->address()).ToString());
  }
  return lines;
}

}  // namespace stele::cli
