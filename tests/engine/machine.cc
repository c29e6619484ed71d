#include "engine/machine.h"

#include <algorithm>
#include <cstdlib>

#include "base/errors.h"
#include "catalog/sqlite_catalog.h"
#include "client/local_backend.h"
#include "master/checker.h"
#include "model/row_access.h"
#include "store/local_store.h"

namespace stele::test {
namespace {

class CountingReader final : public ObjectReader {
 public:
  CountingReader(std::unique_ptr<ObjectReader> inner, StoreReads& reads)
      : inner_(std::move(inner)), reads_(reads) {}

  uint64_t size() const override { return inner_->size(); }
  Result<std::string_view> Read(uint64_t offset, size_t length, Buffer& scratch) const override {
    const uint64_t count = reads_.count.fetch_add(1, std::memory_order_relaxed) + 1;
    if (reads_.meanwhile) reads_.meanwhile();
    if (count == reads_.failing) return Fail(reads_.failure, "a read failed");
    reads_.bytes.fetch_add(length, std::memory_order_relaxed);
    return inner_->Read(offset, length, scratch);
  }

 private:
  const std::unique_ptr<ObjectReader> inner_;
  StoreReads& reads_;
};

class CountingStore final : public Store {
 public:
  CountingStore(std::unique_ptr<Store> inner, StoreReads& reads)
      : inner_(std::move(inner)), reads_(reads) {}

  Result<std::unique_ptr<ObjectReader>> Open(const std::string& name) override {
    STELE_ASSIGN_OR_RETURN(auto reader, inner_->Open(name));
    return std::make_unique<CountingReader>(std::move(reader), reads_);
  }
  Result<std::unique_ptr<ObjectWriter>> Create(const std::string& name) override {
    return inner_->Create(name);
  }
  Result<std::vector<ObjectInfo>> List(const std::string& prefix) override {
    return inner_->List(prefix);
  }
  Status Delete(const std::string& name) override { return inner_->Delete(name); }

 private:
  const std::unique_ptr<Store> inner_;
  StoreReads& reads_;
};

Status Verdict(const CheckReport& report) {
  return report.problems.empty() ? Status() : Corruption("check: {}", report.problems.front());
}

}  // namespace

bool IsFullRun() {
  const char* value = std::getenv("STELE_TEST_FULL");
  return value != nullptr && std::string_view(value) == "1";
}

Machine::Machine(SimFileSystem& disk, MachineOptions options)
    : disk_(disk),
      options_(std::move(options)),
      runtime_{
          options_.real_threads ? static_cast<Clock&>(real_clock_) : manual_clock_,
          options_.real_threads ? static_cast<Executor&>(log_threads_) : manual_executor_,
          options_.real_threads ? static_cast<Executor&>(background_threads_) : manual_executor_,
          failures_, [this](std::string_view message) {
            const std::lock_guard lock(mutex_);
            warnings_.emplace_back(message);
          }} {}

Status Machine::OpenStorage() {
  Close();
  STELE_RETURN_IF_ERROR(MakeDurableDirectory(disk_, "db"));
  STELE_ASSIGN_OR_RETURN(catalog_,
                         OpenSqliteCatalog("/db/catalog.db", failures_, {.vfs = vfs_.name()}));
  STELE_ASSIGN_OR_RETURN(store_, OpenLocalStore(disk_, "db", options_.engine.direct_io, failures_));
  store_ = std::make_unique<CountingStore>(std::move(store_), store_reads_);
  logs_ = NewLocalLogStore(disk_, "db/log", runtime_, options_.log);
  return {};
}

Status Machine::Open() {
  if (is_open()) return {};
  STELE_RETURN_IF_ERROR(OpenStorage());
  STELE_ASSIGN_OR_RETURN(engine_,
                         Engine::Open(runtime_, {*catalog_, *store_, *logs_}, options_.engine));
  database_ = std::make_unique<Database>(
      NewLocalBackend(engine_->data(), *engine_, options_.engine.timeout, nullptr));
  return {};
}

void Machine::Close() {
  database_.reset();
  engine_.reset();
  logs_.reset();
  store_.reset();
  catalog_.reset();
}

void Machine::Crash(Loss loss, uint64_t seed) {
  disk_.Halt();
  Close();
  disk_.Restart(loss, seed);
  TakeWarnings();
}

void Machine::Pass(Duration time) {
  manual_clock_.Advance(time);
  manual_executor_.RunUntilIdle();
}

Result<WriteReply> Machine::Send(std::string_view table, std::span<const Mutation> mutations,
                                 WriteRequest request) {
  STELE_ASSIGN_OR_RETURN(request.table, engine_->FindTable(table));
  std::vector<RowWrite> rows;
  for (const Mutation& mutation : mutations) {
    rows.push_back({mutation.row(), MutationAccess::Operations(mutation)});
  }
  request.rows = rows;
  return engine_->data().Write({.timeout = options_.engine.timeout}, request);
}

Status Machine::Check() {
  STELE_ASSIGN_OR_RETURN(const CheckReport report, engine_->Check());
  return Verdict(report);
}

Status Machine::CheckClosed() {
  STELE_CHECK(!is_open());
  STELE_RETURN_IF_ERROR(OpenStorage());
  RecordStore records(*catalog_);
  const CheckReport report = CheckDatabase(records, *store_, logs_.get());
  Close();
  return Verdict(report);
}

std::vector<std::string> Machine::TakeWarnings() {
  const std::lock_guard lock(mutex_);
  return std::exchange(warnings_, {});
}

std::vector<std::string> Machine::FilesUnder(const std::string& directory) {
  std::vector<std::string> files;
  for (const DirectoryEntry& entry : ListIfPresent(disk_, directory).value()) {
    const std::string path = directory + '/' + entry.name;
    const auto found = entry.is_directory ? FilesUnder(path) : std::vector{path};
    files.insert(files.end(), found.begin(), found.end());
  }
  std::ranges::sort(files);
  return files;
}

uint64_t Machine::BytesOf(const std::vector<std::string>& files) {
  uint64_t bytes = 0;
  for (const std::string& path : files) {
    bytes += disk_.Open(path, OpenMode::kRead, /*direct=*/false).value()->Size().value();
  }
  return bytes;
}

}  // namespace stele::test
