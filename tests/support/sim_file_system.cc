#include "support/sim_file_system.h"

#include <algorithm>
#include <cerrno>
#include <map>
#include <random>
#include <set>
#include <vector>

#include "base/errors.h"

namespace stele::test {
namespace {

Status Refusal(int error, std::string_view verb, const std::string& path) {
  return SystemError(error, fmt::format("cannot {} {}", verb, path));
}

std::string BaseName(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  return std::string(path.substr(path.rfind('/') + 1));
}

}  // namespace

// A file or a directory, as programs see it and as the device holds it.
struct SimFileSystem::Node {
  using Entries = std::map<std::string, std::shared_ptr<Node>>;
  using Copies = std::map<const Node*, std::shared_ptr<Node>>;

  // Happens whole or not at all. A rename has both names.
  struct Change {
    std::string removed;
    std::string added;
    std::shared_ptr<Node> node;

    void ApplyTo(Entries& target) const {
      target.erase(removed);
      if (node) target[added] = node;
    }
  };

  bool is_directory = false;
  std::string bytes;
  std::string durable_bytes;
  std::set<uint64_t> dirty_sectors;
  Entries entries;
  Entries durable_entries;
  std::vector<Change> unsynced_changes;

  void Make(Change change) {
    change.ApplyTo(entries);
    unsynced_changes.push_back(std::move(change));
  }

  void Dirty(uint64_t from, uint64_t to) {
    for (uint64_t at = from; at < to; at += kSectorBytes - at % kSectorBytes) {
      dirty_sectors.insert(at / kSectorBytes);
    }
  }

  void Resize(uint64_t size) {
    Dirty(std::min(size, bytes.size()), std::max(size, bytes.size()));
    bytes.resize(size);
  }

  // Sends to the device the unsynced things for which `chosen` says so, and forgets the rest.
  void Persist(const std::function<bool()>& chosen) {
    if (chosen()) durable_bytes.resize(bytes.size());
    const size_t common = std::min(bytes.size(), durable_bytes.size());
    for (const uint64_t sector : std::exchange(dirty_sectors, {})) {
      const size_t from = sector * kSectorBytes;
      if (from < common && chosen()) {
        bytes.copy(&durable_bytes[from], std::min(kSectorBytes, common - from), from);
      }
    }
    for (const Change& change : std::exchange(unsynced_changes, {})) {
      if (chosen()) change.ApplyTo(durable_entries);
    }
  }

  void CutPower(const std::function<bool()>& survives) {
    Persist(survives);
    bytes = durable_bytes;
    entries = durable_entries;
    for (const auto& [name, node] : entries) node->CutPower(survives);
  }

  uint64_t TotalBytes() const {
    uint64_t total = bytes.size();
    for (const auto& [name, node] : entries) total += node->TotalBytes();
    return total;
  }

  std::shared_ptr<Node> Copy(Copies& copies) const {
    std::shared_ptr<Node>& copy = copies[this];
    if (copy) return copy;
    copy = std::make_shared<Node>(*this);
    for (auto& [name, node] : copy->entries) node = node->Copy(copies);
    for (auto& [name, node] : copy->durable_entries) node = node->Copy(copies);
    for (Change& change : copy->unsynced_changes) {
      if (change.node) change.node = change.node->Copy(copies);
    }
    return copy;
  }
};

class SimFileSystem::SimFile final : public File {
 public:
  SimFile(SimFileSystem& fs, std::shared_ptr<Node> node, std::string path, OpenMode mode,
          bool direct)
      : fs_(fs),
        node_(std::move(node)),
        path_(std::move(path)),
        boot_(fs.boot_),
        writable_(mode != OpenMode::kRead),
        alignment_(direct ? kSectorBytes : 1) {}

  size_t alignment() const override { return alignment_; }

  Result<uint64_t> Size() const override {
    const Lock lock(fs_.mutex_);
    STELE_RETURN_IF_ERROR(CheckAlive("measure"));
    return node_->bytes.size();
  }

  Result<size_t> Read(uint64_t offset, std::span<char> into) const override {
    const Lock lock(fs_.mutex_);
    STELE_RETURN_IF_ERROR(CheckAlive("read"));
    if (!Aligned(offset, {into.data(), into.size()})) return Refusal(EINVAL, "read", path_);
    return node_->bytes.copy(into.data(), into.size(), std::min(offset, node_->bytes.size()));
  }

