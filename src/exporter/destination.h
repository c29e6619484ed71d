// Where an export goes.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "stele/status.h"

namespace stele::exporter {

// One output, or one for each part. Files get their names in Finish: if it is destroyed before
// that, it removes them. For one thread.
class Destination {
 public:
  virtual ~Destination() = default;

  // If not, the parts must come in order.
  virtual bool separates_parts() const = 0;
  virtual Status Write(size_t part, std::string_view bytes) = 0;
  virtual Status EndPart(size_t part) = 0;
  virtual Status Finish() = 0;
};

// "-" is standard output. A path that ends with '/' or is a directory, which must then be empty,
// gets a file with this `ending` for each part.
Result<std::unique_ptr<Destination>> OpenDestination(const std::string& path, std::string ending);

}  // namespace stele::exporter
