// Keeps a web page from using its visitor's browser against the server.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "http/connection.h"
#include "stele/status.h"

namespace stele::http {

class Guards {
 public:
  // `names` are the server's, besides localhost.
  explicit Guards(std::vector<std::string> names);

  // A page whose own name has been made to resolve to this server is of the same origin, as its
  // browser sees it. Only that name gives it away. An address cannot be rebound.
  Status CheckHost(const Head& head) const;
  // Programs send neither of the headers that this reads, and a page cannot forge them.
  Status CheckOrigin(const Head& head) const;

 private:
  bool HasName(std::string_view host) const;

  std::vector<std::string> names_;
};

// A page can send this type to another origin only after a preflight, which is never granted.
bool IsJson(std::string_view content_type);

}  // namespace stele::http
