#include "records/formats.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/errors.h"
#include "base/file_endings.h"
#include "base/text.h"
#include "records/dump.h"
#include "records/json_cutter.h"

namespace stele::records {
namespace {

constexpr size_t kStartBytes = 64 << 10;

std::optional<Format> FormatOfName(std::string_view name) {
  static constexpr auto kSuffixes = std::to_array<std::pair<std::string_view, Format>>({
      {".csv", Format::kCsv},
      {".tsv", Format::kTsv},
      {".tab", Format::kTsv},
      {".dump", Format::kDump},
      {".jsonl", Format::kJsonLines},
      {".ndjson", Format::kJsonLines},
      {".json", Format::kJsonLines},
      {".geojson", Format::kGeoJson},
      {".geojsonl", Format::kGeoJson},
      {".geojsons", Format::kGeoJson},
      {".geojsonseq", Format::kGeoJson},
      {".xml", Format::kXml},
  });
  for (const std::string_view packing : {".gz", ".zst", ".zstd"}) StripEnding(name, packing);
  for (const auto& [suffix, format] : kSuffixes) {
    if (StripEnding(name, suffix)) return format;
  }
  return std::nullopt;
}

bool IsDelimited(Format format) { return format == Format::kCsv || format == Format::kTsv; }

Result<Format> FormatOf(const std::string& name, std::string_view start,
                        const ReadOptions& options) {
  if (options.format) return *options.format;
  const std::optional<Format> named = FormatOfName(name);
  if (named && !IsDelimited(*named)) return *named;
  if (options.names) return named.value_or(Format::kCsv);
  if (IsDump(start)) return Format::kDump;
  if (!named) {
    const std::string_view text = TrimBlanks(start);
    if (text.starts_with('<')) return Format::kXml;
    const bool array = text.starts_with('[') && TrimBlanks(text.substr(1)).starts_with('{');
    if (text.starts_with('{') || text.starts_with(kRecordSeparator) || array)
      return Format::kJsonLines;
  }
  if (options.named_fields.empty() && MayBeDump(start)) {
    return Invalid(
        "{} has no header, and may be a dump; give --format dump, or --names or --no-header", name);
  }
  return named.value_or(Format::kCsv);
}

OpenFormat* OpenerOf(Format format) {
  switch (format) {
    case Format::kCsv:
    case Format::kTsv:
      return OpenDelimited;
    case Format::kDump:
      return OpenDump;
    case Format::kJsonLines:
    case Format::kGeoJson:
      return OpenJsonLines;
    case Format::kXml:
      break;
  }
  return OpenXml;
}

struct OpenFile {
  ReadOptions options;
  std::unique_ptr<ChunkSource> source;
};

// A file stays open for as long as it has chunks, and no longer.
class FileChunk final : public Chunk {
 public:
  FileChunk(std::shared_ptr<OpenFile> file, std::unique_ptr<Chunk> chunk)
      : file_(std::move(file)), chunk_(std::move(chunk)) {}
  Status Parse(FieldSink& sink) override { return chunk_->Parse(sink); }
  std::string_view header() const override { return chunk_->header(); }
  std::string TextOf(const Origin& origin) const override { return chunk_->TextOf(origin); }

 private:
  const std::shared_ptr<OpenFile> file_;
  const std::unique_ptr<Chunk> chunk_;
};

class FileChain final : public ChunkSource {
 public:
  FileChain(std::vector<InputName> inputs, ReadOptions options)
      : inputs_(std::move(inputs)), options_(std::move(options)) {
    if (!options_.warn) options_.warn = [](const std::string&) {};
    for (const InputName& input : inputs_) {
      sized_ = sized_ && input.bytes;
      total_bytes_ += static_cast<double>(input.bytes.value_or(0));
    }
  }

  Status Start() {
    STELE_RETURN_IF_ERROR(OpenNext());
    if (file_) return {};
    // JSON Lines has no header, so that is what the export of an empty table looks like.
    const auto is_json = [](const InputName& input) {
      return FormatOfName(input.name) == Format::kJsonLines;
    };
    outline_.format = "JSON Lines";
    return std::ranges::all_of(inputs_, is_json) ? Status() : Invalid("the input is empty");
  }

