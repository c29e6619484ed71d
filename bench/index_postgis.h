// PostGIS through libpq: one connection, prepared statements, and binary parameters and results.
#pragma once

#include <libpq-fe.h>

#include <cstdint>
#include <memory>
#include <string>

#include "index_queries.h"

namespace stele::bench {

// Its table is  roads (id bigint, geom geometry).  Every failure throws.
class Postgis {
 public:
  explicit Postgis(const std::string& connection);

  // Returns the first field of the result, or "null".
  std::string Execute(const std::string& sql);
  void Load(uint32_t rows);

  // Makes the statement that Ask uses, and plans it anew, under the settings of the moment.
  void Prepare(Query::Test test, bool counts);
  void Ask(const Query& query, Answers& answers);

 private:
  using Reply = std::unique_ptr<PGresult, decltype(&PQclear)>;

  Reply Checked(PGresult* result) const;
  [[noreturn]] void Fail() const;

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
  bool counts_ = false;
};

}  // namespace stele::bench
