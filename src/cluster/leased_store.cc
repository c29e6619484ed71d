#include "cluster/leased_store.h"

namespace stele {
namespace {

struct Judge {
  const Lease& lease;
  std::function<Status(const Status&)> judge;

  Status Of(const Status& outcome) const {
    if (outcome.ok()) return {};
    STELE_RETURN_IF_ERROR(lease.Check());
    return judge(outcome);
  }
};

class Reader final : public ObjectReader {
 public:
  Reader(std::unique_ptr<ObjectReader> object, const Judge& judge)
      : object_(std::move(object)), judge_(judge) {}

  uint64_t size() const override { return object_->size(); }
  Result<std::string_view> Read(uint64_t offset, size_t length, Buffer& scratch) const override {
    Result<std::string_view> bytes = object_->Read(offset, length, scratch);
    return bytes.ok() ? bytes : judge_.Of(bytes.status());
  }
  bool is_read_ahead() const override { return object_->is_read_ahead(); }

 private:
  const std::unique_ptr<ObjectReader> object_;
  const Judge& judge_;
};

class Writer final : public ObjectWriter {
 public:
  Writer(std::unique_ptr<ObjectWriter> object, const Judge& judge)
      : object_(std::move(object)), judge_(judge) {}

  Status Append(std::string_view bytes) override {
    STELE_RETURN_IF_ERROR(judge_.lease.CheckNotEnded());
    return judge_.Of(object_->Append(bytes));
  }
  Status Finish() override {
    STELE_RETURN_IF_ERROR(judge_.lease.CheckNotEnded());
    return judge_.Of(object_->Finish());
  }

 private:
  const std::unique_ptr<ObjectWriter> object_;
  const Judge& judge_;
};

class LeasedStore final : public Store {
 public:
  LeasedStore(Store& store, Judge judge) : store_(store), judge_(std::move(judge)) {}

  Result<std::unique_ptr<ObjectReader>> Open(const std::string& name) override {
    STELE_RETURN_IF_ERROR(judge_.lease.CheckNotEnded());
    auto object = store_.Open(name);
    STELE_RETURN_IF_ERROR(judge_.Of(object.status()));
    return std::make_unique<Reader>(std::move(*object), judge_);
  }
  Result<std::unique_ptr<ObjectWriter>> Create(const std::string& name) override {
    STELE_RETURN_IF_ERROR(judge_.lease.CheckNotEnded());
    auto object = store_.Create(name);
    STELE_RETURN_IF_ERROR(judge_.Of(object.status()));
    return std::make_unique<Writer>(std::move(*object), judge_);
  }
  Result<std::vector<ObjectInfo>> List(const std::string& prefix) override {
    return store_.List(prefix);
  }
  Status Delete(const std::string& name) override {
    STELE_RETURN_IF_ERROR(judge_.lease.CheckNotEnded());
    return store_.Delete(name);
  }

 private:
  Store& store_;
  const Judge judge_;
};

}  // namespace

std::unique_ptr<Store> NewLeasedStore(Store& store, const Lease& lease,
                                      std::function<Status(const Status&)> judge) {
  return std::make_unique<LeasedStore>(store, Judge{lease, std::move(judge)});
}

}  // namespace stele
