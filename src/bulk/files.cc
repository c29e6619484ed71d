#include "bulk/files.h"

#include <algorithm>
#include <deque>
#include <random>

#include "base/errors.h"
#include "base/parallel.h"
#include "bulk/cuts.h"
#include "bulk/tree_shares.h"
#include "bulk/upload.h"
#include "cellfile/writer.h"

namespace stele::bulk {
namespace {

// An open file takes 4 MiB or so. For more groups than these, the rows are read again.
constexpr size_t kGroupsAtOnce = 3;
constexpr int kAttemptsAtFile = 5;
constexpr uint64_t kMinBytesForThread = uint64_t{4} << 20;
// A file with indexes costs each later query something, so it must save more time now.
constexpr uint64_t kMinIndexedBytesForThread = uint64_t{32} << 20;
constexpr size_t kIndexedFilesPerTablet = 4;
constexpr uint64_t kBigFileBytes = uint64_t{256} << 20;
constexpr size_t kMinIndexSortBytes = size_t{256} << 10;
// All slices take about this much memory. Each takes its key and kSliceBytes.
constexpr uint64_t kAllSlicesBytes = uint64_t{2} << 20;
constexpr uint64_t kSliceBytes = 48;
constexpr uint64_t kBytesBetweenReports = uint64_t{1} << 20;

class Discard final : public ObjectWriter {
 public:
  Status Append(std::string_view /*bytes*/) override { return {}; }
  Status Finish() override { return {}; }
};

std::vector<index::Name> IndexesOf(const FileOrder& order, size_t group) {
  return index::NamesIn(order.terms.schema, order.terms.schema.groups[group]);
}

// One group's file, made when its first piece arrives. It charges what it stores to the slices.
class GroupFile {
 public:
  GroupFile(const FileOrder& order, size_t group, index::BuildTerms room, WrittenFiles& out)
      : order_(order),
        group_(group),
        out_(out),
        indexes_{IndexesOf(order, group), room.memory_bytes, std::move(room.new_scratch)},
        tree_shares_(indexes_.names) {}

  Status Add(std::string_view row, RowEncoder& encoder) {
    row_ = row;
    STELE_ASSIGN_OR_RETURN(
        const size_t cells,
        encoder.Write(group_, [this](std::string_view piece) { return AddPiece(piece); }));
    out_.cells += cells;
    return {};
  }

  Status Finish(const KeyRange& rows) {
    if (!writer_) return {};
    STELE_RETURN_IF_ERROR(writer_->Finish());
    tree_shares_.Charge(writer_->bytes() - charged_bytes_, out_.slices);
    out_.files.push_back({id_, order_.terms.schema.groups[group_].id, writer_->bytes(), rows});
    return {};
  }

 private:
  struct Debt {
    size_t slice;
    uint64_t piece_bytes;
  };

  Status AddPiece(std::string_view piece) {
    if (!writer_) Open();
    const size_t slice = out_.slices.size() - 1;
    if (debts_.empty() || debts_.back().slice != slice) debts_.push_back({slice, 0});
    debts_.back().piece_bytes += piece.size();
    tree_shares_.Add(slice, piece);
    return writer_->Add(row_, piece);
  }

  void Open() {
    std::unique_ptr<ObjectWriter> object = std::make_unique<Discard>();
    if (order_.service != nullptr) {
      std::random_device random;
      id_ = std::uniform_int_distribution<uint64_t>(1)(random);
      object = std::make_unique<FileUpload>(*order_.service, order_.import, id_);
    }
    writer_ = std::make_unique<CellFileWriter>(
        std::move(object), order_.terms.schema.groups[group_], nullptr, indexes_);
    writer_->ObserveBlocks(
        [this](uint64_t piece_bytes, uint64_t end) { Charge(piece_bytes, end); });
  }

  // Shares out a block among the slices whose pieces it holds.
  void Charge(uint64_t piece_bytes, uint64_t end) {
    while (piece_bytes > 0) {
      Debt& debt = debts_.front();
      const uint64_t paid = std::min(piece_bytes, debt.piece_bytes);
      const uint64_t share = (end - charged_bytes_) * paid / piece_bytes;
      out_.slices[debt.slice].weight += share;
      charged_bytes_ += share;
      piece_bytes -= paid;
      debt.piece_bytes -= paid;
      if (debt.piece_bytes == 0) debts_.pop_front();
    }
  }