  Status Write(uint64_t offset, std::string_view bytes) override {
    const Lock lock = fs_.Announce("write", path_);
    STELE_RETURN_IF_ERROR(CheckAlive("write"));
    if (!writable_ || !Aligned(offset, bytes)) return Refusal(EINVAL, "write", path_);
    Status status = fs_.CountIo("write", path_);
    if (!status.ok()) bytes = bytes.substr(0, bytes.size() / 2);
    if (const uint64_t limit = SizeLimit(); offset + bytes.size() > limit) {
      bytes = bytes.substr(0, limit - std::min(limit, offset));
      status = Refusal(ENOSPC, "write", path_);
    }
    if (bytes.empty()) return status;
    node_->Resize(std::max(node_->bytes.size(), offset + bytes.size()));
    node_->bytes.replace(offset, bytes.size(), bytes);
    node_->Dirty(offset, offset + bytes.size());
    return status;
  }

  Status Truncate(uint64_t size) override {
    const Lock lock = fs_.Announce("truncate", path_);
    STELE_RETURN_IF_ERROR(CheckAlive("truncate"));
    STELE_RETURN_IF_ERROR(fs_.CountIo("truncate", path_));
    node_->Resize(size);
    return {};
  }

  Status StartWriteback(uint64_t /*offset*/, uint64_t /*length*/) override { return {}; }

  Status Sync() override {
    const Lock lock = fs_.Announce("sync", path_);
    STELE_RETURN_IF_ERROR(CheckAlive("sync"));
    Status status = fs_.CountIo("sync", path_);
    const bool ignored = fs_.unsynced_suffix_ && path_.ends_with(*fs_.unsynced_suffix_);
    if (!fs_.halted_ && !ignored) node_->Persist([&status] { return status.ok(); });
    return status;
  }

 private:
  Status CheckAlive(std::string_view verb) const {
    return fs_.halted_ || boot_ != fs_.boot_ ? Refusal(EIO, verb, path_) : Status();
  }

  bool Aligned(uint64_t offset, std::string_view memory) const {
    return (offset | memory.size() | reinterpret_cast<uintptr_t>(memory.data())) % alignment_ == 0;
  }

  uint64_t SizeLimit() const {
    if (fs_.capacity_ == kUnlimited) return kUnlimited;
    return node_->bytes.size() + fs_.capacity_ - std::min(fs_.capacity_, fs_.root_->TotalBytes());
  }

