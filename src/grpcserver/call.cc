#include "grpcserver/call.h"

#include <endian.h>
#include <google/protobuf/message_lite.h>

#include <cstring>

#include "base/errors.h"
#include "grpcserver/wire.h"

namespace stele::grpcserver {

int StatusNumber(Code code) {
  switch (code) {
    case Code::kOk:
      return 0;
    case Code::kCancelled:
      return 1;
    case Code::kInvalidArgument:
      return 3;
    case Code::kDeadlineExceeded:
      return 4;
    case Code::kNotFound:
      return 5;
    case Code::kAlreadyExists:
      return 6;
    case Code::kPermissionDenied:
      return 7;
    case Code::kFailedPrecondition:
    case Code::kNewerFormat:
      return 9;
    case Code::kConflict:
    case Code::kExpired:
      return 10;  // ABORTED
    case Code::kUnimplemented:
      return 12;
    case Code::kUnavailable:
    case Code::kOverloaded:
    case Code::kOutcomeUnknown:
    case Code::kIoError:
      return 14;  // UNAVAILABLE
    case Code::kCorruption:
      return 15;  // DATA_LOSS
    case Code::kUnauthenticated:
      return 16;
    case Code::kWouldBlock:
      break;
  }
  return 13;  // INTERNAL
}

Status Call::Parse(google::protobuf::MessageLite& message) const {
  if (message.ParseFromArray(request.data(), static_cast<int>(request.size()))) return {};
  return Invalid("the request is malformed");
}

size_t Call::BeginMessage() {
  const size_t offset = replies.size();
  replies.EndAt(replies.Room(kPrefixBytes) + kPrefixBytes);
  return offset;
}

void Call::EndMessage(size_t offset) {
  char* prefix = replies.data() + offset;
  const uint32_t size = htobe32(static_cast<uint32_t>(replies.size() - offset - kPrefixBytes));
  prefix[0] = 0;
  std::memcpy(prefix + 1, &size, sizeof size);
}

void Call::Reply(const google::protobuf::MessageLite& message) {
  const size_t offset = BeginMessage();
  auto* room = reinterpret_cast<uint8_t*>(replies.Room(message.ByteSizeLong()));
  replies.EndAt(reinterpret_cast<char*>(message.SerializeWithCachedSizesToArray(room)));
  EndMessage(offset);
}

}  // namespace stele::grpcserver
