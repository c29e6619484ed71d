#pragma once

#include "catalog/record_store.h"
#include "node/local_node.h"
#include "service/observatory.h"

namespace stele {

// That of an embedded database. What it is given outlives it.
class LocalObservatory final : public Observatory {
 public:
  LocalObservatory(RecordStore& records, LocalNode& node) : records_(records), node_(node) {}

  Vitals ReadVitals() override;
  Result<Survey> TakeSurvey() override;
  std::vector<TabletUse> TakeLoads(Duration interval) override;

  // As AdminService::Describe.
  ClusterInfo Describe(const CatalogSnapshot& catalog) const;

 private:
  RecordStore& records_;
  LocalNode& node_;
};

}  // namespace stele
