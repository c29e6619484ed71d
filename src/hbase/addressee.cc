#include "hbase/addressee.h"

#include <utility>

#include "base/errors.h"
#include "base/per_thread.h"
#include "hbase/meta.h"
#include "hbasemodel/descriptor.h"

namespace stele::hbase {
namespace {

// No table has this id.
constexpr TableId kMetaId = 0;

// The table that a thread was last asked for.
struct LastTable {
  std::string text;
  std::string path;
};

Outcome NotServing(std::string_view region) {
  return {Exception::kNotServingRegion, fmt::format("region {} is not online", Quoted(region))};
}

Outcome CheckEnabled(const TableCard& card) {
  if (!IsDisabled(card.schema)) return {};
  return {Exception::kNotServingRegion, fmt::format("table {} is disabled", card.path)};
}

Outcome CardAt(const Site& site, std::string_view path, bool may_block, CardPtr& card) {
  Result<CardPtr> found = site.backing().atlas.Card(path, may_block);
  if (!found.ok()) return OfData(found.status());
  card = std::move(*found);
  return CheckEnabled(*card);
}

Outcome FindByFullName(const Site& site, std::string_view region, bool may_block, CardPtr& card,
                       KeyRange* rows) {
  const std::optional<RegionName> name = RegionName::Parse(region);
  if (!name) return NotServing(region);
  auto& last = PerThread<LastTable>();
  if (last.text != name->table || last.path.empty()) {
    const std::optional<TableName> table = TableName::Parse(name->table);
    if (!table) return NotServing(region);
    last = {std::string(name->table), table->Path()};
  }
  STELE_RETURN_IF_THROWN(CardAt(site, last.path, may_block, card));
  if (rows == nullptr) return {};
  auto places = site.backing().atlas.Tablets(card->id, name->start, false, 1);
  if (!places.ok()) return OfData(places.status());
  if (places->empty() || places->front().tablet != name->id) return NotServing(region);
  *rows = std::move(places->front().rows);
  return {};
}

Outcome Find(const Site& site, const pb::RegionSpecifier& region, bool may_block, CardPtr& card,
             KeyRange* rows) {
  const bool is_full = region.type() == pb::RegionSpecifier::REGION_NAME;
  if (is_full ? region.value().starts_with(kMetaRegion) : region.value() == kEncodedMetaRegion) {
    static const auto meta = std::make_shared<const TableCard>(
        TableCard{kMetaId, std::string(kMetaTable), MetaSchema()});
    card = meta;
    return may_block ? Status() : WouldBlock();
  }
  if (is_full) return FindByFullName(site, region.value(), may_block, card, rows);
  if (!may_block) return WouldBlock();
  Result<Region> found = site.FindRegion(region);
  if (!found.ok()) return OfData(found.status());
  card = std::move(found->card);
  if (rows != nullptr) *rows = std::move(found->place.rows);
  return CheckEnabled(*card);
}

}  // namespace

bool IsMeta(const TableCard& card) { return card.path == kMetaTable; }

Outcome FindTableOf(const Site& site, const pb::RegionSpecifier& region, bool may_block,
                    CardPtr& card) {
  return Find(site, region, may_block, card, nullptr);
}

Outcome FindRowsOf(const Site& site, const pb::RegionSpecifier& region, bool may_block,
                   CardPtr& card, KeyRange& rows) {
  return Find(site, region, may_block, card, &rows);
}

Outcome CheckStillServed(const Site& site, const TableCard& card, bool may_block) {
  if (IsMeta(card)) return {};
  CardPtr now;
  STELE_RETURN_IF_THROWN(CardAt(site, card.path, may_block, now));
  if (now->id == card.id) return {};
  return {Exception::kNotServingRegion, fmt::format("table {} has been replaced", card.path)};
}

Outcome OfData(const Status& status) {
  if (status.ok()) return {};
  const std::string_view message = status.message();
  // If it is a family that has just gone, the next attempt says so.
  if (status.code() == Code::kUnavailable || status.code() == Code::kNotFound) {
    return {Exception::kNotServingRegion, std::string(message)};
  }
  return status;
}

}  // namespace stele::hbase
