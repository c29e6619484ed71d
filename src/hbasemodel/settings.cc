#include "hbasemodel/settings.h"

#include "base/text.h"

namespace stele::hbase {

std::string UpperCase(std::string text) {
  for (char& c : text) c = ToUpper(c);
  return text;
}

std::string WordOf(const Attributes& values, const std::string& key) {
  const auto found = values.find(key);
  return found == values.end() ? std::string() : UpperCase(found->second);
}

bool FlagOf(const Attributes& values, const std::string& key, bool absent) {
  const std::string word = WordOf(values, key);
  return word.empty() ? absent : word == "TRUE";
}

std::optional<int64_t> NumberOf(const Attributes& values, const std::string& key, int64_t absent) {
  const std::string word = WordOf(values, key);
  if (word.empty()) return absent;
  return ParseInteger(word);
}

Attributes Under(std::string_view prefix, const Attributes& attributes) {
  Attributes entries;
  for (const auto& [key, value] : attributes) {
    if (key.starts_with(prefix)) entries.emplace(key.substr(prefix.size()), value);
  }
  return entries;
}

void PutUnder(std::string_view prefix, const Attributes& entries, Attributes& attributes) {
  std::erase_if(attributes, [prefix](const auto& old) { return old.first.starts_with(prefix); });
  for (const auto& [key, value] : entries) attributes.emplace(std::string(prefix) + key, value);
}

}  // namespace stele::hbase
