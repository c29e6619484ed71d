#include "sharedstore/webhdfs_store.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "base/guid.h"
#include "sharedstore/remote_store.h"
#include "sharedstore/retry.h"
#include "sharedstore/webhdfs_client.h"

namespace stele {
namespace {

using nlohmann::json;

constexpr size_t kSpoolBytes = size_t{1} << 20;

// Collects an object on the local disk, since an upload that fails has to start again.
class SpoolWriter final : public ObjectWriter {
 public:
  using Upload = std::function<Status(const HttpBody& body)>;

  SpoolWriter(std::unique_ptr<File> spool, Upload upload)
      : spool_(std::move(spool)), upload_(std::move(upload)) {}

  Status Append(std::string_view bytes) override {
    if (!status_.ok()) return status_;
    pending_.Append(bytes);
    if (pending_.size() >= kSpoolBytes) status_ = Spool();
    return status_;
  }

  Status Finish() override {
    if (status_.ok()) status_ = Spool();
    if (status_.ok())
      status_ = upload_({spooled_bytes_, std::bind_front(&SpoolWriter::Read, this)});
    return status_;
  }

 private:
  Status Spool() {
    STELE_RETURN_IF_ERROR(spool_->Write(spooled_bytes_, pending_.view()));
    spooled_bytes_ += pending_.size();
    pending_.Clear();
    return {};
  }

  Status Read(uint64_t offset, std::span<char> into) const {
    STELE_ASSIGN_OR_RETURN(const size_t count, spool_->Read(offset, into));
    return count == into.size() ? Status() : TooShort("the spool file", offset, into.size());
  }

  const std::unique_ptr<File> spool_;
  const Upload upload_;
  Buffer pending_;
  uint64_t spooled_bytes_ = 0;
  Status status_;  // The first failure is final.
};

class WebHdfsStore final : public RemoteStore {
 public:
  WebHdfsStore(std::string url, std::vector<std::string> name_nodes, std::string_view root,
               const SharedStoreOptions& options)
      : RemoteStore(std::move(url)),
        client_(std::move(name_nodes), options),
        root_(root),
        fs_(options.fs),
        spool_directory_(options.spool_directory) {}

  Result<std::unique_ptr<ObjectWriter>> Create(const std::string& name) override {
    const std::string path = spool_directory_ + '/' + NewGuid();
    STELE_ASSIGN_OR_RETURN(auto spool, fs_.Open(path, OpenMode::kCreate, /*direct=*/false));
    STELE_RETURN_IF_ERROR(fs_.Remove(path));  // It then goes with the writer, or the process.
    return std::make_unique<SpoolWriter>(std::move(spool), [this, name](const HttpBody& body) {
      return ConfirmCreated(name, body.size, Publish(name, body));
    });
  }

  Result<std::vector<ObjectInfo>> List(const std::string& prefix) override {
    std::vector<ObjectInfo> objects;
    STELE_RETURN_IF_ERROR(Walk(prefix, objects));
    std::ranges::sort(objects, {}, &ObjectInfo::name);
    return objects;
  }

  Status Delete(const std::string& name) override {
    return client_.Send({"DELETE", PathOf(name), "DELETE"}).status();
  }

 private:
  std::string PathOf(const std::string& name) const { return root_ + '/' + name; }

  // Passes the reply to `use`, which may throw if it lacks something.
  template <typename Use>
  Status Ask(const WebHdfsCall& call, Use use) {
    STELE_ASSIGN_OR_RETURN(const HttpReply reply, client_.Send(call));
    try {
      use(json::parse(reply.body.view()));
      return {};
    } catch (const json::exception&) {
      return Fail(Code::kIoError, "{}: the reply to {} of {} makes no sense: {}", url(),
                  call.operation, call.path, Quoted(reply.body.view()));
    }
  }

  // Only a complete file gets the name, by a rename that replaces nothing.
  Status Publish(const std::string& name, const HttpBody& body) {
    STELE_ASSIGN_OR_RETURN(const std::string staged,
                           Retry(client_.patience(), [&] { return Stage(body); }));
    Status status = Rename(staged, name);
    if (!status.ok() && status.code() != Code::kUnavailable) static_cast<void>(Delete(staged));
    return status;
  }

