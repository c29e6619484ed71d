// Reads the rows of Gets. A client tends to ask for the same thing of row after row, so a Get's
// terms are parsed and translated only if their bytes differ from those of the thread's last one.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "hbase/addressee.h"
#include "hbase/call.h"
#include "hbase/client.pb.h"

namespace stele::hbase {

// A serialized Get, cut after its first field if that is the row.
struct EncodedGet {
  std::string_view row;
  std::string_view terms;

  explicit EncodedGet(std::string_view bytes);
};

// A thread has one at a time.
class GetReader {
 public:
  static constexpr size_t kMaxRows = kMaxPrefetchRows;

  GetReader(const Site& site, Call& call);
  GetReader(const GetReader&) = delete;
  GetReader& operator=(const GetReader&) = delete;
  ~GetReader();

  bool IsSetFor(const CardPtr& table, const EncodedGet& get) const;
  Outcome SetFor(const CardPtr& table, const EncodedGet& get);

  // The rest need it set. This lasts until it is set for other terms.
  std::string_view RowOf(const EncodedGet& get) const;
  // REQUIRES: keys.size() <= kMaxRows.
  Outcome Read(std::span<const std::string_view> keys);
  // Answers for the `i`th key of the last Read. Returns the bytes that its cells take in the reply.
  size_t Answer(size_t i, pb::Result& result);

 private:
  struct Kept;

  const Site& site_;
  Call& call_;
  Kept& kept_;
  size_t used_rows_ = 0;
};

}  // namespace stele::hbase
