// One HTTP request at a time, over connections that are kept for the next.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "stele/status.h"

namespace stele {

struct HttpBody {
  // `bytes` must last until the request has ended.
  static HttpBody Of(std::string_view bytes);

  uint64_t size = 0;
  // Fills all of `into`. A part may be asked for more than once.
  std::function<Status(uint64_t offset, std::span<char> into)> read;
};

struct HttpRequest {
  // Far above any listing or error.
  static constexpr size_t kUsualReplyLimit = size_t{64} << 20;

  const char* method = "GET";
  std::string url;
  std::vector<std::string> headers;  // Each as "Name: value".
  std::optional<HttpBody> body;
  size_t max_reply_bytes = kUsualReplyLimit;
};

struct HttpReply {
  long status = 0;
  Buffer body;
  // Headers, empty if absent.
  std::string etag;
  std::string location;
  std::string content_range;
  std::string crc32c;  // S3's.

  bool ok() const { return status >= 200 && status < 300; }
  // Whether the status alone says that a later try may work.
  bool IsPassingFailure() const {
    return status == 408 || status == 429 || (status >= 500 && status != 501);
  }
};

struct HttpOptions {
  std::chrono::seconds stall{};
  // Empty for the system's certificates.
  std::string ca_bundle;
  // With a region, requests are signed for S3 by AWS Signature Version 4.
  std::string aws_region;
  std::string aws_key;
  std::string aws_secret;
};

// Thread-safe. Follows no redirect.
class HttpClient {
 public:
  explicit HttpClient(HttpOptions options);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  // Any whole reply is a success. After kUnavailable, the server may still have acted.
  Result<HttpReply> Send(const HttpRequest& request);

 private:
  class Connection;

  const HttpOptions options_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

// Percent-encodes all but letters, digits and "-._~". The second also keeps slashes.
std::string UrlEncoded(std::string_view text);
std::string UrlEncodedPath(std::string_view path);

}  // namespace stele
