// For tests that test_etcd.py runs, against an etcd that it has started.
#pragma once

#include <string>

#include "base/errors.h"
#include "etcd/etcd_catalog.h"
#include "support/assertions.h"

namespace stele {

// Has test_etcd.py call a method of its Servers, as in "stop 1", and returns the result.
std::string Ask(const std::string& command);

// Each has a prefix of its own.
std::string NewPrefix();
std::unique_ptr<SharedCatalog> Open(const std::string& url, FailurePoints& failures);

// Waits through silence, but not through an error.
Result<CatalogUpdate> NextUpdate(CatalogFeed& feed);

class EtcdTest : public testing::Test {
 protected:
  // "key=value@revision " for each entry, with revisions counted from the test's start, and "-key "
  // for a delete. A whole update starts with "whole ".
  std::string Describe(const CatalogUpdate& update) const;
  // Describes updates until one covers `revision`, waiting through errors.
  std::string FollowThrough(CatalogFeed& feed, Revision revision) const;
  // Repeats a put until it is known to be applied, once.
  Revision Insert(const std::string& key, const std::string& value = "");

  FailurePoints failures_;
  const std::string prefix_ = NewPrefix();
  const std::string url_ = Ask("url") + "/" + prefix_;
  std::unique_ptr<SharedCatalog> catalog_ = Open(url_, failures_);
  const Revision start_ = *catalog_->Commit({});
};

}  // namespace stele
