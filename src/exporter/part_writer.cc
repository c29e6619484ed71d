// A worker borrows a part's scan just long enough to copy a block of rows, and formats them while
// the next worker reads on. So even one tablet keeps all the threads busy.
#include "exporter/part_writer.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "base/errors.h"

namespace stele::exporter {
namespace {

constexpr size_t kBlockBytes = size_t{1} << 20;
constexpr size_t kBlocksPerPart = 14;
// A part that cannot be written yet is scanned only if its blocks should hold all of it. A scan
// that stood still for long would expire.
constexpr uint64_t kEarlyPartBytes = uint64_t{4} << 20;

struct Lane {
  size_t part = 0;
  std::optional<Scanner> scanner;  // For the worker that set `is_reading`.
  bool is_reading = false;
  bool is_read = false;
  bool has_begun = false;
  std::string open_row;                           // The scan may have more of this one.
  std::deque<std::optional<std::string>> blocks;  // Empty while a worker makes one.
};

class PartWriter {
 public:
  PartWriter(const PartJob& job, Destination& destination, ExportProgress& progress)
      : job_(job), destination_(destination), progress_(progress) {
    for (const Part& part : job.parts) total_bytes_ += part.stored_bytes + 1;
  }

  Status Run() {
    std::vector<std::jthread> workers;
    while (workers.size() < job_.threads) workers.emplace_back([this] { Work(); });
    std::unique_lock lock(mutex_);
    Stop(WriteAll(lock));
    return outcome_.value_or(Status());
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  void Stop(Status status) {
    if (!outcome_) outcome_ = std::move(status);
    can_read_.notify_all();
    can_write_.notify_one();
  }

  // Only this adds lanes, and removes lanes and blocks.
  Status WriteAll(Lock& lock) {
    for (size_t next_part = 0; !outcome_;) {
      while (lanes_.size() <= job_.threads && next_part < job_.parts.size()) {
        lanes_.push_back({.part = next_part++});
      }
      if (lanes_.empty()) break;
      can_read_.notify_all();
      const auto lane = LaneToWrite();
      if (lane == lanes_.end()) {
        can_write_.wait(lock);
        continue;
      }
      const size_t part = lane->part;
      const std::string block = std::move(lane->blocks.front()).value_or("");
      lane->blocks.pop_front();
      const bool is_last = lane->is_read && lane->blocks.empty();
      if (is_last) lanes_.erase(lane);
      lock.unlock();
      const Status status = Write(part, block, is_last);
      lock.lock();
      STELE_RETURN_IF_ERROR(status);
    }
    return {};
  }

  std::list<Lane>::iterator LaneToWrite() {
    const auto is_ready = [](const Lane& lane) { return !lane.blocks.empty() && lane.blocks[0]; };
    if (destination_.separates_parts()) return std::ranges::find_if(lanes_, is_ready);
    return is_ready(lanes_.front()) ? lanes_.begin() : lanes_.end();
  }

  Status Write(size_t part, std::string_view block, bool is_last) {
    STELE_RETURN_IF_ERROR(destination_.Write(part, block));
    progress_.written_bytes += block.size();
    if (!is_last) return {};
    done_bytes_ += job_.parts[part].stored_bytes + 1;
    progress_.fraction = static_cast<double>(done_bytes_) / static_cast<double>(total_bytes_);
    return destination_.EndPart(part);
  }

  Lane* LaneToRead() {
    bool is_due = true;
    for (Lane& lane : lanes_) {
      const size_t room = kBlocksPerPart + (&lane == &lanes_.front() ? 2 * job_.threads : 0);
      if (!lane.is_reading && !lane.is_read && lane.blocks.size() < room &&
          (is_due || job_.parts[lane.part].stored_bytes <= kEarlyPartBytes)) {
        return &lane;
      }
      is_due = is_due && (lane.is_read || destination_.separates_parts());
    }
    return nullptr;
  }

  void Work() {
    Lock lock(mutex_);
    while (!outcome_) {
      if (Lane* const lane = LaneToRead()) {
        if (Status status = MakeBlock(*lane, lock); !status.ok()) Stop(std::move(status));
      } else {
        can_read_.wait(lock);
      }
    }
  }

  Status MakeBlock(Lane& lane, Lock& lock) {
    lane.is_reading = true;
    std::optional<std::string>& block = lane.blocks.emplace_back();
    const bool is_first = !std::exchange(lane.has_begun, true);
    const bool starts_file = is_first && (lane.part == 0 || destination_.separates_parts());
    lock.unlock();
    if (is_first) {
      ScanSpec spec = job_.spec;
      spec.ranges = {job_.parts[lane.part].rows};
      lane.scanner.emplace(job_.table.Scan(std::move(spec)));
    }
    Result<std::vector<Row>> rows = ReadRows(lane);
    lock.lock();
    STELE_RETURN_IF_ERROR(rows.status());
    lane.is_reading = false;
    lane.is_read = !lane.scanner;
    can_read_.notify_all();
    lock.unlock();
    Result<std::string> text = Format(std::move(*rows), starts_file);
    lock.lock();
    STELE_ASSIGN_OR_RETURN(block, std::move(text));
    can_write_.notify_one();
    return {};
  }

  // Drops the scanner at its end.
  Result<std::vector<Row>> ReadRows(Lane& lane) {
    std::vector<Row> rows;
    uint64_t count = 0;
    for (size_t bytes = 0; lane.scanner && bytes < kBlockBytes;) {
      const Result<Row>* const next = lane.scanner->Next();
      if (next == nullptr) {
        lane.scanner.reset();
        break;
      }
      STELE_RETURN_IF_ERROR(next->status());
      const Row& row = rows.emplace_back(**next);
      count += row.key() == lane.open_row ? 0 : 1;
      lane.open_row = row.partial() ? row.key() : "";
      bytes += sizeof row + job_.format.TextBytes(row);
    }
    progress_.rows += count;
    return rows;
  }

  Result<std::string> Format(std::vector<Row> rows, bool starts_file) const {
    std::string text = starts_file ? job_.format.Header() : "";
    text.reserve(text.size() + (rows.empty() ? 0 : kBlockBytes));
    STELE_RETURN_IF_ERROR(job_.format.Append(rows, text));
    rows.clear();
    return Pack(std::move(text), job_.packing);
  }

  const PartJob& job_;
  Destination& destination_;
  ExportProgress& progress_;
  uint64_t total_bytes_ = 0;
  uint64_t done_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable can_read_;
  std::condition_variable can_write_;
  std::list<Lane> lanes_;  // In order of part.
  std::optional<Status> outcome_;
};

}  // namespace

Status WriteParts(const PartJob& job, Destination& destination, ExportProgress& progress) {
  return PartWriter(job, destination, progress).Run();
}

}  // namespace stele::exporter
