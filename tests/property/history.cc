#include "property/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace stele::property {
namespace {

template <typename Enum, typename... Names>
std::string Name(Enum value, Names... names) {
  return std::array<const char*, sizeof...(names)>{names...}.at(static_cast<size_t>(value));
}

std::string Text(const Retention& rule);
std::string Text(const Filter& filter);
std::string Text(const Change& change);
std::string Text(const Op& op);
std::string Text(const Alter& alter);
std::string Text(const std::string& bytes) { return Show(bytes); }
std::string Text(TimeUnit unit) { return Name(unit, "ns", "us", "ms", "raw"); }
std::string Text(const KeyRange& keys) {
  return "[" + Show(keys.start) + "," + Show(keys.end) + ")";
}
std::string Text(const Columns& columns) { return columns.family + ":" + Text(columns.qualifiers); }

std::string Text(TimeRange time) {
  return fmt::format("{}..{}", time.min == kMinTimestamp ? "" : std::to_string(time.min),
                     time.max == kMaxTimestamp ? "" : std::to_string(time.max));
}

std::string Text(const CellPosition& place) {
  return fmt::format("{}/{}:{}", Show(place.row), place.family,
                     place.after_family ? "end" : Show(place.qualifier));
}

template <typename T>
std::string List(const std::vector<T>& items, std::string_view between = ", ") {
  std::string text;
  for (const T& item : items) text.append(text.empty() ? "" : between).append(Text(item));
  return text;
}

std::string Text(const Retention& rule) {
  return fmt::format("{}({})", Name(rule.kind, "keep", "versions", "age_us", "any", "all"),
                     rule.limit != 0 ? std::to_string(rule.limit) : List(rule.rules));
}

std::string IndexesOf(const Family& family) {
  return fmt::format(
      "{}{}{}", family.value_index ? " value-index" : "",
      family.qualifier_index ? " qualifier-index" : "",
      family.spatial_index ? fmt::format(" spatial-index/{}", family.dimensions) : "");
}

std::string Text(const Family& family) {
  return fmt::format(
      "{} {}{} {}{}", family.name, Name(family.kind, "plain", "counter", "sum", "min", "max"),
      Name(family.order, "", " oldest-first"), Text(family.retention), IndexesOf(family));
}

std::string Text(const AccessGroup& group) {
  return fmt::format("group {} block={} codec={} bloom={}/{} node={}{}", group.name,
                     group.block_bytes, Name(group.codec, "none", "lz4", "zstd", "zlib"),
                     Name(group.bloom, "none", "row", "column"), group.bloom_bits_per_key,
                     group.index_node_bytes, group.in_memory ? " in-memory" : "");
}

std::string Text(const Options& options) {
  return fmt::format("memtable={} cache={} flush={} split={}{}", options.memtable_bytes,
                     options.cache_bytes, options.flush_bytes, options.split_bytes,
                     options.direct_io ? " direct" : "");
}

std::string Text(const Op& op) {
  std::string text = Name(op.kind, "put", "put", "add", "increment", "append", "delete",
                          "delete-family", "delete-row");
  if (op.kind != Op::kDeleteRow) text += " " + op.family;
  if (op.kind <= Op::kDeleteColumn) text += ":" + Show(op.qualifier);
  if (op.takes_first) return text + " first";
  if (op.IsDelete())
    return text + " " + Text(op.versions.time) + (op.versions.ends_now ? "|now" : "");
  const bool adds = op.kind == Op::kAdd || op.kind == Op::kIncrement;
  text += " " + (adds ? std::to_string(op.number) : Show(op.value));
  if (op.timestamp) text += fmt::format(" @{}", *op.timestamp);
  if (op.kind == Op::kPutExpiring) text += fmt::format(" ttl_us={}", op.number);
  if (op.new_version) {
    text += " after " + Text(op.new_version->read);
    if (op.new_version->ttl) text += fmt::format(" ttl_us={}", op.new_version->ttl->count());
  }
  return text;
}

std::string Text(const Change& change) {
  return fmt::format("{}{} {{{}}}", Show(change.row),
                     change.unit ? " in " + Text(*change.unit) : "", List(change.ops, "; "));
}

std::string Text(const Filter& filter) {
  if (filter.kind == Filter::Kind::kWithinMetres)
    return fmt::format("within({} m of {})", filter.number, filter.text);
  if (filter.kind == Filter::Kind::kNotAShape) return fmt::format("not-a-shape({})", filter.number);
  return fmt::format("{}({}{}{}{})",
                     Name(filter.kind, "all", "any", "not", "row~", "family", "qualifier~",
                          "qualifier", "value~", "value", "between", "intersects", "within"),
                     filter.text.empty() ? "" : Show(filter.text),
                     filter.range.IsAll() ? "" : Text(filter.range), List(filter.bounds),
                     List(filter.children));
}

std::string Text(const ScanSpec& spec) {
  std::string text = fmt::format("versions={}", spec.max_versions);
  const auto add = [&text](bool is_set, const std::string& field) {
    if (is_set) text += " " + field;
  };
  const auto add_number = [&add](std::string_view name, uint64_t number) {
    add(number != 0, fmt::format("{}={}", name, number));
  };
  add(!spec.ranges.empty(), "rows=" + List(spec.ranges));
  add(spec.reversed, "reversed");
  add(!spec.time.IsAll(), "time=" + Text(spec.time));
  if (spec.unit) text += " in " + Text(*spec.unit);
  add(!spec.row_conditions.empty(), "where=" + List(spec.row_conditions));
  add(!spec.columns.empty(), "columns=" + List(spec.columns));
  add(!spec.filter.PassesEverything(), "filter=" + Text(spec.filter));
  add(spec.family_order == FamilyOrder::kByName, "by-name");
  add_number("cells_per_family", spec.cells_per_family);
  add_number("row_offset", spec.row_offset);
  add_number("cell_offset", spec.cell_offset);
  add_number("row_limit", spec.row_limit);
  add_number("cell_limit", spec.cell_limit);
  add(spec.keys_only, "keys-only");
  add(spec.partial_rows, "partial-rows");
  add(!spec.fill_cache, "no-fill");
  text += Name(spec.index_use, "", " no-index", " use-index");
  if (spec.nearest) {
    text +=
        fmt::format(" nearest={} in {} to {}{}", spec.nearest->count, Text(spec.nearest->columns),
                    spec.nearest->shape, spec.nearest->in_metres ? " in metres" : "");
  }
  return text;
}

std::string Text(const Apply& call) {
  return (call.async ? "apply-async " : "apply ") + Text(call.change);
}
std::string Text(const ApplyBatch& call) { return "batch " + List(call.changes); }
std::string Text(const CheckAndMutate& call) {
  return fmt::format("if {}({}) then {} else {}", call.condition.expect_cells ? "some" : "none",
                     Text(call.condition.read), Text(call.then), Text(call.otherwise));
}
std::string Text(const DeleteRows& call) { return "delete-rows " + Text(call.rows); }
std::string Text(const ApplyToRows& call) {
  return "apply-to-rows " + Text(call.rows) + " " + Text(call.each);
}
std::string Text(const Write& write) {
  return std::visit([](const auto& call) { return Text(call); }, write.call) +
         Name(write.durability, "", " (os)", " (async)");
}
std::string Text(const Get& call) {
  return (call.async ? "get-async " : "get ") + Show(call.row) + " " + Text(call.spec);
}
std::string Text(const MultiGet& call) {
  return "multi-get " + List(call.rows) + " " + Text(call.spec);
}
std::string Text(const Scan& call) { return "scan " + Text(call.spec); }
std::string Text(const Count& call) { return "count " + Text(call.spec); }
std::string Text(const Query& call) { return "query " + Text(call.spec); }
std::string Text(const HoldScan& call) { return "hold-scan " + Text(call.spec); }
std::string Text(const ResumeScans& call) { return fmt::format("resume-scans {}", call.rows); }
std::string Text(const Reopen& call) {
  return (call.killed ? "kill and reopen " : "reopen ") + Text(call.options);
}

std::string Text(const Maintain& call) {
  std::string text = Name(call.kind, "flush", "compact-some", "compact", "split", "collect",
                          "run-task", "settle", "merge", "build-indexes");
  if (call.kind == Maintain::kCompactSome || call.kind == Maintain::kMerge) {
    text += fmt::format(" choice={}", call.choice);
  }
  if (call.kind == Maintain::kCompactSome || call.kind == Maintain::kSplit) {
    text += " at " + Show(call.row);
  }
  return text;
}

std::string Text(const Import& call) {
  std::string text = fmt::format("import {} by {}{}", List(call.changes), call.rows_per_file,
                                 call.has_trees ? " with trees" : "");
  for (const Maintain& upkeep : call.upkeep) text += ", " + Text(upkeep);
  return call.reopen ? text + ", " + Text(*call.reopen) : text;
}

std::string Text(const Transact& call) {
  std::string text =
      fmt::format("prewrite {}{}", List(call.changes), call.is_primary_apart ? " apart" : "");
  for (const Maintain& upkeep : call.upkeep) text += ", " + Text(upkeep);
  if (call.alter) text += ", " + Text(*call.alter);
  if (call.reopen) text += ", " + Text(*call.reopen);
  if (call.scan) text += ", " + Text(*call.scan);
  return call.commits ? text + ", commit" : text;
}

std::string Text(const Alter& alter) {
  switch (alter.kind) {
    case Alter::kAddFamily:
      return "add-family " + Text(alter.family) + " in " + Text(alter.group);
    case Alter::kDropFamily:
      return "drop-family " + alter.family.name;
    case Alter::kRenameFamily:
      return "rename-family " + alter.family.name + " to " + alter.new_name;
    case Alter::kSetRetention:
      return "set-retention " + alter.family.name + " " + Text(alter.family.retention);
    case Alter::kSetIndexes:
      return "set-indexes " + alter.family.name + IndexesOf(alter.family);
    case Alter::kSetGroup:
      break;
  }
  return "set " + Text(alter.group);
}

}  // namespace

