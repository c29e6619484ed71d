// Turns the text of one statement into its syntax tree, in linear time and without recursion.
#pragma once

#include <string_view>
#include <vector>

#include "hql/ast.h"
#include "hql/options.h"
#include "hql/source.h"

namespace stele::hql {

// Refuses all that is wrong whatever the database holds. The result points into `source.text`, and
// into `parameters`, which has a value for each `?`.
Result<Statement> Parse(const Source& source, const std::vector<Parameter>* parameters = nullptr);

// Reads back what FormatOptions wrote.
Result<SchemaOptions> ParseOptions(std::string_view text, OptionScope scope);

}  // namespace stele::hql
