#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hbasemodel/tables.h"
#include "net/address.h"
#include "thriftapi/hbase_types.h"

namespace stele::hbasethrift {

// The calls about tables and regions. Thread-safe. Throws as errors.h describes.
class Schema {
 public:
  // An embedded node's regions are said to be at `self`.
  Schema(const Backing& backing, net::Address self)
      : backing_(backing), tables_(backing), self_(std::move(self)) {}

  std::vector<std::string> Names();
  std::map<std::string, bool> NamesAndWhetherEnabled();

  void Create(std::string_view table, std::span<const thriftapi::ColumnDescriptor> families);
  void Delete(std::string_view table);
  void Enable(std::string_view table);
  void Disable(std::string_view table);
  bool IsEnabled(std::string_view table);
  bool IsAvailable(std::string_view table);
  // Stele makes minor compactions unasked. A major one is of the whole table, and is waited for.
  void Compact(std::string_view table_or_region, bool is_major);

  std::map<std::string, thriftapi::ColumnDescriptor> Families(std::string_view table);
  // None if there is no such table.
  std::vector<thriftapi::TRegionInfo> Regions(std::string_view table);
  // Takes a key of hbase:meta, which is `table,row,id`.
  thriftapi::TRegionInfo RegionAt(std::string_view meta_row);

 private:
  using Card = std::shared_ptr<const TableCard>;

  // Null if there is none.
  Card Find(const hbase::TableName& name);
  Card Require(const hbase::TableName& name);
  hbase::TableName TableOf(std::string_view table_or_region);
  thriftapi::TRegionInfo Describe(const hbase::TableName& name, const Placement& tablet) const;

  const Backing backing_;
  hbase::Tables tables_;
  const net::Address self_;
};

}  // namespace stele::hbasethrift
