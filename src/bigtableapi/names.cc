#include "bigtableapi/names.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "stele/limits.h"

namespace stele::bigtable {
namespace {

constexpr std::string_view kRootProject = "stele";
constexpr std::string_view kRootInstance = "default";
constexpr size_t kMaxTableIdBytes = 50;
constexpr size_t kMaxFamilyNameBytes = 64;

// Whether it can be one name in a path. Nothing is escaped, so no two ids have the same path.
bool IsId(std::string_view id) {
  return !id.empty() && id.size() <= kMaxNameBytes && id != "." && id != ".." &&
         std::ranges::none_of(id, IsControl);
}

// Takes `prefix` and the id that follows it from the front of `text`.
bool TakeId(std::string_view prefix, std::string_view& text, std::string& id) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  const std::string_view taken = text.substr(0, text.find('/'));
  if (!IsId(taken)) return false;
  id = taken;
  text.remove_prefix(taken.size());
  return true;
}

bool TakeInstance(std::string_view& text, InstanceName& name) {
  return TakeId("projects/", text, name.project) && TakeId("/instances/", text, name.instance);
}

bool TakeCluster(std::string_view& text, ClusterName& name) {
  return TakeInstance(text, name.instance) && TakeId("/clusters/", text, name.id);
}

Status Malformed(std::string_view text, std::string_view form) {
  return Invalid(
      "the name {} is not of the form {}, where each id has 1 to {} bytes, none of them '/' or a "
      "control byte, and is not '.' or '..'",
      Quoted(text), form, kMaxNameBytes);
}

bool IsWord(std::string_view text, size_t max_bytes) {
  return !text.empty() && text.size() <= max_bytes && std::ranges::all_of(text, [](char byte) {
    return IsWordCharacter(byte) || byte == '-' || byte == '.';
  });
}

}  // namespace

Result<InstanceName> InstanceName::Parse(std::string_view text) {
  InstanceName name;
  std::string_view rest = text;
  if (TakeInstance(rest, name) && rest.empty()) return name;
  return Malformed(text, "projects/P/instances/I");
}

std::string InstanceName::Text() const { return "projects/" + project + "/instances/" + instance; }

std::string InstanceName::Path() const {
  if (project != kRootProject) return "/" + project + "/" + instance;
  return instance == kRootInstance ? "" : "/" + instance;
}

Result<TableName> TableName::Parse(std::string_view text) {
  TableName name;
  std::string_view rest = text;
  if (TakeInstance(rest, name.parent) && TakeId("/tables/", rest, name.id) && rest.empty()) {
    return name;
  }
  return Malformed(text, "projects/P/instances/I/tables/T");
}

std::string TableName::Text() const { return parent.Text() + "/tables/" + id; }

std::string TableName::Path() const { return parent.Path() + "/" + id; }

Result<ClusterName> ClusterName::Parse(std::string_view text) {
  ClusterName name;
  std::string_view rest = text;
  if (TakeCluster(rest, name) && rest.empty()) return name;
  return Malformed(text, "projects/P/instances/I/clusters/C");
}

Result<BackupName> BackupName::Parse(std::string_view text) {
  BackupName name;
  std::string_view rest = text;
  if (TakeCluster(rest, name.parent) && TakeId("/backups/", rest, name.id) && rest.empty()) {
    return name;
  }
  return Malformed(text, "projects/P/instances/I/clusters/C/backups/B");
}

Status CheckTableId(std::string_view id) {
  if (IsWord(id, kMaxTableIdBytes) && id[0] != '-' && id[0] != '.') return {};
  return Invalid("the table id {} must match [_a-zA-Z0-9][-_.a-zA-Z0-9]* in at most {} characters",
                 Quoted(id), kMaxTableIdBytes);
}

Status CheckFamilyName(std::string_view name) {
  if (IsWord(name, kMaxFamilyNameBytes)) return {};
  return Invalid("the family name {} must match [-_.a-zA-Z0-9]+ in at most {} characters",
                 Quoted(name), kMaxFamilyNameBytes);
}

bool IsUtf8(std::string_view name) {
  if (std::ranges::all_of(name, [](unsigned char byte) { return byte < 0x80; })) return true;
  static const RE2 kCharacters(R"([\x{0}-\x{d7ff}\x{e000}-\x{10ffff}]*)");
  return RE2::FullMatch(re2::StringPiece(name.data(), name.size()), kCharacters);
}

std::string AsUtf8(std::string_view name) {
  if (IsUtf8(name)) return std::string(name);
  std::string escaped;
  for (const char byte : name) {
    const auto number = static_cast<unsigned char>(byte);
    escaped += number < 0x80 ? std::string(1, byte) : fmt::format("\\x{:02x}", number);
  }
  return escaped;
}

}  // namespace stele::bigtable
