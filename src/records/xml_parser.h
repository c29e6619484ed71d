// Parses one piece of an XML document with Expat, as if the whole were being parsed.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "records/source.h"
#include "records/xml_cutter.h"
#include "records/xml_record.h"

namespace stele::records {

// What the pieces of a document share.
struct XmlDocument {
  std::string source;
  std::string doctype;
  std::string record;
  XmlLayout layout;
  // Expat cannot go on after a fault, so each bad record has the DTD parsed again. This is how many
  // more bytes may be spent on that. It starts generous, and grows with the text that is parsed.
  mutable std::atomic<int64_t> restart_budget = int64_t{1} << 30;
};

// As Chunk::Parse. Any fault outside a record is an error.
Status ParseXmlPiece(const XmlDocument& document, const XmlPiece& piece, FieldSink& sink);

}  // namespace stele::records
