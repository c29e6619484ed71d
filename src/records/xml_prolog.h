// What stands before the root element of an XML document.
#pragma once

#include <cstdint>
#include <string>

#include "records/tree_window.h"

namespace stele::records {

struct XmlProlog {
  std::string doctype;       // As it is written, if there is one.
  std::string external_dtd;  // Its address, if the DOCTYPE names one.
  uint64_t root_line = 0;
};

// Checks the prolog, and drops it from `window`, whose text is in UTF-8.
Result<XmlProlog> ReadXmlProlog(TreeWindow& window);

// The encoding that a document with this start says it has. Empty for UTF-8.
std::string DeclaredXmlEncoding(std::string_view start);

}  // namespace stele::records