  // Returns whether any input is not empty.
  Result<bool> StartAfter(const FileChain* earlier) {
    if (earlier != nullptr)
      std::tie(first_, outline_) = std::tie(earlier->first_, earlier->outline_);
    STELE_RETURN_IF_ERROR(OpenNext());
    return file_ != nullptr;
  }

  const Outline& outline() const override { return outline_; }
  LinedText* lined_text() override {
    return inputs_.size() == 1 && file_ ? file_->source->lined_text() : nullptr;
  }

  Status ExpectLists(const std::set<std::string>& families) override {
    if (!file_) return {};
    STELE_RETURN_IF_ERROR(file_->source->ExpectLists(families));
    outline_ = file_->source->outline();
    return {};
  }

  Result<std::unique_ptr<Chunk>> Next() override {
    while (file_) {
      STELE_ASSIGN_OR_RETURN(std::unique_ptr<Chunk> chunk, file_->source->Next());
      if (chunk) return std::make_unique<FileChunk>(file_, std::move(chunk));
      STELE_RETURN_IF_ERROR(OpenNext());
    }
    return nullptr;
  }

  std::optional<double> FractionRead() const override {
    if (!file_) return 1;
    const std::optional<double> part = file_->source->FractionRead();
    if (inputs_.size() == 1 || !part) return part;
    if (!sized_) return std::nullopt;
    return (done_bytes_ + *part * file_bytes_) / std::max(total_bytes_, 1.0);
  }

 private:
  // Leaves no file open if all the remaining inputs are empty.
  Status OpenNext() {
    file_.reset();
    while (!file_ && next_ < inputs_.size()) {
      const InputName& name = inputs_[next_++];
      done_bytes_ += std::exchange(file_bytes_, static_cast<double>(name.bytes.value_or(0)));
      if (name.bytes != 0) STELE_RETURN_IF_ERROR(Open(name));
    }
    return {};
  }

  Status Open(const InputName& name) {
    STELE_ASSIGN_OR_RETURN(std::unique_ptr<Input> input, OpenInput(name, options_.encoding));
    STELE_ASSIGN_OR_RETURN(const std::string start, PeekInput(input, kStartBytes));
    if (start.size() < kStartBytes && start.find_first_not_of(" \t\r\n,;") == std::string::npos) {
      return {};
    }
    const std::string shown = input->name();
    STELE_ASSIGN_OR_RETURN(const Format format, FormatOf(shown, start, options_));
    if (options_.names && !IsDelimited(format)) {
      return Invalid("--names and --no-header are for CSV and TSV, and {} is neither", shown);
    }
    OpenFormat* const open = OpenerOf(format);
    if (first_ && open != OpenerOf(*first_)) {
      return Invalid("{} is not {}, as the first input is; import it apart, or give --format",
                     shown, outline_.format);
    }
    auto file = std::make_shared<OpenFile>(OpenFile{options_});
    file->options.format = format;
    STELE_ASSIGN_OR_RETURN(file->source,
                           open(std::move(input), file->options, first_ ? &outline_ : nullptr));
    if (!first_) {
      first_ = format;
      outline_ = file->source->outline();
    }
    file_ = std::move(file);
    return {};
  }

  const std::vector<InputName> inputs_;
  ReadOptions options_;
  std::optional<Format> first_;
  Outline outline_;
  size_t next_ = 0;
  std::shared_ptr<OpenFile> file_;
  bool sized_ = true;  // No input is a pipe.
  double total_bytes_ = 0;
  double done_bytes_ = 0;  // Of the inputs before `file_`.
  double file_bytes_ = 0;
};

}  // namespace

Result<std::unique_ptr<ChunkSource>> OpenFiles(std::vector<InputName> inputs, ReadOptions options) {
  auto chain = std::make_unique<FileChain>(std::move(inputs), std::move(options));
  STELE_RETURN_IF_ERROR(chain->Start());
  return std::unique_ptr<ChunkSource>(std::move(chain));
}

Result<std::unique_ptr<ChunkSource>> OpenFileAfter(const ChunkSource* first, InputName input,
                                                   ReadOptions options) {
  auto chain = std::make_unique<FileChain>(std::vector{std::move(input)}, std::move(options));
  STELE_ASSIGN_OR_RETURN(const bool has_text,
                         chain->StartAfter(dynamic_cast<const FileChain*>(first)));
  return std::unique_ptr<ChunkSource>(has_text ? std::move(chain) : nullptr);
}

}  // namespace stele::records
