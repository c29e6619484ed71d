// Sealing. The writer may still be running, and so may other sealers.
//
// 1. The sealer reads the record. Until that changes, nothing that reaches past its first loose
//    number is deleted: the writer deletes only before it, and the collector only in a log that is
//    recorded as sealed, or has no record.
// 2. It puts a seal at that number, or at a later one below which the writer has vouched for data.
//    On losing to data it tries the next. So the seal lands at the first number without data.
// 3. A rival reaches the same number, since every earlier one holds data. There its put succeeds
//    too, since it has the same bytes.
// 4. The writer acknowledges in order, and can never put that number. So all that it has
//    acknowledged, or ever will, lies before the seal. What it puts beyond is never read.
// 5. The sealer commits the end, expecting the record of step 1. A sealer that slept through a
//    collection may have put its seal where data had been, but then this commit fails, and it
//    starts again. Such a seal can only make the writer fail.
//
// A busy writer could outrun step 2 for ever. So a sealer that keeps losing puts a seal ahead of
// it, which stops it there. That one is the end only if step 2 arrives at it.
#include <algorithm>

#include "base/errors.h"
#include "objectlog/layout.h"
#include "objectlog/listing.h"
#include "objectlog/object_log.h"

namespace stele {
namespace {

using objectlog::Header;
using objectlog::Layout;
using objectlog::ObjectId;
using objectlog::ReadHeader;

// More than a writer that has died leaves without vouching for them.
constexpr uint64_t kFirstTries = 6;

class Sealer {
 public:
  Sealer(SharedStore& store, LogId log, Layout layout)
      : store_(store), log_(log), layout_(std::move(layout)) {}

  // Returns the layout of the sealed log.
  Result<Layout> Run() && {
    uint64_t number = layout_.first_loose;
    for (uint64_t tries = kFirstTries;; tries *= 2) {
      STELE_RETURN_IF_ERROR(List());
      STELE_ASSIGN_OR_RETURN(const uint64_t vouched, FindVouched());
      number = std::max(number, vouched);
      for (const uint64_t limit = number + tries; number < limit; ++number) {
        STELE_ASSIGN_OR_RETURN(const bool sealed, TrySeal(number));
        if (!sealed) continue;
        STELE_RETURN_IF_ERROR(AdoptRolled(number));
        layout_.loose_objects = number - layout_.first_loose;
        return std::move(layout_);
      }
      if (tries == kFirstTries) STELE_RETURN_IF_ERROR(SealAhead(number));
    }
  }

 private:
  // Finds the objects that reach past the record's first loose number.
  Status List() {
    STELE_ASSIGN_OR_RETURN(const auto listed, store_.List(objectlog::PrefixOf(log_)));
    numbered_.clear();
    rolled_.clear();
    for (const ObjectInfo& object : listed) {
      const std::optional<ObjectId> id = ObjectId::Parse(object.name);
      if (!id || id->next <= layout_.first_loose || object.bytes <= objectlog::kSealBytes) continue;
      (id->rolled ? rolled_ : numbered_).push_back(*id);
    }
    return {};
  }

  // A number below which every one was given data. The listing only suggests whom to ask. If an
  // object below it has been lost, a replay then says so, where a seal in the gap would hide it.
  Result<uint64_t> FindVouched() {
    uint64_t vouched = 0;
    for (const ObjectId& id : rolled_) vouched = std::max(vouched, id.next);
    for (auto id = numbered_.rbegin(); id != numbered_.rend(); ++id) {
      STELE_ASSIGN_OR_RETURN(const std::optional<Header> header, ReadHeader(store_, *id));
      if (header) return std::max(vouched, header->vouched);
    }
    return vouched;
  }

  // Returns false if the number holds data.
  Result<bool> TrySeal(uint64_t number) {
    const Status status = store_.PutIfAbsent(ObjectId::Numbered(log_, number).Name(),
                                             objectlog::SealBytes(log_, number));
    if (status.ok() || status.code() == Code::kAlreadyExists) return status.ok();
    // If it lands after all, it is as if a rival had put it.
    return Status(Code::kUnavailable, std::string(status.message()));
  }

  Status SealAhead(uint64_t number) {
    for (uint64_t lead = 2 * kFirstTries;; lead *= 2) {
      STELE_ASSIGN_OR_RETURN(const bool sealed, TrySeal(number + lead));
      if (sealed) return {};
    }
  }

  // Takes in what the writer rolled but never told the catalog of, so that a replay is short even
  // if the catalog had long been away. Two rolled objects are apart, or one holds the other.
  Status AdoptRolled(uint64_t seal) {
    std::ranges::sort(rolled_, [](const ObjectId& a, const ObjectId& b) {
      return a.first != b.first ? a.first < b.first : a.next > b.next;
    });
    for (const ObjectId& id : rolled_) {
      if (id.next <= layout_.first_loose || id.next > seal) continue;
      STELE_ASSIGN_OR_RETURN(const std::optional<Header> header, ReadHeader(store_, id));
      if (header) layout_.Adopt({id.first, id.next, header->start, header->end, /*rolled=*/true});
    }
    return {};
  }

  SharedStore& store_;
  const LogId log_;
  Layout layout_;
  std::vector<ObjectId> numbered_;
  std::vector<ObjectId> rolled_;
};

}  // namespace

Result<LogRecord> SealLog(const ObjectLogParts& parts, LogId log) {
  Revision tried = 0;
  Status failure;  // If the record has changed since, a rival may have caused it.
  while (true) {
    STELE_ASSIGN_OR_RETURN(std::optional<LogRecord> found, parts.records.FindLog(log));
    if (!found) return Fail(Code::kNotFound, "log {} has no record", log);
    LogRecord& record = *found;
    if (record.sealed) return std::move(record);
    if (record.revision == tried) return failure;
    tried = record.revision;
    STELE_ASSIGN_OR_RETURN(Layout open, Layout::Of(record));
    const Result<Layout> layout = Sealer(parts.store, log, std::move(open)).Run();
    failure = layout.status().WithContext(fmt::format("sealing log {}", log));
    if (!failure.ok()) continue;
    STELE_RETURN_IF_ERROR(parts.runtime.failures.Reach(FailurePoint::kLogSeal));

    record.layout = layout->Encode();
    record.sealed = true;
    RecordChange change;
    change.Put(record);
    const Result<Revision> revision = parts.records.Commit(change);
    if (revision.ok()) {
      record.revision = *revision;
      return std::move(record);
    }
    if (revision.status().code() != Code::kConflict) return revision.status();
    failure = Fail(Code::kUnavailable, "the catalog refused to record the end of log {}", log);
  }
}

}  // namespace stele
