// Expat, set up so that it reads nothing but the text that it is given.
#pragma once

#include <expat.h>

#include <memory>
#include <string>
#include <string_view>

namespace stele::records {

// By how much entities and attribute defaults may multiply the text, once it has grown past
// kFreeExpansionBytes.
inline constexpr size_t kMaxExpansion = 100;
inline constexpr size_t kFreeExpansionBytes = size_t{8} << 20;

// Stands for a document's own declaration. In a document that is not standalone, Expat takes an
// unknown entity for one from an external DTD, and drops it from an attribute without a word.
inline constexpr std::string_view kStandaloneDeclaration =
    R"(<?xml version="1.0" standalone="yes"?>)";

struct ExpatDeleter {
  void operator()(XML_Parser parser) const { XML_ParserFree(parser); }
};
using ExpatParser = std::unique_ptr<XML_ParserStruct, ExpatDeleter>;

// For about `bytes` of UTF-8. Handlers get `user`. A reference to an external entity is an error.
ExpatParser MakeExpatParser(void* user, size_t bytes, size_t free_expansion_bytes);

// Why Expat stopped. `rest` is the text from there on.
std::string DescribeXmlError(XML_Error error, std::string_view rest);

}  // namespace stele::records
