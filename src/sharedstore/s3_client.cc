#include "sharedstore/s3_client.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "base/base64.h"
#include "base/errors.h"
#include "base/text.h"
#include "sharedstore/crc32c.h"
#include "sharedstore/retry.h"

namespace stele {
namespace {

constexpr long kPreconditionFailed = 412;
constexpr long kRangeNotSatisfiable = 416;

// The last three are for a body that was damaged on its way.
constexpr std::array<std::string_view, 9> kPassingErrors{"ConditionalRequestConflict",
                                                         "InternalError",
                                                         "OperationAborted",
                                                         "RequestTimeout",
                                                         "ServiceUnavailable",
                                                         "SlowDown",
                                                         "BadDigest",
                                                         "XAmzContentChecksumMismatch",
                                                         "XAmzContentSHA256Mismatch"};

std::string Sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.begin()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

// Whether `text` can stand in a host name or a signature's scope.
bool IsPlainName(std::string_view text) { return !text.empty() && UrlEncoded(text) == text; }

Status Judge(const S3Call& call, const HttpReply& reply) {
  // Completing an upload can fail after its "200 OK" has been sent.
  const bool may_fail_late = std::string_view(call.method) == "POST";
  if (reply.ok() && !may_fail_late) return {};
  const Result<XmlDocument> document = XmlDocument::Parse(reply.body.view());
  if (reply.ok() && document.ok() && document->root() != "Error") return {};

  const std::string name = document.ok() ? document->First("Error/Code") : "";
  Code code = Code::kIoError;
  if (name == "NoSuchKey" || name == "NoSuchUpload") {
    code = Code::kNotFound;
  } else if (reply.status == kPreconditionFailed) {
    code = Code::kAlreadyExists;
  } else if (reply.IsPassingFailure() || std::ranges::count(kPassingErrors, name) > 0 ||
             (reply.ok() && !document.ok())) {
    code = Code::kUnavailable;
  }
  if (name.empty()) return Fail(code, "HTTP {}: {}", reply.status, Quoted(reply.body.view()));
  return Fail(code, "{}: {}", name, document->First("Error/Message"));
}

}  // namespace

std::string S3BucketUrl(std::string_view bucket, std::string_view region,
                        std::string_view endpoint) {
  while (endpoint.ends_with('/')) endpoint.remove_suffix(1);
  if (!endpoint.empty()) return fmt::format("{}/{}", endpoint, bucket);
  const std::string host =
      fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  // Amazon's certificate does not cover a host name made from a bucket with a dot.
  if (bucket.find('.') != bucket.npos) return fmt::format("https://{}/{}", host, bucket);
  return fmt::format("https://{}.{}", bucket, host);
}

Result<std::unique_ptr<S3Client>> S3Client::For(std::string_view bucket,
                                                const SharedStoreOptions& options) {
  const auto either = [&](const char* first, const char* second) {
    const std::string value = options.variable(first);
    return value.empty() ? options.variable(second) : value;
  };
  HttpOptions http{.stall = options.stall,
                   .ca_bundle = options.variable("AWS_CA_BUNDLE"),
                   .aws_region = either("AWS_REGION", "AWS_DEFAULT_REGION"),
                   .aws_key = options.variable("AWS_ACCESS_KEY_ID"),
                   .aws_secret = options.variable("AWS_SECRET_ACCESS_KEY")};
  if (http.aws_region.empty()) http.aws_region = "us-east-1";
  const std::string endpoint = either("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
  std::string token = options.variable("AWS_SESSION_TOKEN");

  if (!IsPlainName(bucket)) return Invalid("{} is not a bucket's name", Quoted(bucket));
  if (!IsPlainName(http.aws_region)) return Invalid("{} is not a region", Quoted(http.aws_region));
  if (http.aws_key.empty() || http.aws_secret.empty()) {
    return Invalid("S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  if ((http.aws_key + token).find_first_of("\r\n") != std::string::npos) {
    return Invalid("AWS_ACCESS_KEY_ID or AWS_SESSION_TOKEN has a line break in it");
  }
  if (!endpoint.empty() && !endpoint.starts_with("http://") && !endpoint.starts_with("https://")) {
    return Invalid("the S3 endpoint {} must start with http:// or https://", Quoted(endpoint));
  }
  const std::string checksums = LowerCase(options.variable("AWS_REQUEST_CHECKSUM_CALCULATION"));
  if (!checksums.empty() && checksums != "when_supported" && checksums != "when_required") {
    return Invalid("AWS_REQUEST_CHECKSUM_CALCULATION must be when_supported or when_required");
  }
  std::string url = S3BucketUrl(bucket, http.aws_region, endpoint);
  return std::make_unique<S3Client>(bucket, std::move(url), std::move(token), std::move(http),
                                    options.patience, checksums != "when_required");
}

S3Client::S3Client(std::string_view bucket, std::string bucket_url, std::string session_token,
                   HttpOptions http, Duration patience, bool sends_crc32c)
    : bucket_(bucket),
      bucket_url_(std::move(bucket_url)),
      session_token_(std::move(session_token)),
      patience_(patience),
      sends_crc32c_(sends_crc32c),
      http_(std::move(http)) {}

std::string S3Client::Crc32cOf(std::string_view body) const {
  const std::optional<uint32_t> crc = sends_crc32c_ ? Crc32c(body) : std::nullopt;
  if (!crc) return {};
  const auto bytes = std::bit_cast<std::array<char, 4>>(__builtin_bswap32(*crc));
  return ToBase64({bytes.data(), bytes.size()});
}

HttpRequest S3Client::RequestFor(const S3Call& call) const {
  HttpRequest request{.method = call.method,
                      .url = bucket_url_ + '/' + UrlEncodedPath(call.key),
                      .headers = call.headers,
                      .max_reply_bytes = HttpRequest::kUsualReplyLimit + call.object_bytes};
  char separator = '?';
  for (const auto& [name, value] : call.query) {
    request.url += fmt::format("{}{}={}", std::exchange(separator, '&'), name, UrlEncoded(value));
  }
  // The server checks the body against these, so it stores no byte that was damaged on its way.
  const bool has_crc = !call.crc32c.empty();
  if (has_crc) request.headers.push_back("x-amz-checksum-crc32c: " + call.crc32c);
  request.headers.push_back("x-amz-content-sha256: " +
                            (has_crc && checks_crc32c_ ? "UNSIGNED-PAYLOAD" : Sha256(call.body)));
  if (!session_token_.empty()) request.headers.push_back("x-amz-security-token: " + session_token_);
  if (call.method[0] == 'P') request.body = HttpBody::Of(call.body);  // PUT or POST.
  return request;
}

std::string S3Client::Describe(const S3Call& call) const {
  return fmt::format("{} s3://{}/{}", call.method, bucket_, call.key);
}

Result<HttpReply> S3Client::SendOnce(const S3Call& call) {
  Result<HttpReply> reply = http_.Send(RequestFor(call));
  if (reply.ok() && reply->status == kRangeNotSatisfiable)
    return HttpReply{.status = reply->status};
  const Status status = reply.ok() ? Judge(call, *reply) : reply.status();
  if (!status.ok()) return status.WithContext(Describe(call));
  if (!call.crc32c.empty()) checks_crc32c_ = reply->crc32c == call.crc32c;
  return reply;
}

Result<HttpReply> S3Client::Send(const S3Call& call) {
  return Retry(patience_, [&] { return SendOnce(call); });
}

Result<XmlDocument> S3Client::Ask(const S3Call& call, std::string_view root) {
  STELE_ASSIGN_OR_RETURN(const HttpReply reply, Send(call));
  Result<XmlDocument> document = XmlDocument::Parse(reply.body.view());
  if (document.ok() && document->root() == root) return document;
  return Strange(call, fmt::format("is no {}: {}", root, Quoted(reply.body.view())));
}

Status S3Client::Strange(const S3Call& call, std::string_view what) const {
  return Fail(Code::kIoError, "{}: the reply {}", Describe(call), what);
}

}  // namespace stele
