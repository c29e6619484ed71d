// One XML record, put together from a parser's events and then laid out as fields.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "records/tree_fields.h"

namespace stele::records {

struct XmlLayout {
  // Children of the record that have a family, and a position even where they stand alone.
  std::set<std::string, std::less<>> lists;
  // Told of any other child that a record has twice. Called on many threads.
  std::function<void(std::string_view child)> on_repeat;
};

// The whole record is held, since an element's end can change what its white space means.
class XmlRecord {
 public:
  // The first call starts a record. `attributes` is as Expat gives it.
  void Open(std::string_view name, const char** attributes, bool preserves_space);
  void AddText(std::string_view text) { bytes_.Append(text); }
  void Close();
  void Clear();

  size_t depth() const { return open_.size(); }
  size_t text_bytes() const { return bytes_.size(); }
  bool too_big() const {
    return bytes_.size() + elements_.size() * sizeof(Element) +
               attributes_.size() * sizeof(Attribute) >
           kMaxRecordBytes;
  }

  // The result lasts until the next call of any method. REQUIRES: the record is closed.
  const TreeFields& Flatten(const XmlLayout& layout);

 private:
  struct Range {  // Of bytes_.
    uint32_t begin = 0;
    uint32_t end = 0;
  };
  struct Attribute {
    Range name;
    Range value;
  };
  struct Element {
    Range text_before;  // From the tag before it.
    Range name;
    Range last_text;  // Up to its end tag.
    uint32_t first_attribute = 0;
    uint32_t end_attribute = 0;
    uint32_t next = 0;      // The first element that is not inside it.
    uint32_t position = 0;  // Among the siblings of its name.
    bool preserves_space = false;
  };

  std::string_view View(Range range) const {
    return {bytes_.view().data() + range.begin, range.end - range.begin};
  }
  // What has been added since the last call.
  Range Seal() {
    const uint32_t begin = std::exchange(sealed_, static_cast<uint32_t>(bytes_.size()));
    return {begin, sealed_};
  }

  void NumberChildren(uint32_t parent);
  bool HasMixedContent(uint32_t parent) const;
  void EnterChildOfRecord(uint32_t child);
  // These return whether the order of what is inside must be told, in which case they have appended
  // it to order_.
  bool FlattenElement(uint32_t index);
  bool FlattenChildren(uint32_t parent);

  Buffer bytes_;
  uint32_t sealed_ = 0;
  std::vector<Element> elements_;  // In order of their start tags.
  std::vector<Attribute> attributes_;
  std::vector<uint32_t> open_;

  const XmlLayout* layout_ = nullptr;
  SiblingCounter siblings_;
  TreeFields fields_;
  Buffer order_;
};

}  // namespace stele::records
