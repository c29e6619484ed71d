#include "records/json_parser.h"

#include <simdjson.h>

#include <algorithm>

#include "base/base64.h"
#include "base/errors.h"
#include "base/hash.h"
#include "base/text.h"
#include "records/formats.h"
#include "records/geojson.h"
#include "records/tree_fields.h"
#include "records/tree_window.h"

namespace stele::records {
namespace {

namespace json = simdjson::ondemand;

static_assert(kJsonPaddingBytes >= simdjson::SIMDJSON_PADDING);

// Holds the JSON text of a value that has no text of its own: null, [] or {}.
constexpr std::string_view kLiteral = "#json";
constexpr std::string_view kBase64 = "base64";
constexpr std::string_view kBase64Name = "base64:";

// simdjson checks a number only by converting it, which fails for big ones.
bool IsJsonNumber(std::string_view text) {
  const auto skip_one = [&text](char a, char b) {
    const bool is_there = text.starts_with(a) || text.starts_with(b);
    if (is_there) text.remove_prefix(1);
    return is_there;
  };
  const auto skip_digits = [&text] {
    const size_t count = std::ranges::find_if_not(text, IsDigit) - text.begin();
    text.remove_prefix(count);
    return count > 0;
  };
  skip_one('-', '-');
  if (!skip_one('0', '0') && !skip_digits()) return false;
  if (skip_one('.', '.') && !skip_digits()) return false;
  if (skip_one('e', 'E')) {
    skip_one('+', '-');
    if (!skip_digits()) return false;
  }
  return text.empty();
}

std::string Describe(simdjson::error_code error) {
  switch (error) {
    case simdjson::UTF8_ERROR:
      return "the text is not UTF-8: name its encoding with --encoding";
    case simdjson::UNCLOSED_STRING:
      return "malformed JSON: a string is not closed";
    case simdjson::UNESCAPED_CHARS:
      return "malformed JSON: a string holds a control character that is not escaped";
    case simdjson::STRING_ERROR:
      return "malformed JSON: a string holds a bad escape, or half of a surrogate pair";
    case simdjson::NUMBER_ERROR:
      return "malformed JSON: a number is misspelled or out of range";
    case simdjson::MEMALLOC:
      return "there is not enough memory to parse the record";
    default:
      return "malformed JSON: a brace, bracket, comma, colon or quote is missing or out of place";
  }
}

// 96 bits, whatever the fields' order.
std::string DigestOf(std::span<const Field> fields) {
  uint64_t high = 0;
  uint64_t low = 0;
  for (const Field& field : fields) {
    const uint64_t name = Hash(field.qualifier, Hash(field.family));
    high += Hash(field.value, name);
    low += Hash(field.value, ~name);
  }
  return fmt::format("{:016x}{:08x}", high, static_cast<uint32_t>(low));
}

// A method that returns false has set reason_.
class ObjectParser {
 public:
  explicit ObjectParser(const JsonDialect& dialect) : dialect_(dialect) {}

  Status Parse(const Origin& origin, FieldSink& sink) {
    fields_.Clear();
    names_.clear();
    row_.reset();
    feature_ = {};
    if (!ReadRecord(origin.text)) return sink.Reject(origin, reason_);
    return sink.Take({origin, row_, fields_.fields()});
  }

 private:
  // A value, with its text if it is a string, number or truth value.
  struct Node {
    json::value value;
    json::json_type type{};
    std::optional<std::string_view> text;
  };

  using Kind = JsonDialect::Kind;

  // What is settled only once all of a Feature's members are known.
  struct Feature {
    std::string_view type;
    std::optional<std::string_view> id;
    std::optional<std::string_view> property_id;
    bool has_coordinates = false;  // It is a bare geometry.
  };

  bool Refuse(std::string reason) {
    reason_ = std::move(reason);
    return false;
  }
  bool Check(simdjson::error_code error) {
    return error == simdjson::SUCCESS || Refuse(Describe(error));
  }

  bool ReadRecord(std::string_view text) {
    if (const std::string_view start = text.substr(SkipSpace(text, 0)); !start.starts_with('{')) {
      return Refuse(fmt::format("a record must be a JSON object, and this is {}",
                                start.starts_with('[') ? "an array" : Quoted(start)));
    }
    json::document document;
    json::object object;
    if (!Check(parser_.iterate(text.data(), text.size(), text.size() + kJsonPaddingBytes)
                   .get(document)) ||
        !Check(document.get_object().get(object))) {
      return false;
    }
    const bool is_read = ReadMembers(object, [this](std::string_view name, Node& node) {
      if (dialect_.kind == Kind::kRows) return ReadColumn(name, node);
      return dialect_.kind == Kind::kFeatures ? ReadFeatureMember(name, node)
                                              : ReadField(name, node);
    });
    if (!is_read) return false;
    if (document.current_location().error() != simdjson::OUT_OF_BOUNDS) {
      return Refuse("malformed JSON: more text follows the object");
    }
    if (dialect_.kind == Kind::kFeatures && !FinishFeature(text)) return false;
    if (fields_.too_big()) return Refuse(TooBigReason());
    return dialect_.kind != Kind::kRows || CheckRow();
  }

