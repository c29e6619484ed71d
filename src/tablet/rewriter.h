// Merges the parts of a row into what is worth storing of them.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "tablet/resolver.h"
#include "tablet/run.h"

namespace stele {

struct RewriteTerms {
  Judgement judgement;
  std::optional<GroupId> group;  // If set, leaves out other groups' families.
  // The parts hold all earlier writes too, so there is nothing older to hide.
  bool is_complete = false;
};

// For one thread, and meant to be reused. The parts must be writes that are adjacent in order.
class RowRewriter {
 public:
  // Passes the entries to keep to `add`, which returns a Status, in order.
  template <typename Add>
  Status Rewrite(const RowParts& parts, const RewriteTerms& terms, Add add) {
    resolver_.Start(parts, terms.judgement);
    Sequence newest = 0;
    Sequence newest_kept = 0;
    for (const TimeDelete& scope : resolver_.scope_deletes()) {
      if (scope.family != 0 && !IsWanted(terms.judgement.layout->FindFamily(scope.family), terms)) {
        continue;
      }
      newest = std::max(newest, scope.sequence);
      if (!terms.is_complete) {
        newest_kept = newest;
        const FamilyScope family(scope.family);
        Status status = add(Entry{.column = scope.family == 0 ? ColumnKey() : family.column(),
                                  .timestamp = scope.time.max,
                                  .sequence = scope.sequence,
                                  .until = scope.time.min,
                                  .kind = EntryKind::kDelete});
        if (!status.ok()) return status;
      }
    }
    while (resolver_.Next()) {
      if (!IsWanted(&resolver_.family(), terms)) {
        resolver_.Seek({resolver_.family().id + 1, {}});
      } else if (const Entry* kept = Keep(terms)) {
        newest_kept = std::max(newest_kept, kept->sequence);
        if (Status status = add(*kept); !status.ok()) return status;
      } else {
        newest = std::max(newest, resolver_.entry().sequence);
      }
    }
    if (newest > newest_kept) forgotten_ = std::max(forgotten_, newest);
    return resolver_.status();
  }

  // Appends the entries to `out` as a run, which it returns. With `sequence`, they all take that.
  Result<std::string_view> RewriteAsRun(const RowParts& parts, const RewriteTerms& terms,
                                        std::optional<Sequence> sequence, Buffer& out);

  // The latest write that was a row's last, and of which it has kept nothing.
  Sequence forgotten() const { return forgotten_; }

 private:
  static bool IsWanted(const FamilyLayout* family, const RewriteTerms& terms) {
    return family != nullptr && (!terms.group || family->group == *terms.group);
  }
  // What to store for the resolver's entry. Null if nothing.
  const Entry* Keep(const RewriteTerms& terms);

  RowResolver resolver_;
  RunWriter run_;
  Entry changed_;
  Sequence forgotten_ = 0;
};

}  // namespace stele
