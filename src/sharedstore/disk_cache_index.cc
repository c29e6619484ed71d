#include "sharedstore/disk_cache_index.h"

#include <algorithm>
#include <vector>

#include "base/coding.h"
#include "base/hash.h"

namespace stele::disk_cache {
namespace {

constexpr uint64_t kFormat = 1;
constexpr int kEvictionsAfterFailure = 64;

}  // namespace

Index::ObjectRef Index::Open(const std::string& name, uint64_t bytes) {
  const auto found = objects_.find(name);
  ObjectRef object = found == objects_.end() ? nullptr : found->second;
  if (object != nullptr && object->bytes == bytes) {
    ++object->readers;
    return object;
  }
  object = Create(name);
  object->readers = 1;
  Publish(object, bytes);
  return object;
}

void Index::Close(Object& object) {
  if (--object.readers > 0) return;
  for (const auto& [number, chunk] : object.chunks) Cool(chunk, cold_.begin());
  ForgetIfUnused(object);
}

Index::ObjectRef Index::Create(const std::string& name) {
  return std::make_shared<Object>(Object{name, Hash(name, Hash(mark_, ++turn_))});
}

void Index::Publish(const ObjectRef& object, uint64_t bytes) {
  Drop(object->name);
  object->bytes = bytes;
  objects_[object->name] = object;
  ForgetIfUnused(*object);
}

void Index::Drop(Object& object) {
  object.dropped = true;
  while (!object.chunks.empty()) free_.push_front(Evict(object.chunks.rbegin()->second));
}

void Index::Drop(const std::string& name) {
  if (const auto entry = objects_.extract(name)) Drop(*entry.mapped());
}

void Index::ForgetIfUnused(Object& object) {
  if (object.readers > 0 || !object.chunks.empty()) return;
  const auto found = objects_.find(object.name);
  if (found != objects_.end() && found->second.get() == &object) objects_.erase(found);
}

std::optional<Index::Place> Index::Find(Object& object, uint64_t chunk, Use use) {
  const auto found = object.chunks.find(chunk);
  if (found == object.chunks.end()) return std::nullopt;
  Touch(found->second, use);
  return found->second->place;
}

void Index::Touch(Chunks::iterator chunk, Use use) {
  Chunks& from = ListOf(*chunk);
  if (!chunk->hot && use == Use::kSmall) chunk->hot = ++chunk->small_reads >= 2;
  ListOf(*chunk).splice(ListOf(*chunk).end(), from, chunk);
  if (hot_.size() > slots_ * 3 / 4) Cool(hot_.begin(), cold_.end());
}

void Index::Cool(Chunks::iterator chunk, Chunks::iterator before) {
  cold_.splice(before, ListOf(*chunk), chunk);
  chunk->small_reads = std::min<uint8_t>(chunk->small_reads, 1);
  chunk->hot = false;
}

bool Index::Remove(Object& object, uint64_t chunk, Place place) {
  const auto found = object.chunks.find(chunk);
  if (found == object.chunks.end() || found->second->place != place) return false;
  free_.push_back(Evict(found->second));
  return true;
}

uint64_t Index::Evict(Chunks::iterator chunk) {
  const uint64_t slot = chunk->place.slot;
  Object& object = *chunk->object;
  object.chunks.erase(chunk->number);
  ListOf(*chunk).erase(chunk);
  ForgetIfUnused(object);
  return slot;
}

std::optional<uint64_t> Index::Reserve() {
  if (evictions_due_ > 0 && !cold_.empty()) {
    --evictions_due_;
    return Evict(cold_.begin());
  }
  if (!free_.empty()) {
    const uint64_t slot = free_.front();
    free_.pop_front();
    return slot;
  }
  if (first_unused_ < slots_) return first_unused_++;
  if (!cold_.empty()) return Evict(cold_.begin());
  return std::nullopt;
}

void Index::Insert(Object& object, uint64_t chunk, uint64_t slot, Use use) {
  if (object.dropped || object.chunks.contains(chunk)) {
    free_.push_front(slot);
    return;
  }
  Touch(object.chunks[chunk] = cold_.insert(cold_.end(), {&object, chunk, {slot, ++turn_}}), use);
}

// The disk may be full, or bad just there, so for a while only slots that have worked are used.
void Index::Reject(uint64_t slot) {
  free_.push_back(slot);
  evictions_due_ = kEvictionsAfterFailure;
}

//   saved    checksum, 8 bytes, of the rest and the mark | turn | object...
//   object   name | seed | bytes | count | (chunk | slot) x count
std::string Index::Save() const {
  std::string out(sizeof(uint64_t), '\0');
  PutVarint(out, turn_);
  for (const auto& [name, object] : objects_) {
    PutString(out, name);
    for (const uint64_t number : {object->seed, object->bytes, object->chunks.size()}) {
      PutVarint(out, number);
    }
    for (const auto& [number, chunk] : object->chunks) {
      PutVarint(out, number);
      PutVarint(out, chunk->place.slot);
    }
  }
  StoreFixed(out.data(),
             Hash(std::string_view(out).substr(sizeof(uint64_t)), Hash(mark_, kFormat)));
  return out;
}

uint64_t Index::Load(std::string_view mark, std::string_view saved) {
  mark_ = mark;
  ByteReader in(saved);
  const auto checksum = in.Fixed<uint64_t>();
  if (!in.ok() || checksum != Hash(in.rest(), Hash(mark_, kFormat))) return 0;
  turn_ = in.Varint();
  std::vector<bool> taken;
  while (!in.empty()) {
    const auto object =
        std::make_shared<Object>(Object{std::string(in.String()), in.Varint(), in.Varint()});
    for (uint64_t count = in.Varint(); count > 0 && in.ok(); --count) {
      const uint64_t chunk = in.Varint();
      const uint64_t slot = in.Varint();
      if (slot >= slots_) continue;  // The cache has shrunk.
      taken.resize(std::max(taken.size(), slot + 1));
      taken[slot] = true;
      Insert(*object, chunk, slot, Use::kBulk);
    }
    Publish(object, object->bytes);
  }
  for (; first_unused_ < taken.size(); ++first_unused_) {
    if (!taken[first_unused_]) free_.push_back(first_unused_);
  }
  return first_unused_;
}

}  // namespace stele::disk_cache