  bool ReadNode(simdjson::simdjson_result<json::value> value, Node& node) {
    if (!Check(std::move(value).get(node.value))) return false;
    std::string_view token = node.value.raw_json_token();
    if (token.starts_with('"')) {
      node.type = json::json_type::string;
      return Check(node.value.get_string().get(node.text.emplace()));
    }
    if (token.starts_with('{') || token.starts_with('[')) {
      node.type = token.front() == '{' ? json::json_type::object : json::json_type::array;
      return true;
    }
    while (!token.empty() && IsSpace(token.back())) token.remove_suffix(1);
    node.type = json::json_type::null;
    if (token == "null") return true;
    node.text = token;
    return IsJsonNumber(token) || token == "true" || token == "false" ||
           Refuse(fmt::format("malformed JSON: {} is not a value", Quoted(token)));
  }

  template <typename Visit>
  bool ReadMembers(json::object& object, const Visit& visit) {
    const size_t first = names_.size();
    for (auto member : object) {
      std::string_view name;
      Node node;
      if (!Check(member.unescaped_key().get(name)) || !ReadNode(member.value(), node)) return false;
      names_.push_back(name);
      if (!visit(name, node)) return false;
    }
    return CheckNames(first, "member");
  }

  // Checks that the names from `first` on differ, and drops them.
  bool CheckNames(size_t first, std::string_view what) {
    siblings_.Reset(names_.size() - first);
    for (const std::string_view name : std::span(names_).subspan(first)) {
      if (siblings_.Count(name) > 1) {
        return Refuse(fmt::format("the {} {} appears twice", what, Quoted(name)));
      }
    }
    names_.resize(first);
    return true;
  }

  // A member of the record.
  bool ReadField(std::string_view name, Node& node) {
    if (node.text) fields_.Add(kMainFamily, name, *node.text);
    if (node.text || node.type == json::json_type::null) return true;
    if (node.type == json::json_type::object && dialect_.kind != Kind::kRows &&
        std::ranges::count(dialect_.shape_fields, name) > 0) {
      return ReadShape(name, node);
    }
    fields_.EnterList(name);
    return ReadValue(node, 1);
  }

  bool ReadShape(std::string_view name, Node& node) {
    json::object object;
    std::string_view text;
    return Check(node.value.get_object().get(object)) && Check(object.raw_json().get(text)) &&
           AddShape(name, text);
  }

  // Indentation would be most of its bytes. It is checked first, or [1 2] would become [12].
  bool AddShape(std::string_view name, std::string_view text) {
    const auto error =
        checker_.parse(text.data(), text.size(), /*realloc_if_needed=*/false).error();
    if (error == simdjson::TAPE_ERROR) {
      return Refuse("the geometry is malformed JSON: it has a word such as NaN, or a stray mark");
    }
    if (!Check(error)) return false;
    size_t size = 0;
    scratch_.resize(text.size() + kJsonPaddingBytes);
    if (!Check(simdjson::minify(text.data(), text.size(), scratch_.data(), size))) return false;
    fields_.Add(kMainFamily, name, fields_.Keep({scratch_.data(), size}));
    return true;
  }

  bool ReadFeatureMember(std::string_view name, Node& node) {
    if (node.type == json::json_type::null && !node.text) return true;
    const bool is_object = node.type == json::json_type::object;
    if (name == "type") {
      feature_.type = node.text.value_or("");
    } else if (name == kFeatureId) {
      feature_.id = node.text;
      if (!node.text) return Refuse("a Feature's id must be a string or a number");
    } else if (name == kGeometryName) {
      return is_object ? ReadShape(name, node)
                       : Refuse("a Feature's geometry must be an object or null");
    } else if (name == "properties") {
      return ReadProperties(node);
    } else if (name == "coordinates" || name == "geometries") {
      feature_.has_coordinates = true;
    } else if (name != "bbox" && name != "crs") {
      return ReadField(fields_.Keep(scratch_.assign("@").append(name)), node);
    }
    return true;
  }

  bool ReadProperties(Node& node) {
    if (node.type != json::json_type::object) {
      // PHP writes an empty object so.
      json::array array;
      bool is_empty = false;
      return (node.type == json::json_type::array && !node.value.get_array().get(array) &&
              !array.is_empty().get(is_empty) && is_empty) ||
             Refuse("a Feature's properties must be an object or null");
    }
    json::object object;
    const auto read_property = [this](std::string_view name, Node& child) {
      if (name == kFeatureId && child.text) {
        feature_.property_id = child.text;
        return true;
      }
      const bool clashes =
          name.starts_with(kGeometryName) &&
          name.find_first_not_of('_', kGeometryName.size()) == std::string_view::npos;
      return ReadField(clashes ? fields_.Keep(scratch_.assign(name).append("_")) : name, child);
    };
    return Check(node.value.get_object().get(object)) && ReadMembers(object, read_property);
  }