  // Each try has a name of its own. One that was given up may yet wake, and must not overwrite the
  // file of a later one before that is renamed.
  Result<std::string> Stage(const HttpBody& body) {
    std::string name = NewStagingName();
    // Without sync_block, closing a file leaves it in the DataNodes' memory.
    const WebHdfsCall call{"PUT", PathOf(name), "CREATE", "&createflag=create,sync_block", body};
    Status status = client_.SendOnce(call).status();
    if (status.ok()) return name;
    // These speak of the staged file, not of the object.
    if (status.code() == Code::kAlreadyExists || status.code() == Code::kNotFound) {
      return Status(Code::kUnavailable, std::string(status.message()));
    }
    return status;
  }

  Status Rename(const std::string& from, const std::string& to) {
    // With options, even none, a refusal is an exception that gives the reason, and not "false".
    const WebHdfsCall rename{"PUT", PathOf(from), "RENAME",
                             "&renameoptions=none&destination=" + UrlEncoded(PathOf(to))};
    Status status = client_.Send(rename).status();
    if (status.code() != Code::kNotFound) return status;
    // Either the directory is new, or an earlier sending has moved the file.
    STELE_RETURN_IF_ERROR(client_.Send({"PUT", ParentPath(PathOf(to)), "MKDIRS"}).status());
    status = client_.Send(rename).status();
    if (status.code() != Code::kNotFound) return status;
    STELE_RETURN_IF_ERROR(SizeOf(to).status());
    return Fail(Code::kAlreadyExists, "{} exists", UrlOf(to));
  }

  Status Walk(const std::string& prefix, std::vector<ObjectInfo>& objects) {
    std::vector<std::string> directories;
    WebHdfsCall call{"GET", PathOf(prefix), "LISTSTATUS_BATCH"};
    for (bool more = true; more;) {
      const Status status = Ask(call, [&](const json& reply) {
        const json& page = reply.at("DirectoryListing");
        const json& entries = page.at("partialListing").at("FileStatuses").at("FileStatus");
        for (const json& entry : entries) {
          const std::string name = prefix + entry.at("pathSuffix").get<std::string>();
          if (entry.at("type") == "DIRECTORY") {
            directories.push_back(name + '/');
          } else {
            objects.push_back({name, entry.at("length")});
          }
        }
        more = page.at("remainingEntries") != 0;
        if (!more) return;
        const std::string last = entries.at(entries.size() - 1).at("pathSuffix");
        call.parameters = "&startAfter=" + UrlEncoded(last);
      });
      if (status.code() == Code::kNotFound) break;
      STELE_RETURN_IF_ERROR(status);
    }
    for (const std::string& directory : directories)
      STELE_RETURN_IF_ERROR(Walk(directory, objects));
    return {};
  }

  Status PutUnlessPresent(const std::string& name, std::string_view bytes) override {
    return Publish(name, HttpBody::Of(bytes));
  }

  Result<uint64_t> SizeOf(const std::string& name) override {
    uint64_t size = 0;
    STELE_RETURN_IF_ERROR(Ask({"GET", PathOf(name), "GETFILESTATUS"}, [&](const json& reply) {
      size = reply.at("FileStatus").at("length");
    }));
    return size;
  }

  Result<HttpReply> Fetch(const std::string& name, uint64_t offset, size_t length) override {
    return client_.Send({.path = PathOf(name),
                         .operation = "OPEN",
                         .parameters = fmt::format("&offset={}&length={}", offset, length),
                         .file_bytes = length});
  }

  WebHdfsClient client_;
  const std::string root_;
  FileSystem& fs_;
  const std::string spool_directory_;
};

}  // namespace

Result<std::unique_ptr<SharedStore>> OpenWebHdfsStore(bool tls, std::string_view name_nodes,
                                                      std::string_view path,
                                                      const SharedStoreOptions& options) {
  std::vector<std::string> urls;
  for (size_t start = 0; start <= name_nodes.size();) {
    const size_t end = std::min(name_nodes.find(',', start), name_nodes.size());
    const std::string_view address = name_nodes.substr(start, end - start);
    const size_t colon = address.find_last_not_of("0123456789");
    if (colon == address.npos || colon == 0 || address[colon] != ':' || address.ends_with(':') ||
        address.find_first_of("@?# ") != address.npos) {
      return Invalid("{} is not a NameNode's host and HTTP port, such as nn1:9870",
                     Quoted(address));
    }
    urls.push_back(fmt::format("{}://{}", tls ? "https" : "http", address));
    start = end + 1;
  }
  return std::make_unique<WebHdfsStore>(
      fmt::format("{}://{}{}", tls ? "swebhdfs" : "webhdfs", name_nodes, path), std::move(urls),
      path, options);
}

}  // namespace stele
