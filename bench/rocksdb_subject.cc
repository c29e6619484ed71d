// RocksDB, holding rows in two ways: a key for each cell, and a row packed in one value.
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/perf_level.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>

#include <stdexcept>

#include "subject.h"

namespace stele::bench {
namespace {

void Check(const rocksdb::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

rocksdb::Slice AsSlice(std::string_view bytes) { return bytes; }

rocksdb::Options Tuned(const Settings& settings, bool packed, rocksdb::CompactionStyle style) {
  rocksdb::Options options;
  options.create_if_missing = true;
  options.compaction_style = style;
  options.compression = rocksdb::kLZ4Compression;
  options.max_background_jobs = kBackgroundThreads;
  // These speed up a load through the page cache, and slow one that waits for the disk.
  if (!settings.direct_io) {
    options.compression_opts.parallel_threads = kBackgroundThreads;
    options.max_subcompactions = kBackgroundThreads;
  }
  options.write_buffer_size = settings.memtable_bytes / 2;
  options.max_write_buffer_number = 2;
  options.use_direct_reads = settings.direct_io;
  options.use_direct_io_for_flush_and_compaction = settings.direct_io;
  // A sync of a reused log has no metadata to write.
  options.recycle_log_file_num = 2;
  // With one writer, the skip list resumes from the last insert, as suits a row's cells.
  options.allow_concurrent_memtable_write = false;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  // A Get that reaches the last level always finds its row there, so needs no filter. A seek
  // visits every level, and does.
  options.optimize_filters_for_hits = packed;

  rocksdb::BlockBasedTableOptions table;
  table.block_size = kBlockBytes;
  table.block_cache = rocksdb::HyperClockCacheOptions(settings.cache_bytes).MakeSharedCache();
  table.cache_index_and_filter_blocks = true;
  table.metadata_cache_options.unpartitioned_pinning = rocksdb::PinningTier::kAll;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(kBloomBitsPerKey));
  table.whole_key_filtering = packed;
  if (packed) {
    options.memtable_whole_key_filtering = true;
    table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;
    table.block_restart_interval = 1;
  } else {
    options.prefix_extractor.reset(rocksdb::NewFixedPrefixTransform(kKeyBytes));
  }
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

// All that does not depend on how a row is laid out.
class Rocks : public Subject {
 public:
  Rocks(const Settings& settings, bool packed, rocksdb::CompactionStyle style)
      : direct_io_(settings.direct_io) {
    rocksdb::SetPerfLevel(rocksdb::PerfLevel::kDisable);
    Check(rocksdb::DB::Open(Tuned(settings, packed, style), settings.location, &db_));
  }

  void Insert(const Record& record) override {
    Add(record);
    Commit(/*sync=*/false);
  }
  void InsertBatched(const Record& record) override {
    Add(record);
    if (batch_.GetDataSize() >= kBatchBytes) Commit(/*sync=*/false);
  }
  void Settle() override {
    Commit(/*sync=*/false);
    Check(db_->Flush({}));
    Check(db_->WaitForCompact({}));
  }

  void Scan(const Key& start, const Key& end, Tally& tally) override {
    if (!range_iterator_) {
      rocksdb::ReadOptions options;
      options.total_order_seek = true;
      options.iterate_upper_bound = &upper_bound_;
      // A short scan in one read, which RocksDB trims to the bound.
      if (direct_io_) options.readahead_size = size_t{64} << 10;
      range_iterator_.reset(db_->NewIterator(options));
    }
    upper_bound_ = AsSlice(end);
    range_iterator_->Seek(AsSlice(start));
    Drain(*range_iterator_, tally);
  }
  void ScanAll(Tally& tally) override {
    rocksdb::ReadOptions options;
    options.total_order_seek = true;
    if (direct_io_) {
      options.fill_cache = false;
      options.readahead_size = size_t{2} << 20;
    }
    const std::unique_ptr<rocksdb::Iterator> iterator(db_->NewIterator(options));
    iterator->SeekToFirst();
    Drain(*iterator, tally);
  }

  uint64_t StoredBytes() override {
    uint64_t bytes = 0;
    db_->GetIntProperty(rocksdb::DB::Properties::kLiveSstFilesSize, &bytes);
    return bytes;
  }

 protected:
  // Puts a row in batch_.
  virtual void Add(const Record& record) = 0;
  // Tallies all that the iterator has left.
  virtual void Drain(rocksdb::Iterator& iterator, Tally& tally) = 0;

  void Commit(bool sync) {
    // An iterator does not see later writes.
    row_iterator_.reset();
    range_iterator_.reset();
    rocksdb::WriteOptions options;
    options.sync = sync;
    Check(db_->Write(options, &batch_));
    batch_.Clear();
  }

  std::unique_ptr<rocksdb::DB> db_;
  rocksdb::WriteBatch batch_;
  std::unique_ptr<rocksdb::Iterator> row_iterator_;

 private:
  bool direct_io_;
  rocksdb::Slice upper_bound_;
  std::unique_ptr<rocksdb::Iterator> range_iterator_;
};

// A key is the row's key followed by the qualifier.
class KeyPerCell final : public Rocks {
 public:
  KeyPerCell(const Settings& settings, rocksdb::CompactionStyle style)
      : Rocks(settings, /*packed=*/false, style) {}

  void Update(const Key& key, size_t column, const Value& value, bool sync) override {
    AddCell(key, column, value);
    Commit(sync);
  }
  void Read(const Key& key, Tally& tally) override {
    if (!row_iterator_) {
      rocksdb::ReadOptions options;
      options.prefix_same_as_start = true;
      row_iterator_.reset(db_->NewIterator(options));
    }
    row_iterator_->Seek(AsSlice(key));
    Drain(*row_iterator_, tally);
  }

 private:
  void AddCell(const Key& key, size_t column, const Value& value) {
    cell_key_.assign(key).append(kQualifiers[column]);
    Check(batch_.Put(cell_key_, AsSlice(value)));
  }
  void Add(const Record& record) override {
    for (size_t column = 0; column < kQualifiers.size(); ++column) {
      AddCell(record.key, column, record.values[column]);
    }
  }
  void Drain(rocksdb::Iterator& iterator, Tally& tally) override {
    Key row{};
    for (; iterator.Valid(); iterator.Next()) {
      const std::string_view key = iterator.key().ToStringView();
      if (!key.starts_with(row)) {
        key.copy(row.data.data(), kKeyBytes);
        tally.AddRow(row);
      }
      tally.AddCell(key.substr(kKeyBytes), iterator.value().ToStringView());
    }
    Check(iterator.status());
  }

  std::string cell_key_;
};

// A value is the row's qualifiers and values in turn, each after a byte of length.
class PackedRow final : public Rocks {
 public:
  PackedRow(const Settings& settings, rocksdb::CompactionStyle style)
      : Rocks(settings, /*packed=*/true, style) {}

  void Update(const Key& key, size_t column, const Value& value, bool sync) override {
    packed_.clear();
    Unpack(Get(key), [&](std::string_view qualifier, std::string_view old) {
      Pack(qualifier, qualifier == kQualifiers[column] ? value : old);
    });
    Check(batch_.Put(AsSlice(key), packed_));
    Commit(sync);
  }
  void Read(const Key& key, Tally& tally) override { TallyRow(key, Get(key), tally); }

 private:
  // The view lasts until the next call.
  std::string_view Get(const Key& key) {
    pinned_.Reset();
    Check(db_->Get(read_options_, db_->DefaultColumnFamily(), AsSlice(key), &pinned_));
    return pinned_.ToStringView();
  }
  void Pack(std::string_view qualifier, std::string_view value) {
    for (const std::string_view field : {qualifier, value}) {
      packed_.push_back(static_cast<char>(field.size()));
      packed_.append(field);
    }
  }
  template <typename Visit>
  static void Unpack(std::string_view packed, Visit visit) {
    const auto take = [&packed] {
      const std::string_view field = packed.substr(1, static_cast<uint8_t>(packed[0]));
      packed.remove_prefix(1 + field.size());
      return field;
    };
    while (!packed.empty()) {
      const std::string_view qualifier = take();
      visit(qualifier, take());
    }
  }
  static void TallyRow(std::string_view key, std::string_view packed, Tally& tally) {
    tally.AddRow(key);
    Unpack(packed, [&](std::string_view qualifier, std::string_view value) {
      tally.AddCell(qualifier, value);
    });
  }

  void Add(const Record& record) override {
    packed_.clear();
    for (size_t column = 0; column < kQualifiers.size(); ++column) {
      Pack(kQualifiers[column], record.values[column]);
    }
    Check(batch_.Put(AsSlice(record.key), packed_));
  }
  void Drain(rocksdb::Iterator& iterator, Tally& tally) override {
    for (; iterator.Valid(); iterator.Next()) {
      TallyRow(iterator.key().ToStringView(), iterator.value().ToStringView(), tally);
    }
    Check(iterator.status());
  }

  rocksdb::ReadOptions read_options_;
  rocksdb::PinnableSlice pinned_;
  std::string packed_;
};

}  // namespace

std::unique_ptr<Subject> OpenSubject(const Settings& settings) {
  for (const auto& [suffix, style] :
       {std::pair("-leveled", rocksdb::kCompactionStyleLevel),
        std::pair("-universal", rocksdb::kCompactionStyleUniversal)}) {
    if (settings.engine == std::string("cells") + suffix) {
      return std::make_unique<KeyPerCell>(settings, style);
    }
    if (settings.engine == std::string("packed") + suffix) {
      return std::make_unique<PackedRow>(settings, style);
    }
  }
  throw std::runtime_error("not one of (cells|packed)-(leveled|universal)");
}

}  // namespace stele::bench
