#include "txn/id_text.h"

#include <charconv>
#include <iterator>

#include "base/coding.h"
#include "base/errors.h"
#include "base/hash.h"

namespace stele::txn {
namespace {

constexpr std::string_view kPrefix = "txn1-";

}  // namespace

std::string FormatId(const DatedRef& ref) {
  std::string bytes;
  PutFixed(bytes, ref.txn.id.client);
  PutVarint(bytes, ref.txn.id.serial);
  PutVarint(bytes, ref.wall_seconds);
  PutVarint(bytes, ref.txn.primary.table);
  PutString(bytes, ref.txn.primary.row);
  // A mistyped id would otherwise name a transaction that never was, and so never committed.
  PutFixed(bytes, static_cast<uint32_t>(Hash(bytes)));
  std::string text(kPrefix);
  for (const char byte : bytes) {
    fmt::format_to(std::back_inserter(text), "{:02x}", static_cast<uint8_t>(byte));
  }
  return text;
}

Result<DatedRef> ParseId(std::string_view text) {
  std::string bytes;
  for (size_t at = kPrefix.size(); at + 2 <= text.size(); at += 2) {
    uint8_t byte = 0;
    std::from_chars(text.data() + at, text.data() + at + 2, byte, 16);
    bytes.push_back(static_cast<char>(byte));
  }
  ByteReader in(bytes);
  DatedRef ref;
  ref.txn.id = {in.Fixed<uint64_t>(), in.Varint()};
  ref.wall_seconds = in.Varint();
  ref.txn.primary = {in.Varint(), std::string(in.String())};
  // This checks the prefix, the digits and the hash.
  if (FormatId(ref) != text) return Invalid("{} is not the id of a transaction", Quoted(text));
  return ref;
}

}  // namespace stele::txn
