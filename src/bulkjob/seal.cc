#include "bulkjob/seal.h"

#include "base/coding.h"
#include "base/errors.h"
#include "base/hash.h"
#include "bulkjob/frames.h"

namespace stele::bulkjob {
namespace {

std::string Version() { return fmt::format("stele {}, protocol {}", STELE_VERSION, kProtocol); }

}  // namespace

std::string Seal(std::string_view body) {
  std::string payload;
  PutString(payload, Version());
  payload.reserve(payload.size() + body.size() + sizeof(uint64_t));
  payload += body;
  PutFixed(payload, Hash(body));
  return payload;
}

Result<std::string_view> Unseal(std::string_view payload) {
  ByteReader reader(payload);
  if (const std::string_view version = reader.String(); version != Version()) {
    return Fail(Code::kFailedPrecondition,
                "the job mixes {} with {}: give the driver and every executor the same binary",
                Quoted(version), Quoted(Version()));
  }
  const std::string_view body = reader.Bytes(reader.rest().size() - sizeof(uint64_t));
  if (reader.Fixed<uint64_t>() == Hash(body) && reader.ok()) return body;
  return Corruption("a message between the job's processes fails its checksum");
}

}  // namespace stele::bulkjob
