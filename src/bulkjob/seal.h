// A payload that has been through other programs, their disks and their networks:
//
//   payload := string version | body | u64 hash of the body
#pragma once

#include <string>
#include <string_view>

#include "stele/status.h"

namespace stele::bulkjob {

std::string Seal(std::string_view body);
// Refuses what is damaged, and what another version of Stele has sealed.
Result<std::string_view> Unseal(std::string_view payload);

}  // namespace stele::bulkjob
