// Numbers and strings as bytes. Fixed-width numbers are little-endian; varints are LEB128.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace stele {

static_assert(std::endian::native == std::endian::little);

inline constexpr size_t kMaxVarintBytes = 10;

template <typename T>
T LoadFixed(const char* from) {
  T number;
  std::memcpy(&number, from, sizeof number);
  return number;
}

template <typename T>
char* StoreFixed(char* to, T number) {
  std::memcpy(to, &number, sizeof number);
  return to + sizeof number;
}

inline char* StoreVarint(char* to, uint64_t number) {
  for (; number >= 0x80; number >>= 7) *to++ = static_cast<char>(number | 0x80);
  *to++ = static_cast<char>(number);
  return to;
}

inline char* StoreBytes(char* to, std::string_view bytes) {
  if (!bytes.empty()) std::memcpy(to, bytes.data(), bytes.size());
  return to + bytes.size();
}

// Returns the byte after the varint, or null if it does not end before `end`.
inline const char* LoadVarint(const char* from, const char* end, uint64_t& number) {
  if (from < end && static_cast<int8_t>(*from) >= 0) [[likely]] {
    number = static_cast<uint8_t>(*from);
    return from + 1;
  }
  number = 0;
  for (unsigned shift = 0; from < end && shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(*from++);
    number |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return from;
  }
  return nullptr;
}

// Maps a wrapped difference to a number that is small if the difference is, of either sign.
inline uint64_t ZigZag(uint64_t difference) { return (difference << 1) ^ (0 - (difference >> 63)); }
inline uint64_t UnZigZag(uint64_t number) { return (number >> 1) ^ (0 - (number & 1)); }

template <typename T>
void PutFixed(std::string& out, T number) {
  char bytes[sizeof number];
  StoreFixed(bytes, number);
  out.append(bytes, sizeof number);
}

inline void PutVarint(std::string& out, uint64_t number) {
  char bytes[kMaxVarintBytes];
  out.append(bytes, static_cast<size_t>(StoreVarint(bytes, number) - bytes));
}

// The length as a varint, then the bytes.
inline void PutString(std::string& out, std::string_view bytes) {
  PutVarint(out, bytes.size());
  out.append(bytes);
}

// Reads untrusted bytes. A read past the end gives zero or empty, and clears ok() for good.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool ok() const { return ok_; }
  bool empty() const { return next_ == end_; }
  std::string_view rest() const { return {next_, static_cast<size_t>(end_ - next_)}; }

  void Fail() {
    ok_ = false;
    next_ = end_;
  }

  std::string_view Bytes(uint64_t count) {
    if (count > rest().size()) [[unlikely]] {
      Fail();
      return {};
    }
    next_ += count;
    return {next_ - count, count};
  }

  template <typename T>
  T Fixed() {
    const std::string_view bytes = Bytes(sizeof(T));
    return bytes.empty() ? T{} : LoadFixed<T>(bytes.begin());
  }

  uint64_t Varint() {
    uint64_t number = 0;
    const char* after = LoadVarint(next_, end_, number);
    if (after == nullptr) [[unlikely]] {
      Fail();
      return 0;
    }
    next_ = after;
    return number;
  }

  std::string_view String() { return Bytes(Varint()); }

 private:
  const char* next_;
  const char* end_;
  bool ok_ = true;
};

}  // namespace stele
