#include "hbase/frames.h"

#include <string>

namespace stele::hbase {
namespace {

uint32_t BigEndian(size_t number) { return __builtin_bswap32(static_cast<uint32_t>(number)); }

void AddThrown(uint32_t call_id, std::string_view java_class, const Outcome& thrown, Buffer& out) {
  pb::ResponseHeader header;
  header.set_call_id(call_id);
  pb::ExceptionResponse& exception = *header.mutable_exception();
  exception.set_exception_class_name(std::string(java_class));
  exception.set_stack_trace(thrown.message());
  exception.set_do_not_retry(!thrown.is_retried());
  exception.set_server_overloaded(thrown.exception() == Exception::kCallQueueTooBig);
  std::string delimited;
  PutString(delimited, header.SerializeAsString());
  out.AppendFixed(BigEndian(delimited.size()));
  out.Append(delimited);
}

}  // namespace

std::optional<std::string_view> ParseRequestHeader(std::string_view frame,
                                                   pb::RequestHeader& header) {
  ByteReader in(frame.substr(kSizeBytes));
  const std::string_view bytes = in.String();
  if (!in.ok() || bytes.size() > kMaxHeaderBytes ||
      !header.ParsePartialFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return std::nullopt;
  }
  return in.rest();
}

std::optional<RequestBody> ParseRequestBody(const pb::RequestHeader& header,
                                            std::string_view rest) {
  ByteReader in(rest);
  RequestBody body;
  if (header.request_param()) body.message = in.String();
  body.cells = in.rest();
  if (!in.ok() || body.cells.size() != header.cell_block_meta().length()) return std::nullopt;
  return body;
}

// The header is written by hand, since as a message it would cost an allocation.
void AddResponse(uint32_t call_id, std::string_view message, std::string_view cells, Buffer& out) {
  constexpr size_t kMaxOverheadBytes = 32;
  constexpr char kCallIdTag = pb::ResponseHeader::kCallIdFieldNumber << 3;
  constexpr char kCellBlockTag = pb::ResponseHeader::kCellBlockMetaFieldNumber << 3 | 2;
  constexpr char kLengthTag = pb::CellBlockMeta::kLengthFieldNumber << 3;
  const size_t most_bytes = kMaxOverheadBytes + message.size() + cells.size();
  if (most_bytes > INT32_MAX) [[unlikely]] {
    return AddException(call_id, {Exception::kDoNotRetry, "the response is over 2 GiB"}, out);
  }
  char* const start = out.Room(most_bytes);
  char* const header = start + kSizeBytes + 1;
  char* next = StoreVarint(StoreFixed(header, kCallIdTag), call_id);
  if (!cells.empty()) {
    char* const block = StoreFixed(next, kCellBlockTag) + 1;
    next = StoreVarint(StoreFixed(block, kLengthTag), cells.size());
    block[-1] = static_cast<char>(next - block);
  }
  header[-1] = static_cast<char>(next - header);
  next = StoreBytes(StoreBytes(StoreVarint(next, message.size()), message), cells);
  StoreFixed(start, BigEndian(static_cast<size_t>(next - start) - kSizeBytes));
  out.EndAt(next);
}

void AddException(uint32_t call_id, const Outcome& thrown, Buffer& out) {
  AddThrown(call_id, JavaClass(thrown.exception()), thrown, out);
}

void AddSecurityIsOff(Buffer& out) {
  AddThrown(kNoCall, "org.apache.hadoop.hbase.security.SecurityNotEnabledException",
            Unsupported("Kerberos"), out);
}

// status, 4 bytes | size | class | size | message
void AddSaslFailure(const Outcome& thrown, Buffer& out) {
  constexpr size_t kError = 1;
  out.AppendFixed(BigEndian(kError));
  for (const std::string_view text :
       {JavaClass(thrown.exception()), std::string_view(thrown.message())}) {
    out.AppendFixed(BigEndian(text.size()));
    out.Append(text);
  }
}

}  // namespace stele::hbase
