#include "objectlog/object_format.h"

#include <algorithm>
#include <charconv>

#include "base/errors.h"
#include "base/hash.h"

namespace stele::objectlog {
namespace {

constexpr std::string_view kMagic = "stelelog";
constexpr uint32_t kVersion = 1;
constexpr size_t kEntriesOffset = 12;
constexpr size_t kIndexChecksumOffset = kHeaderBytes - 16;
constexpr size_t kChecksumOffset = kHeaderBytes - 8;

// Takes a number from the front of `text`, and the character after it. Gives 0 if there is none.
uint64_t TakeNumber(std::string_view& text) {
  uint64_t number = 0;
  const char* end = std::from_chars(text.begin(), text.end(), number).ptr;
  text = {end == text.end() ? end : end + 1, text.end()};
  return number;
}

void StoreEntry(char* to, TabletId tablet, LogPosition end, std::string_view part) {
  for (const uint64_t field : {tablet, end, part.size(), Hash(part)}) to = StoreFixed(to, field);
}

// REQUIRES: the entries are in place.
void StoreHeader(char* object, const Header& header, size_t entries) {
  char* to = StoreFixed(StoreBytes(object, kMagic), kVersion);
  to = StoreFixed(to, static_cast<uint32_t>(entries));
  for (const uint64_t field :
       {header.id.log, header.id.first, header.id.next, header.start, header.end, header.vouched,
        Hash({object + kHeaderBytes, entries * kEntryBytes})}) {
    to = StoreFixed(to, field);
  }
  StoreFixed(to, Hash({object, kChecksumOffset}));
}

}  // namespace

std::string PrefixOf(LogId log) { return fmt::format("{}{}/", kLogsPrefix, log); }

std::string ObjectId::Name() const {
  return rolled ? fmt::format("{}{:012}-{:012}", PrefixOf(log), first, next - 1)
                : fmt::format("{}{:012}", PrefixOf(log), first);
}

std::optional<ObjectId> ObjectId::Parse(std::string_view name) {
  if (!name.starts_with(kLogsPrefix)) return std::nullopt;
  std::string_view rest = name.substr(kLogsPrefix.size());
  const LogId log = TakeNumber(rest);
  ObjectId id = Numbered(log, TakeNumber(rest));
  id.rolled = !rest.empty();
  if (id.rolled) id.next = TakeNumber(rest) + 1;
  if (id.Name() != name) return std::nullopt;
  return id;
}

std::string SealBytes(LogId log, uint64_t number) {
  std::string bytes = "stelesel";
  PutFixed(bytes, log);
  PutFixed(bytes, number);
  return bytes;
}

Object BuildObject(const Header& header, std::vector<Slice> slices) {
  std::ranges::stable_sort(slices, {}, &Slice::tablet);
  const auto ends_part = [&](size_t i) {
    return i + 1 == slices.size() || slices[i + 1].tablet != slices[i].tablet;
  };
  size_t entries = 0;
  for (size_t i = 0; i < slices.size(); ++i) entries += ends_part(i) ? 1 : 0;

  Object object{header};
  const size_t index_end = kHeaderBytes + entries * kEntryBytes;
  char* const start = object.bytes.Room(index_end + (header.end - header.start));
  char* entry = start + kHeaderBytes;
  char* part = start + index_end;
  char* to = part;
  for (size_t i = 0; i < slices.size(); ++i) {
    to = StoreBytes(to, slices[i].records);
    if (!ends_part(i)) continue;
    StoreEntry(entry, slices[i].tablet, slices[i].end, {part, to});
    entry += kEntryBytes;
    part = to;
  }
  object.bytes.EndAt(to);
  STELE_CHECK(object.bytes.size() == index_end + (header.end - header.start));
  StoreHeader(start, header, entries);
  return object;
}

Object BuildInPlace(const Header& header, TabletId tablet, Buffer bytes) {
  StoreEntry(bytes.data() + kHeaderBytes, tablet, header.end,
             bytes.view().substr(kHeaderBytes + kEntryBytes));
  StoreHeader(bytes.data(), header, 1);
  return {header, std::move(bytes)};
}

void AddSlicesOf(const Object& object, std::vector<Slice>& slices) {
  const std::string_view bytes = object.bytes.view();
  const Result<std::vector<Part>> parts = ParseIndex(bytes, object.header);
  STELE_CHECK(parts.ok());
  for (const Part& part : *parts) {
    slices.push_back({part.tablet, part.end, bytes.substr(part.offset, part.bytes)});
  }
}

Result<Header> ParseHeader(std::string_view bytes, const ObjectId& expected) {
  if (bytes.size() < kHeaderBytes) return Corruption("it is too short to hold a header");
  if (!bytes.starts_with(kMagic) ||
      LoadFixed<uint64_t>(&bytes[kChecksumOffset]) != Hash(bytes.substr(0, kChecksumOffset))) {
    return Corruption("its header fails its checksum");
  }
  ByteReader reader(bytes.substr(kMagic.size()));
  STELE_RETURN_IF_ERROR(CheckFormatVersion("it", reader.Fixed<uint32_t>(), kVersion));
  reader.Fixed<uint32_t>();  // The count of entries.
  Header header{.id = {.rolled = expected.rolled}};
  ObjectId& id = header.id;
  for (uint64_t* field :
       {&id.log, &id.first, &id.next, &header.start, &header.end, &header.vouched}) {
    *field = reader.Fixed<uint64_t>();
  }
  if (id.log != expected.log || id.first != expected.first || id.next != expected.next) {
    return Corruption("it holds the numbers {} to {} of log {}", id.first, id.next - 1, id.log);
  }
  if (header.end < header.start || header.vouched > id.next) {
    return Corruption("its header makes no sense");
  }
  return header;
}

size_t IndexEnd(std::string_view bytes) {
  return kHeaderBytes + size_t{LoadFixed<uint32_t>(&bytes[kEntriesOffset])} * kEntryBytes;
}

Result<std::vector<Part>> ParseIndex(std::string_view bytes, const Header& header) {
  uint64_t offset = IndexEnd(bytes);
  if (bytes.size() < offset) return Corruption("it is too short to hold its index");
  const std::string_view index = bytes.substr(kHeaderBytes, offset - kHeaderBytes);
  if (LoadFixed<uint64_t>(&bytes[kIndexChecksumOffset]) != Hash(index)) {
    return Corruption("its index fails its checksum");
  }
  std::vector<Part> parts(index.size() / kEntryBytes);
  ByteReader reader(index);
  uint64_t left = header.end - header.start;
  for (Part& part : parts) {
    for (uint64_t* field : {&part.tablet, &part.end, &part.bytes, &part.checksum}) {
      *field = reader.Fixed<uint64_t>();
    }
    if (part.bytes == 0 || part.bytes > left || offset + part.bytes < offset) reader.Fail();
    part.offset = std::exchange(offset, offset + part.bytes);
    left -= part.bytes;
  }
  if (!reader.ok() || left != 0) return Corruption("its index does not match its positions");
  return parts;
}

Status CheckPart(std::string_view bytes, const Part& part) {
  if (bytes.size() != part.bytes) {
    return Corruption("it is too short to hold the records of tablet {}", part.tablet);
  }
  if (Hash(bytes) == part.checksum) return {};
  return Corruption("the records of tablet {} fail their checksum", part.tablet);
}

}  // namespace stele::objectlog
