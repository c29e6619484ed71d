#include "http/json_request.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/base64.h"
#include "base/errors.h"
#include "base/text.h"

namespace stele::http {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxTextBytes = size_t{16} << 20;
constexpr size_t kMaxParameters = 100'000;

// Takes the parser's events, so that no tree is built of a body that is to be refused.
class RequestReader final : public nlohmann::json_sax<Json> {
 public:
  explicit RequestReader(const std::vector<std::string_view>& fields) : fields_(fields) {}

  Result<JsonRequest> Read(std::string_view body) && {
    if (!Json::sax_parse(body, this)) return status_;
    return std::move(request_);
  }

  bool start_object(size_t /*size*/) override {
    return Move(Place::kOutside, Place::kRequest) || Move(Place::kParameters, Place::kTag) ||
           Misplaced();
  }
  bool end_object() override {
    return Move(Place::kRequest, Place::kOutside) || Move(Place::kTagEnd, Place::kParameters) ||
           Misplaced();
  }
  bool start_array(size_t /*size*/) override {
    return (field_ == "parameters" && Move(Place::kRequest, Place::kParameters)) || Misplaced();
  }
  bool end_array() override { return Move(Place::kParameters, Place::kRequest); }

  bool key(std::string& name) override {
    if (place_ != Place::kRequest) {
      return (name == "base64" && Move(Place::kTag, Place::kBase64)) ||
             (name == "integer" && Move(Place::kTag, Place::kInteger)) || Misplaced();
    }
    if (std::ranges::find(fields_, name) == fields_.end()) {
      return Stop(Invalid("unknown field {}; the fields are {}", Quoted(name),
                          fmt::to_string(fmt::join(fields_, ", "))));
    }
    field_ = name;
    return seen_.insert(name).second || Stop(Invalid("the field {} is given twice", Quoted(name)));
  }

  bool string(std::string& text) override {
    if (place_ == Place::kParameters) return Add({std::move(text)});
    if (place_ == Place::kRequest && field_ != "parameters") return SetField(std::move(text));
    hql::Parameter parameter;
    if (Move(Place::kBase64, Place::kTagEnd)) {
      if (!FromBase64(text, parameter.text)) return Bad("is not base64");
    } else if (Move(Place::kInteger, Place::kTagEnd)) {
      const std::optional<int64_t> number = ParseInteger(text);
      if (!number) return Bad("is not a whole number that fits in 64 bits");
      parameter = {std::to_string(*number), true};
    } else {
      return Misplaced();
    }
    return Add(std::move(parameter));
  }

  bool number_integer(int64_t number) override { return Number(std::to_string(number)); }
  bool number_unsigned(uint64_t number) override { return Number(std::to_string(number)); }
  bool number_float(double /*number*/, const std::string& text) override { return Number(text); }
  bool null() override { return place_ == Place::kRequest || Misplaced(); }
  bool boolean(bool /*value*/) override { return Misplaced(); }
  bool binary(Json::binary_t& /*value*/) override { return Misplaced(); }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const Json::exception& error) override {
    // The library's message goes on to quote the token, which can be as long as the body.
    std::string_view reason = error.what();
    reason = reason.substr(0, std::min(reason.find("; last read"), reason.find(" parsing '")));
    reason.remove_prefix(reason.find(reason.find(": ") == std::string_view::npos ? "] " : ": ") +
                         2);
    return Stop(Invalid("the body is not JSON, at byte {}: {}", position, reason));
  }

 private:
  // The last four are inside a parameter's object: before its key, after it, and after its value.
  enum class Place : uint8_t { kOutside, kRequest, kParameters, kTag, kBase64, kInteger, kTagEnd };

  bool Move(Place from, Place to) {
    if (place_ != from) return false;
    place_ = to;
    return true;
  }

  bool SetField(std::string text) {
    if (text.size() > kMaxTextBytes) {
      return Stop(Invalid("{} can have at most {} MiB; send big values as parameters",
                          Quoted(field_), kMaxTextBytes >> 20));
    }
    (field_ == "hql"           ? request_.hql
     : field_ == "namespace"   ? request_.current_namespace
     : field_ == "transaction" ? request_.transaction
                               : request_.commit_id) = std::move(text);
    return true;
  }

  bool Number(std::string text) {
    return place_ == Place::kParameters ? Add({std::move(text), true}) : Misplaced();
  }

  bool Add(hql::Parameter parameter) {
    if (request_.parameters.size() == kMaxParameters) {
      return Stop(Invalid("a request can have at most {} parameters", kMaxParameters));
    }
    request_.parameters.push_back(std::move(parameter));
    return true;
  }

  bool Misplaced() {
    if (place_ == Place::kOutside) return Stop(Invalid("the body must be a JSON object"));
    if (place_ == Place::kRequest) {
      return Stop(Invalid("{} must be {}", Quoted(field_),
                          field_ == "parameters" ? "an array" : "a string"));
    }
    if (place_ == Place::kTagEnd) request_.parameters.pop_back();  // It has a second key.
    return Bad(R"(must be a string, a number, {"base64": "..."} or {"integer": "..."})");
  }

  bool Bad(std::string_view fault) {
    return Stop(Invalid("parameters[{}] {}", request_.parameters.size(), fault));
  }

  bool Stop(Status why) {
    status_ = std::move(why);
    return false;
  }

  const std::vector<std::string_view>& fields_;
  JsonRequest request_;
  Place place_ = Place::kOutside;
  std::string field_;
  std::set<std::string> seen_;
  Status status_;
};

}  // namespace

Result<JsonRequest> ParseRequest(std::string_view body,
                                 const std::vector<std::string_view>& fields) {
  return RequestReader(fields).Read(body);
}

}  // namespace stele::http
