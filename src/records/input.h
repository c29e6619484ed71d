// The text of files, store objects and standard input: unpacked, and in UTF-8.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stele/status.h"

namespace stele::records {

struct InputName {
  std::string name;               // A path, a store's URL, or "-".
  std::optional<uint64_t> bytes;  // As stored. Unknown for a pipe.
};

// Expands globs and directories, each in byte order. A directory stands for the files in and below
// it, but for names that start with '.' or '_'. Whatever matches nothing is an error.
Result<std::vector<InputName>> FindInputs(std::span<const std::string> patterns);

// For one thread at a time. Errors name the file.
class Input {
 public:
  virtual ~Input() = default;
  virtual const std::string& name() const = 0;  // For messages.
  // Fills `buffer`, unless the input ends first. Returns the number of bytes read.
  virtual Result<size_t> Read(std::span<char> buffer) = 0;
  virtual std::optional<double> FractionRead() const = 0;
  // Whether it was converted to UTF-8, whatever the text may say of itself.
  virtual bool is_converted() const = 0;
};

// Unpacks gzip and Zstandard, converts from `encoding` unless that is empty, and drops a byte order
// mark. Refuses archives, and UTF-16 that neither `encoding` nor the text itself declares.
Result<std::unique_ptr<Input>> OpenInput(const InputName& name, const std::string& encoding);

// The rest of `input`, converted from `encoding` to UTF-8.
Result<std::unique_ptr<Input>> ConvertInput(std::unique_ptr<Input> input,
                                            const std::string& encoding);

// The next `bytes` bytes, or all that are left. Replaces `input` with one that still has them.
Result<std::string> PeekInput(std::unique_ptr<Input>& input, size_t bytes);

}  // namespace stele::records
