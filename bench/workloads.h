#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "dataset.h"
#include "subject.h"

namespace stele::bench {

// Runs workloads on one thread, and checks what they read and write.
class Workloads {
 public:
  // All but the loads and the warm-ups stop after about `seconds`, or a fixed count if sooner.
  Workloads(Subject& subject, uint32_t rows, double seconds)
      : subject_(subject), data_(rows), seconds_(seconds) {}

  static constexpr std::string_view kNames =
      "load, load-batched, warm-all, warm-zipfian, read-uniform, read-zipfian, read-async, "
      "read-one-write, scan-short, scan-full, update, update-sync, size";

  // Returns the measurements as a JSON object. Throws if the engine gives a wrong answer.
  std::string Run(std::string_view name);

 private:
  std::string Load(void (Subject::*insert)(const Record&));
  std::string Read(const std::vector<uint32_t>& rows, double seconds);
  std::string ReadPipelined(void (Subject::*read)(std::span<const Key>, Tally&));
  std::string ScanShort();
  std::string ScanFull();
  std::string Update(bool sync);
  // Checks a tally of `length` rows from each of `starts`.
  void Verify(const Tally& tally, std::span<const uint32_t> starts, uint32_t length) const;

  Subject& subject_;
  Dataset data_;
  double seconds_;
  std::mt19937_64 random_{2};
  uint32_t last_stamp_ = 0;
};

}  // namespace stele::bench
