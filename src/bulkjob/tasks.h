// A job's task: one process, with one thread. It may be run any number of times, even at once. Each
// attempt uploads files under numbers of its own, and only those that the lead hears of count.
#pragma once

#include <functional>

#include "bulk/sorter.h"
#include "bulkjob/frames.h"
#include "records/formats.h"
#include "records/mapping.h"
#include "stele/database.h"

namespace stele::bulkjob {

// From the same arguments as the lead has.
struct TaskOptions {
  records::ReadOptions read;
  records::MappingOptions mapping;
  bool has_rejects = false;
  bulk::SortOptions sort;
  std::function<Result<Database>()> connect;
};

// Does what the frames ask. After an error, another attempt may succeed.
Status RunTask(const Pipe& pipe, TaskOptions options);

}  // namespace stele::bulkjob
