#include "tablet/intent_table.h"

#include <algorithm>
#include <set>

#include "base/errors.h"

namespace stele {
namespace {

// About what the maps take for a note, and for each of its rows.
constexpr size_t kBytesPerNote = 256;
constexpr size_t kBytesPerRow = 128;

bool HoldsIntents(const HeldNote& held) { return held.note.kind == TxnNote::Kind::kIntents; }

void KeepFirstOfEachNote(std::vector<Intent>& intents) {
  if (intents.size() < 2) return;
  std::set<const HeldNote*> seen;
  std::vector<Intent> firsts;
  for (Intent& intent : intents) {
    if (seen.insert(intent.held.get()).second) firsts.push_back(std::move(intent));
  }
  intents = std::move(firsts);
}

}  // namespace

std::span<const TxnNote::Entry> EntriesWithin(const TxnNote& note, const KeyRange& rows) {
  if (rows.IsEmpty()) return {};
  const auto from = [&note](std::string_view row) {
    return std::ranges::lower_bound(note.rows, row, {}, &TxnNote::Entry::row);
  };
  return {from(rows.start), rows.end.empty() ? note.rows.end() : from(rows.end)};
}

IntentTable::~IntentTable() {
  meter_.intent_bytes -= bytes_;
  meter_.held_bytes -= bytes_;
}

void IntentTable::Charge(const HeldNote& held, bool adds) {
  const size_t bytes = held.bytes.size() + held.note.txn.primary.row.size() + kBytesPerNote +
                       held.note.rows.size() * kBytesPerRow;
  for (std::atomic<size_t>* total : {&bytes_, &meter_.intent_bytes, &meter_.held_bytes}) {
    adds ? total->fetch_add(bytes) : total->fetch_sub(bytes);
  }
}

void IntentTable::ForgetVisibleEnds() {
  const Sequence visible = slot_.visible()->get();
  for (; !ended_.empty() && ended_.front()->ended_at <= visible; ended_.pop_front()) {
    Charge(*ended_.front(), false);
  }
}

void IntentTable::AddWithin(const KeyRange& rows, std::vector<Intent>& intents) const {
  for (auto at = rows_.lower_bound(rows.start); at != rows_.end() && rows.Contains(at->first);
       ++at) {
    if (intents.empty() || intents.back().held != at->second.held) intents.push_back(at->second);
  }
}

IntentTable::View IntentTable::Look(std::span<const KeyRange> ranges) {
  const std::lock_guard lock(mutex_);
  ForgetVisibleEnds();
  View view{slot_.Take()};
  for (const KeyRange& rows : ranges) {
    AddWithin(rows, view.intents);
    for (const auto& held : ended_) {
      if (!HoldsIntents(*held) || held->ended_at <= view.snapshot.sequence) continue;
      const std::span<const TxnNote::Entry> entries = EntriesWithin(held->note, rows);
      if (!entries.empty()) view.intents.push_back({held, entries.data()});
    }
  }
  KeepFirstOfEachNote(view.intents);
  return view;
}

std::optional<Intent> IntentTable::On(std::string_view row) const {
  if (!LocksRows()) return std::nullopt;
  const std::lock_guard lock(mutex_);
  const auto found = rows_.find(row);
  if (found == rows_.end()) return std::nullopt;
  return found->second;
}

std::vector<Intent> IntentTable::Within(const KeyRange& rows) const {
  std::vector<Intent> intents;
  const std::lock_guard lock(mutex_);
  AddWithin(rows, intents);
  KeepFirstOfEachNote(intents);
  return intents;
}

IntentTable::Notes IntentTable::Of(WriteToken id, TxnNote::Kind kind) const {
  Notes notes;
  if (IsEmpty()) return notes;
  const std::lock_guard lock(mutex_);
  for (auto [at, end] = notes_.equal_range({id, kind}); at != end; ++at)
    notes.push_back(at->second);
  return notes;
}

IntentTable::Notes IntentTable::All() const {
  Notes notes;
  const std::lock_guard lock(mutex_);
  for (const auto& [key, held] : notes_) notes.push_back(held);
  return notes;
}

bool IntentTable::HasCommit(WriteToken id, Sequence sequence) const {
  if (IsEmpty()) return false;
  const std::lock_guard lock(mutex_);
  const auto found = notes_.find({id, TxnNote::Kind::kCommit});
  if (found != notes_.end()) return found->second->begun_at <= sequence;
  return std::ranges::any_of(ended_, [&](const auto& held) {
    return held->note.txn.id == id && !HoldsIntents(*held) && held->begun_at <= sequence;
  });
}

Blocker IntentTable::BlockerOf(const Intent& intent) const {
  return {intent.txn(), {intent.entry->table, std::string(intent.entry->row)}, IsDue(*intent.held)};
}

IntentTable::Notes IntentTable::Due() {
  Notes notes;
  const Instant now = clock_.Now();
  const std::lock_guard lock(mutex_);
  ForgetVisibleEnds();
  for (const auto& [key, held] : notes_) {
    if (now >= held->due) notes.push_back(held);
  }
  return notes;
}

void IntentTable::AwaitEnd(std::span<const Intent> intents, Duration limit) const {
  const auto is_over = [this](const Intent& intent) {
    return intent.held->end != NoteEnd::kNone || IsDue(*intent.held);
  };
  std::unique_lock lock(mutex_);
  has_ended_.wait_for(lock, limit, [&] { return std::ranges::all_of(intents, is_over); });
}

IntentTable::Bar IntentTable::Reserve(KeyRange rows) {
  std::unique_lock lock(mutex_);
  const auto bar = bars_.insert(bars_.end(), std::move(rows));
  lock.unlock();
  return {&*bar, [this, bar](const KeyRange* /*rows*/) {
            const std::lock_guard lifting(mutex_);
            bars_.erase(bar);
          }};
}

bool IntentTable::IsBarred(std::string_view row) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(bars_, [row](const KeyRange& rows) { return rows.Contains(row); });
}

