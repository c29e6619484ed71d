#include "backup/manifest.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <charconv>
#include <ctime>

#include "base/coding.h"
#include "base/envelope.h"
#include "base/errors.h"
#include "base/guid.h"

namespace stele::backup {
namespace {

constexpr Envelope kEnvelope{"stelebak", 1};
constexpr std::string_view kIdShape = "########T######.###Z-######";
constexpr std::string_view kFilesPrefix = "files/";

// Takes a number from the front of `text`, and the character after it. Gives 0 if there is none.
uint64_t TakeNumber(std::string_view& text, int base) {
  uint64_t number = 0;
  const char* end = std::from_chars(text.begin(), text.end(), number, base).ptr;
  text = {end == text.end() ? end : end + 1, text.end()};
  return number;
}

void PutPairs(std::string& out, const Attributes& pairs) {
  PutVarint(out, pairs.size());
  for (const auto& [key, value] : pairs) {
    PutString(out, key);
    PutString(out, value);
  }
}

Attributes TakePairs(ByteReader& in) {
  Attributes pairs;
  for (uint64_t count = in.Varint(); count > 0 && in.ok(); --count) {
    std::string key(in.String());
    pairs[std::move(key)] = in.String();
  }
  return pairs;
}

}  // namespace

std::string NewId(int64_t nanos) {
  const std::time_t seconds = nanos / 1'000'000'000;
  return fmt::format("{:%Y%m%dT%H%M%S}.{:03}Z-{}", fmt::gmtime(seconds), nanos / 1'000'000 % 1000,
                     NewGuid().substr(0, 6));
}

bool IsId(std::string_view text) {
  return std::ranges::equal(text, kIdShape, [](char c, char shape) {
    return shape == '#' ? (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f') : c == shape;
  });
}

std::optional<StoredFile> StoredFile::Parse(std::string_view name) {
  if (!name.starts_with(kFilesPrefix)) return std::nullopt;
  std::string_view rest = name.substr(kFilesPrefix.size());
  StoredFile file{TakeNumber(rest, 16), TakeNumber(rest, 10)};
  file.run = rest.substr(0, kIdShape.size());
  rest.remove_prefix(std::min(rest.size(), kIdShape.size() + 1));
  file.attempt = TakeNumber(rest, 10);
  if (!IsId(file.run) || file.Name() != name) return std::nullopt;
  return file;
}

std::string StoredFile::Name() const {
  return fmt::format("{}{:016x}-{}-{}-{}.copy", kFilesPrefix, digest, bytes, run, attempt);
}

std::string Manifest::Encode() const {
  std::string body;
  PutString(body, database);
  PutString(body, source);
  PutFixed(body, began_nanos);
  Attributes encoded;
  for (const auto& [path, attributes] : namespaces) PutPairs(encoded[path], attributes);
  PutPairs(body, encoded);
  PutPairs(body, settings);
  PutPairs(body, images);
  encoded.clear();
  for (const auto& [name, file] : files) encoded[name] = file.Name();
  PutPairs(body, encoded);
  return kEnvelope.Wrap(body);
}

Result<Manifest> Manifest::Decode(std::string_view bytes) {
  STELE_ASSIGN_OR_RETURN(const std::string_view body, kEnvelope.Unwrap(bytes));
  ByteReader in(body);
  Manifest manifest{std::string(in.String()), std::string(in.String()), in.Fixed<int64_t>()};
  for (const auto& [path, encoded] : TakePairs(in)) {
    ByteReader attributes(encoded);
    manifest.namespaces[path] = TakePairs(attributes);
    if (!attributes.ok()) in.Fail();
  }
  manifest.settings = TakePairs(in);
  manifest.images = TakePairs(in);
  for (const auto& [name, object] : TakePairs(in)) {
    const std::optional<StoredFile> file = StoredFile::Parse(object);
    if (!file) return Corruption("{} is not the name of a backup's file", Quoted(object));
    manifest.files[name] = *file;
  }
  if (!in.ok() || !in.empty()) return Corruption("it is malformed");
  return manifest;
}

}  // namespace stele::backup
