#include "rpc/fake_service.h"

#include <algorithm>
#include <charconv>

#include "base/errors.h"
#include "model/piece.h"

namespace stele::test {
namespace {

using Cells = std::vector<std::pair<std::string, std::string>>;

std::string Piece(const Cells& cells) {
  Buffer bytes;
  PieceWriter writer;
  writer.Start(bytes);
  for (const auto& [qualifier, value] : cells) {
    writer.Add({.column = {kFirstUserFamily, qualifier}, .value = value});
  }
  return std::string(writer.Finish(false));
}

struct StoredRow {
  std::string key;
  std::string piece;
  bool partial = false;
};

std::vector<StoredRow> RowsFor(const ScanSpec& spec) {
  std::vector<StoredRow> found;
  uint64_t rows_to_skip = spec.row_offset;
  uint64_t cells_to_skip = spec.cell_offset;
  uint64_t rows = 0;
  uint64_t cells = 0;
  for (int i = 0; i < 100 && (spec.row_limit == 0 || rows < spec.row_limit); ++i) {
    const std::string key = fmt::format("r{}", spec.reversed ? 199 - i : 100 + i);
    const auto holds = [&](const KeyRange& range) { return range.Contains(key); };
    if (!spec.ranges.empty() && std::ranges::none_of(spec.ranges, holds)) continue;
    if (rows_to_skip > 0) {
      --rows_to_skip;
      continue;
    }
    Cells kept;
    for (const char* qualifier : {"a", "b", "c"}) {
      if (cells_to_skip > 0) {
        --cells_to_skip;
      } else if (spec.cell_limit == 0 || cells++ < spec.cell_limit) {
        kept.emplace_back(qualifier, key);
      }
    }
    if (kept.empty()) continue;
    ++rows;
    for (; spec.partial_rows && kept.size() > 1; kept.erase(kept.begin())) {
      found.push_back({key, Piece({kept.front()}), true});
    }
    found.push_back({key, Piece(kept)});
  }
  return found;
}

}  // namespace

class FakeService::Stream final : public RowStream {
 public:
  Stream(FakeService& service, const ScanSpec& spec, ScanMode mode)
      : service_(service), rows_(RowsFor(spec)), mode_(mode) {
    service_.Change([&](State& state) {
      ++state.open_streams;
      state.scans.push_back(spec);
    });
  }
  ~Stream() override {
    service_.Change([](State& state) { --state.open_streams; });
  }

  Status Next(const CallContext& context, RowBatch& batch) override {
    if (context.may_block) STELE_RETURN_IF_ERROR(service_.Block());
    // Like an engine, it learns of the end only when it looks for more.
    batch = {.names = service_.Names(), .last = next_ == rows_.size()};
    for (const size_t end = std::min(next_ + 7, rows_.size()); next_ < end; ++next_) {
      const StoredRow& row = rows_[next_];
      if (mode_ == ScanMode::kCount) {
        ++batch.counted_rows;
      } else {
        batch.rows.push_back({row.key, row.piece, row.partial});
      }
    }
    service_.Change([](State& state) { ++state.batches; });
    return {};
  }

 private:
  FakeService& service_;
  const std::vector<StoredRow> rows_;
  const ScanMode mode_;
  size_t next_ = 0;
};

FakeService::State FakeService::Seen() {
  const std::lock_guard lock(mutex_);
  return state_;
}

void FakeService::Change(const std::function<void(State&)>& change) {
  const std::lock_guard lock(mutex_);
  change(state_);
  changed_.notify_all();
}

bool FakeService::Await(const std::function<bool(const State&)>& condition) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, std::chrono::seconds(60), [&] { return condition(state_); });
}

void FakeService::Release() {
  std::vector<WriteCallback> held;
  Change([&](State& state) {
    state.stalled = false;
    state.hold_writes = false;
    held.swap(state.held);
  });
  for (const WriteCallback& done : held) done(WriteReply());
}

Status FakeService::Block() {
  Change([](State& state) { ++state.blocked; });
  if (Await([](const State& state) { return !state.stalled; })) return {};
  return Fail(Code::kDeadlineExceeded, "the stall never ended");
}

Status FakeService::BlockIfSlow(const CallContext& context, std::string_view key) {
  if (!key.starts_with("slow")) return {};
  return context.may_block ? Block() : WouldBlock();
}

std::shared_ptr<const FamilyNames> FakeService::Names() {
  const std::lock_guard lock(mutex_);
  return std::make_shared<FamilyNames>(
      state_.schema_version,
      FamilyNames::Names{{kFirstUserFamily, fmt::format("f{}", state_.schema_version)}});
}

Status FakeService::Get(const CallContext& context, TableId /*table*/,
                        std::span<const std::string_view> keys, const ScanSpec& /*spec*/,
                        std::span<Row> rows) {
  for (size_t i = 0; i < keys.size(); ++i) {
    STELE_RETURN_IF_ERROR(BlockIfSlow(context, keys[i]));
    size_t bytes = 0;
    std::from_chars(keys[i].begin(), keys[i].end(), bytes);
    const std::string value = bytes > 0 ? std::string(bytes, 'v') : std::string(keys[i]);
    RowAccess::Assign(rows[i], keys[i], keys[i] == "missing" ? "" : Piece({{"q", value}}));
    RowAccess::SetNames(rows[i], Names());
  }
  Change([&](State& state) { state.gets += keys.size(); });
  return {};
}

void FakeService::Prefetch(TableId /*table*/, std::span<const std::string_view> keys) {
  Change([&](State& state) { state.prefetches.emplace_back(keys.begin(), keys.end()); });
}

Result<std::unique_ptr<RowStream>> FakeService::Scan(TableId /*table*/, ScanSpec spec,
                                                     ScanMode mode) {
  return std::make_unique<Stream>(*this, spec, mode);
}

Status FakeService::StartWrite(const CallContext& context, const WriteRequest& request,
                               WriteCallback done) {
  for (const RowWrite& write : request.rows) STELE_RETURN_IF_ERROR(BlockIfSlow(context, write.row));
  Status status;
  bool held = false;
  Change([&](State& state) {
    state.writes.push_back(
        {request.token, request.is_retry, context.priority, request.rows.size()});
    if (!state.write_errors.empty()) {
      status = state.write_errors.front();
      state.write_errors.pop_front();
    } else if (state.hold_writes) {
      state.held.push_back(done);
      held = true;
    }
  });
  if (status.ok() && !held) done(WriteReply());
  return status;
}

}  // namespace stele::test
