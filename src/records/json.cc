// JSON as a source of records.
#include <deque>

#include "base/errors.h"
#include "records/formats.h"
#include "records/json_cutter.h"
#include "records/json_parser.h"
#include "records/lined_text.h"
#include "records/tree_fields.h"

namespace stele::records {
namespace {

class JsonChunk final : public Chunk {
 public:
  JsonChunk(JsonPiece piece, bool has_rows) : piece_(std::move(piece)), has_rows_(has_rows) {}

  Status Parse(FieldSink& sink) override {
    STELE_RETURN_IF_ERROR(ParseJsonRecords(piece_.records, has_rows_, sink));
    return piece_.failure;
  }

 private:
  JsonPiece piece_;
  bool has_rows_;
};

// Whether the first member of `object` is kRowField.
bool StartsWithRow(std::string_view object) {
  return object.substr(SkipSpace(object, 1)).starts_with(fmt::format("\"{}\"", kRowField));
}

class JsonSource final : public ChunkSource, public LinedText {
 public:
  JsonSource(TreeWindow window, JsonFraming framing) : cutter_(std::move(window), framing) {
    outline_.format = framing == JsonFraming::kLines   ? "JSON Lines"
                      : framing == JsonFraming::kArray ? "a JSON array"
                                                       : "JSON objects";
  }

  Status LookAhead(const ReadOptions& options) {
    TreeOutliner outliner(outline_);
    size_t records = 0;
    for (size_t bytes = 0; bytes < kLookAheadBytes && !cutter_.is_done();) {
      STELE_ASSIGN_OR_RETURN(JsonPiece piece, cutter_.Next());
      if (piece.records.empty() && piece.failure.ok()) continue;
      for (const Origin& record : piece.records) {
        if (outliner.has_record()) break;
        outline_.has_rows = !options.plain_names && StartsWithRow(record.text);
        STELE_RETURN_IF_ERROR(ParseJsonRecords({&record, 1}, outline_.has_rows, outliner));
      }
      STELE_RETURN_IF_ERROR(ParseJsonRecords(piece.records, outline_.has_rows, outliner));
      bytes += piece.text.size();
      records += piece.records.size();
      ahead_.push_back(std::move(piece));
    }
    if (!outliner.has_record()) {
      STELE_RETURN_IF_ERROR(outliner.first_fault());
      return ahead_.empty() ? Status() : ahead_.back().failure;
    }
    if (records == 1) WarnOfWrapper(options.warn);
    return {};
  }

  void Follow(const Outline& first) { outline_.has_rows = first.has_rows; }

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
      STELE_ASSIGN_OR_RETURN(JsonPiece piece, cutter_.Next());
      ahead_.push_back(std::move(piece));
    }
    auto chunk = std::make_unique<JsonChunk>(std::move(ahead_.front()), outline_.has_rows);
    ahead_.pop_front();
    return chunk;
  }

 private:
  // As in {"count": 2, "items": [{...}, {...}]}.
  void WarnOfWrapper(const Warn& warn) const {
    for (const FieldName& name : outline_.names) {
      if (outline_.has_rows || !name.qualifier.starts_with("[2]/")) continue;
      return warn(
          fmt::format("{} is one object, and so one record. If the items of {} are the records, "
                      "put them in a file of their own",
                      cutter_.input().name(), Quoted(name.family)));
    }
  }

  JsonCutter cutter_;
  std::deque<JsonPiece> ahead_;
  Outline outline_;
};

}  // namespace

Result<std::unique_ptr<ChunkSource>> OpenJsonLines(std::unique_ptr<Input> input,
                                                   const ReadOptions& options,
                                                   const Outline* first) {
  TreeWindow window(std::move(input));
  STELE_RETURN_IF_ERROR(window.Fill(kChunkBytes));
  const JsonFraming framing = FindJsonFraming(window.text());
  auto source = std::make_unique<JsonSource>(std::move(window), framing);
  // After an empty array, nothing has been inferred yet.
  if (first != nullptr && (first->has_rows || !first->names.empty())) {
    source->Follow(*first);
  } else {
    STELE_RETURN_IF_ERROR(source->LookAhead(options));
  }
  return source;
}

}  // namespace stele::records
