// Verifying a database.
#pragma once

#include "catalog/record_store.h"
#include "log/log.h"
#include "stele/schema.h"
#include "store/store.h"

namespace stele {

// Checks that names, tables and tablets agree, that the tablets tile each table, and that every
// file that a tablet or a committed import refers to is whole. With `logs`, which must be idle,
// checks those too. Changes nothing. Whatever is wrong with the data goes in the report.
CheckReport CheckDatabase(RecordStore& records, Store& store, LogStore* logs);

}  // namespace stele