  bool FinishFeature(std::string_view text) {
    if (!EqualsIgnoringCase(feature_.type, "Feature")) {
      if (!feature_.has_coordinates) {
        return Refuse(feature_.type.empty()
                          ? "a Feature needs \"type\": \"Feature\"; --format jsonl --plain-names "
                            "reads other JSON"
                          : fmt::format("expected a Feature, not a {}", Quoted(feature_.type)));
      }
      if (!AddShape(kGeometryName, text)) return false;
    }
    const std::optional<std::string_view> id = feature_.id ? feature_.id : feature_.property_id;
    if (id) fields_.Add(kMainFamily, kFeatureId, *id);
    if (feature_.property_id && feature_.property_id != id) {
      fields_.Add(kMainFamily, "id_", *feature_.property_id);
    }
    row_ = id && !id->empty() ? *id : fields_.Keep(DigestOf(fields_.fields()));
    return true;
  }

  // Something inside `depth` arrays and objects, which belongs at the path.
  bool ReadValue(Node& node, size_t depth) {
    if (fields_.too_big()) return Refuse(TooBigReason());
    if (node.text) {
      fields_.Add(*node.text);
      return true;
    }
    if (node.type == json::json_type::null) return AddLiteral("null");
    if (depth == kMaxTreeDepth) return Refuse(TooDeepReason());
    const size_t mark = fields_.mark();
    uint32_t count = 0;
    const auto read_child = [&](Node& child) {
      const bool is_read = ReadValue(child, depth + 1);
      fields_.PopTo(mark);
      return is_read;
    };
    if (node.type == json::json_type::array) {
      json::array array;
      if (!Check(node.value.get_array().get(array))) return false;
      for (auto item : array) {
        Node child;
        fields_.PushPosition(++count);
        if (!ReadNode(item, child) || !read_child(child)) return false;
      }
      return count > 0 || AddLiteral("[]");
    }
    json::object object;
    const auto read_member = [&](std::string_view name, Node& child) {
      ++count;
      fields_.PushEscapedName(name);
      return read_child(child);
    };
    return Check(node.value.get_object().get(object)) && ReadMembers(object, read_member) &&
           (count > 0 || AddLiteral("{}"));
  }

  bool AddLiteral(std::string_view literal) {
    fields_.PushName(kLiteral);
    fields_.Add(literal);
    return true;
  }

  // A member of an exported row.
  bool ReadColumn(std::string_view name, Node& node) {
    const size_t first = fields_.fields().size();
    if (!node.text && !ReadField(name, node)) return false;
    const std::span<const Field> inside = fields_.fields().subspan(first);
    std::string_view value;
    if (node.text) {
      value = *node.text;
    } else if (inside.size() == 1 && inside.front().qualifier == kBase64) {
      value = inside.front().value;
      fields_.RemoveLast();
      if (!Decode(value)) return false;
    } else {
      return true;
    }
    if (name == kRowField) {
      row_ = value;
      return true;
    }
    if (name.starts_with(kBase64Name)) {
      name.remove_prefix(kBase64Name.size());
      if (!Decode(name)) return false;
    }
    const size_t colon = name.find(':');
    fields_.Add(colon == std::string_view::npos ? kMainFamily : name.substr(0, colon),
                name.substr(colon + 1), value);
    return true;
  }

  bool Decode(std::string_view& text) {
    if (!FromBase64(text, scratch_)) {
      return Refuse(fmt::format("{} is not base64", Quoted(text)));
    }
    text = fields_.Keep(scratch_);
    return true;
  }

  bool CheckRow() {
    if (!row_) {
      return Refuse(
          fmt::format("it has no \"{}\" for its key, as the first record has", kRowField));
    }
    // One column has several spellings.
    for (const Field& field : fields_.fields()) {
      names_.push_back(
          fields_.Keep(scratch_.assign(field.family).append(":").append(field.qualifier)));
    }
    return CheckNames(0, "column");
  }

  const JsonDialect& dialect_;
  json::parser parser_;
  simdjson::dom::parser checker_;
  TreeFields fields_;
  std::optional<std::string_view> row_;
  Feature feature_;
  std::vector<std::string_view> names_;  // Of the members of all open objects.
  SiblingCounter siblings_;
  std::string scratch_;
  std::string reason_;
};

}  // namespace

Status ParseJsonRecords(std::span<const Origin> records, const JsonDialect& dialect,
                        FieldSink& sink) {
  ObjectParser parser(dialect);
  for (const Origin& origin : records) STELE_RETURN_IF_ERROR(parser.Parse(origin, sink));
  return {};
}

}  // namespace stele::records
