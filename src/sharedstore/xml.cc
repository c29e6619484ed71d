#include "sharedstore/xml.h"

#include <expat.h>

#include <memory>

#include "base/errors.h"

namespace stele {
namespace {

// S3's documents have four levels.
constexpr size_t kMaxPathBytes = 1024;

}  // namespace

Result<XmlDocument> XmlDocument::Parse(std::string_view text) {
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(
      XML_ParserCreate(nullptr), XML_ParserFree);
  STELE_CHECK(parser != nullptr);
  XmlDocument document;
  XML_SetUserData(parser.get(), &document);
  XML_SetElementHandler(
      parser.get(),
      [](void* context, const char* name, const char** /*attributes*/) {
        auto& open = static_cast<XmlDocument*>(context)->open_;
        const std::string path = open.empty() ? name : open.back().path + '/' + name;
        open.push_back({path.substr(0, kMaxPathBytes)});
      },
      [](void* context, const char* /*name*/) {
        auto& self = *static_cast<XmlDocument*>(context);
        self.elements_.push_back(std::move(self.open_.back()));
        self.open_.pop_back();
      });
  XML_SetCharacterDataHandler(parser.get(), [](void* context, const char* bytes, int count) {
    static_cast<XmlDocument*>(context)->open_.back().text.append(bytes, static_cast<size_t>(count));
  });
  // A slow request is kept alive with spaces, which XML forbids before its declaration.
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \r\n")));
  if (XML_Parse(parser.get(), text.begin(), static_cast<int>(text.size()), 1) != XML_STATUS_OK) {
    return Fail(Code::kIoError, "the reply is not XML: {}", Quoted(text));
  }
  return document;
}

std::vector<std::string> XmlDocument::All(std::string_view path) const {
  std::vector<std::string> texts;
  for (const Element& element : elements_) {
    if (element.path == path) texts.push_back(element.text);
  }
  return texts;
}

std::string XmlDocument::First(std::string_view path) const {
  const std::vector<std::string> texts = All(path);
  return texts.empty() ? "" : texts.front();
}

}  // namespace stele
