#include "tablet/rewriter.h"

#include "base/errors.h"

namespace stele {

const Entry* RowRewriter::Keep(const RewriteTerms& terms) {
  const Entry& entry = resolver_.entry();
  const FamilyLayout& family = resolver_.family();
  const bool is_counter = family.kind == FamilyKind::kCounter;
  switch (resolver_.verdict()) {
    case Verdict::kVisible:
      if (!is_counter || !terms.is_complete) return &entry;
      changed_ = entry;
      changed_.kind = EntryKind::kPut;  // Which lets its row be read as it is stored.
      return &changed_;
    case Verdict::kExpired:
      // A stub goes on holding the rank, and hiding an older put at the same timestamp.
      if (terms.is_complete && !family.rule.limits_versions()) return nullptr;
      changed_ = entry;
      changed_.value = {};
      return &changed_;
    case Verdict::kPushedOut:
      // Among the oldest few, it moves up when one of them ages out.
      return family.oldest_first && family.rule.limits_age() ? &entry : nullptr;
    case Verdict::kAged:
      // Older operands may bring a counter a later timestamp.
      return is_counter && !terms.is_complete ? &entry : nullptr;
    case Verdict::kDelete:
      return terms.is_complete ? nullptr : &entry;
  }
  return nullptr;
}

Result<std::string_view> RowRewriter::RewriteAsRun(const RowParts& parts, const RewriteTerms& terms,
                                                   std::optional<Sequence> sequence, Buffer& out) {
  run_.Start(out, terms.judgement.layout->piece_bytes());
  STELE_RETURN_IF_ERROR(Rewrite(parts, terms, [&](Entry entry) {
    entry.sequence = sequence.value_or(entry.sequence);
    run_.Add(entry);
    return Status();
  }));
  return run_.Finish();
}

}  // namespace stele
