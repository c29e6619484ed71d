// Reads the small XML documents that S3 answers with.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stele/status.h"

namespace stele {

class XmlDocument {
 public:
  // kIoError if it is not well formed.
  static Result<XmlDocument> Parse(std::string_view text);

  const std::string& root() const { return elements_.back().path; }
  // The texts of the elements at a path such as "Error/Code", in order.
  std::vector<std::string> All(std::string_view path) const;
  // The first of those, or "".
  std::string First(std::string_view path) const;

 private:
  struct Element {
    std::string path;
    std::string text;
  };

  std::vector<Element> open_;
  std::vector<Element> elements_;  // In the order in which they end.
};

}  // namespace stele
