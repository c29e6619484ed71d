// Whole objects of a store.
#pragma once

#include <random>
#include <string>

#include "store/store.h"

namespace stele::test {

inline constexpr size_t kMiB = size_t{1} << 20;

inline std::string Noise(size_t count) {
  std::minstd_rand random(count + 1);
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

inline Status Put(Store& store, const std::string& name, std::string_view bytes) {
  constexpr size_t kAppendBytes = 7001;
  STELE_ASSIGN_OR_RETURN(const auto writer, store.Create(name));
  for (size_t at = 0; at < bytes.size(); at += kAppendBytes) {
    STELE_RETURN_IF_ERROR(writer->Append(bytes.substr(at, kAppendBytes)));
  }
  return writer->Finish();
}

inline std::string Get(Store& store, const std::string& name) {
  const auto reader = store.Open(name).value();
  Buffer scratch;
  return std::string(reader->Read(0, reader->size(), scratch).value());
}

inline std::string Listing(Store& store, const std::string& prefix) {
  std::string text;
  for (const ObjectInfo& object : store.List(prefix).value()) {
    text += fmt::format("{}={} ", object.name, object.bytes);
  }
  return text;
}

}  // namespace stele::test
