#include "rpc/protocol.h"

#include <algorithm>
#include <string>

#include "base/errors.h"

namespace stele::rpc {

Status ErrorNumbered(uint8_t code, std::string_view message) {
  if (code >= kCodes) {
    return Fail(Code::kIoError, "the server sent the unknown error {}", Quoted(message));
  }
  return {static_cast<Code>(code), std::string(message)};
}

Status Frame::status() const {
  const auto code = static_cast<uint8_t>(bytes_[kHeaderBytes - 1]);
  return code == 0 ? Status() : ErrorNumbered(code, payload());
}

Buffer NewRequest(Op op, uint8_t flags) {
  Buffer request;
  request.AppendFixed(uint32_t{0});
  request.AppendFixed(kNoCall);
  request.AppendFixed(op);
  request.AppendFixed(flags);
  request.AppendFixed(uint32_t{0});
  return request;
}

void StampRequest(Buffer& request, uint64_t call_id, Duration timeout, bool is_retry) {
  using std::chrono::milliseconds;
  StoreFixed(StoreFixed(request.data(), static_cast<uint32_t>(request.size())), call_id);
  char* flags = request.data() + kHeaderBytes;
  if (is_retry) *flags = static_cast<char>(*flags | kRetryFlag);
  const auto rounded =
      std::clamp(std::chrono::ceil<milliseconds>(timeout), milliseconds(1), kMaxTimeout);
  StoreFixed(flags + 1, static_cast<uint32_t>(rounded.count()));
}

void FailReply(Buffer& out, size_t start, const Status& error) {
  constexpr size_t kMaxMessageBytes = 65536;
  out.Truncate(start + kHeaderBytes - 1);
  out.AppendFixed(error.code());
  out.Append(error.message().substr(0, kMaxMessageBytes));
  StoreFixed(out.data() + start, static_cast<uint32_t>(out.size() - start));
}

}  // namespace stele::rpc
