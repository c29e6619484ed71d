// Signed requests to one S3 bucket, with S3's errors sorted into Stele's.
#pragma once

#include <atomic>
#include <map>

#include "sharedstore/http.h"
#include "sharedstore/options.h"
#include "sharedstore/xml.h"

namespace stele {

struct S3Call {
  const char* method = "GET";
  std::string key;                           // Empty for the bucket.
  std::map<std::string, std::string> query;  // The signature needs it sorted.
  std::vector<std::string> headers;
  std::string_view body;
  size_t object_bytes = 0;  // How much of an object the reply may hold.
  std::string crc32c;       // Of the body, from S3Client::Crc32cOf. May be empty.
};

// Thread-safe.
class S3Client {
 public:
  // Reads the AWS_* variables, and contacts nobody.
  static Result<std::unique_ptr<S3Client>> For(std::string_view bucket,
                                               const SharedStoreOptions& options);
  S3Client(std::string_view bucket, std::string bucket_url, std::string session_token,
           HttpOptions http, Duration patience, bool sends_crc32c);

  // Repeats the call while it fails for a passing reason. A missing key or upload is kNotFound, but
  // a missing bucket is kIoError. A failed condition is kAlreadyExists. A range that starts past
  // the end gives an empty reply.
  Result<HttpReply> Send(const S3Call& call);
  // Makes one try only.
  Result<HttpReply> SendOnce(const S3Call& call);
  // For a call that is answered by a document with this root.
  Result<XmlDocument> Ask(const S3Call& call, std::string_view root);

  // A checksum for the server to hold a body against. Empty if none is to be sent.
  std::string Crc32cOf(std::string_view body) const;
  // Whether the server has shown that it does so, by sending one back. From then on a body that has
  // one is not signed, which saves most of the cost of sending it.
  bool checks_crc32c() const { return checks_crc32c_; }

  // The error for a reply that makes no sense.
  Status Strange(const S3Call& call, std::string_view what) const;

 private:
  HttpRequest RequestFor(const S3Call& call) const;
  std::string Describe(const S3Call& call) const;

  const std::string bucket_;
  const std::string bucket_url_;
  const std::string session_token_;
  const Duration patience_;
  const bool sends_crc32c_;
  std::atomic<bool> checks_crc32c_ = false;
  HttpClient http_;
};

// Where requests for the bucket go: under `endpoint` if there is one, and else to Amazon.
std::string S3BucketUrl(std::string_view bucket, std::string_view region,
                        std::string_view endpoint);

}  // namespace stele
