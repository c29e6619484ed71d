#include "hbasefilter/java_text.h"

#include <algorithm>
#include <clocale>
#include <cwctype>

#include "base/errors.h"
#include "base/text.h"

namespace stele::hbasefilter {
namespace {

constexpr char32_t kReplacement = 0xfffd;

bool IsAscii(std::string_view bytes) {
  uint8_t all = 0;
  for (const char byte : bytes) all |= static_cast<uint8_t>(byte);
  return all < 0x80;
}

}  // namespace

std::optional<Charset> CharsetNamed(std::string_view name) {
  const auto is = [name](std::string_view known) { return EqualsIgnoringCase(name, known); };
  if (name.empty() || is("utf-8") || is("utf8")) return Charset::kUtf8;
  if (is("iso-8859-1") || is("iso8859_1") || is("latin1")) return Charset::kLatin1;
  if (is("us-ascii") || is("ascii")) return Charset::kAscii;
  return std::nullopt;
}

// One U+FFFD stands for as many bytes as could have begun a character. Java differs from Unicode's
// advice in counting the three bytes of a surrogate as such.
char32_t TakeUtf8(std::string_view& bytes) {
  const auto lead = static_cast<uint8_t>(bytes.front());
  bytes.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xc2 || lead > 0xf4) return kReplacement;
  int more = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
  char32_t character = lead & (0x3fU >> more);
  uint8_t least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  uint8_t most = lead == 0xf4 ? 0x8f : 0xbf;
  for (; more > 0; --more, least = 0x80, most = 0xbf) {
    const uint8_t next = bytes.empty() ? 0 : static_cast<uint8_t>(bytes.front());
    if (next < least || next > most) return kReplacement;
    character = character << 6 | (next & 0x3fU);
    bytes.remove_prefix(1);
  }
  return character >= 0xd800 && character <= 0xdfff ? kReplacement : character;
}

void AppendUtf8(char32_t character, std::string& out) {
  if (character < 0x80) return out.push_back(static_cast<char>(character));
  int more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  out.push_back(static_cast<char>(0xff80U >> more | character >> (6 * more)));
  while (more-- > 0) out.push_back(static_cast<char>(0x80 | (character >> (6 * more) & 0x3f)));
}

std::string_view Decode(std::string_view bytes, Charset charset, std::string& memory) {
  if (IsAscii(bytes)) return bytes;
  memory.clear();
  if (charset == Charset::kUtf8) {
    while (!bytes.empty()) AppendUtf8(TakeUtf8(bytes), memory);
    return memory;
  }
  for (const char c : bytes) {
    const auto byte = static_cast<uint8_t>(c);
    AppendUtf8(byte < 0x80 || charset == Charset::kLatin1 ? byte : kReplacement, memory);
  }
  return memory;
}

Status ToLowerCase(std::string_view bytes, std::string& out) {
  if (IsAscii(bytes)) {
    out.resize(bytes.size());
    std::ranges::transform(bytes, out.begin(), ToLower);
    return {};
  }
  static const locale_t kUnicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (kUnicode == nullptr) {
    return Fail(Code::kUnimplemented, "SubstringComparator needs the locale C.UTF-8 on the server");
  }
  const auto has_case = [](char32_t c) {
    return iswlower_l(c, kUnicode) != 0 || iswupper_l(c, kUnicode) != 0;
  };
  out.clear();
  for (char32_t previous = 0; !bytes.empty();) {
    const char32_t character = TakeUtf8(bytes);
    std::string_view rest = bytes;
    if (character == U'İ') {
      out += "i\u0307";
    } else if (character == U'Σ' && has_case(previous) &&
               (rest.empty() || !has_case(TakeUtf8(rest)))) {
      out += "ς";
    } else {
      AppendUtf8(towlower_l(character, kUnicode), out);
    }
    previous = character;
  }
  return {};
}

}  // namespace stele::hbasefilter
