// JSON and GeoJSON as a source of records.
#include <algorithm>
#include <deque>

#include "base/errors.h"
#include "records/formats.h"
#include "records/geojson.h"
#include "records/json_cutter.h"
#include "records/json_outline.h"
#include "records/json_parser.h"
#include "records/lined_text.h"
#include "records/tree_fields.h"

namespace stele::records {
namespace {

using Kind = JsonDialect::Kind;

class JsonChunk final : public Chunk {
 public:
  JsonChunk(JsonPiece piece, const JsonDialect& dialect)
      : piece_(std::move(piece)), dialect_(dialect) {}

  Status Parse(FieldSink& sink) override {
    STELE_RETURN_IF_ERROR(ParseJsonRecords(piece_.records, dialect_, sink));
    return piece_.failure;
  }

 private:
  JsonPiece piece_;
  const JsonDialect& dialect_;
};

// Whether the first member of `object` is kRowField.
bool StartsWithRow(std::string_view object) {
  return object.substr(SkipSpace(object, 1)).starts_with(fmt::format("\"{}\"", kRowField));
}

class JsonSource final : public ChunkSource, public LinedText {
 public:
  JsonSource(TreeWindow window, JsonFraming framing, const ReadOptions& options)
      : cutter_(std::move(window), framing),
        dialect_{.shape_fields = options.shape_fields},
        warn_(options.warn) {
    if (framing == JsonFraming::kCollections || options.format == Format::kGeoJson) {
      dialect_.kind = Kind::kFeatures;
    }
    outline_.format = framing == JsonFraming::kLines   ? "JSON Lines"
                      : framing == JsonFraming::kArray ? "a JSON array"
                                                       : "JSON objects";
  }

  Status LookAhead(const ReadOptions& options) {
    TreeOutliner outliner(outline_);
    const bool guesses = dialect_.kind == Kind::kPlain && !options.plain_names;
    size_t records = 0;
    for (size_t bytes = 0; bytes < kLookAheadBytes && !cutter_.is_done();) {
      STELE_ASSIGN_OR_RETURN(JsonPiece piece, Cut());
      if (piece.records.empty() && piece.failure.ok()) continue;
      for (const Origin& record : piece.records) {
        if (outliner.has_record()) break;
        if (guesses) dialect_.kind = KindOf(record.text);
        STELE_RETURN_IF_ERROR(ParseJsonRecords({&record, 1}, dialect_, outliner));
        if (dialect_.kind == Kind::kFeatures) WarnOfOwnCrs(record.text);
      }
      STELE_RETURN_IF_ERROR(ParseJsonRecords(piece.records, dialect_, outliner));
      bytes += piece.text.size();
      records += piece.records.size();
      ahead_.push_back(std::move(piece));
    }
    outline_.has_rows = dialect_.kind == Kind::kRows;
    if (dialect_.kind == Kind::kFeatures) OutlineFeatures(outliner.has_record());
    if (!outliner.has_record()) {
      STELE_RETURN_IF_ERROR(outliner.first_fault());
      return ahead_.empty() ? Status() : ahead_.back().failure;
    }
    if (records == 1 && dialect_.kind == Kind::kPlain) WarnOfWrapper();
    return {};
  }

  Status Follow(const Outline& first) {
    if (dialect_.kind == Kind::kFeatures && !first.shape) {
      return Invalid("{} is GeoJSON, and the first input is not; import it apart",
                     cutter_.input().name());
    }
    outline_.has_rows = first.has_rows;
    dialect_.kind = first.shape ? Kind::kFeatures : first.has_rows ? Kind::kRows : Kind::kPlain;
    return {};
  }

  const Outline& outline() const override { return outline_; }
  std::optional<double> FractionRead() const override { return cutter_.input().FractionRead(); }

  LinedText* lined_text() override { return cutter_.has_lines() ? this : nullptr; }
  Body body() const override { return {{.quotes = false}}; }
  void JumpTo(std::unique_ptr<Input> rest, uint64_t line) override {
    ahead_.clear();
    cutter_ = JsonCutter(TreeWindow(std::move(rest)), JsonFraming::kLines, line);
  }

