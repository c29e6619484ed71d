// Deletion protection: the one attribute that Stele acts on. The master refuses to drop a table
// that has it, or any of its families, whichever interface asks. Rows can still be deleted.
#pragma once

#include "stele/schema.h"

namespace stele {

inline constexpr const char* kProtectionAttribute = "stele.deletion_protection";

inline bool IsProtected(const TableSchema& schema) {
  const auto found = schema.attributes.find(kProtectionAttribute);
  return found != schema.attributes.end() && found->second != "false";
}

inline void SetProtected(bool is_protected, TableSchema& schema) {
  if (is_protected) {
    schema.attributes[kProtectionAttribute] = "true";
  } else {
    schema.attributes.erase(kProtectionAttribute);
  }
}

}  // namespace stele
