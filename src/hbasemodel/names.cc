#include "hbasemodel/names.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <array>
#include <clocale>
#include <cwchar>
#include <cwctype>

#include "base/errors.h"
#include "base/text.h"

namespace stele::hbase {
namespace {

constexpr std::string_view kDefaultSpace = "default";
constexpr size_t kHashDigits = 32;

// The length of the letter or digit beyond ASCII that `text` starts with, or 0. Java looks at
// 16-bit units, so to it nothing above U+FFFF is a letter.
size_t ForeignLetterBytes(std::string_view text) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (utf8 == nullptr) return 0;
  const locale_t usual = uselocale(utf8);
  wchar_t letter = 0;
  std::mbstate_t state{};
  const size_t bytes = std::mbrtowc(&letter, text.data(), text.size(), &state);
  const bool is_letter = bytes <= 3 && std::iswalnum(static_cast<wint_t>(letter)) != 0;
  uselocale(usual);
  return is_letter ? bytes : 0;
}

// Whether it is made of letters, digits, underscores and, after its first character, `marks`.
bool IsWord(std::string_view text, std::string_view marks) {
  for (size_t i = 0; i < text.size();) {
    const char c = text[i];
    const bool is_plain = IsWordCharacter(c) || (i > 0 && marks.find(c) != std::string_view::npos);
    const size_t bytes = is_plain ? 1 : (c & 0x80) != 0 ? ForeignLetterBytes(text.substr(i)) : 0;
    if (bytes == 0) return false;
    i += bytes;
  }
  return !text.empty() && text != "zookeeper";
}

std::optional<TableName> Checked(std::string_view space, std::string_view name) {
  if (!IsWord(space, "") || !IsWord(name, "-.")) return std::nullopt;
  return TableName{std::string(space), std::string(name)};
}

std::string Md5Digits(std::string_view bytes) {
  std::array<unsigned char, kHashDigits / 2> hash{};
  // Not for secrecy, so it may come from outside a FIPS provider.
  static const EVP_MD* const md5 = EVP_MD_fetch(nullptr, "MD5", "-fips");
  STELE_CHECK(EVP_Digest(bytes.data(), bytes.size(), hash.data(), nullptr, md5, nullptr) == 1);
  return fmt::format("{:02x}", fmt::join(hash, ""));
}

std::string Unhashed(const RegionName& name) {
  return fmt::format("{},{},{}", name.table, name.start, name.id);
}

}  // namespace

std::optional<TableName> TableName::Parse(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return Checked(kDefaultSpace, text);
  return Checked(text.substr(0, colon), text.substr(colon + 1));
}

std::optional<TableName> TableName::OfPath(std::string_view path) {
  if (path.starts_with('/')) path.remove_prefix(1);
  const size_t slash = path.find('/');
  if (slash == std::string_view::npos) return Checked(kDefaultSpace, path);
  // The names of these would mean other tables.
  if (path.substr(0, slash) == kDefaultSpace || path == "hbase/meta") return std::nullopt;
  return Checked(path.substr(0, slash), path.substr(slash + 1));
}

std::string TableName::Path() const {
  return space == kDefaultSpace ? "/" + name : "/" + space + "/" + name;
}

std::string TableName::Text() const { return space == kDefaultSpace ? name : space + ":" + name; }

std::optional<RegionName> RegionName::Parse(std::string_view text) {
  constexpr size_t kSuffixBytes = kHashDigits + 2;
  if (text.size() > kSuffixBytes && text.back() == '.' && text[text.size() - kSuffixBytes] == '.') {
    text.remove_suffix(kSuffixBytes);
  }
  const size_t first = text.find(',');
  const size_t last = text.rfind(',');
  if (first == 0 || first == last) return std::nullopt;
  const std::optional<uint64_t> id = ParseExactly<uint64_t>(text.substr(last + 1));
  if (!id) return std::nullopt;
  return RegionName{text.substr(0, first), text.substr(first + 1, last - first - 1), *id};
}

std::string RegionName::Text() const {
  const std::string unhashed = Unhashed(*this);
  return fmt::format("{}.{}.", unhashed, Md5Digits(unhashed));
}

std::string RegionName::Encoded() const { return Md5Digits(Unhashed(*this)); }

}  // namespace stele::hbase
