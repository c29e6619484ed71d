#include "cli/shell.h"

#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <thread>
#include <variant>

#include "base/text.h"
#include "cli/shell_editor.h"
#include "cli/shell_host.h"
#include "hql/parser.h"
#include "hql/session.h"
#include "hql/splitter.h"
#include "hql/text_sink.h"
#include "hqltext/timestamps.h"

namespace stele::cli {
namespace {

using Clock = std::chrono::steady_clock;
using BlockState = hql::TransactionBlock::State;

constexpr int kErrorStatus = 2;
constexpr int kInterruptedStatus = 128 + SIGINT;
constexpr int kMaxSourceDepth = 16;
constexpr size_t kSourceChunkBytes = 64 << 10;
constexpr Clock::duration kPauseStep = std::chrono::milliseconds(50);
constexpr std::string_view kRolledBack = "The open transaction was rolled back.\n";

std::string HistoryPath() {
  const char* home = std::getenv("HOME");
  return home == nullptr ? "" : std::string(home) + "/.stele_history";
}

void Report(const Status& error) {
  Tell(fmt::format("error: {}\n", error.message()));
  if (error.code() == Code::kOutcomeUnknown) {
    Tell("The change may have been made. Check before running the statement again.\n");
  }
}

class Shell {
 public:
  explicit Shell(const Database& db) : session_(db, hql::LocalTimeZone()) {}

  int RunText(std::string_view text) {
    return Conclude(RunScript(
        {}, [&]() -> Result<std::string> { return std::string(std::exchange(text, {})); }));
  }

  int RunPiped() {
    PipedScript& script = piped_.emplace();
    return Conclude(RunScript({}, [&script] { return script.Next(); }));
  }

  int RunInteractive() {
    interactive_ = true;
    std::string entry;  // The lines typed since the last full prompt.
    LineEditor editor(HistoryPath(), [&](std::string_view before, std::string_view after) {
      return Complete(session_, entry + std::string(before), after);
    });
    Tell("Type HELP for help, and QUIT to leave.\n");
    while (!exit_status_) {
      entry.clear();
      const Status status = RunEntry(editor, entry);
      // The terminal has echoed ^C, perhaps in the middle of a line.
      if (interrupts_.raised()) Tell("\n");
      if (!status.ok()) OnError(status);
      interrupts_.Clear();
      const std::string_view typed = TrimBlanks(entry);
      if (!typed.empty()) editor.Remember(std::string(typed));
    }
    if (InTransaction()) Tell(kRolledBack);
    return *exit_status_;
  }

 private:
  bool InTransaction() const { return session_.transaction_state() != BlockState::kNone; }

  int Conclude(const Status& status) const {
    const int chosen = exit_status_.value_or(0);
    if (status.ok() && !InTransaction()) return chosen;
    Report(status.ok() ? Invalid("the script ended without COMMIT or ROLLBACK") : status);
    if (InTransaction()) Tell(kRolledBack);
    if (chosen != 0) return chosen;
    return interrupts_.raised() ? kInterruptedStatus : kErrorStatus;
  }

  // At the terminal, where the session goes on.
  void OnError(const Status& error) {
    Report(error);
    session_.NoteFailure();
    if (InTransaction()) Tell("The transaction cannot commit. End it with ROLLBACK.\n");
  }

  std::string Prompt() const {
    const std::string& path = session_.current_namespace();
    const char* mark = session_.transaction_state() == BlockState::kFailed ? "!" : "*";
    return fmt::format("stele{}{}> ", path == "/" ? "" : ":" + Printable(path),
                       InTransaction() ? mark : "");
  }

  // Reads lines until they end with a whole statement, or one fails.
  Status RunEntry(LineEditor& editor, std::string& entry) {
    hql::Splitter splitter;
    do {
      const std::string prompt = Prompt();
      const LineEditor::Line line =
          editor.Read(entry.empty() ? prompt : fmt::format("{:>{}}", "-> ", prompt.size()));
      if (line.kind == LineEditor::Line::Kind::kInterrupted) {
        Tell("^C\n");
        interrupts_.Clear();
        return {};
      }
      if (line.kind == LineEditor::Line::Kind::kEnd) {
        // Half a DELETE may be a whole statement, so it is not run.
        Tell(entry.empty() ? "\n" : "\nThe unfinished statement was not run.\n");
        exit_status_ = 0;
        return {};
      }
      entry += line.text;
      splitter.Feed(line.text);
      STELE_RETURN_IF_ERROR(RunWholeStatements(splitter));
    } while (!splitter.unfinished().empty() && !exit_status_);
    return {};
  }

