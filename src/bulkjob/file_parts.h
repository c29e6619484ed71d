// Reading a big file in parts, each as it would be read in its turn.
//
// A part must start with a record and know its line. A line end ends a record unless it is inside
// quotes, and only the text before it can tell. So each range of bytes is scanned under both
// guesses, on its own, and one quick pass over the scans then shows which guess held for each.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "records/formats.h"
#include "records/mapping.h"

namespace stele::bulkjob {

// Where a record starts.
struct FilePlace {
  uint64_t offset = 0;
  uint64_t line = 0;
};

struct FilePart {
  records::InputName input;
  bool is_first_input = false;     // The others are read by what it shows.
  std::optional<FilePlace> start;  // None for the whole file.
  uint64_t end = UINT64_MAX;

  uint64_t bytes() const;
};

// Of the lines that start in a range of bytes.
struct RangeScan {
  struct Guess {
    std::optional<FilePlace> record;  // An early one. Its line counts from 0 in the range.
    bool ends_in_quotes = false;
  };

  // Not if it is packed, converted or of another format, or if a line has no end.
  bool can_be_cut = false;
  uint64_t lines = 0;
  Guess outside;  // If the range starts outside quotes.
  Guess inside{.ends_in_quotes = true};
};

// `scans` are of ranges that tile the file.
std::vector<FilePart> CutFile(const FilePart& whole, std::span<const RangeScan> scans);

// For one thread. It outlives the sources that it opens.
class PartReader {
 public:
  // `first` is the job's first input that is not empty.
  static Result<PartReader> Open(const records::InputName& first, records::ReadOptions options,
                                 const std::optional<records::TargetTable>& table);

  const records::Outline& outline() const { return first_->outline(); }
  Result<RangeScan> Scan(const FilePart& whole, uint64_t from, uint64_t to) const;
  // Opens each part when it is reached.
  std::unique_ptr<records::ChunkSource> Read(std::span<const FilePart> parts) const;

 private:
  class Chain;

  // Null if it is empty.
  Result<std::unique_ptr<records::ChunkSource>> OpenFile(const FilePart& part) const;
  Result<std::unique_ptr<records::ChunkSource>> OpenPart(const FilePart& part) const;

  records::ReadOptions options_;
  std::set<std::string> table_lists_;
  std::unique_ptr<records::ChunkSource> first_;
};

}  // namespace stele::bulkjob
