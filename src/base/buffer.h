#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "base/coding.h"

namespace stele {

// A growing run of bytes that, unlike std::string, can be written in place without being zeroed.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    bytes_ = std::move(other.bytes_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, 0);
    return *this;
  }
  ~Buffer() = default;

  char* data() { return bytes_.get(); }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {bytes_.get(), size_}; }

  // Makes room for `count` more bytes and returns where they go. Follow with EndAt.
  char* Room(size_t count) {
    if (count > capacity_ - size_) [[unlikely]]
      Grow(size_ + count);
    return bytes_.get() + size_;
  }
  void EndAt(const char* end) { size_ = static_cast<size_t>(end - bytes_.get()); }

  void Append(std::string_view bytes) { EndAt(StoreBytes(Room(bytes.size()), bytes)); }
  void AppendVarint(uint64_t number) { EndAt(StoreVarint(Room(kMaxVarintBytes), number)); }
  void AppendString(std::string_view bytes) {
    AppendVarint(bytes.size());
    Append(bytes);
  }
  template <typename T>
  void AppendFixed(T number) {
    EndAt(StoreFixed(Room(sizeof number), number));
  }

  // REQUIRES: size <= this->size().
  void Truncate(size_t size) { size_ = size; }
  void Clear() { size_ = 0; }
  // Clears, and frees the memory if one big use has left more than `keep_bytes` of it.
  void Reset(size_t keep_bytes) {
    if (capacity_ > keep_bytes) *this = Buffer();
    size_ = 0;
  }

 private:
  void Grow(size_t needed) {
    const size_t room = std::max({needed, capacity_ * 2, size_t{256}});
    auto bigger = std::make_unique_for_overwrite<char[]>(room);
    StoreBytes(bigger.get(), view());
    bytes_ = std::move(bigger);
    capacity_ = room;  // Last, since a server goes on with its buffers after std::bad_alloc.
  }

  std::unique_ptr<char[]> bytes_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace stele
