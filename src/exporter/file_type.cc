#include "exporter/file_type.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <utility>

#include "base/errors.h"
#include "base/file_endings.h"
#include "base/text.h"

namespace stele::exporter {
namespace {

using records::Format;
template <typename T>
using Ending = std::pair<std::string_view, T>;

constexpr std::array<Ending<Format>, 6> kFormats = {{{".csv", Format::kCsv},
                                                     {".tsv", Format::kTsv},
                                                     {".dump", Format::kDump},
                                                     {".jsonl", Format::kJsonLines},
                                                     {".ndjson", Format::kJsonLines},
                                                     {".json", Format::kJsonLines}}};
constexpr std::array<Ending<Packing>, 3> kPackings = {
    {{".gz", Packing::kGzip}, {".zst", Packing::kZstd}, {"", Packing::kNone}}};

// Takes the first of `endings` that `name` has off it.
template <typename T, size_t N>
std::optional<T> TakeEnding(std::string_view& name, const std::array<Ending<T>, N>& endings) {
  for (const auto& [text, meaning] : endings) {
    if (StripEnding(name, text)) return meaning;
  }
  return std::nullopt;
}

std::string Gzip(std::string_view text) {
  constexpr int kWithGzipHeader = 16;
  constexpr int kMemoryLevel = 8;
  z_stream stream{};
  STELE_CHECK(deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + kWithGzipHeader,
                           kMemoryLevel, Z_DEFAULT_STRATEGY) == Z_OK);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  STELE_CHECK(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string Zstd(std::string_view text) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     &ZSTD_freeCCtx);
  STELE_CHECK(context != nullptr);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  const size_t size =
      ZSTD_compress2(context.get(), packed.data(), packed.size(), text.data(), text.size());
  STELE_CHECK(ZSTD_isError(size) == 0);
  packed.resize(size);
  return packed;
}

}  // namespace

Result<FileType> ChooseFileType(std::string_view format, std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  FileType type{.packing = TakeEnding(path, kPackings).value_or(Packing::kNone)};
  if (format.empty()) {
    const std::optional<Format> named = TakeEnding(path, kFormats);
    if (!named && std::filesystem::path(path).has_extension()) {
      return Invalid("the name {} shows no format; give --format", Quoted(path));
    }
    type.format = named.value_or(Format::kCsv);
    return type;
  }
  const std::string ending = '.' + std::string(format);
  std::string_view rest = ending;
  const Packing packing = TakeEnding(rest, kPackings).value_or(Packing::kNone);
  const std::optional<Format> given = TakeEnding(rest, kFormats);
  if (!given || !rest.empty()) {
    return Invalid("--format {} is not csv, tsv, jsonl or dump, with or without .gz or .zst",
                   Quoted(format));
  }
  return FileType{*given, packing == Packing::kNone ? type.packing : packing};
}

std::string EndingOf(FileType type) {
  return fmt::format("{}{}",
                     std::ranges::find(kFormats, type.format, &Ending<Format>::second)->first,
                     std::ranges::find(kPackings, type.packing, &Ending<Packing>::second)->first);
}

std::string Pack(std::string text, Packing packing) {
  if (packing == Packing::kNone) return text;
  return packing == Packing::kGzip ? Gzip(text) : Zstd(text);
}

}  // namespace stele::exporter
