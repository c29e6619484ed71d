#include "hbasefilter/compiler.h"

#include <algorithm>

namespace stele::hbasefilter {
namespace {

constexpr std::pair<std::string_view, Maker*> kMakers[] = {
    {"FilterList", MakeList},
    {"PageFilter", MakePage},
    {"PrefixFilter", MakePrefix},
    {"RowFilter", MakeRow},
    {"ColumnCountGetFilter", MakeColumnCountGet},
    {"ColumnPaginationFilter", MakeColumnPagination},
    {"ColumnPrefixFilter", MakeColumnPrefix},
    {"ColumnRangeFilter", MakeColumnRange},
    {"ColumnValueFilter", MakeColumnValue},
    {"DependentColumnFilter", MakeDependentColumn},
    {"FamilyFilter", MakeFamily},
    {"FilterWrapper", MakeWrapper},
    {"FirstKeyOnlyFilter", MakeFirstKeyOnly},
    {"FirstKeyValueMatchingQualifiersFilter", MakeFirstKeyMatching},
    {"FuzzyRowFilter", MakeFuzzyRow},
    {"InclusiveStopFilter", MakeInclusiveStop},
    {"KeyOnlyFilter", MakeKeyOnly},
    {"MultiRowRangeFilter", MakeMultiRowRange},
    {"MultipleColumnPrefixFilter", MakeMultipleColumnPrefix},
    {"QualifierFilter", MakeQualifier},
    {"RandomRowFilter", MakeRandomRow},
    {"SingleColumnValueExcludeFilter", MakeSingleColumnValueExclude},
    {"SingleColumnValueFilter", MakeSingleColumnValue},
    {"SkipFilter", MakeSkip},
    {"TimestampsFilter", MakeTimestamps},
    {"ValueFilter", MakeValue},
    {"WhileMatchFilter", MakeWhileMatch},
};

}  // namespace

Result<Message> Open(std::string_view bytes) {
  const Message message(bytes);
  if (!message.IsWellFormed()) return Invalid("a filter's message is malformed");
  return message;
}

Result<Instance> OpenInstance(std::string_view bytes) {
  STELE_ASSIGN_OR_RETURN(const Message outer, Open(bytes));
  Instance instance{.java_class = outer.Bytes(1)};
  if (instance.java_class.empty()) return Invalid("a filter or a comparator is missing");
  if (instance.java_class.starts_with(kJavaPackage)) {
    instance.name = instance.java_class.substr(kJavaPackage.size());
    STELE_ASSIGN_OR_RETURN(instance.message, Open(outer.Bytes(2)));
  }
  return instance;
}

Result<std::vector<std::string_view>> SortedStrings(Message message) {
  std::vector<std::string_view> strings;
  message.Each(1, [&](std::string_view bytes) {
    if (strings.size() <= kMaxNodes) strings.push_back(bytes);
  });
  if (strings.size() > kMaxNodes) return Invalid("a filter has over {} qualifiers", kMaxNodes);
  std::ranges::sort(strings);
  return strings;
}

Result<NodePtr> Compile(std::string_view filter, Setting setting) {
  if (++setting.depth > kMaxDepth) {
    return Invalid("filters are nested over the limit of {} deep", kMaxDepth);
  }
  if (++setting.nodes > kMaxNodes) return Invalid("a read has over {} filters", kMaxNodes);
  STELE_ASSIGN_OR_RETURN(const Instance instance, OpenInstance(filter));
  for (const auto& [name, make] : kMakers) {
    if (name == instance.name) return make(instance.message, setting);
  }
  return Fail(Code::kUnimplemented, "Stele does not support the custom filter {}",
              Quoted(instance.java_class));
}

}  // namespace stele::hbasefilter
