// The contract of catalog/catalog.h. A test program that has contract.cc instantiates it.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <ostream>
#include <string>

#include "base/failure_points.h"
#include "catalog/catalog.h"
#include "support/scratch_directory.h"

namespace stele {

// "key=value@revision " for each entry, with revisions counted from `start`.
std::string Dump(Catalog& catalog, const std::string& prefix = "", Revision start = 0);

struct CatalogKind {
  // An empty one.
  std::unique_ptr<Catalog> (*open)(const std::string& directory, FailurePoints& failures);

  // Keeps an address out of the tests' names.
  friend std::ostream& operator<<(std::ostream& out, CatalogKind /*kind*/) { return out << "All"; }
};

class CatalogContract : public testing::TestWithParam<CatalogKind> {
 protected:
  std::string Listed(const std::string& prefix = "") { return Dump(*catalog_, prefix, start_); }

  test::ScratchDirectory directory_;
  FailurePoints failures_;
  std::unique_ptr<Catalog> catalog_ = GetParam().open(directory_.path(), failures_);
  // An empty catalog in etcd has its neighbours' revision.
  const Revision start_ = *catalog_->Commit({});
};

}  // namespace stele
