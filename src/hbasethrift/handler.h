#pragma once

#include <thrift/TProcessor.h>

#include <memory>

#include "hbasethrift/scanners.h"
#include "net/address.h"
#include "service/backing.h"

namespace stele::hbasethrift {

// Answers the calls of the service, and any other by saying that it does not know it. It is
// thread-safe, and `scanners` outlives it.
std::unique_ptr<apache::thrift::TProcessor> NewProcessor(const Backing& backing, net::Address self,
                                                         Scanners& scanners);

}  // namespace stele::hbasethrift