  const FileOrder& order_;
  const size_t group_;
  WrittenFiles& out_;
  const index::BuildTerms indexes_;
  TreeShares tree_shares_;
  std::string_view row_;
  uint64_t id_ = 0;
  std::unique_ptr<CellFileWriter> writer_;
  std::deque<Debt> debts_;  // For the pieces that are not yet in a stored block.
  uint64_t charged_bytes_ = 0;
};

// Writes the files of one range of rows. For one thread.
class RangeWriter {
 public:
  // `room` is for the indexes of each file.
  RangeWriter(const Sorted& sorted, const FileOrder& order, const index::BuildTerms& room,
              const std::atomic<bool>& stopped)
      : sorted_(sorted), order_(order), room_(room), stopped_(stopped) {}

  Result<WrittenFiles> Write(const KeyRange& rows, std::span<const size_t> groups) {
    passes_ = (groups.size() + kGroupsAtOnce - 1) / kGroupsAtOnce;
    WrittenFiles all;
    while (!groups.empty()) {
      const size_t count = std::min(groups.size(), kGroupsAtOnce);
      STELE_ASSIGN_OR_RETURN(WrittenFiles some, Persist(rows, groups.first(count)));
      groups = groups.subspan(count);
      // Each pass makes the same slices.
      for (size_t i = 0; i < all.slices.size(); ++i) some.slices[i].weight += all.slices[i].weight;
      some.files.insert(some.files.end(), all.files.begin(), all.files.end());
      some.cells += all.cells;
      all = std::move(some);
    }
    Report();
    return all;
  }

 private:
  Result<WrittenFiles> Persist(const KeyRange& rows, std::span<const size_t> groups) {
    const uint64_t read_before = read_bytes_;
    for (int attempt = 1;; ++attempt) {
      Result<WrittenFiles> written = Pass(rows, groups);
      const Code code = written.status().code();
      const bool lost_node = code == Code::kUnavailable || code == Code::kOutcomeUnknown;
      if (!lost_node || attempt == kAttemptsAtFile) return written;
      read_bytes_ = read_before;
    }
  }

  Result<WrittenFiles> Pass(const KeyRange& rows, std::span<const size_t> groups) {
    STELE_ASSIGN_OR_RETURN(const std::unique_ptr<SortedReader> reader, sorted_.Read(rows));
    WrittenFiles out;
    RowEncoder encoder(order_.terms);
    std::deque<GroupFile> files;
    for (const size_t group : groups) files.emplace_back(order_, group, room_, out);
    std::string previous;  // The last row of a slice that has ended.
    uint64_t slice_end = 0;
    while (true) {
      STELE_ASSIGN_OR_RETURN(const std::span<const records::Record> records, reader->NextRow());
      if (records.empty()) break;
      if (stopped_) return Fail(Code::kCancelled, "another file failed");
      const std::string_view row = records.front().row;
      if (read_bytes_ >= slice_end) {
        out.slices.push_back(
            {out.slices.empty() ? rows.start : std::string(CutBetween(previous, row))});
        out.slice_rows.push_back(0);
        slice_end = read_bytes_ + (kSliceBytes + out.slices.back().row.size()) *
                                      (sorted_.bytes() + order_.bytes_elsewhere) / kAllSlicesBytes;
      }
      ++out.slice_rows.back();
      STELE_RETURN_IF_ERROR(encoder.Read(records));
      for (GroupFile& file : files) STELE_RETURN_IF_ERROR(file.Add(row, encoder));
      for (const records::Record& record : records) read_bytes_ += row.size() + record.cells.size();
      if (read_bytes_ >= slice_end) previous = row;
      if (read_bytes_ >= reported_bytes_ * passes_ + kBytesBetweenReports) Report();
    }
    for (GroupFile& file : files) STELE_RETURN_IF_ERROR(file.Finish(rows));
    return out;
  }

  // What is done again after a failure is not reported again.
  void Report() {
    const uint64_t done = read_bytes_ / std::max<size_t>(passes_, 1);
    order_.written_bytes += done - std::exchange(reported_bytes_, done);
  }

