#include "hbasefilter/program.h"

#include <algorithm>

#include "hbasefilter/compiler.h"
#include "stele/limits.h"

namespace stele::hbasefilter {

std::string Program::Encode() const {
  std::string bytes;
  bytes.reserve(filter.size() + 32);
  bytes.append(FieldHead(1, filter.size())).append(filter);
  bytes += NumberField(2, max_versions);
  bytes += NumberField(3, store_limit);
  bytes += NumberField(4, store_offset);
  bytes += NumberField(5, families_read);
  for (const FamilyTerms& family : families) {
    bytes += BytesField(6, BytesField(1, family.name) + NumberField(2, family.time.min) +
                               NumberField(3, family.time.max) +
                               NumberField(4, family.counts_versions_first) +
                               NumberField(5, family.oldest_first));
  }
  return bytes;
}

Result<Program> Program::Decode(std::string_view bytes) {
  STELE_ASSIGN_OR_RETURN(const Message message, Open(bytes));
  const auto count = [&](uint64_t field) { return static_cast<uint32_t>(message.Int64(field)); };
  Program program{message.Bytes(1), count(2), count(3), count(4), count(5)};
  bool ok = program.max_versions > 0;
  message.Each(6, [&](std::string_view field) {
    const Message family(field);
    const std::string_view name = family.Bytes(1);
    ok = ok && family.IsWellFormed() && program.families.size() < kMaxFamilies &&
         (program.families.empty() || program.families.back().name < name);
    if (!ok) return;
    program.families.push_back(
        {name, {family.Int64(2), family.Int64(3)}, family.Bool(4), family.Bool(5)});
  });
  if (!ok) return Invalid("a sieve's program is malformed");
  return program;
}

bool Program::TrimsRows() const {
  return store_limit != 0 || store_offset != 0 ||
         !std::ranges::all_of(families, &TimeRange::IsAll, &FamilyTerms::time);
}

}  // namespace stele::hbasefilter
