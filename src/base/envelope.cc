#include "base/envelope.h"

#include "base/coding.h"
#include "base/errors.h"
#include "base/hash.h"

namespace stele {

std::string Envelope::Wrap(std::string_view body) const {
  std::string bytes(magic);
  PutFixed(bytes, version);
  bytes += body;
  PutFixed(bytes, Hash(bytes));
  return bytes;
}

Result<std::string_view> Envelope::Unwrap(std::string_view bytes) const {
  ByteReader in(bytes);
  if (in.Bytes(magic.size()) != magic) return Corruption("it does not start with '{}'", magic);
  const auto found_version = in.Fixed<uint32_t>();
  if (in.rest().size() < sizeof(uint64_t)) return Corruption("it is cut short");
  const std::string_view body = in.Bytes(in.rest().size() - sizeof(uint64_t));
  if (in.Fixed<uint64_t>() != Hash(bytes.substr(0, bytes.size() - sizeof(uint64_t)))) {
    return Corruption("it fails its checksum");
  }
  STELE_RETURN_IF_ERROR(CheckFormatVersion("it", found_version, version));
  return body;
}

}  // namespace stele
