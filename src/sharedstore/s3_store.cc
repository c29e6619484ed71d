#include "sharedstore/s3_store.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "base/base64.h"
#include "base/errors.h"
#include "base/text.h"
#include "sharedstore/remote_store.h"
#include "sharedstore/s3_client.h"

namespace stele {
namespace {

// S3 takes up to 10,000 parts, each but the last of at least 5 MiB.
constexpr size_t kPartBytes = size_t{8} << 20;
constexpr size_t kMaxParts = 10'000;

constexpr size_t kMaxKeysPerDelete = 1000;

constexpr long kPartialContent = 206;

std::string XmlEscaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("&<>\"'\r\n").find(c) == std::string_view::npos) {
      escaped += c;
    } else {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    }
  }
  return escaped;
}

// In Base64. Empty where OpenSSL is set to refuse MD5.
std::string Md5(std::string_view bytes) {
  std::array<unsigned char, 16> digest{};
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_md5(), nullptr) != 1) {
    return {};
  }
  return ToBase64({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

Status PutWhole(S3Client& client, const std::string& key, std::string_view bytes,
                std::vector<std::string> headers = {}) {
  return client
      .Send({.method = "PUT",
             .key = key,
             .headers = std::move(headers),
             .body = bytes,
             .crc32c = client.Crc32cOf(bytes)})
      .status();
}

// Sends a small object in one request, and a big one part by part as it grows.
class S3Writer final : public ObjectWriter {
 public:
  S3Writer(RemoteStore& store, S3Client& client, std::string name, std::string key)
      : store_(store), client_(client), name_(std::move(name)), key_(std::move(key)) {}

  ~S3Writer() override {
    if (upload_.empty()) return;
    // The store may be why the object is abandoned, so this does not wait for it.
    static_cast<void>(client_.SendOnce({"DELETE", key_, {{"uploadId", upload_}}}));
  }

  Status Append(std::string_view bytes) override {
    bytes_ += bytes.size();
    while (!bytes.empty() && status_.ok()) {
      if (part_.size() == kPartBytes) status_ = SendPart();
      const std::string_view fitting = bytes.substr(0, kPartBytes - part_.size());
      part_.Append(fitting);
      bytes.remove_prefix(fitting.size());
    }
    return status_;
  }

  Status Finish() override {
    if (!status_.ok() || std::exchange(finished_, true)) return status_;
    status_ = upload_.empty() ? PutWhole(client_, key_, part_.view()) : Complete();
    return status_;
  }

 private:
  Status Start() {
    S3Call call{"POST", key_, {{"uploads", ""}}};
    has_checksums_ = client_.checks_crc32c();
    if (has_checksums_) call.headers.emplace_back("x-amz-checksum-algorithm: CRC32C");
    STELE_ASSIGN_OR_RETURN(const auto started, client_.Ask(call, "InitiateMultipartUploadResult"));
    upload_ = started.First("InitiateMultipartUploadResult/UploadId");
    return upload_.empty() ? client_.Strange(call, "names no upload") : Status();
  }

  Status SendPart() {
    if (upload_.empty()) STELE_RETURN_IF_ERROR(Start());
    if (++parts_ > kMaxParts) {
      return Invalid("{} would pass {} bytes", store_.UrlOf(name_), kMaxParts * kPartBytes);
    }
    const S3Call call{.method = "PUT",
                      .key = key_,
                      .query = {{"partNumber", std::to_string(parts_)}, {"uploadId", upload_}},
                      .body = part_.view(),
                      .crc32c = has_checksums_ ? client_.Crc32cOf(part_.view()) : ""};
    STELE_ASSIGN_OR_RETURN(const HttpReply reply, client_.Send(call));
    if (reply.etag.empty() || reply.etag.find_first_of("<&") != std::string::npos) {
      return client_.Strange(call, "has no usable ETag");
    }
    part_list_ +=
        fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag>", parts_, reply.etag);
    if (has_checksums_) part_list_ += "<ChecksumCRC32C>" + call.crc32c + "</ChecksumCRC32C>";
    part_list_ += "</Part>";
    part_.Clear();
    return {};
  }

  Status Complete() {
    STELE_RETURN_IF_ERROR(SendPart());
    const std::string body =
        "<CompleteMultipartUpload>" + part_list_ + "</CompleteMultipartUpload>";
    const S3Call call{
        .method = "POST", .key = key_, .query = {{"uploadId", upload_}}, .body = body};
    const Status outcome = client_.Ask(call, "CompleteMultipartUploadResult").status();
    STELE_RETURN_IF_ERROR(store_.ConfirmCreated(name_, bytes_, outcome));
    upload_.clear();
    return {};
  }

  RemoteStore& store_;
  S3Client& client_;
  const std::string name_;
  const std::string key_;
  Buffer part_;
  uint64_t bytes_ = 0;
  std::string upload_;          // The id of the multipart upload, while there is one.
  bool has_checksums_ = false;  // All its parts do, or none.
  size_t parts_ = 0;
  std::string part_list_;
  Status status_;  // The first failure is final.
  bool finished_ = false;
};

class S3Store final : public RemoteStore {
 public:
  S3Store(std::string url, std::unique_ptr<S3Client> client, std::string prefix,
          size_t names_per_page)
      : RemoteStore(std::move(url)),
        client_(std::move(client)),
        prefix_(std::move(prefix)),
        names_per_page_(names_per_page) {}

  Result<std::unique_ptr<ObjectWriter>> Create(const std::string& name) override {
    return std::make_unique<S3Writer>(*this, *client_, name, prefix_ + name);
  }

  Result<std::vector<ObjectInfo>> List(const std::string& prefix) override {
    S3Call call{.query = {{"list-type", "2"},
                          {"max-keys", std::to_string(names_per_page_)},
                          {"prefix", prefix_ + prefix}}};
    std::vector<ObjectInfo> objects;
    while (true) {
      STELE_ASSIGN_OR_RETURN(const XmlDocument page, client_->Ask(call, "ListBucketResult"));
      if (!AddObjects(page, objects)) return client_->Strange(call, "lists a malformed object");
      // A page may be short, or empty, and not be the last.
      if (page.First("ListBucketResult/IsTruncated") == "false") break;
      const std::string token = page.First("ListBucketResult/NextContinuationToken");
      if (token.empty() || std::exchange(call.query["continuation-token"], token) == token) {
        return client_->Strange(call, "does not say where the listing goes on");
      }
    }
    std::ranges::sort(objects, {}, &ObjectInfo::name);
    return objects;
  }

  Status Delete(const std::string& name) override {
    const Status status = client_->Send({"DELETE", prefix_ + name}).status();
    return status.code() == Code::kNotFound ? Status() : status;
  }

  Status DeleteAll(std::span<const std::string> names) override {
    while (!names.empty()) {
      const auto some = names.first(std::min(names.size(), kMaxKeysPerDelete));
      names = names.subspan(some.size());
      Status status = DeleteTogether(some);
      if (status.code() == Code::kUnavailable) return status;
      // Not every store has that call, and single deletes sort out what went wrong with each key.
      if (!status.ok()) STELE_RETURN_IF_ERROR(SharedStore::DeleteAll(some));
    }
    return {};
  }

 private:
  Status DeleteTogether(std::span<const std::string> names) {
    std::string body = "<Delete><Quiet>true</Quiet>";
    for (const std::string& name : names) {
      body += fmt::format("<Object><Key>{}</Key></Object>", XmlEscaped(prefix_ + name));
    }
    body += "</Delete>";
    const S3Call call{"POST", "", {{"delete", ""}}, {"Content-MD5: " + Md5(body)}, body};
    STELE_ASSIGN_OR_RETURN(const XmlDocument result, client_->Ask(call, "DeleteResult"));
    if (result.All("DeleteResult/Error").empty()) return {};
    return client_->Strange(call, "names a key that was not deleted");
  }

  static std::string RangeHeader(uint64_t offset, size_t length) {
    return fmt::format("Range: bytes={}-{}", offset, offset + length - 1);
  }

  bool AddObjects(const XmlDocument& page, std::vector<ObjectInfo>& objects) const {
    const std::vector<std::string> keys = page.All("ListBucketResult/Contents/Key");
    const std::vector<std::string> sizes = page.All("ListBucketResult/Contents/Size");
    if (keys.size() != sizes.size()) return false;
    for (size_t i = 0; i < keys.size(); ++i) {
      const std::optional<uint64_t> bytes = ParseExactly<uint64_t>(sizes[i]);
      if (!keys[i].starts_with(prefix_) || !bytes) return false;
      // Consoles make such keys to stand for folders.
      if (!keys[i].ends_with('/')) objects.push_back({keys[i].substr(prefix_.size()), *bytes});
    }
    return true;
  }

  Status PutUnlessPresent(const std::string& name, std::string_view bytes) override {
    return PutWhole(*client_, prefix_ + name, bytes, {"If-None-Match: *"});
  }

  // Not by HEAD, whose 404 cannot tell a missing object from a missing bucket.
  Result<uint64_t> SizeOf(const std::string& name) override {
    const S3Call call{.key = prefix_ + name, .headers = {RangeHeader(0, 1)}};
    STELE_ASSIGN_OR_RETURN(const HttpReply reply, client_->Send(call));
    if (reply.status != kPartialContent) return reply.body.size();
    const std::string_view range = reply.content_range;
    if (const auto size = ParseExactly<uint64_t>(range.substr(range.find('/') + 1))) return *size;
    return client_->Strange(call, "gives no size");
  }

  Result<HttpReply> Fetch(const std::string& name, uint64_t offset, size_t length) override {
    const S3Call call{
        .key = prefix_ + name, .headers = {RangeHeader(offset, length)}, .object_bytes = length};
    STELE_ASSIGN_OR_RETURN(HttpReply reply, client_->Send(call));
    if (!reply.body.empty() && !reply.content_range.starts_with(fmt::format("bytes {}-", offset))) {
      return client_->Strange(call, "is not the range asked for");
    }
    return reply;
  }

  const std::unique_ptr<S3Client> client_;
  const std::string prefix_;  // Empty, or ends with a slash.
  const size_t names_per_page_;
};

}  // namespace

Result<std::unique_ptr<SharedStore>> OpenS3Store(std::string_view bucket, std::string_view path,
                                                 const SharedStoreOptions& options) {
  STELE_ASSIGN_OR_RETURN(auto client, S3Client::For(bucket, options));
  return std::make_unique<S3Store>(fmt::format("s3://{}{}", bucket, path), std::move(client),
                                   fmt::format("{}/", path).substr(1), options.names_per_page);
}

}  // namespace stele
