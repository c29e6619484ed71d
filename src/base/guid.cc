#include "base/guid.h"

#include <uuid.h>

namespace stele {

std::string NewGuid() {
  uuid_t guid;
  uuid_generate_random(guid);
  char text[UUID_STR_LEN];
  uuid_unparse_lower(guid, text);
  return text;
}

}  // namespace stele
