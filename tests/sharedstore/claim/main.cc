// Usage: claim_store URL CLUSTER
// Claims a store as a starting node would, and prints the outcome. IMPATIENT=1 shortens waits.
#include <cstdlib>
#include <iostream>

#include "sharedstore/claim.h"
#include "sharedstore/store_url.h"

int main(int count, char** arguments) {
  STELE_CHECK(count == 3);
  const auto fs = stele::NewPosixFileSystem();
  stele::FailurePoints failures;
  const auto variable = [](const char* name) -> std::string {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
  };
  stele::SharedStoreOptions options{*fs, failures, variable};
  if (!variable("IMPATIENT").empty()) options.patience = options.stall = std::chrono::seconds(1);
  const auto store = stele::OpenSharedStore(arguments[1], options);
  std::cout << (store.ok() ? stele::ClaimStore(**store, arguments[2]) : store.status()).ToString();
}