  // `next` gives the script piece by piece, and then an empty one.
  Status RunScript(std::string name, const std::function<Result<std::string>()>& next) {
    hql::Splitter splitter(std::move(name));
    while (!splitter.finished() && !exit_status_) {
      if (interrupts_.raised()) return hql::Cancelled();
      STELE_ASSIGN_OR_RETURN(const std::string piece, next());
      splitter.Feed(piece);
      if (piece.empty()) splitter.Finish();
      STELE_RETURN_IF_ERROR(RunWholeStatements(splitter));
    }
    return {};
  }

  Status RunWholeStatements(hql::Splitter& splitter) {
    while (!exit_status_) {
      const std::optional<hql::Source> source = splitter.Next();
      if (!source) break;
      if (interrupts_.raised()) return source->At(0, hql::Cancelled());
      STELE_ASSIGN_OR_RETURN(const hql::Statement statement, hql::Parse(*source));
      const auto* command = std::get_if<hql::ShellCommand>(&statement.body);
      STELE_RETURN_IF_ERROR(command != nullptr ? RunCommand(*source, *command)
                                               : RunStatement(*source, statement));
    }
    return {};
  }

  Status RunStatement(const hql::Source& source, const hql::Statement& statement) {
    const Clock::time_point start = Clock::now();
    hql::TextSink sink(output_, session_.zone(), /*header=*/false);
    const Result<hql::Summary> summary = [&] {
      ShellHost host = NewHost();
      return session_.Execute(source, statement, host, sink);
    }();
    const Status printed = sink.Flush();
    STELE_RETURN_IF_ERROR(summary.status());
    STELE_RETURN_IF_ERROR(source.At(0, printed));
    if (const std::optional<uint64_t> cells = summary->cells;
        cells && interactive_ && depth_ == 0) {
      const std::chrono::duration<double> took = Clock::now() - start;
      Tell(fmt::format("({}, {:.3f} s)\n", Counted(*cells, "cell"), took.count()));
    }
    return {};
  }

  Status RunCommand(const hql::Source& source, const hql::ShellCommand& command) {
    if (command.kind == hql::ShellCommand::Kind::kSource) return RunFile(source, command.file);
    if (command.kind == hql::ShellCommand::Kind::kPause) return source.At(0, Pause(command.pause));
    exit_status_ = command.exit_status;
    return {};
  }

  Status RunFile(const hql::Source& source, const hql::Text& file) {
    if (depth_ == kMaxSourceDepth) {
      return source.Error(file.offset, "SOURCE can nest at most {} deep", kMaxSourceDepth);
    }
    STELE_ASSIGN_OR_RETURN(const std::unique_ptr<hql::Input> input,
                           source.At(file.offset, NewHost().OpenInput(file.text)));
    ++depth_;
    Status status = RunScript(std::string(file.text), [&]() -> Result<std::string> {
      std::string piece(kSourceChunkBytes, '\0');
      STELE_ASSIGN_OR_RETURN(const size_t count, source.At(file.offset, input->Read(piece)));
      piece.resize(count);
      return piece;
    });
    --depth_;
    return status;
  }

  Status Pause(Clock::duration duration) const {
    const Clock::time_point end = Clock::now() + duration;
    while (Clock::now() < end) {
      if (interrupts_.raised()) return hql::Cancelled();
      std::this_thread::sleep_for(std::min(kPauseStep, end - Clock::now()));
    }
    return {};
  }

  ShellHost NewHost() { return {interrupts_, piped_ ? &*piped_ : nullptr}; }

  hql::Session session_;
  Interrupts interrupts_;
  StandardOutput output_{interrupts_};
  std::optional<PipedScript> piped_;
  std::optional<int> exit_status_;  // Set when the shell is to end.
  int depth_ = 0;                   // Of SOURCE commands.
  bool interactive_ = false;
};

}  // namespace

int RunShell(const Database& db, const std::optional<std::string>& script) {
  Shell shell(db);
  if (script) return shell.RunText(*script);
  return isatty(STDIN_FILENO) != 0 ? shell.RunInteractive() : shell.RunPiped();
}

}  // namespace stele::cli
