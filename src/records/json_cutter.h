// Cuts JSON into pieces of whole records: lines, objects laid out in any way, an array's items,
// texts that each follow a separator (RFC 7464), or the features of FeatureCollections.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "records/source.h"
#include "records/tree_window.h"

namespace stele::records {

enum class JsonFraming : uint8_t { kLines, kObjects, kArray, kSequence, kCollections };

inline constexpr char kRecordSeparator = '\x1e';

// Lines, unless the start of the text shows otherwise. Never kCollections.
JsonFraming FindJsonFraming(std::string_view start);

struct JsonPiece {
  Buffer text;  // Padded for ParseJsonRecords.
  std::vector<Origin> records;
  std::string crs;  // Of a FeatureCollection, if that member was passed.
  Status failure;   // Why the input cannot be read past these records.
};

class JsonCutter {
 public:
  JsonCutter(TreeWindow window, JsonFraming framing, uint64_t line = 1)
      : window_(std::move(window)), framing_(framing), line_(line) {}

  // REQUIRES: !is_done(). The piece must not outlive the cutter.
  Result<JsonPiece> Next();

  bool has_lines() const { return framing_ == JsonFraming::kLines; }
  bool is_done() const { return is_done_; }
  const Input& input() const { return window_.input(); }

 private:
  enum class Expect : uint8_t { kOpening, kFirstItem, kItem, kComma, kMember, kNothing };

  // Where the record at the start of `text` ends, or npos if that is yet to be read.
  size_t FindEnd(std::string_view text) const;
  // These return how much of the start of `text` lies around the records: 0 if one starts there,
  // and npos if that is yet to be read.
  Result<size_t> TakeFrame(std::string_view text);
  Result<size_t> TakePunctuation(char c);
  Result<size_t> TakeMember(std::string_view text);
  // Why the input cannot end here.
  Status CheckEnd() const;

  TreeWindow window_;
  JsonFraming framing_;
  Expect expect_ = Expect::kOpening;
  bool has_features_ = false;  // In the collection that is open.
  std::string crs_;
  uint64_t line_;
  uint64_t records_ = 0;
  uint64_t last_record_line_ = 0;
  bool is_done_ = false;
};

}  // namespace stele::records
