#pragma once

#include "service/atlas.h"
#include "service/service.h"

namespace stele {

// All that a front end stands on. Each part outlives it.
struct Backing {
  DataService& routed;  // Serves every row.
  DataService& hosted;  // As Peer::hosted. If embedded, the same as `routed`.
  AdminService& admin;
  Atlas& atlas;

  bool is_embedded() const { return &routed == &hosted; }
};

}  // namespace stele
