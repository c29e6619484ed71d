// Finds where XML's markup starts and ends, much faster than a parser does. It agrees with one on
// text that is well-formed, and checks nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace stele::records {

struct XmlMarkup {
  enum Kind : uint8_t { kStartTag, kEmptyTag, kEndTag, kCdata, kOther };

  Kind kind = kOther;
  std::string_view name;  // Of a tag.
  size_t begin = 0;
  size_t end = 0;

  bool starts_element() const { return kind == kStartTag || kind == kEmptyTag; }
};

// The first markup from `at` on. Empty if `text` ends before it does.
std::optional<XmlMarkup> FindXmlMarkup(std::string_view text, size_t at);

// Where the element that `start` opens ends. Only tags of its own name count, so that a fault among
// the others stays inside it. Empty if `text` ends first.
std::optional<size_t> FindXmlElementEnd(std::string_view text, const XmlMarkup& start);

}  // namespace stele::records
