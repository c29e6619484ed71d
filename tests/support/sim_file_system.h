// A disk in memory that can lose power, fail and fill up.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "store/file_system.h"

namespace stele::test {

// What a restart does to the data and directory entries that were not synced.
enum class Loss : uint8_t {
  kNothing,      // Only the process died. They stay, and stay unsynced.
  kAllUnsynced,  // The power failed, and they are gone.
  kSomeUnsynced  // The power failed. Each sector, size and entry is kept or lost by chance.
};

// Thread-safe. It starts with only the root, and "a/b" means "/a/b". It must outlive its files.
//
// An "I/O" is a call that changes or syncs something; reads are not counted. A write that fails
// stores the first half of its bytes. A sync that fails does what Linux does: the data stays
// readable, but no later sync will make it durable.
class SimFileSystem final : public FileSystem {
 public:
  static constexpr size_t kSectorBytes = 512;
  static constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();
  // `verb` is one of create, write, truncate, sync, rename, link, remove, mkdir and syncdir.
  using Observer = std::function<void(std::string_view verb, const std::string& path)>;

  SimFileSystem();
  ~SimFileSystem() override;

  Result<std::unique_ptr<File>> Open(const std::string& path, OpenMode mode, bool direct) override;
  Status Rename(const std::string& from, const std::string& to) override;
  Status Link(const std::string& from, const std::string& to) override;
  Status Remove(const std::string& path) override;
  Status MakeDirectory(const std::string& path) override;
  Status SyncDirectory(const std::string& path) override;
  Result<std::vector<DirectoryEntry>> List(const std::string& path) override;

  // Halts the machine: every call fails until Restart. To crash a database, halt, destroy it, and
  // restart.
  void Halt();
  // Halts in the middle of the `nth` I/O from now, counting from 1.
  void HaltAt(uint64_t nth);
  bool halted() const;
  // Files opened earlier stay dead. Cancels HaltAt and FailAt.
  void Restart(Loss loss, uint64_t seed = 0);

  // Makes the `nth` I/O from now fail, and no other.
  void FailAt(uint64_t nth);
  // A write that would take used_bytes() past `bytes` fails with ENOSPC.
  void SetCapacity(uint64_t bytes);
  // Makes syncs of the files whose paths end with `suffix` do nothing, as a lying disk's do.
  void IgnoreSyncs(std::string suffix);
  // Calls `observer` before each I/O, with no lock held. REQUIRES: no I/O is running.
  void Observe(Observer observer);

  uint64_t io_count() const;
  // The total size of the files that have names.
  uint64_t used_bytes() const;
  // A running machine with the same contents, synced and not, and no faults set.
  std::unique_ptr<SimFileSystem> Clone() const;

 private:
  struct Node;
  class SimFile;
  using Lock = std::unique_lock<std::mutex>;

  Lock Announce(std::string_view verb, const std::string& path) const;
  Status CountIo(std::string_view verb, const std::string& path);
  std::shared_ptr<Node> Lookup(const std::string& path) const;
  Result<std::shared_ptr<Node>> Find(std::string_view verb, const std::string& path) const;
  Result<std::shared_ptr<Node>> Add(std::string_view verb, const std::string& path,
                                    bool is_directory);

  mutable std::mutex mutex_;
  std::shared_ptr<Node> root_;
  Observer observer_;
  uint64_t boot_ = 0;
  bool halted_ = false;
  uint64_t io_count_ = 0;
  uint64_t halt_at_ = 0;
  uint64_t fail_at_ = 0;
  uint64_t capacity_ = kUnlimited;
  std::optional<std::string> unsynced_suffix_;
};

}  // namespace stele::test
