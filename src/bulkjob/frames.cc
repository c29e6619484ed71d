#include "bulkjob/frames.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/coding.h"
#include "base/errors.h"

namespace stele::bulkjob {
namespace {

constexpr size_t kHeadBytes = 16;
// Memory is taken only as bytes come, whatever size a frame claims.
constexpr size_t kStepBytes = size_t{1} << 20;

Result<std::string> ReadExactly(int descriptor, uint64_t size) {
  std::string bytes;
  for (size_t filled = 0; filled < size;) {
    if (filled == bytes.size()) bytes.resize(filled + std::min(size - filled, kStepBytes));
    const ssize_t count = read(descriptor, &bytes[filled], bytes.size() - filled);
    if (count == 0) return Fail(Code::kIoError, "the job's driver has gone");
    if (count < 0 && errno != EINTR) return SystemError(errno, "cannot hear the job's driver");
    if (count > 0) filled += static_cast<size_t>(count);
  }
  return bytes;
}

Status WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return SystemError(errno, "cannot reach the job's driver");
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
  return {};
}

}  // namespace

Result<Frame> Pipe::Read() const {
  STELE_ASSIGN_OR_RETURN(const std::string head, ReadExactly(in_, kHeadBytes));
  ByteReader reader(head);
  const auto kind = reader.Fixed<uint32_t>();
  if (kind == 0 || kind > static_cast<uint32_t>(FrameKind::kEnd)) {
    return Corruption("{} starts no frame of a job", Quoted(head));
  }
  Frame frame{static_cast<FrameKind>(kind), reader.Fixed<uint32_t>()};
  STELE_ASSIGN_OR_RETURN(frame.payload, ReadExactly(in_, reader.Fixed<uint64_t>()));
  return frame;
}

Result<Frame> Pipe::Expect(FrameKind kind) const {
  STELE_ASSIGN_OR_RETURN(Frame frame, Read());
  if (frame.kind != kind) return OutOfTurn(frame);
  return frame;
}

Status Pipe::Write(FrameKind kind, uint32_t number, std::string_view payload) const {
  std::string head;
  PutFixed(head, static_cast<uint32_t>(kind));
  PutFixed(head, number);
  PutFixed<uint64_t>(head, payload.size());
  STELE_RETURN_IF_ERROR(WriteAll(out_, head));
  return WriteAll(out_, payload);
}

Status OutOfTurn(const Frame& frame) {
  return Corruption("the job's driver sent a frame of kind {} out of turn",
                    static_cast<int>(frame.kind));
}

}  // namespace stele::bulkjob
