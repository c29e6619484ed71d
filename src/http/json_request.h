// The body of a POST.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hql/lexer.h"
#include "stele/status.h"

namespace stele::http {

// The fields of every route. A null is the same as none.
struct JsonRequest {
  std::optional<std::string> hql;
  std::vector<hql::Parameter> parameters;
  std::optional<std::string> current_namespace;
  std::optional<std::string> transaction;
  std::optional<std::string> commit_id;
};

// Refuses a field that is not among `fields`, and stops at the first thing that is out of place.
Result<JsonRequest> ParseRequest(std::string_view body,
                                 const std::vector<std::string_view>& fields);

}  // namespace stele::http
