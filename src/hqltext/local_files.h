// The files of this machine, as statements name them: `file://` is dropped, and a leading `~` is
// the home directory.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "hqltext/streams.h"
#include "stele/status.h"

namespace stele::hql {

Result<std::string> LocalPath(std::string_view name);
// The open file that a path such as /dev/stdout or /dev/fd/3 stands for. If that is a regular file,
// to open the path anew would lose its offset, and to replace it would cut off its other writers.
std::optional<int> DescriptorAt(std::string_view path);

// Unpacks gzip and Zstandard. `-` is standard input.
Result<std::unique_ptr<Input>> OpenLocalInput(std::string_view name);
// Replaces the file's contents, and packs them if the name ends with `.gz` or `.zst`, in any case.
Result<std::unique_ptr<Output>> OpenLocalOutput(std::string_view name);
// The same, but a regular file stays as it was unless Close succeeds.
Result<std::unique_ptr<Output>> OpenWholeLocalOutput(std::string_view name);

}  // namespace stele::hql
