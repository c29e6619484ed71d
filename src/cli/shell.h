// `stele shell`: HQL from a script, a pipe or a terminal.
#pragma once

#include <optional>
#include <string>

#include "stele/database.h"

namespace stele::cli {

// Runs `script`, or else standard input, and returns the exit status. Unless a person is typing,
// the first error ends the run with status 2.
int RunShell(const Database& db, const std::optional<std::string>& script);

}  // namespace stele::cli