  const Sorted& sorted_;
  const FileOrder& order_;
  const index::BuildTerms& room_;
  const std::atomic<bool>& stopped_;
  size_t passes_ = 0;
  uint64_t read_bytes_ = 0;  // In all passes.
  uint64_t reported_bytes_ = 0;
};

// As indexes in the schema.
std::vector<size_t> GroupsToWrite(const FileOrder& order) {
  const TableSchema& schema = order.terms.schema;
  std::set<std::string_view> used;
  for (const Family& family : schema.families) {
    if (order.terms.deletes_rows || order.families.contains(family.name)) used.insert(family.group);
  }
  std::vector<size_t> groups;
  for (size_t i = 0; i < schema.groups.size(); ++i) {
    if (used.contains(schema.groups[i].name)) groups.push_back(i);
  }
  return groups;
}

// How many threads it is worth cutting files for, beyond the `tablets`.
size_t ThreadsToFeed(const Sorted& sorted, size_t tablets, bool has_indexes) {
  if (!has_indexes) return sorted.bytes() / kMinBytesForThread;
  // Each thread but one may add a file.
  return std::min(sorted.bytes() / kMinIndexedBytesForThread,
                  MostIndexedFiles(tablets, sorted.stored_bytes()) - tablets + 1);
}

// Adds the cuts that would give each thread the same share, but for those that are nearly there.
std::vector<KeyRange> FileRanges(const Sorted& sorted, std::span<const std::string> asked,
                                 size_t threads, size_t groups) {
  const std::span<const KeySample::Key> keys = sorted.sample().keys;
  const size_t max_files = kMaxImportFiles / std::max<size_t>(groups, 1);
  threads = std::min(threads, max_files / 2);
  const size_t step = asked.size() / (max_files - threads) + 1;
  std::vector<std::string> cuts;
  for (size_t i = step - 1; i < asked.size(); i += step) cuts.push_back(asked[i]);

  const uint64_t sliver_bytes = TotalWeight(keys) / threads / 16;
  for (std::string& cut : EvenCuts(keys, threads)) {
    const auto next = std::ranges::upper_bound(cuts, cut);
    const KeyRange before{next == cuts.begin() ? "" : *std::prev(next), cut};
    const KeyRange after{cut, next == cuts.end() ? "" : *next};
    if (std::min(TotalWeight(KeysWithin(keys, before)), TotalWeight(KeysWithin(keys, after))) >
        sliver_bytes) {
      cuts.insert(next, std::move(cut));
    }
  }
  return RangesBetween(cuts);
}

}  // namespace

void WrittenFiles::Append(WrittenFiles later) {
  std::ranges::move(later.files, std::back_inserter(files));
  std::ranges::move(later.slices, std::back_inserter(slices));
  std::ranges::move(later.slice_rows, std::back_inserter(slice_rows));
  cells += later.cells;
}

std::vector<Family> IndexedFamilies(const TableSchema& schema) {
  std::vector<Family> indexed;
  std::ranges::copy_if(schema.families, std::back_inserter(indexed), [](const Family& family) {
    return family.value_index || family.qualifier_index || family.spatial_index;
  });
  return indexed;
}

size_t MostIndexedFiles(size_t tablets, uint64_t stored_bytes) {
  return std::max(tablets * kIndexedFilesPerTablet, stored_bytes / kBigFileBytes);
}

Result<WrittenFiles> WriteFiles(const Sorted& sorted, std::span<const std::string> cuts,
                                const FileOrder& order) {
  const std::vector<size_t> groups = GroupsToWrite(order);
  const size_t threads = std::clamp(order.threads, 1U, sorted.threads());
  const auto indexed = static_cast<size_t>(std::ranges::count_if(
      groups, [&order](size_t group) { return !IndexesOf(order, group).empty(); }));
  const size_t fed = ThreadsToFeed(sorted, cuts.size() + 1, indexed > 0);
  const std::vector<KeyRange> ranges =
      FileRanges(sorted, cuts, std::clamp<size_t>(fed, 1, threads), groups.size());
  // A builder's arrays take twice their size while they grow.
  index::BuildTerms room = sorted.RoomForIndexes();
  const size_t builders =
      std::min(threads, ranges.size()) * std::clamp<size_t>(indexed, 1, kGroupsAtOnce);
  room.memory_bytes = std::max(room.memory_bytes / builders / 2, kMinIndexSortBytes);

  // The biggest go first, so that the threads end together.
  std::vector<std::pair<uint64_t, size_t>> queue;
  queue.reserve(ranges.size());
  for (const KeyRange& rows : ranges) {
    queue.emplace_back(TotalWeight(KeysWithin(sorted.sample().keys, rows)), queue.size());
  }
  std::ranges::sort(queue, std::greater());

  std::vector<WrittenFiles> parts(ranges.size());
  std::atomic<bool> stopped = false;
  STELE_RETURN_IF_ERROR(TryInParallel(queue.size(), threads, [&](size_t turn) {
    if (stopped) return Status();
    const size_t index = queue[turn].second;
    Result<WrittenFiles> part =
        RangeWriter(sorted, order, room, stopped).Write(ranges[index], groups);
    if (!part.ok()) return stopped.exchange(true) ? Status() : part.status();
    parts[index] = std::move(*part);
    return Status();
  }));

  WrittenFiles all;
  for (WrittenFiles& part : parts) all.Append(std::move(part));
  return all;
}

}  // namespace stele::bulk
