// Records as a format gives them: cut into chunks on one thread, and parsed on many.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stele/status.h"
#include "stele/types.h"

namespace stele::records {

inline constexpr std::string_view kMainFamily = "main";
// The field that holds a Feature's shape, and the family that shapes go to.
inline constexpr std::string_view kGeometryName = "geometry";
// A longer record is refused without being held.
inline constexpr size_t kMaxRecordBytes = size_t{256} << 20;
inline constexpr size_t kChunkBytes = size_t{1} << 20;  // Roughly, unless one record is longer.

// Tells the user of something that was assumed or left out. Thread-safe.
using Warn = std::function<void(const std::string&)>;

struct Field {
  // kMainFamily, or the name of a list as the input spells it, which need not suit a family.
  std::string_view family;
  std::string_view qualifier;
  std::string_view value;
  std::optional<Timestamp> nanos;  // Only a dump dates its cells.
};

struct Origin {
  std::string_view source;  // The file's name.
  uint64_t line = 0;        // Where the record starts, from 1.
  std::string_view text;    // The record as it stands in its chunk, with no line end.
  uint64_t number = 0;      // Which of the file's records it is, if the line does not tell.
};

struct RawRecord {
  Origin origin;
  // Set if the input holds a table's own rows, as a dump or an export does. A Feature has its key
  // here too, for when the user names none.
  std::optional<std::string_view> row;
  // A null or absent field is left out. All are dated, or none. Only dated ones can share a column.
  std::span<const Field> fields;
};

// For one thread. An error ends the parsing, and is to be returned as it is.
class FieldSink {
 public:
  virtual Status Take(const RawRecord& record) = 0;
  // For a bad record that the parser can get past. `reason` names no file or line.
  virtual Status Reject(const Origin& origin, std::string_view reason) = 0;

 protected:
  ~FieldSink() = default;
};

// Whole records. It must not outlive its source.
class Chunk {
 public:
  virtual ~Chunk() = default;
  // Called at most once, on any thread. An error of its own starts with "FILE:LINE: ".
  virtual Status Parse(FieldSink& sink) = 0;

  // These are for a file of rejected records. The header of its records, if they have one.
  virtual std::string_view header() const { return {}; }
  // One of them, with no line end.
  virtual std::string TextOf(const Origin& origin) const { return std::string(origin.text); }
};

struct FieldName {
  std::string family;
  std::string qualifier;

  auto operator<=>(const FieldName&) const = default;
};

// What a look at the start of the input has shown.
struct Outline {
  std::string format;              // For people: "CSV separated by ';'".
  std::vector<FieldName> names;    // In order of appearance. Later records may have others.
  std::vector<FieldName> key;      // For when the user names none.
  bool has_rows = false;           // Records come with their row keys.
  bool has_whole_rows = true;      // If not, as in a dump, a row may be spread over several.
  std::optional<FieldName> shape;  // Set if the records are GeoJSON's Features.
  // What must stand around rejected records and their headers, to make a file of this format.
  std::string prologue;
  std::string epilogue;
  // XML: as in ReadOptions, with what was inferred.
  std::string record;
  std::set<std::string> lists;
};

class LinedText;

// For one thread at a time. The same input always gives the same chunks.
class ChunkSource {
 public:
  virtual ~ChunkSource() = default;
  virtual const Outline& outline() const = 0;
  // Tells it of families that hold lists, so that an item which stands alone in this input goes
  // where it would among several. It may change the outline. REQUIRES: Next has not been called.
  virtual Status ExpectLists(const std::set<std::string>& /*families*/) { return {}; }
  // Null at the end. It leaves as much of the work as it can to Chunk::Parse.
  virtual Result<std::unique_ptr<Chunk>> Next() = 0;
  // From 0 to 1, if that can be known.
  virtual std::optional<double> FractionRead() const = 0;
  // Null unless it can be read from any record on.
  virtual LinedText* lined_text() { return nullptr; }
};

}  // namespace stele::records
