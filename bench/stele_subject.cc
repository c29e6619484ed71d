// Stele through its public API: in this process, or behind a server.
#include <future>
#include <iostream>
#include <stdexcept>
#include <utility>
#include <vector>

#include "client/local_backend.h"
#include "engine/directory.h"
#include "frame_client.h"
#include "row_tally.h"
#include "stele/stele.h"
#include "subject.h"

namespace stele::bench {
namespace {

constexpr std::string_view kTable = "/bench";
constexpr std::string_view kFamily = "f";
// Room in the budget for the buffers that RocksDB does not count.
constexpr uint64_t kBufferBytes = uint64_t{64} << 20;

Options Matched(const Settings& settings) {
  return {.memory_bytes = settings.cache_bytes + settings.memtable_bytes + kBufferBytes,
          .memtable_bytes = settings.memtable_bytes,
          .cache_bytes = settings.cache_bytes,
          .flush_bytes = settings.memtable_bytes / 2,
          .compaction_bytes_per_second = 0,
          .background_threads = kBackgroundThreads,
          .direct_io = settings.direct_io};
}

Table OpenOrCreateTable(const Database& database) {
  Result<Table> table = database.OpenTable(kTable);
  if (table.status().code() != Code::kNotFound) return *std::move(table);
  return *database.CreateTable(
      kTable, {.families = {{.name = std::string(kFamily), .retention = Retention::MaxVersions(1)}},
               .groups = {{.name = std::string(kDefaultGroup),
                           .block_bytes = kBlockBytes,
                           .codec = Codec::kLz4,
                           .bloom = BloomKind::kRow,
                           .bloom_bits_per_key = kBloomBitsPerKey}}});
}

// All that does not depend on where the engine runs.
class Stele : public Subject {
 public:
  Stele(const Database& database, bool direct_io)
      : table_(OpenOrCreateTable(database)),
        writer_(table_.NewWriter({.durability = Durability::kOs, .batch_bytes = kBatchBytes})),
        direct_io_(direct_io) {}

  void Insert(const Record& record) override {
    table_.Apply(MutationOf(record), {Durability::kOs}).status().OrThrow();
  }
  void InsertBatched(const Record& record) override { writer_.Add(MutationOf(record)).OrThrow(); }
  void Update(const Key& key, size_t column, const Value& value, bool sync) override {
    mutation_.Reset(key).Put(kFamily, kQualifiers[column], value);
    table_.Apply(mutation_, {sync ? Durability::kSync : Durability::kOs}).status().OrThrow();
  }
  void Settle() override {
    writer_.Flush().OrThrow();
    table_.Flush().OrThrow();
  }

  void Read(const Key& key, Tally& tally) override {
    const Result<Row> row = table_.Get(key, whole_row_);
    TallyRow(*row, tally);
  }
  void Scan(const Key& start, const Key& end, Tally& tally) override {
    ScanSpec spec;
    spec.ranges.push_back({std::string(start), std::string(end)});
    Drain(std::move(spec), tally);
  }
  void ScanAll(Tally& tally) override { Drain({.fill_cache = !direct_io_}, tally); }

  uint64_t StoredBytes() override {
    uint64_t bytes = 0;
    for (const TabletInfo& tablet : *table_.Tablets()) bytes += tablet.bytes;
    return bytes;
  }

 protected:
  const Table table_;
  const ScanSpec whole_row_;

 private:
  const Mutation& MutationOf(const Record& record) {
    mutation_.Reset(record.key);
    for (size_t column = 0; column < kQualifiers.size(); ++column) {
      mutation_.Put(kFamily, kQualifiers[column], record.values[column]);
    }
    return mutation_;
  }
  void Drain(ScanSpec spec, Tally& tally) {
    for (const Result<Row>& row : table_.Scan(std::move(spec))) TallyRow(*row, tally);
  }

  BufferedWriter writer_;
  Mutation mutation_{""};
  bool direct_io_;
};

// The public API cannot wait for compactions, so this opens the directory as Open does, and keeps
// hold of the engine.
class Embedded final : public Stele {
 public:
  Embedded(const std::shared_ptr<Directory>& directory, const Options& options)
      : Stele(Database(NewLocalBackend(directory->engine().data(), directory->engine(),
                                       options.timeout, directory)),
              options.direct_io),
        engine_(directory->engine()) {}

  void Settle() override {
    Stele::Settle();
    engine_.Settle().OrThrow();
  }

 private:
  Engine& engine_;
};

// Its Settle only flushes: whoever runs the server has to watch it come to rest.
class Connected final : public Stele {
 public:
  explicit Connected(const std::string& port)
      : Stele(*Connect("127.0.0.1:" + port), /*direct_io=*/false),
        frames_(static_cast<uint16_t>(std::stoi(port)), kTable) {}

  void ReadAsync(std::span<const Key> keys, Tally& tally) override {
    for (const Key& key : keys) replies_.push_back(table_.GetAsync(key, whole_row_));
    for (auto& reply : replies_) TallyRow(*reply.get(), tally);
    replies_.clear();
  }
  void ReadInOneWrite(std::span<const Key> keys, Tally& tally) override {
    frames_.Read(keys, tally);
  }

 private:
  FrameClient frames_;
  std::vector<std::future<Result<Row>>> replies_;
};

}  // namespace

std::unique_ptr<Subject> OpenSubject(const Settings& settings) {
  if (settings.engine == "stele-server") return std::make_unique<Connected>(settings.location);
  if (settings.engine != "stele") throw std::runtime_error("not one of stele and stele-server");
  const Options options = Matched(settings);
  const auto warn = [](std::string_view warning) { std::cerr << warning << '\n'; };
  return std::make_unique<Embedded>(*Directory::Open(settings.location, options, warn), options);
}

}  // namespace stele::bench
