// The calls that write. They throw as errors.h describes, and a timestamp may be kLatest.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "hbasethrift/arguments.h"
#include "service/backing.h"
#include "thriftapi/hbase_types.h"

namespace stele::hbasethrift {

// What most of them are given.
struct WriteCall {
  const Backing& backing;
  std::string_view table;
  Timestamp timestamp;
  const thriftapi::Attributes& attributes;
};

// Its deletes and then its puts, as one.
void MutateRow(const WriteCall& call, std::string_view row,
               std::span<const thriftapi::Mutation> changes);
// All the puts and then all the deletes. A row that names a missing family fails alone, but if
// that is in a put, nothing is deleted.
void MutateRows(const WriteCall& call, std::span<const thriftapi::BatchMutation> batches);
// With no column, the whole row.
void DeleteAll(const WriteCall& call, std::string_view row, const std::optional<Column>& column);
// An empty `expected` also matches a column that is absent.
bool CheckAndPut(const WriteCall& call, std::string_view row, std::string_view column,
                 std::string_view expected, const thriftapi::Mutation& put);

int64_t Increment(const Backing& backing, std::string_view table_name, std::string_view row,
                  const Column& column, int64_t amount);
void IncrementRows(const Backing& backing, std::span<const thriftapi::TIncrement> increments);
std::vector<thriftapi::TCell> Append(const Backing& backing, const thriftapi::TAppend& append);

}  // namespace stele::hbasethrift
