// The shell's side of a statement: local files, and warnings and progress on standard error.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "cli/shell_interrupt.h"
#include "cli/shell_streams.h"
#include "hql/host.h"

namespace stele::cli {

// For one statement. The progress bar, which only a terminal gets, is erased when it ends.
class ShellHost final : public hql::Host {
 public:
  // `piped` is null unless standard input holds the script.
  ShellHost(const Interrupts& interrupts, PipedScript* piped)
      : interrupts_(interrupts), piped_(piped) {}
  ShellHost(const ShellHost&) = delete;
  ShellHost& operator=(const ShellHost&) = delete;
  ~ShellHost() override { EraseProgress(); }

  Result<std::unique_ptr<hql::Input>> OpenInput(std::string_view name) override;
  Result<std::unique_ptr<hql::Output>> OpenOutput(std::string_view name) override;
  void Warn(std::string_view message) override;
  void ShowProgress(const hql::Progress& progress) override;
  bool cancelled() const override { return interrupts_.raised(); }

 private:
  void EraseProgress();

  const Interrupts& interrupts_;
  PipedScript* const piped_;
  std::optional<std::chrono::steady_clock::time_point> drawn_at_;  // Empty if no bar shows.
  std::string activity_;                                           // That the bar names.
};

// Writes to standard error. A failure there has nowhere to be reported.
void Tell(std::string_view text);

}  // namespace stele::cli
