#include "base/base64.h"

#include <google/protobuf/stubs/strutil.h>

namespace stele {
namespace {

// The decoders would take one for the end.
bool HasNul(std::string_view text) { return text.find('\0') != std::string_view::npos; }

}  // namespace

std::string ToBase64(std::string_view bytes) {
  std::string text;
  google::protobuf::Base64Escape({bytes.data(), bytes.size()}, &text);
  return text;
}

bool FromBase64(std::string_view text, std::string& bytes) {
  return !HasNul(text) && google::protobuf::Base64Unescape({text.data(), text.size()}, &bytes);
}

std::string ToBase64Url(std::string_view bytes) {
  std::string text;
  google::protobuf::WebSafeBase64Escape({bytes.data(), bytes.size()}, &text);
  return text;
}

bool FromBase64Url(std::string_view text, std::string& bytes) {
  return !HasNul(text) &&
         google::protobuf::WebSafeBase64Unescape({text.data(), text.size()}, &bytes);
}

}  // namespace stele
