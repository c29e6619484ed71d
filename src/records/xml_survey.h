// Telling which element of an XML document is the record.
#pragma once

#include <string>
#include <string_view>

#include "records/xml_cutter.h"
#include "stele/status.h"

namespace stele::records {

// From the start of the root element, and as much as there is in `text`. Where it is not plain, the
// error lists the choices.
Result<std::string> InferXmlRecord(std::string_view text);

// Says that no element is called `record`, and what may have been meant.
std::string NoSuchXmlRecord(std::string_view record, const XmlNames& seen);

}  // namespace stele::records
