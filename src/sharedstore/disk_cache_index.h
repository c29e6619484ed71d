// Which chunk is in which slot of the disk cache, and which goes next.
//
// A chunk starts cold, and turns hot at its second small read. Cold ones go first, least recently
// used first, so neither a scan nor a compaction's input or output displaces the hot ones. These
// may take three quarters of the slots, beyond which the least recently used turns cold again.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace stele::disk_cache {

// Not thread-safe.
class Index {
 public:
  struct Object;
  using ObjectRef = std::shared_ptr<Object>;
  enum class Use : uint8_t { kBulk, kSmall };

  struct Place {
    uint64_t slot;
    uint64_t turn;  // Tells two stays of a chunk in one slot apart.
    bool operator==(const Place&) const = default;
  };

  explicit Index(uint64_t slots) : slots_(slots) {}

  // Pair it with Close. What is cached under the name is dropped if its size was another.
  ObjectRef Open(const std::string& name, uint64_t bytes);
  // Chunks that nobody has open are the first to go: most are of files that a compaction has
  // replaced, and only the node that collects those sees them deleted.
  void Close(Object& object);
  // Open does not find it before Publish. Follow with that, or with Drop.
  ObjectRef Create(const std::string& name);
  void Publish(const ObjectRef& object, uint64_t bytes);
  // Frees its chunks, and takes no more.
  void Drop(Object& object);
  void Drop(const std::string& name);

  std::optional<Place> Find(Object& object, uint64_t chunk, Use use);
  // Whether it was still there.
  bool Remove(Object& object, uint64_t chunk, Place place);

  // A slot to write to, unless all are being written. Follow with Insert or Reject.
  std::optional<uint64_t> Reserve();
  void Insert(Object& object, uint64_t chunk, uint64_t slot, Use use);
  // It could not be written.
  void Reject(uint64_t slot);

  std::string Save() const;
  // Takes what Save gave for the same `mark`, and nothing from any other bytes. Returns how many
  // of the file's slots to keep. REQUIRES: it is the first call.
  uint64_t Load(std::string_view mark, std::string_view saved);

 private:
  struct Chunk {
    Object* object;
    uint64_t number;
    Place place;
    uint8_t small_reads = 0;
    bool hot = false;
  };
  using Chunks = std::list<Chunk>;  // The next to go is first.

  Chunks& ListOf(const Chunk& chunk) { return chunk.hot ? hot_ : cold_; }
  void Touch(Chunks::iterator chunk, Use use);
  void Cool(Chunks::iterator chunk, Chunks::iterator before);
  uint64_t Evict(Chunks::iterator chunk);
  void ForgetIfUnused(Object& object);

  const uint64_t slots_;
  std::string mark_;
  uint64_t turn_ = 0;
  std::unordered_map<std::string, ObjectRef> objects_;
  Chunks cold_;
  Chunks hot_;
  std::deque<uint64_t> free_;
  uint64_t first_unused_ = 0;
  int evictions_due_ = 0;
};

struct Index::Object {
  const std::string name;
  const uint64_t seed;  // Of its checksums.
  uint64_t bytes = 0;
  size_t readers = 0;
  bool dropped = false;
  std::map<uint64_t, Chunks::iterator> chunks;
};

}  // namespace stele::disk_cache
