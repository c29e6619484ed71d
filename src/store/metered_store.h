#pragma once

#include <memory>

#include "store/store.h"

namespace stele {

namespace metrics {
class Meters;
}

// `store`, with its requests counted and timed. Both arguments outlive it, its readers and writers.
std::unique_ptr<Store> NewMeteredStore(Store& store, metrics::Meters& meters);

}  // namespace stele
