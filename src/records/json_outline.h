// The outline of JSON text, going by brackets and quotes alone. The text may be cut off or wrong.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace stele::records {

// Where the value at the start of `text` ends, or npos if that is yet to be read.
size_t FindValueEnd(std::string_view text);

struct JsonMember {
  // `text` starts with its name. Empty if it does not, or if it ends before the value starts.
  static std::optional<JsonMember> At(std::string_view text);

  // Empty if the text ends first.
  std::string_view Value() const;

  std::string_view name;  // With its escapes.
  std::string_view rest;  // From the value on.
};

// The members of the object that a text starts with, for as long as they can be made out.
class JsonMembers {
 public:
  explicit JsonMembers(std::string_view text) : rest_(text) {}

  std::optional<JsonMember> Next();
  // As JsonMember::rest, of the next that has this name. Empty if there is none.
  std::string_view Find(std::string_view name);

 private:
  std::string_view rest_;  // The object, and later from the last member's value on.
  bool has_begun_ = false;
};

}  // namespace stele::records
