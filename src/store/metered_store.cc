#include "store/metered_store.h"

#include "metrics/meters.h"

namespace stele {
namespace {

using metrics::Meters;
using metrics::Timed;
using metrics::Work;

class MeteredReader final : public ObjectReader {
 public:
  MeteredReader(std::unique_ptr<ObjectReader> reader, Meters& meters)
      : reader_(std::move(reader)), meters_(meters) {}

  uint64_t size() const override { return reader_->size(); }
  Result<std::string_view> Read(uint64_t offset, size_t length, Buffer& scratch) const override {
    auto bytes =
        Timed(&meters_, Work::kStoreRead, [&] { return reader_->Read(offset, length, scratch); });
    if (bytes.ok()) meters_.Of(Work::kStoreRead).bytes.Add(length);
    return bytes;
  }
  std::optional<std::string_view> ReadAtOnce(uint64_t offset, size_t length,
                                             Buffer& scratch) const override {
    const Instant start = meters_.clock().Now();
    const auto bytes = reader_->ReadAtOnce(offset, length, scratch);
    if (!bytes) return bytes;
    meters_.Of(Work::kStoreRead).times.Record(meters_.clock().Now() - start);
    meters_.Of(Work::kStoreRead).bytes.Add(length);
    return bytes;
  }
  bool is_read_ahead() const override { return reader_->is_read_ahead(); }

 private:
  const std::unique_ptr<ObjectReader> reader_;
  Meters& meters_;
};

// An object is one request, which takes as long as finishing it does.
class MeteredWriter final : public ObjectWriter {
 public:
  MeteredWriter(std::unique_ptr<ObjectWriter> writer, Meters& meters)
      : writer_(std::move(writer)), meters_(meters) {}

  Status Append(std::string_view bytes) override {
    Status status = writer_->Append(bytes);
    if (status.ok()) {
      meters_.Of(Work::kStoreWrite).bytes.Add(bytes.size());
    } else {
      meters_.Of(Work::kStoreWrite).failures.Add();
    }
    return status;
  }
  Status Finish() override {
    return Timed(&meters_, Work::kStoreWrite, [this] { return writer_->Finish(); });
  }

 private:
  const std::unique_ptr<ObjectWriter> writer_;
  Meters& meters_;
};

class MeteredStore final : public Store {
 public:
  MeteredStore(Store& store, Meters& meters) : store_(store), meters_(meters) {}

  Result<std::unique_ptr<ObjectReader>> Open(const std::string& name) override {
    STELE_ASSIGN_OR_RETURN(auto reader,
                           Timed(&meters_, Work::kStoreOpen, [&] { return store_.Open(name); }));
    return std::make_unique<MeteredReader>(std::move(reader), meters_);
  }
  Result<std::unique_ptr<ObjectWriter>> Create(const std::string& name) override {
    auto writer = store_.Create(name);
    if (writer.ok()) return std::make_unique<MeteredWriter>(std::move(*writer), meters_);
    meters_.Of(Work::kStoreWrite).failures.Add();
    return writer;
  }
  Result<std::vector<ObjectInfo>> List(const std::string& prefix) override {
    return Timed(&meters_, Work::kStoreList, [&] { return store_.List(prefix); });
  }
  Status Delete(const std::string& name) override {
    return Timed(&meters_, Work::kStoreDelete, [&] { return store_.Delete(name); });
  }

 private:
  Store& store_;
  Meters& meters_;
};

}  // namespace

std::unique_ptr<Store> NewMeteredStore(Store& store, Meters& meters) {
  return std::make_unique<MeteredStore>(store, meters);
}

}  // namespace stele
