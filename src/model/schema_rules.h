// What makes a name, a path or a schema acceptable. Each refusal is kInvalidArgument.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "stele/schema.h"
#include "stele/status.h"

namespace stele {

inline constexpr uint32_t kMinBlockBytes = 64;
inline constexpr uint32_t kMaxBlockBytes = uint32_t{16} << 20;
inline constexpr uint32_t kMinIndexNodeBytes = 256;
inline constexpr uint32_t kMaxIndexNodeBytes = uint32_t{1} << 20;
inline constexpr uint32_t kMaxBloomBitsPerKey = 64;
// The keys and values of one set of attributes, together.
inline constexpr size_t kMaxAttributeBytes = size_t{64} << 10;

// A path in its one spelling: "/shop/orders", or "" for the root.
class Path {
 public:
  Path() = default;
  // The first slash is optional. Each name in it has 1 to kMaxNameBytes bytes, none a control
  // byte, and is not "." or "..".
  static Result<Path> OfNamespace(std::string_view text);
  // Also refuses the root, and a last name that starts with '^', which is kept for indexes.
  static Result<Path> OfTable(std::string_view text);

  bool is_root() const { return text_.empty(); }
  const std::string& text() const { return text_; }
  // REQUIRES, for these two: !is_root().
  Path parent() const { return Path(text_.substr(0, text_.rfind('/'))); }
  std::string_view name() const { return std::string_view(text_).substr(text_.rfind('/') + 1); }
  // For a message.
  std::string Quoted() const;

  bool operator==(const Path&) const = default;

 private:
  explicit Path(std::string text) : text_(std::move(text)) {}
  static Result<Path> Parse(std::string_view text, size_t max_names);

  std::string text_;
};

Status ValidateAttributes(const Attributes& attributes);
// Checks everything but ids and the version. The default group need not be declared. Safe on a
// retention rule of any depth, so call it before copying or comparing a caller's schema.
Status ValidateSchema(const TableSchema& schema);

}  // namespace stele
