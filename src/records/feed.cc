#include "records/feed.h"

#include "base/errors.h"
#include "base/parallel.h"
#include "records/formats.h"
#include "records/geojson.h"
#include "records/mapper.h"
#include "stele/limits.h"

namespace stele::records {
namespace {

// A record's order is its chunk's number, and below that its place in the chunk.
constexpr unsigned kPlaceBits = 28;
constexpr uint64_t kKeysWatched = 1000;

Status CheckFamilyCount(size_t count) {
  if (count <= kMaxFamilies) return {};
  return Invalid(
      "the input has over {} different lists, and a table has no more families than that",
      kMaxFamilies);
}

}  // namespace

class MappedFeed::Worker final : public FieldSink {
 public:
  Worker(MappedFeed& feed, RecordSink& sink) : feed_(feed), sink_(sink), mapper_(feed.mapping_) {}

  void Run() {
    uint64_t number = 0;
    Status status;
    while (status.ok()) {
      const std::unique_ptr<Chunk> chunk = feed_.TakeChunk(number);
      if (chunk == nullptr) break;
      status = Parse(*chunk, number);
    }
    const std::lock_guard lock(feed_.mutex_);
    if (!status.ok()) feed_.NoteFailure(number, status);
    feed_.families_.insert(mapper_.families().begin(), mapper_.families().end());
  }

  Status Take(const RawRecord& raw) override {
    Result<Record> record = mapper_.Map(raw);
    if (!record.ok()) return Reject(raw.origin, record.status().message());
    if (record->cells.empty()) {
      ++feed_.cell_less_;
      return {};
    }
    if (order_ < kKeysWatched) WatchKey(record->row);
    record->order = order_++;
    bytes_ += record->row.size() + record->cells.size();
    return sink_.Add(*record);
  }

  Status Reject(const Origin& origin, std::string_view reason) override {
    if (feed_.rejects_ == nullptr) {
      return Invalid("{}. Nothing was imported; --rejects FILE sets such records aside",
                     Located(origin, reason));
    }
    rejected_.Add(*chunk_, origin, reason);
    return {};
  }

 private:
  // A key that nobody chose may be no key at all, as when the first field is a category.
  void WatchKey(std::string_view row) {
    const Mapping& mapping = feed_.mapping_;
    if (!mapping.key_is_guessed || has_warned_) return;
    has_warned_ = !first_keys_.emplace(row).second;
    if (!has_warned_) return;
    const std::string field = mapping.key.empty()
                                  ? std::string(mapping.has_rows ? kRowField : kFeatureId)
                                  : Spelled(mapping.key.front().field);
    feed_.warn_(
        fmt::format("the key is taken to be {}, but {} comes more than once, and such records "
                    "share a row; --key names another",
                    Quoted(field), Quoted(row)));
  }

  Status Parse(Chunk& chunk, uint64_t number) {
    chunk_ = &chunk;
    order_ = number << kPlaceBits;
    STELE_RETURN_IF_ERROR(chunk.Parse(*this));
    feed_.progress_.records += order_ - (number << kPlaceBits);
    feed_.progress_.bytes += std::exchange(bytes_, 0);
    STELE_RETURN_IF_ERROR(CheckFamilyCount(mapper_.families().size()));
    if (feed_.rejects_ == nullptr) return {};
    return feed_.rejects_->Add(number, std::exchange(rejected_, {}));
  }

  MappedFeed& feed_;
  RecordSink& sink_;
  Mapper mapper_;
  const Chunk* chunk_ = nullptr;
  uint64_t order_ = 0;
  uint64_t bytes_ = 0;
  RejectedRecords rejected_;
  std::set<std::string> first_keys_;
  bool has_warned_ = false;
};

Status MappedFeed::Run(std::span<RecordSink* const> sinks) {
  InParallel(sinks.size(), sinks.size(), [&](size_t index) { Worker(*this, *sinks[index]).Run(); });
  STELE_RETURN_IF_ERROR(failure_);
  if (cell_less_ > 0) {
    warn_(fmt::format("records with no value to store make no row, and there were {}",
                      cell_less_.load()));
  }
  STELE_RETURN_IF_ERROR(CheckFamilyCount(families_.size()));
  return rejects_ != nullptr ? rejects_->Close() : Status();
}

std::unique_ptr<Chunk> MappedFeed::TakeChunk(uint64_t& number) {
  const std::lock_guard source_lock(source_mutex_);
  if (ended_) return nullptr;
  number = chunks_++;
  Result<std::unique_ptr<Chunk>> chunk = source_.Next();
  if (!chunk.ok()) {
    const std::lock_guard lock(mutex_);
    NoteFailure(number, chunk.status());
    return nullptr;
  }
  if (*chunk == nullptr) ended_ = true;
  progress_.fraction_read = source_.FractionRead().value_or(-1);
  return std::move(*chunk);
}

// Every earlier chunk has been taken and will be parsed to its end, so the first failure is found.
void MappedFeed::NoteFailure(uint64_t chunk, const Status& status) {
  ended_ = true;
  if (!failure_.ok() && failed_chunk_ < chunk) return;
  failure_ = status;
  failed_chunk_ = chunk;
}

}  // namespace stele::records
