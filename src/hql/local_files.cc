#include "hql/local_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <utility>

#include "base/errors.h"
#include "hql/text.h"

namespace stele::hql {
namespace {

constexpr unsigned kZlibBufferBytes = 128 << 10;

// zlib passes on a file that is not packed as it is, so it serves for both kinds.
using GzipFile = std::unique_ptr<gzFile_s, decltype(&gzclose)>;

// Takes over `descriptor`, which may be the -1 of a call that has just failed.
Result<GzipFile> Adopt(int descriptor, const char* mode, std::string_view name) {
  if (descriptor < 0) return SystemError(errno, "cannot open " + Printable(name));
  GzipFile file(gzdopen(descriptor, mode), &gzclose);
  STELE_CHECK(file != nullptr);
  gzbuffer(file.get(), kZlibBufferBytes);
  return file;
}

Result<std::string> PathOf(std::string_view name) {
  if (name.starts_with("fs://") || name.starts_with("dfs://")) {
    return Fail(Code::kUnimplemented, "fs:// and dfs:// paths are not supported");
  }
  if (name.find('\0') != std::string_view::npos) return Invalid("a file name cannot hold NUL");
  if (name.starts_with("file://")) name.remove_prefix(sizeof "file://" - 1);
  const char* home = std::getenv("HOME");
  if (home != nullptr && name.starts_with("~/")) return home + std::string(name.substr(1));
  return std::string(name);
}

class FileInput final : public Input {
 public:
  FileInput(GzipFile file, std::optional<off_t> size) : file_(std::move(file)), size_(size) {}

  Result<size_t> Read(std::span<char> buffer) override {
    const size_t count = gzfread(buffer.data(), 1, buffer.size(), file_.get());
    int error = Z_OK;
    gzerror(file_.get(), &error);
    if (error == Z_OK) return count;
    if (error == Z_ERRNO) return SystemError(errno, "cannot read");
    return Invalid("the gzip data is {}", error == Z_BUF_ERROR ? "cut short" : "damaged");
  }

  std::optional<double> FractionRead() const override {
    if (!size_) return std::nullopt;
    const auto offset = static_cast<double>(gzoffset(file_.get()));
    return std::clamp(offset / static_cast<double>(*size_ + 1), 0.0, 1.0);
  }

  Status Rewind() override {
    return gzrewind(file_.get()) == 0 ? Status() : SystemError(errno, "cannot rewind");
  }

 private:
  GzipFile file_;
  std::optional<off_t> size_;  // Of a regular file.
};

class FileOutput final : public Output {
 public:
  FileOutput(GzipFile file, std::string_view name) : file_(std::move(file)), name_(name) {}

  Status Write(std::string_view bytes) override {
    return Outcome(gzfwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
  }
  Status Close() override { return Outcome(gzclose(file_.release()) == Z_OK); }

 private:
  Status Outcome(bool ok) const {
    return ok ? Status() : SystemError(errno, "cannot write " + Printable(name_));
  }

  GzipFile file_;
  std::string name_;
};

}  // namespace

Result<std::unique_ptr<Input>> OpenLocalInput(std::string_view name) {
  STELE_ASSIGN_OR_RETURN(const std::string path, PathOf(name));
  const int descriptor = name == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  STELE_ASSIGN_OR_RETURN(GzipFile file, Adopt(descriptor, "r", name));
  struct stat info = {};
  const bool regular = fstat(descriptor, &info) == 0 && S_ISREG(info.st_mode);
  if (S_ISDIR(info.st_mode)) return SystemError(EISDIR, "cannot open " + Printable(name));
  return std::make_unique<FileInput>(std::move(file),
                                     regular ? std::optional(info.st_size) : std::nullopt);
}

Result<std::unique_ptr<Output>> OpenLocalOutput(std::string_view name) {
  STELE_ASSIGN_OR_RETURN(const std::string path, PathOf(name));
  const int descriptor = name == "-"
                             ? dup(STDOUT_FILENO)
                             : open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  STELE_ASSIGN_OR_RETURN(GzipFile file,
                         Adopt(descriptor, name.ends_with(".gz") ? "w" : "wT", name));
  return std::make_unique<FileOutput>(std::move(file), name);
}

}  // namespace stele::hql
