// Which member of etcd to ask, and over which connection.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "base/clock.h"
#include "catalog/catalog.h"
#include "etcd/etcd.pb.h"
#include "etcd/etcd_url.h"
#include "etcd/tls_source.h"
#include "grpcclient/grpc.h"

namespace stele::etcd {

namespace pb = etcd_proto;

// Each has its own connections, so that a heartbeat never queues behind megabytes.
enum class Lane : uint8_t { kUrgent, kOrdinary, kListing, kWatch };

struct Connection {
  Connection(size_t to_member, const std::string& address,
             const grpcclient::ChannelOptions& options)
      : member(to_member), channel(address, options) {}

  const size_t member;
  grpcclient::GrpcChannel channel;
};

// Thread-safe.
class Members {
 public:
  Members(Url url, TlsSource tls);

  size_t size() const { return url_.members.size(); }
  const std::string& url() const { return text_; }
  const std::string& address(const Connection& to) const { return url_.members[to.member]; }

  // The one to ask first.
  size_t preferred() const { return preferred_; }
  void Prefer(size_t member) { preferred_ = member; }

  std::shared_ptr<Connection> Connect(size_t member, Lane lane);
  // Drops every connection to its member, unless another caller has done so.
  void Disconnect(const Connection& failed);

  // The highest revision that any reply has carried.
  Revision seen();
  // Refuses a reply from another etcd than the first to answer, or from one that has lost commits.
  // `at_least` is what seen() was when a linearizable request was sent.
  Status Accept(const pb::Header& header, Revision at_least);

 private:
  using Lanes = std::array<std::shared_ptr<Connection>, static_cast<size_t>(Lane::kWatch) + 1>;

  const Url url_;
  const std::string text_;
  const TlsSource tls_;
  std::atomic<size_t> preferred_ = 0;
  std::mutex mutex_;
  std::vector<Lanes> connections_;
  uint64_t cluster_id_ = 0;
  Revision seen_ = 0;
};

}  // namespace stele::etcd
