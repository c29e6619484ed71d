#include "hqltext/local_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <utility>

#include "base/errors.h"
#include "base/file_endings.h"
#include "base/text.h"
#include "hqltext/unpack.h"
#include "store/replacement.h"

namespace stele::hql {
namespace {

constexpr unsigned kZlibBufferBytes = 128 << 10;

// zlib can write bytes as they are, so it serves for plain files too.
using GzipFile = std::unique_ptr<gzFile_s, decltype(&gzclose)>;

class FileInput final : public Input {
 public:
  FileInput(int descriptor, std::optional<off_t> size)
      : descriptor_(descriptor), size_(size), start_(size ? lseek(descriptor, 0, SEEK_CUR) : 0) {}
  ~FileInput() override { close(descriptor_); }

  Result<size_t> Read(std::span<char> buffer) override {
    size_t filled = 0;
    while (filled < buffer.size() && !ended_) {
      const ssize_t count = read(descriptor_, buffer.data() + filled, buffer.size() - filled);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) return SystemError(errno, "cannot read");
      filled += static_cast<size_t>(count);
      ended_ = count == 0;
    }
    bytes_read_ += filled;
    return filled;
  }

  std::optional<double> FractionRead() const override {
    if (!size_) return std::nullopt;
    const auto whole = static_cast<double>(*size_ - start_ + 1);
    return std::clamp(static_cast<double>(bytes_read_) / whole, 0.0, 1.0);
  }

  Status Rewind() override {
    bytes_read_ = 0;
    ended_ = false;
    return lseek(descriptor_, start_, SEEK_SET) < 0 ? SystemError(errno, "cannot rewind")
                                                    : Status();
  }

 private:
  const int descriptor_;
  const std::optional<off_t> size_;  // Of a regular file.
  const off_t start_;                // Standard input may have been read in part.
  uint64_t bytes_read_ = 0;
  bool ended_ = false;  // A terminal says so only once.
};

class FileOutput final : public Output {
 public:
  // Takes over `descriptor`.
  FileOutput(int descriptor, std::string_view name, std::unique_ptr<Replacement> replacement)
      : replacement_(std::move(replacement)),
        file_(gzdopen(descriptor, HasEnding(name, ".gz") ? "w" : "wT"), &gzclose),
        name_(name) {
    STELE_CHECK(file_ != nullptr);
    gzbuffer(file_.get(), kZlibBufferBytes);
  }

  Status Write(std::string_view bytes) override {
    return Outcome(gzfwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
  }
  Status Close() override {
    STELE_RETURN_IF_ERROR(Outcome(gzclose(file_.release()) == Z_OK));
    return replacement_ == nullptr ? Status() : replacement_->Finish();
  }

 private:
  Status Outcome(bool ok) const {
    return ok ? Status() : SystemError(errno, "cannot write " + Printable(name_));
  }

  std::unique_ptr<Replacement> replacement_;
  GzipFile file_;
  std::string name_;
};

// Packs all that is written into one Zstandard frame.
class ZstdOutput final : public Output {
 public:
  explicit ZstdOutput(std::unique_ptr<Output> file) : file_(std::move(file)) {
    STELE_CHECK(context_ != nullptr);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  }

  Status Write(std::string_view bytes) override { return Pack(bytes, ZSTD_e_continue); }
  Status Close() override {
    STELE_RETURN_IF_ERROR(Pack("", ZSTD_e_end));
    return file_->Close();
  }

 private:
  Status Pack(std::string_view bytes, ZSTD_EndDirective directive) {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    while (true) {
      ZSTD_outBuffer out{packed_.data(), packed_.size(), 0};
      const size_t held = ZSTD_compressStream2(context_.get(), &out, &in, directive);
      STELE_CHECK(ZSTD_isError(held) == 0);
      STELE_RETURN_IF_ERROR(file_->Write(std::string_view(packed_.data(), out.pos)));
      if (directive == ZSTD_e_end ? held == 0 : in.pos == in.size) return {};
    }
  }

  std::unique_ptr<Output> file_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), &ZSTD_freeCCtx};
  std::string packed_ = std::string(ZSTD_CStreamOutSize(), '\0');
};

// Takes over `descriptor`.
std::unique_ptr<Output> OutputAsNamed(int descriptor, std::string_view name,
                                      std::unique_ptr<Replacement> replacement = {}) {
  std::unique_ptr<Output> file =
      std::make_unique<FileOutput>(descriptor, name, std::move(replacement));
  if (!HasEnding(name, ".zst")) return file;
  return std::make_unique<ZstdOutput>(std::move(file));
}

}  // namespace

Result<std::string> LocalPath(std::string_view name) {
  if (name.starts_with("fs://") || name.starts_with("dfs://")) {
    return Fail(Code::kUnimplemented, "fs:// and dfs:// paths are not supported");
  }
  if (name.find('\0') != std::string_view::npos) return Invalid("a file name cannot hold NUL");
  if (name.starts_with("file://")) name.remove_prefix(sizeof "file://" - 1);
  const char* home = std::getenv("HOME");
  if (home != nullptr && name.starts_with("~/")) return home + std::string(name.substr(1));
  return std::string(name);
}

std::optional<int> DescriptorAt(std::string_view path) {
  if (path == "/dev/stdin") return STDIN_FILENO;
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  constexpr std::string_view kFolder = "/dev/fd/";
  if (!path.starts_with(kFolder)) return std::nullopt;
  return ParseExactly<int>(path.substr(kFolder.size()));
}

Result<std::unique_ptr<Input>> OpenLocalInput(std::string_view name) {
  STELE_ASSIGN_OR_RETURN(const std::string path, LocalPath(name));
  const int descriptor = name == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return SystemError(errno, "cannot open " + Printable(name));
  struct stat info = {};
  const bool regular = fstat(descriptor, &info) == 0 && S_ISREG(info.st_mode);
  auto file =
      std::make_unique<FileInput>(descriptor, regular ? std::optional(info.st_size) : std::nullopt);
  if (S_ISDIR(info.st_mode)) return SystemError(EISDIR, "cannot open " + Printable(name));
  return Unpacked(std::move(file));
}

Result<std::unique_ptr<Output>> OpenLocalOutput(std::string_view name) {
  STELE_ASSIGN_OR_RETURN(const std::string path, LocalPath(name));
  const std::optional<int> inherited = name == "-" ? STDOUT_FILENO : DescriptorAt(path);
  const int descriptor = inherited
                             ? dup(*inherited)
                             : open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) return SystemError(errno, "cannot open " + Printable(name));
  return OutputAsNamed(descriptor, name);
}

Result<std::unique_ptr<Output>> OpenWholeLocalOutput(std::string_view name) {
  STELE_ASSIGN_OR_RETURN(const std::string path, LocalPath(name));
  struct stat info = {};
  const bool can_be_replaced = stat(path.c_str(), &info) != 0 || S_ISREG(info.st_mode);
  if (!can_be_replaced || name == "-" || path.empty() || DescriptorAt(path)) {
    return OpenLocalOutput(name);
  }
  STELE_ASSIGN_OR_RETURN(auto replacement, Replacement::Begin(path));
  const int descriptor = dup(replacement->descriptor());
  if (descriptor < 0) return SystemError(errno, "cannot open " + Printable(name));
  return OutputAsNamed(descriptor, name, std::move(replacement));
}

}  // namespace stele::hql