bool Alter::Edit(TableSchema& schema) const {
  const auto target = std::ranges::find(schema.families, family.name, &Family::name);
  const auto old_group = std::ranges::find(schema.groups, group.name, &AccessGroup::name);
  const bool has_family = target != schema.families.end();
  switch (kind) {
    case kAddFamily:
      if (has_family) return false;
      if (old_group == schema.groups.end()) schema.groups.push_back(group);
      schema.families.emplace_back(family).group = group.name;
      return true;
    case kDropFamily:
      if (!has_family || schema.families.size() == 1) return false;
      schema.families.erase(target);
      std::erase_if(schema.groups, [&schema](const AccessGroup& left) {
        return std::ranges::count(schema.families, left.name, &Family::group) == 0;
      });
      return true;
    case kRenameFamily:
      if (!has_family || schema.FindFamily(new_name) != nullptr) return false;
      target->name = new_name;
      return true;
    case kSetRetention:
      // The rule may be one that another kind of family refuses.
      if (!has_family || target->kind != family.kind || target->order != family.order) return false;
      target->retention = family.retention;
      return true;
    case kSetIndexes:
      if (!has_family || target->kind != FamilyKind::kPlain) return false;
      target->value_index = family.value_index;
      target->qualifier_index = family.qualifier_index;
      target->spatial_index = family.spatial_index;
      target->dimensions = family.dimensions;
      return true;
    case kSetGroup:
      break;
  }
  if (old_group == schema.groups.end()) return false;
  const uint32_t id = old_group->id;
  *old_group = group;
  old_group->id = id;
  return true;
}

std::string Show(std::string_view bytes) {
  constexpr size_t kShownBytes = 60;
  if (bytes.size() > kShownBytes) {
    return fmt::format("{}...{}({})", Show(bytes.substr(0, 30)),
                       Show(bytes.substr(bytes.size() - 10)), bytes.size());
  }
  std::string text = "'";
  for (const char byte : bytes) {
    const bool prints = byte >= ' ' && byte <= '~';
    text += prints ? std::string(1, byte) : fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
  }
  return text + "'";
}

std::string Describe(const History& history) {
  std::string text = fmt::format("open {}\ntable unit={} splits={}\n", Text(history.options),
                                 Text(history.schema.unit), List(history.splits));
  for (const AccessGroup& group : history.schema.groups) text += "  " + Text(group) + "\n";
  for (const Family& family : history.schema.families) {
    text += fmt::format("  family {} in {}\n", Text(family), family.group);
  }
  for (const Step& step : history.steps) {
    text += fmt::format("{}: {}\n", step.now_nanos,
                        std::visit([](const auto& action) { return Text(action); }, step.action));
  }
  return text;
}

}  // namespace stele::property
