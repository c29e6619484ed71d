#include "hbase/call.h"

#include "base/errors.h"

namespace stele::hbase {

Outcome Call::Parse(google::protobuf::MessageLite& message) const {
  // In two steps, since protobuf would log a missing field.
  if (message.ParsePartialFromArray(request.data(), static_cast<int>(request.size())) &&
      message.IsInitialized()) {
    return {};
  }
  return Invalid("the request is malformed, or lacks a required field");
}

void Call::Respond(const google::protobuf::MessageLite& message) {
  auto* room = reinterpret_cast<uint8_t*>(response.Room(message.ByteSizeLong()));
  response.EndAt(reinterpret_cast<char*>(message.SerializeWithCachedSizesToArray(room)));
}

}  // namespace stele::hbase
