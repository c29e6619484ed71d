#include "router/request_copy.h"

#include "base/coding.h"

namespace stele::router {

WriteRequest RequestCopy::Keep(WriteRequest request) {
  size_t size = request.otherwise.size();
  for (const RowWrite& write : request.rows) size += write.row.size() + write.operations.size();
  bytes_ = std::make_unique_for_overwrite<char[]>(size);
  auto keep = [end = bytes_.get()](std::string_view bytes) mutable {
    end = StoreBytes(end, bytes);
    return std::string_view(end - bytes.size(), bytes.size());
  };
  rows_.reserve(request.rows.size());
  for (const RowWrite& write : request.rows) {
    rows_.push_back({keep(write.row), keep(write.operations)});
  }
  positions_.assign(request.positions.begin(), request.positions.end());
  if (request.condition != nullptr) condition_ = std::make_unique<Condition>(*request.condition);
  if (request.delete_rows != nullptr) {
    delete_rows_ = std::make_unique<KeyRange>(*request.delete_rows);
  }
  request.rows = rows_;
  request.positions = positions_;
  request.otherwise = keep(request.otherwise);
  request.condition = condition_.get();
  request.delete_rows = delete_rows_.get();
  return request;
}

}  // namespace stele::router
