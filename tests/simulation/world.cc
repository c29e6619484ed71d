#include "simulation/world.h"

#include "simulation/report.h"
#include "simulation/traps.h"

namespace stele::sim {

World::World(Plan run_plan)
    : plan(std::move(run_plan)),
      catalog(plan.transaction_operations),
      files("store", plan.store),
      log_store("log-store", plan.store) {
  catalog.on_commit = std::bind_front(&Auditor::OnCommit, &auditor);
  files.on_delete = log_store.on_delete = std::bind_front(&Auditor::OnDelete, &auditor);
  for (size_t i = 0; i < plan.hosts; ++i) hosts.emplace_back(*this, fmt::format("host{}", i));
}

Host* World::FindHost(std::string_view name) {
  for (Host& host : hosts) {
    if (host.endpoint.name == name) return &host;
  }
  return nullptr;
}

std::vector<std::string> World::Addresses() const {
  std::vector<std::string> addresses;
  addresses.reserve(hosts.size());
  for (const Host& host : hosts) addresses.push_back(host.endpoint.name);
  return addresses;
}

Endpoint& World::NewClientMachine(std::string name) {
  return client_machines.emplace_back(Endpoint{.name = std::move(name)});
}

void World::Judge(std::string_view call, const Status& status) const {
  const bool is_induced = status.code() == Code::kIoError && IsInduced(status);
  // A node may read back a mark of progress that the collector has already found outdated.
  const bool is_mark = status.message().find("progress/") != std::string_view::npos;
  if ((IsAboutMissingObject(status.message()) && !is_mark) ||
      (status.code() >= Code::kIoError && !is_induced)) {
    FailRun(fmt::format("{} ends in {}", call, status.ToString()));
  }
}

}  // namespace stele::sim
