// A TOML file whose keys are a command's flags. CLI11's own reader knows only part of TOML, and
// names no line in its errors.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "stele/status.h"

namespace stele::cli {

// Adds --config. `check` judges all that has been set so far, and is called after each key.
// REQUIRES: `command` has no options yet, so that this one runs before them.
void AddConfigFile(CLI::App& command, std::function<Status()> check);

}  // namespace stele::cli
