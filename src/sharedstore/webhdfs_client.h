// WebHDFS requests to whichever NameNode is active, with Hadoop's exceptions sorted into errors.
#pragma once

#include <atomic>

#include "sharedstore/http.h"
#include "sharedstore/options.h"

namespace stele {

struct WebHdfsCall {
  const char* method = "GET";
  std::string path;
  std::string_view operation;
  std::string parameters;  // Each as "&name=value", encoded.
  // For the two operations that the NameNode hands on to a DataNode, CREATE and OPEN.
  std::optional<HttpBody> body;
  size_t file_bytes = 0;  // How much of a file the reply may hold.
};

// Thread-safe.
class WebHdfsClient {
 public:
  // Each of `name_nodes` is like "http://host:port".
  WebHdfsClient(std::vector<std::string> name_nodes, const SharedStoreOptions& options);

  // Repeats the call, at each NameNode in turn, while it fails for a passing reason.
  Result<HttpReply> Send(const WebHdfsCall& call);
  // Makes one try only.
  Result<HttpReply> SendOnce(const WebHdfsCall& call);
  Duration patience() const { return patience_; }

 private:
  Result<HttpReply> SendTo(const std::string& name_node, const WebHdfsCall& call);

  const std::vector<std::string> name_nodes_;
  const std::string user_parameter_;
  const Duration patience_;
  std::atomic<size_t> active_ = 0;  // A guess.
  HttpClient http_;
};

}  // namespace stele
