// Cuts an XML document, from its root element on, into pieces that can be parsed apart.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "records/tree_window.h"
#include "records/xml_markup.h"

namespace stele::records {

// An open element that is not a record. Null stands for none.
struct XmlAncestor {
  std::shared_ptr<const XmlAncestor> parent;
  std::string name;
  std::string start_tag;
  size_t tag_bytes = 0;  // Of its start tag and all its ancestors'.
};

std::string StartTags(const XmlAncestor* innermost);
std::string EndTags(const XmlAncestor* innermost);

struct XmlPiece {
  struct Span {
    size_t begin = 0;
    size_t end = 0;
    uint64_t line = 0;
    std::shared_ptr<const XmlAncestor> parent;
  };

  std::string text;
  uint64_t line = 0;
  std::vector<Span> records;
  bool starts_at_root = false;
  std::shared_ptr<const XmlAncestor> open_before;
  std::shared_ptr<const XmlAncestor> open_after;
  // Why the document cannot be read past this piece. A fault inside the piece may be the cause, so
  // the piece is to be parsed first.
  Status failure;
};

// Distinct names in order of appearance, up to a limit.
class XmlNames {
 public:
  // Returns whether it was added.
  bool Add(std::string_view name);
  const std::vector<std::string>& names() const { return names_; }
  // "<a>, <b>".
  std::string ToString() const;

 private:
  std::vector<std::string> names_;
  bool has_more_ = false;
};

// What lies outside the records.
struct XmlOutside {
  XmlNames seen;
  XmlNames left_out;         // The outermost elements that hold no record.
  XmlNames with_attributes;  // Elements that hold records, but for the root.
  bool has_text = false;     // Beside a record.
};

class XmlCutter {
 public:
  // `window` starts at the root element, on `line`. Each piece will be parsed after `prolog_bytes`.
  XmlCutter(TreeWindow window, uint64_t line, std::string record, size_t prolog_bytes);

  // Every byte is in one piece, up to the first failure. Empty at the end.
  Result<std::optional<XmlPiece>> Next();

  const Input& input() const { return window_.input(); }
  // These tell of the pieces so far.
  uint64_t records() const { return records_; }
  const XmlOutside& outside() const { return outside_; }
  bool is_complete() const { return is_complete_; }

 private:
  struct Level {
    bool holds_record = false;
    bool has_text = false;
    XmlNames left_out;  // These count only if it turns out to hold a record.
  };

  // Moves past the next record or other markup. False if the window ends first.
  bool Step(XmlPiece& piece);
  void Open(const XmlMarkup& tag);
  void Close();
  // At something that the window does not hold the end of.
  Status ReadOn(XmlPiece& piece);
  uint64_t LineAt(size_t offset);
  void Stop(XmlPiece& piece, size_t offset, std::string_view reason);

  TreeWindow window_;
  const std::string record_;
  const size_t prolog_bytes_;
  size_t at_ = 0;  // In the window.
  size_t counted_ = 0;
  uint64_t line_;  // At counted_.
  std::shared_ptr<const XmlAncestor> open_;
  std::vector<Level> levels_;  // One for each of open_.
  bool has_root_ = false;
  bool is_done_ = false;
  bool is_complete_ = false;
  uint64_t records_ = 0;
  XmlOutside outside_;
};

}  // namespace stele::records
