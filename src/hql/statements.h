// Runs each kind of statement. Those that return a number count the cells that they read or wrote.
#pragma once

#include <cstdint>

#include "hql/ast.h"
#include "hql/context.h"

namespace stele::hql {

// define.cc
Status RunCreateTable(const Context& context, const CreateTable& create);
Status RunAlterTable(const Context& context, const AlterTable& alter);

// select.cc
Result<uint64_t> RunSelect(const Context& context, const Select& select);

// write.cc
Result<uint64_t> RunInsert(const Context& context, const Insert& insert);
Status RunDelete(const Context& context, const Delete& deletion);

// load.cc
Result<uint64_t> RunLoad(const Context& context, const Load& load);

}  // namespace stele::hql
