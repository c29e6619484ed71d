// What `stele import` prints: warnings and progress on stderr, and then a summary on stdout.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "importer/copy.h"
#include "importer/verify.h"

namespace stele::cli {

class ImportReport {
 public:
  explicit ImportReport(std::span<const importer::Transfer> transfers) : transfers_(transfers) {}

  void Warn(const std::string& text);
  // These show progress while `run` fills a report for each transfer, and throw its failure.
  void RunCopy(const std::function<Status(std::span<importer::CopyReport>)>& run);
  void RunVerify(const std::function<Status(std::span<importer::VerifyReport>)>& run);

  // False if a row differs, or changed too fast to tell.
  bool same() const;
  void Print(bool json) const;

 private:
  bool differs() const;
  void PrintCopies() const;
  void PrintChecks() const;
  void PrintAsJson() const;
  std::chrono::milliseconds NextSince() const;

  const std::span<const importer::Transfer> transfers_;
  std::vector<std::string> warnings_;
  // Each is empty unless that step has run.
  std::vector<importer::CopyReport> copies_;
  std::vector<importer::VerifyReport> checks_;
  double copy_seconds_ = 0;
  double verify_seconds_ = 0;
};

}  // namespace stele::cli
