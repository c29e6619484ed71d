// Stands for S3.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "sharedstore/shared_store.h"
#include "simulation/wire.h"

namespace stele::sim {

struct StoreHabits {
  Duration latency = 1ms;
  // Like the real clients, one repeats a request that fails or takes this long...
  Duration attempt_time = 10s;
  Duration patience = 30s;  // ...until this much time has passed.
  size_t names_per_page = 1000;
};

class StoreService {
 public:
  using Objects = std::map<std::string, std::string>;

  StoreService(std::string name, const StoreHabits& habits)
      : endpoint{.name = std::move(name), .latency = habits.latency}, habits_(habits) {}

  std::unique_ptr<SharedStore> Connect(const Endpoint& from);
  const Objects& objects() const { return objects_; }

  Endpoint endpoint;
  // Told of each object that has been deleted.
  std::function<void(const std::string& sender, const std::string& name)> on_delete;
  // If set, a put that meets a log's seal claims to have succeeded.
  bool ignores_seals = false;

 private:
  class Client;
  class Reader;
  class Writer;

  Status Put(const std::string& sender, const std::string& name, const std::string& bytes);
  Result<std::string_view> Find(const std::string& name) const;

  const StoreHabits habits_;
  Objects objects_;
};

bool IsSeal(std::string_view bytes);
// Whether the error stems from reading an object that does not exist.
bool IsAboutMissingObject(std::string_view message);

}  // namespace stele::sim
