#include "exporter/destination.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <map>
#include <optional>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "hqltext/local_files.h"
#include "store/file_system.h"
#include "store/replacement.h"

namespace stele::exporter {
namespace {

namespace fs = std::filesystem;

Status Outcome(const std::error_code& error, std::string_view verb, const fs::path& path) {
  if (!error) return {};
  return SystemError(error.value(), fmt::format("cannot {} {}", verb, path.native()));
}

class OutputFile {
 public:
  // Takes over `file`, which may be the null of a call that has just failed.
  static Result<OutputFile> Adopt(std::FILE* file, const std::string& name) {
    if (file == nullptr) return SystemError(errno, "cannot write " + name);
    return OutputFile(file, name);
  }

  Status Write(std::string_view bytes) {
    return Written(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
  }
  Status Sync() { return Written(std::fflush(file_.get()) == 0 && fsync(descriptor()) == 0); }
  Status Close() { return Written(std::fclose(file_.release()) == 0); }
  int descriptor() const { return fileno(file_.get()); }

 private:
  OutputFile(std::FILE* file, std::string name)
      : file_(file, &std::fclose), name_(std::move(name)) {}
  Status Written(bool ok) const {
    return ok ? Status() : SystemError(errno, "cannot write " + name_);
  }

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string name_;
};

// Standard output, a pipe or a device, from which nothing can be taken back.
class StreamDestination final : public Destination {
 public:
  explicit StreamDestination(OutputFile file)
      : file_(std::move(file)), is_terminal_(isatty(file_.descriptor()) != 0) {}

  bool separates_parts() const override { return false; }
  Status Write(size_t /*part*/, std::string_view bytes) override {
    if (!is_terminal_) return file_.Write(bytes);
    std::string shown;
    for (size_t end = 0; end != std::string_view::npos; bytes.remove_prefix(end + 1)) {
      end = bytes.find_first_of("\t\n");
      shown += Printable(bytes.substr(0, end));
      if (end != std::string_view::npos) shown += bytes[end];
    }
    return file_.Write(shown);
  }
  Status EndPart(size_t /*part*/) override { return {}; }
  Status Finish() override { return file_.Close(); }

 private:
  OutputFile file_;
  bool is_terminal_;
};

// Removes what is at its path, as it ends.
struct Draft {
  explicit Draft(fs::path where) : path(std::move(where)) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

class FileDestination final : public Destination {
 public:
  static Result<std::unique_ptr<Destination>> Open(const fs::path& name) {
    STELE_ASSIGN_OR_RETURN(auto replacement, Replacement::Begin(name));
    STELE_ASSIGN_OR_RETURN(OutputFile file,
                           OutputFile::Adopt(fdopen(dup(replacement->descriptor()), "w"), name));
    return std::make_unique<FileDestination>(std::move(replacement), std::move(file));
  }

  FileDestination(std::unique_ptr<Replacement> replacement, OutputFile file)
      : replacement_(std::move(replacement)), file_(std::move(file)) {}

  bool separates_parts() const override { return false; }
  Status Write(size_t /*part*/, std::string_view bytes) override { return file_.Write(bytes); }
  Status EndPart(size_t /*part*/) override { return {}; }
  Status Finish() override {
    STELE_RETURN_IF_ERROR(file_.Close());
    return replacement_->Finish();
  }

 private:
  std::unique_ptr<Replacement> replacement_;
  OutputFile file_;
};

// The drafts are inside the directory, which may be a mount point.
class DirectoryDestination final : public Destination {
 public:
  static Result<std::unique_ptr<Destination>> Open(const fs::path& path, std::string ending) {
    STELE_RETURN_IF_ERROR(MakeDurableDirectory(*NewPosixFileSystem(), path));
    std::error_code error;
    const fs::path drafts = path / ".partial";
    // Parts of another export would pass for parts of this one.
    if (!fs::is_empty(path, error) || !fs::create_directory(drafts, error)) {
      STELE_RETURN_IF_ERROR(Outcome(error, "write in", path));
      return Fail(Code::kAlreadyExists, "the directory {} is not empty", path.native());
    }
    return std::make_unique<DirectoryDestination>(drafts, std::move(ending));
  }

  DirectoryDestination(const fs::path& drafts, std::string ending)
      : drafts_(drafts), ending_(std::move(ending)) {}

  bool separates_parts() const override { return true; }

  Status Write(size_t part, std::string_view bytes) override {
    if (!open_.contains(part)) {
      const fs::path path = drafts_.path / NameOf(part);
      STELE_ASSIGN_OR_RETURN(OutputFile file,
                             OutputFile::Adopt(std::fopen(path.c_str(), "wxe"), path));
      open_.emplace(part, std::move(file));
    }
    return open_.at(part).Write(bytes);
  }

  Status EndPart(size_t part) override {
    ++parts_;
    const auto entry = open_.extract(part);
    STELE_RETURN_IF_ERROR(entry.mapped().Sync());
    return entry.mapped().Close();
  }

  Status Finish() override {
    const fs::path directory = drafts_.path.parent_path();
    // The first part comes last, so that a set that is cut short plainly lacks it.
    for (size_t part = parts_; part-- > 0;) {
      std::error_code error;
      fs::rename(drafts_.path / NameOf(part), directory / NameOf(part), error);
      STELE_RETURN_IF_ERROR(Outcome(error, "write", directory / NameOf(part)));
    }
    return SyncNames(directory);
  }

 private:
  std::string NameOf(size_t part) const { return fmt::format("part-{:06}{}", part, ending_); }

  Draft drafts_;
  std::string ending_;
  std::map<size_t, OutputFile> open_;
  size_t parts_ = 0;
};

}  // namespace

Result<std::unique_ptr<Destination>> OpenDestination(const std::string& path, std::string ending) {
  if (const std::optional<int> inherited = path == "-" ? STDOUT_FILENO : hql::DescriptorAt(path)) {
    const std::string name = path == "-" ? "standard output" : path;
    STELE_ASSIGN_OR_RETURN(OutputFile file, OutputFile::Adopt(fdopen(dup(*inherited), "w"), name));
    return std::make_unique<StreamDestination>(std::move(file));
  }
  if (path.empty() || path.find("://") != std::string::npos) {
    return Invalid("{} is not the path of a local file or directory", Quoted(path));
  }
  std::error_code missing;
  const fs::file_status status = fs::status(path, missing);
  if (path.ends_with('/') || fs::is_directory(status)) {
    return DirectoryDestination::Open(path, std::move(ending));
  }
  if (!fs::is_other(status)) return FileDestination::Open(path);
  STELE_ASSIGN_OR_RETURN(OutputFile file, OutputFile::Adopt(std::fopen(path.c_str(), "we"), path));
  return std::make_unique<StreamDestination>(std::move(file));
}

}  // namespace stele::exporter
