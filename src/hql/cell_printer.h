// Sends the cells of a query to the session's sink, or to the file that the query names.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "hql/ast.h"
#include "hql/context.h"

namespace stele::hql {

class CellPrinter {
 public:
  using Query = std::function<Status(CellPrinter&)>;

  // Returns how many cells `query` added. With `raw_times`, timestamps are not times of day. Call
  // it once the statement is known to be sound, since it overwrites the file.
  static Result<uint64_t> Run(const Context& context, const Select& select, bool raw_times,
                              const Query& query);

  // As ResultSink::AddCell.
  Status Add(std::string_view row, const Cell& cell, std::string_view lead);

 private:
  CellPrinter(const Context& context, const Select& select, ResultSink& sink)
      : context_(context), select_(select), sink_(sink) {}

  Result<uint64_t> Print(bool raw_times, const Query& query);
  void WarnOfHazard(std::string_view file, std::string_view row, const Cell& cell,
                    std::string_view lead);

  const Context& context_;
  const Select& select_;
  ResultSink& sink_;
  uint64_t cells_ = 0;
  bool warned_ = false;
};

}  // namespace stele::hql
