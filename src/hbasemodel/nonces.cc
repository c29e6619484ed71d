#include "hbasemodel/nonces.h"

#include <fmt/core.h>

namespace stele::hbase {
namespace {

constexpr const char* kNonces = "hbase.nonces";  // The latest first.
constexpr size_t kNoncesKept = 8;

std::string TextOf(Nonce nonce) {
  return fmt::format("{:016x}{:016x};", nonce.client, nonce.serial);
}

}  // namespace

void Remember(Nonce nonce, Attributes& attributes) {
  if (!nonce) return;
  const std::string text = TextOf(nonce);
  std::string& kept = attributes[kNonces];
  kept = text + kept.substr(0, text.size() * (kNoncesKept - 1));
}

bool IsRepeat(Nonce nonce, const Attributes& attributes) {
  const auto kept = attributes.find(kNonces);
  return nonce && kept != attributes.end() && kept->second.find(TextOf(nonce)) != std::string::npos;
}

}  // namespace stele::hbase
