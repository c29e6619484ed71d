// Turns the lines of a load file into changes.
#pragma once

#include <cctz/time_zone.h>

#include <random>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "hql/changes.h"
#include "hql/context.h"
#include "hql/load_layout.h"

namespace stele::hql {

struct ParsedLine {
  std::string skip_reason;  // If there is one, there are no changes.
  std::string_view row;
  std::vector<Change> changes;
  // Signs that the file is not what it is taken for. Set even if parsing fails.
  bool repeats_header = false;
  bool has_quoted_field = false;
};

class LineParser {
 public:
  // Keeps references to all its arguments.
  LineParser(const Load& load, const Target& target, const Layout& layout,
             const cctz::time_zone& zone);

  // Overwrites `line`, and fills `parsed` with views that last as long as it does, or until the
  // next call. Every change has been checked. An error means that the load must stop.
  Status Parse(std::span<char> line, ParsedLine& parsed);

 private:
  using Field = std::span<char>;

  // Returns the line from its last expected field on, or nothing if that field is missing.
  std::optional<Field> Split(Field line);
  Result<Timestamp> ParseTimestamp(std::string_view text) const;
  // Empty if the line has none.
  std::string_view ParseKey();
  Status ParseCell(Field tail, Change change, ParsedLine& parsed);
  Status ParseRow(Field tail, Change change, ParsedLine& parsed);
  Status CheckNothingFollows(std::string_view rest) const;

  const Load& load_;
  const Target& target_;
  const Layout& layout_;
  const cctz::time_zone& zone_;
  std::unordered_map<std::string_view, const Family*> families_;
  const Family* last_family_ = nullptr;
  std::vector<Field> fields_;
  std::string key_;
  std::string key_part_;
  std::mt19937_64 random_;
};

}  // namespace stele::hql
