// What an exported file holds, and how it is packed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "records/formats.h"

namespace stele::exporter {

enum class Packing : uint8_t { kNone, kGzip, kZstd };

struct FileType {
  records::Format format = records::Format::kCsv;
  Packing packing = Packing::kNone;
};

// `format` is csv, tsv, jsonl or dump, perhaps with .gz or .zst. What it leaves unsaid, or all if
// it is empty, comes from the ending of `path`. A path with no ending is CSV.
Result<FileType> ChooseFileType(std::string_view format, std::string_view path);
// Such as ".csv.gz".
std::string EndingOf(FileType type);

// A whole gzip member or Zstandard frame. Several in a row unpack as one text.
std::string Pack(std::string text, Packing packing);

}  // namespace stele::exporter