Status IntentTable::Begin(std::string_view bytes, Sequence sequence, int64_t now_nanos) {
  const auto held = std::make_shared<HeldNote>();
  held->bytes = bytes;
  STELE_ASSIGN_OR_RETURN(held->note, TxnNote::Parse(held->bytes));
  held->begun_at = sequence;
  // The tablet's clock carries the lease from one opening to the next, but it may stand still.
  const int64_t left = held->note.due_nanos - std::min(now_nanos, held->note.due_nanos);
  held->due = clock_.Now() + std::min(Duration(left), held->note.lease);

  const NoteKey key{held->note.txn.id, held->note.kind};
  const std::lock_guard lock(mutex_);
  ForgetVisibleEnds();
  for (auto [at, end] = notes_.equal_range(key); at != end; ++at) {
    at->second->last_begun_at = sequence;
  }
  notes_.emplace(key, held);
  Charge(*held, true);
  if (!HoldsIntents(*held)) return {};
  for (const TxnNote::Entry& entry : held->note.rows)
    rows_.emplace(entry.row, Intent{held, &entry});
  clear_from_ = kMaxSequence;
  return {};
}

void IntentTable::End(const Notes& notes, Sequence sequence, NoteEnd end) {
  const std::lock_guard lock(mutex_);
  ForgetVisibleEnds();
  for (const auto& held : notes) {
    held->end = end;
    held->ended_at = sequence;
    ended_.push_back(held);
    const auto [first, last] = notes_.equal_range({held->note.txn.id, held->note.kind});
    notes_.erase(std::find_if(first, last, [&held](const auto& at) { return at.second == held; }));
    if (!HoldsIntents(*held)) continue;
    for (const TxnNote::Entry& entry : held->note.rows) rows_.erase(entry.row);
    if (rows_.empty()) clear_from_ = sequence;
  }
  has_ended_.notify_all();
}

}  // namespace stele
