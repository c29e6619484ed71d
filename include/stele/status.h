// Errors. Every call that can fail returns a Status or a Result<T>.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace stele {

// Kinds of failure, sorted by what the caller should do next. The numbers travel on the wire.
enum class Code : uint8_t {
  kOk = 0,
  // Change the request. Nothing was written.
  kInvalidArgument = 1,
  kNotFound = 2,
  kAlreadyExists = 3,
  kFailedPrecondition = 4,
  kUnimplemented = 5,
  // Read again, then retry: someone else changed the same thing first.
  kConflict = 6,
  // Start again, and be quicker: a transaction or import ran out of time, or a reader of changes
  // fell behind what its stream keeps. Nothing was written.
  kExpired = 14,
  // Retry later. Nothing was written.
  kUnavailable = 7,
  kOverloaded = 8,
  kDeadlineExceeded = 9,
  kCancelled = 10,
  // The write may or may not have happened.
  kOutcomeUnknown = 11,
  // Call an operator.
  kIoError = 12,
  kCorruption = 13,
  // Run a newer Stele: one has stored what this one cannot read. Nothing is damaged.
  kNewerFormat = 17,
  // Show other credentials, or be granted the right. Nothing was written.
  kUnauthenticated = 15,
  kPermissionDenied = 16,
  // Passes between Stele's own layers only: repeat the call on a thread that may wait.
  // Internal, and not covered by the promise of compatibility.
  kWouldBlock = 255,
};

// "invalid argument", "not found", and so on.
std::string_view CodeName(Code code);

class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Code code, std::string message);

  bool ok() const { return code_ == Code::kOk; }
  Code code() const { return code_; }
  std::string_view message() const { return message_ ? *message_ : std::string_view(); }

  // The same error with "context: " before its message. Success stays success.
  Status WithContext(std::string_view context) const;
  // "not found: table /logs does not exist", or "ok".
  std::string ToString() const;
  // Throws Error unless ok().
  void OrThrow() const;

 private:
  Code code_ = Code::kOk;
  std::shared_ptr<const std::string> message_;
};

// Thrown only on request: by Status::OrThrow, and by taking the value of a failed Result.
class Error : public std::runtime_error {
 public:
  explicit Error(Status status)
      : std::runtime_error(status.ToString()), status_(std::move(status)) {}
  const Status& status() const { return status_; }

 private:
  Status status_;
};

// A value, or the reason why there is none.
template <typename T>
class [[nodiscard]] Result {
 public:
  // REQUIRES: !status.ok().
  Result(Status status) : status_(std::move(status)) {
    if (status_.ok()) std::abort();  // It would be passed on as a success.
  }
  Result(T&& value) : value_(std::in_place, std::move(value)) {}
  template <typename U>
  requires(!std::is_same_v<std::remove_cvref_t<U>, Status> &&
           !std::is_same_v<std::remove_cvref_t<U>, Result> && std::is_convertible_v<U, T>)
      Result(U&& value)
      : value_(std::in_place, std::forward<U>(value)) {}

  bool ok() const { return value_.has_value(); }
  const Status& status() const { return status_; }

  // These throw Error if there is no value.
  T& value() & { return *Checked(*this); }
  const T& value() const& { return *Checked(*this); }
  T value() && { return std::move(*Checked(*this)); }
  T& operator*() & { return value(); }
  const T& operator*() const& { return value(); }
  T operator*() && { return std::move(value()); }
  T* operator->() { return Checked(*this); }
  const T* operator->() const { return Checked(*this); }

 private:
  template <typename Self>
  static auto* Checked(Self& self) {
    if (!self.value_.has_value()) throw Error(self.status_);
    return &*self.value_;
  }

  Status status_;
  std::optional<T> value_;
};

}  // namespace stele