  SimFileSystem& fs_;
  const std::shared_ptr<Node> node_;
  const std::string path_;
  const uint64_t boot_;
  const bool writable_;
  const size_t alignment_;
};

SimFileSystem::SimFileSystem() : root_(std::make_shared<Node>(Node{.is_directory = true})) {}

SimFileSystem::~SimFileSystem() = default;

Result<std::unique_ptr<File>> SimFileSystem::Open(const std::string& path, OpenMode mode,
                                                  bool direct) {
  const bool create = mode == OpenMode::kCreate;
  const Lock lock = create ? Announce("create", path) : Lock(mutex_);
  STELE_ASSIGN_OR_RETURN(auto node, create ? Add("create", path, false) : Find("open", path));
  if (node->is_directory) return Refusal(EISDIR, "open", path);
  return std::make_unique<SimFile>(*this, std::move(node), path, mode, direct);
}

Status SimFileSystem::Rename(const std::string& from, const std::string& to) {
  STELE_CHECK(ParentPath(from) == ParentPath(to));
  const Lock lock = Announce("rename", from);
  STELE_RETURN_IF_ERROR(CountIo("rename", from));
  STELE_ASSIGN_OR_RETURN(auto node, Find("rename", from));
  Lookup(ParentPath(from))->Make({BaseName(from), BaseName(to), std::move(node)});
  return {};
}

Status SimFileSystem::Link(const std::string& from, const std::string& to) {
  const Lock lock = Announce("link", to);
  STELE_RETURN_IF_ERROR(CountIo("link", to));
  STELE_ASSIGN_OR_RETURN(auto node, Find("link", from));
  STELE_ASSIGN_OR_RETURN(const auto parent, Find("link", ParentPath(to)));
  if (Lookup(to)) return Refusal(EEXIST, "link", to);
  parent->Make({.added = BaseName(to), .node = std::move(node)});
  return {};
}

Status SimFileSystem::Remove(const std::string& path) {
  const Lock lock = Announce("remove", path);
  STELE_RETURN_IF_ERROR(CountIo("remove", path));
  STELE_ASSIGN_OR_RETURN(const auto node, Find("remove", path));
  if (!node->entries.empty()) return Refusal(ENOTEMPTY, "remove", path);
  Lookup(ParentPath(path))->Make({.removed = BaseName(path)});
  return {};
}

Status SimFileSystem::MakeDirectory(const std::string& path) {
  const Lock lock = Announce("mkdir", path);
  return Add("mkdir", path, true).status();
}

Status SimFileSystem::SyncDirectory(const std::string& path) {
  const Lock lock = Announce("syncdir", path);
  STELE_RETURN_IF_ERROR(CountIo("syncdir", path));
  STELE_ASSIGN_OR_RETURN(const auto node, Find("syncdir", path));
  node->Persist([] { return true; });
  return {};
}

Result<std::vector<DirectoryEntry>> SimFileSystem::List(const std::string& path) {
  const Lock lock(mutex_);
  STELE_ASSIGN_OR_RETURN(const auto directory, Find("list", path));
  std::vector<DirectoryEntry> entries;
  entries.reserve(directory->entries.size());
  for (const auto& [name, node] : directory->entries) {
    entries.push_back({name, node->is_directory, node->bytes.size()});
  }
  std::ranges::reverse(entries);  // Shows up a caller that counts on sorted names.
  return entries;
}

void SimFileSystem::Halt() {
  const Lock lock(mutex_);
  halted_ = true;
}

void SimFileSystem::HaltAt(uint64_t nth) {
  const Lock lock(mutex_);
  halt_at_ = io_count_ + nth;
}

bool SimFileSystem::halted() const {
  const Lock lock(mutex_);
  return halted_;
}

void SimFileSystem::Restart(Loss loss, uint64_t seed) {
  const Lock lock(mutex_);
  ++boot_;
  halted_ = false;
  halt_at_ = 0;
  fail_at_ = 0;
  if (loss == Loss::kNothing) return;
  std::mt19937_64 random(seed);
  // From one in four to three in four, and sometimes nearly all, which leaves a single hole.
  const uint64_t in_sixteen = loss == Loss::kAllUnsynced ? 0 : std::min(4 + random() % 4 * 4, 15UL);
  root_->CutPower([&] { return random() % 16 < in_sixteen; });
}

void SimFileSystem::FailAt(uint64_t nth) {
  const Lock lock(mutex_);
  fail_at_ = io_count_ + nth;
}

void SimFileSystem::SetCapacity(uint64_t bytes) {
  const Lock lock(mutex_);
  capacity_ = bytes;
}

void SimFileSystem::IgnoreSyncs(std::string suffix) {
  const Lock lock(mutex_);
  unsynced_suffix_ = std::move(suffix);
}

void SimFileSystem::Observe(Observer observer) { observer_ = std::move(observer); }

uint64_t SimFileSystem::io_count() const {
  const Lock lock(mutex_);
  return io_count_;
}

uint64_t SimFileSystem::used_bytes() const {
  const Lock lock(mutex_);
  return root_->TotalBytes();
}

std::unique_ptr<SimFileSystem> SimFileSystem::Clone() const {
  const Lock lock(mutex_);
  auto clone = std::make_unique<SimFileSystem>();
  Node::Copies copies;
  clone->root_ = root_->Copy(copies);
  return clone;
}

SimFileSystem::Lock SimFileSystem::Announce(std::string_view verb, const std::string& path) const {
  if (observer_) observer_(verb, path);
  return Lock(mutex_);
}

Status SimFileSystem::CountIo(std::string_view verb, const std::string& path) {
  if (!halted_ && ++io_count_ == halt_at_) halted_ = true;
  return halted_ || io_count_ == fail_at_ ? Refusal(EIO, verb, path) : Status();
}

std::shared_ptr<SimFileSystem::Node> SimFileSystem::Lookup(const std::string& path) const {
  std::shared_ptr<Node> node = root_;
  for (size_t from = 0; from < path.size();) {
    const size_t slash = std::min(path.find('/', from), path.size());
    const std::string name = path.substr(from, slash - from);
    from = slash + 1;
    if (name.empty() || name == ".") continue;
    const auto entry = node->entries.find(name);
    if (entry == node->entries.end()) return nullptr;
    node = entry->second;
  }
  return node;
}

Result<std::shared_ptr<SimFileSystem::Node>> SimFileSystem::Find(std::string_view verb,
                                                                 const std::string& path) const {
  if (halted_) return Refusal(EIO, verb, path);
  std::shared_ptr<Node> node = Lookup(path);
  if (!node) return Refusal(ENOENT, verb, path);
  return node;
}

Result<std::shared_ptr<SimFileSystem::Node>> SimFileSystem::Add(std::string_view verb,
                                                                const std::string& path,
                                                                bool is_directory) {
  STELE_RETURN_IF_ERROR(CountIo(verb, path));
  if (Lookup(path)) return Refusal(EEXIST, verb, path);
  const std::shared_ptr<Node> parent = Lookup(ParentPath(path));
  if (!parent) return Refusal(ENOENT, verb, path);
  if (!parent->is_directory) return Refusal(ENOTDIR, verb, path);
  auto node = std::make_shared<Node>(Node{.is_directory = is_directory});
  parent->Make({.added = BaseName(path), .node = node});
  return node;
}

}  // namespace stele::test
