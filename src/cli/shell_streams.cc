#include "cli/shell_streams.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/errors.h"
#include "hql/host.h"
#include "hql/splitter.h"

namespace stele::cli {
namespace {

constexpr size_t kReadBytes = 64 << 10;

}  // namespace

Status StandardOutput::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    if (interrupts_.raised()) return hql::Cancelled();
    const ssize_t count = write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return SystemError(errno, "cannot write to standard output");
    bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  }
  return {};
}

class PipedScript::Rest final : public hql::Input {
 public:
  explicit Rest(PipedScript& script) : script_(script) {}

  Result<size_t> Read(std::span<char> buffer) override {
    size_t filled = 0;
    while (filled < buffer.size()) {
      STELE_ASSIGN_OR_RETURN(const std::string_view bytes, script_.Available());
      if (bytes.empty()) break;
      const size_t count = bytes.copy(buffer.data() + filled, buffer.size() - filled);
      script_.unread_.remove_prefix(count);
      filled += count;
    }
    return filled;
  }
  std::optional<double> FractionRead() const override { return std::nullopt; }
  Status Rewind() override { return Invalid("standard input cannot be read again"); }

 private:
  PipedScript& script_;
};

Result<std::string> PipedScript::Next() {
  if (!held_.empty()) return std::exchange(held_, {});
  STELE_ASSIGN_OR_RETURN(const std::string_view part, TakeLinePart());
  return std::string(part);
}

Result<std::unique_ptr<hql::Input>> PipedScript::TakeFollowingLines() {
  while (inside_line_) {
    STELE_ASSIGN_OR_RETURN(const std::string_view part, TakeLinePart());
    held_ += part;
    if (held_.size() > hql::kMaxStatementBytes)
      return Invalid("this line of the script is too long");
  }
  return std::make_unique<Rest>(*this);
}

Result<std::string_view> PipedScript::Available() {
  if (!unread_.empty()) return unread_;
  buffer_.resize(kReadBytes);
  const ssize_t count = read(STDIN_FILENO, buffer_.data(), buffer_.size());
  if (count < 0) {
    return errno == EINTR ? hql::Cancelled() : SystemError(errno, "cannot read standard input");
  }
  return unread_ = {buffer_.data(), static_cast<size_t>(count)};
}

Result<std::string_view> PipedScript::TakeLinePart() {
  STELE_ASSIGN_OR_RETURN(std::string_view part, Available());
  if (const size_t end = part.find('\n'); end != std::string_view::npos) {
    part = part.substr(0, end + 1);
  }
  unread_.remove_prefix(part.size());
  inside_line_ = !part.empty() && !part.ends_with('\n');
  return part;
}

}  // namespace stele::cli
