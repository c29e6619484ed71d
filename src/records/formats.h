// The formats of files.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "records/input.h"
#include "records/source.h"

namespace stele::records {

enum class Format : uint8_t { kCsv, kTsv, kDump, kJsonLines, kGeoJson, kXml };

// If a header or a JSON object starts with this field, as an export does, the field is the row key
// and no cell, and any other named F:Q is column Q of family F. ReadOptions::plain_names ends that.
inline constexpr std::string_view kRowField = "row";

struct ReadOptions {
  std::optional<Format> format;  // By default, as a file's name or else its first bytes show.
  std::string encoding;
  // Fields that the user has named. They help to tell a header from a title.
  std::vector<std::string> named_fields;
  bool plain_names = false;  // Nor is JSON taken for GeoJSON, unless `format` says so.
  // JSON: members of a record that hold a GeoJSON geometry, which is one simple field.
  std::vector<std::string> shape_fields;

  std::optional<char> separator;        // CSV, and a dump with no header.
  std::optional<uint64_t> header_line;  // CSV and TSV, from 1.
  bool exact = false;                   // CSV and TSV: an export has no guards against formulas.
  bool no_quotes = false;               // CSV and TSV: a quote is a character like any other.
  // CSV and TSV: there is no header, unless `header_line` has one that these names replace.
  std::optional<std::vector<std::string>> names;  // If none are listed, they are made up.

  std::string record;  // XML: the element. By default, the children of the root if they are alike.
  // XML: children of a record that are lists, even where they have no element inside or beside
  // them.
  std::set<std::string> lists;

  Warn warn;
};

// All the inputs in order, each opened only when it is reached. Empty ones are passed over, but
// there must be another. The outline is that of the first which is not.
Result<std::unique_ptr<ChunkSource>> OpenFiles(std::vector<InputName> inputs, ReadOptions options);

// One input as OpenFiles would read it, or null if it is empty. `first` is what either call
// returned for the first input that is not, or null if this is it.
Result<std::unique_ptr<ChunkSource>> OpenFileAfter(const ChunkSource* first, InputName input,
                                                   ReadOptions options);

// One input. `first` is the outline of the first input, or null if this is it: what was inferred
// there, such as the spelling of a name or which elements are lists, holds here too.
using OpenFormat = Result<std::unique_ptr<ChunkSource>>(std::unique_ptr<Input> input,
                                                        const ReadOptions& options,
                                                        const Outline* first);
OpenFormat OpenDelimited, OpenDump, OpenJsonLines, OpenXml;

}  // namespace stele::records