  Result<std::unique_ptr<Chunk>> Next() override {
    if (ahead_.empty()) {
      if (cutter_.is_done()) return std::unique_ptr<Chunk>();
      STELE_ASSIGN_OR_RETURN(JsonPiece piece, Cut());
      ahead_.push_back(std::move(piece));
    }
    auto chunk = std::make_unique<JsonChunk>(std::move(ahead_.front()), dialect_);
    ahead_.pop_front();
    return chunk;
  }

 private:
  static Kind KindOf(std::string_view record) {
    if (StartsWithRow(record)) return Kind::kRows;
    return IsFeature(record) ? Kind::kFeatures : Kind::kPlain;
  }

  Result<JsonPiece> Cut() {
    Result<JsonPiece> piece = cutter_.Next();
    if (piece.ok()) WarnOfCrs(cutter_.input().name(), piece->crs, warn_);
    return piece;
  }

  void WarnOfOwnCrs(std::string_view feature) const {
    for (const std::string_view object : {feature, JsonMembers(feature).Find(kGeometryName)}) {
      WarnOfCrs(cutter_.input().name(), JsonMembers(object).Find("crs"), warn_);
    }
  }

  void OutlineFeatures(bool has_any) {
    const FieldName shape{std::string(kMainFamily), std::string(kGeometryName)};
    const FieldName id{std::string(kMainFamily), std::string(kFeatureId)};
    outline_.format = "GeoJSON";
    outline_.shape = shape;
    if (has_any && std::ranges::count(outline_.names, shape) == 0) outline_.names.push_back(shape);
    if (std::ranges::count(outline_.names, id) > 0) outline_.key = {id};
  }

  // As in {"count": 2, "items": [{...}, {...}]}.
  void WarnOfWrapper() const {
    for (const FieldName& name : outline_.names) {
      if (!name.qualifier.starts_with("[2]/")) continue;
      return warn_(
          fmt::format("{} is one object, and so one record. If the items of {} are the records, "
                      "put them in a file of their own",
                      cutter_.input().name(), Quoted(name.family)));
    }
  }

  JsonCutter cutter_;
  JsonDialect dialect_;
  const Warn warn_;
  std::deque<JsonPiece> ahead_;
  Outline outline_;
};

// Foreign members of any length may come before those that tell.
Result<bool> StartsWithCollection(TreeWindow& window, const ReadOptions& options) {
  const bool is_named = options.format == Format::kGeoJson;
  if (options.plain_names && !is_named) return false;
  while (true) {
    std::string_view text = window.text();
    if (text.starts_with(kRecordSeparator)) text.remove_prefix(1);
    text.remove_prefix(SkipSpace(text, 0));
    if (!text.starts_with('{') || (!is_named && StartsWithRow(text))) return false;
    if (IsFeatureCollection(text)) return true;
    if (window.at_end() || text.size() >= (is_named ? kMaxRecordBytes : kLookAheadBytes) ||

        FindValueEnd(text) != std::string_view::npos) {
      return false;
    }
    STELE_RETURN_IF_ERROR(window.Extend(0));
  }
}

}  // namespace

Result<std::unique_ptr<ChunkSource>> OpenJsonLines(std::unique_ptr<Input> input,
                                                   const ReadOptions& options,
                                                   const Outline* first) {
  TreeWindow window(std::move(input));
  STELE_RETURN_IF_ERROR(window.Fill(kChunkBytes));
  STELE_ASSIGN_OR_RETURN(const bool has_collection, StartsWithCollection(window, options));
  const JsonFraming framing =
      has_collection ? JsonFraming::kCollections : FindJsonFraming(window.text());
  auto source = std::make_unique<JsonSource>(std::move(window), framing, options);
  // After an empty array, nothing has been inferred yet.
  if (first != nullptr && (first->has_rows || first->shape || !first->names.empty())) {
    STELE_RETURN_IF_ERROR(source->Follow(*first));
  } else {
    STELE_RETURN_IF_ERROR(source->LookAhead(options));
  }
  return source;
}

}  // namespace stele::records
