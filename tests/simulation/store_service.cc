#include "simulation/store_service.h"

#include "base/errors.h"
#include "sharedstore/retry.h"
#include "simulation/report.h"
#include "simulation/traps.h"

namespace stele::sim {
namespace {

constexpr std::string_view kMissing = "there is no such object";

}  // namespace

class StoreService::Client final : public SharedStore {
 public:
  Client(StoreService& service, const Endpoint& from)
      : SharedStore(service.endpoint.name), service_(service), from_(from) {}

  Result<std::unique_ptr<ObjectReader>> Open(const std::string& name) override;
  Result<std::unique_ptr<ObjectWriter>> Create(const std::string& name) override;

  // Each page is read at another moment.
  Result<std::vector<ObjectInfo>> List(const std::string& prefix) override {
    std::vector<ObjectInfo> listed;
    const size_t limit = service_.habits_.names_per_page;
    while (true) {
      const std::string after = listed.empty() ? prefix : listed.back().name;
      const auto read_page = [&objects = service_.objects_, prefix, after, limit] {
        std::vector<ObjectInfo> page;
        for (auto next = objects.upper_bound(after);
             next != objects.end() && next->first.starts_with(prefix) && page.size() < limit;
             ++next) {
          page.push_back({next->first, next->second.size()});
        }
        return Result<std::vector<ObjectInfo>>(std::move(page));
      };
      STELE_ASSIGN_OR_RETURN(const std::vector<ObjectInfo> page, Repeat(read_page));
      listed.insert(listed.end(), page.begin(), page.end());
      if (page.size() < limit) return listed;
    }
  }

  Status Delete(const std::string& name) override {
    return Repeat([&service = service_, &from = from_, name] {
      if (service.objects_.erase(name) == 0) return Status();
      SIM_TRACE("{} deletes {}", from.name, name);
      service.on_delete(from.name, name);
      return Status();
    });
  }

  Status PutUnlessPresent(const std::string& name, std::string_view bytes) override {
    return Repeat([&service = service_, &from = from_, name,
                   copy = std::make_shared<const std::string>(bytes)] {
      return service.Put(from.name, name, *copy);
    });
  }

  Result<Buffer> ReadUpTo(const std::string& name, uint64_t offset, size_t length) override {
    return Repeat([&service = service_, name, offset, length]() -> Result<Buffer> {
      STELE_ASSIGN_OR_RETURN(const std::string_view bytes, service.Find(name));
      Buffer part;
      part.Append(bytes.substr(std::min(offset, bytes.size()), length));
      return part;
    });
  }

 private:
  template <typename Serve>
  auto Repeat(const Serve& serve) -> decltype(serve()) {
    const StoreHabits& habits = service_.habits_;
    return Retry(habits.patience, [&] {
      return Repeatable(Ask(from_, service_.endpoint, habits.attempt_time, serve));
    });
  }

  StoreService& service_;
  const Endpoint& from_;
};

class StoreService::Reader final : public ObjectReader {
 public:
  Reader(Client& client, std::string name, uint64_t size)
      : client_(client), name_(std::move(name)), size_(size) {}

  uint64_t size() const override { return size_; }

  Result<std::string_view> Read(uint64_t offset, size_t length, Buffer& scratch) const override {
    STELE_ASSIGN_OR_RETURN(scratch, client_.ReadUpTo(name_, offset, length));
    if (scratch.size() != length) return TooShort(name_, offset, length);
    return scratch.view();
  }

 private:
  Client& client_;
  const std::string name_;
  const uint64_t size_;
};

class StoreService::Writer final : public ObjectWriter {
 public:
  Writer(Client& client, std::string name) : client_(client), name_(std::move(name)) {}

  Status Append(std::string_view bytes) override {
    bytes_ += bytes;
    return {};
  }

  Status Finish() override {
    STELE_RETURN_IF_ERROR(ReachFailurePoint(FailurePoint::kFileWrite));
    // A refusal answers a repeat of this very request.
    const Status put = client_.PutUnlessPresent(name_, bytes_);
    if (put.code() != Code::kAlreadyExists) STELE_RETURN_IF_ERROR(put);
    return ReachFailurePoint(FailurePoint::kFileSync);
  }

 private:
  Client& client_;
  const std::string name_;
  std::string bytes_;
};

Result<std::unique_ptr<ObjectReader>> StoreService::Client::Open(const std::string& name) {
  const auto measure = [&service = service_, name]() -> Result<uint64_t> {
    STELE_ASSIGN_OR_RETURN(const std::string_view bytes, service.Find(name));
    return bytes.size();
  };
  STELE_ASSIGN_OR_RETURN(const uint64_t size, Repeat(measure));
  return std::make_unique<Reader>(*this, name, size);
}

Result<std::unique_ptr<ObjectWriter>> StoreService::Client::Create(const std::string& name) {
  if (service_.objects_.contains(name)) FailRun(fmt::format("{} is created twice", name));
  return std::make_unique<Writer>(*this, name);
}

std::unique_ptr<SharedStore> StoreService::Connect(const Endpoint& from) {
  return std::make_unique<Client>(*this, from);
}

Status StoreService::Put(const std::string& sender, const std::string& name,
                         const std::string& bytes) {
  const auto [object, is_new] = objects_.try_emplace(name, bytes);
  SIM_TRACE("{} {} {}{}", sender, is_new ? "puts" : "cannot put", name,
            IsSeal(bytes) ? ", a seal" : "");
  if (is_new) return {};
  if (IsSeal(object->second) && !IsSeal(bytes)) {
    Count("writes that met a seal");
    if (ignores_seals) return {};
  }
  return Fail(Code::kAlreadyExists, "{} exists", name);
}

Result<std::string_view> StoreService::Find(const std::string& name) const {
  const auto found = objects_.find(name);
  if (found == objects_.end()) return Fail(Code::kNotFound, "cannot read {}: {}", name, kMissing);
  return std::string_view(found->second);
}

bool IsSeal(std::string_view bytes) { return bytes.starts_with("stelesel"); }

bool IsAboutMissingObject(std::string_view message) {
  return message.find(kMissing) != std::string_view::npos ||
         message.find(" is missing") != std::string_view::npos;
}

}  // namespace stele::sim
