#include "stele/explanation.h"

namespace stele {

StoreReads& StoreReads::operator+=(const StoreReads& other) {
  reads += other.reads;
  bytes += other.bytes;
  used_bytes += other.used_bytes;
  return *this;
}

ScanCosts& ScanCosts::operator+=(const ScanCosts& other) {
  files_searched += other.files_searched;
  index_nodes += other.index_nodes;
  rows_examined += other.rows_examined;
  index += other.index;
  data += other.data;
  return *this;
}

ScanCosts Explanation::Total() const {
  ScanCosts total;
  for (const TabletReport& tablet : tablets) total += tablet.costs;
  return total;
}

}  // namespace stele
