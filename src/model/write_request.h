// A write as a node takes it and answers it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "model/ids.h"
#include "stele/row.h"
#include "stele/scan_spec.h"
#include "stele/status.h"

namespace stele {

// Names one write of one client. A write that carries one applies once, however often it is sent
// within kRetryWindow.
struct WriteToken {
  uint64_t client = 0;  // Random. 0: no token.
  uint64_t serial = 0;

  explicit operator bool() const { return client != 0; }
  auto operator<=>(const WriteToken&) const = default;
};

struct RowWrite {
  std::string_view row;
  std::string_view operations;  // From MutationAccess. Untrusted: the node checks them.
};

// Refers to the caller's memory. It is one of three things:
//  - a batch: `rows`, each atomic, applied in order;
//  - a check-and-mutate: `condition`, exactly one of `rows`, and perhaps `otherwise`;
//  - a delete of a range: `delete_rows`, and no `rows`.
struct WriteRequest {
  TableId table = 0;
  std::span<const RowWrite> rows;
  const Condition* condition = nullptr;
  std::string_view otherwise;
  const KeyRange* delete_rows = nullptr;

  Durability durability = Durability::kSync;
  WriteToken token;
  // Must be set if another sending may be applied, or have been. It is otherwise the same.
  bool is_retry = false;
  // If this is a part of a batch that was shared out among nodes: where each of `rows` stands in
  // the whole, rising. A retry may share the batch out otherwise.
  std::span<const uint32_t> positions;
};

struct RowOutcome {
  uint32_t index = 0;  // Into WriteRequest::rows.
  Status status;
  bool condition_held = true;
  Row cells;  // What increments and appends produced.
};

struct WriteReply {
  // By rising index, and only for rows that failed, missed their condition or produced cells.
  std::vector<RowOutcome> outcomes;
};

}  // namespace stele
