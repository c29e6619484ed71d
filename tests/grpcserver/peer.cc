#include "grpcserver/peer.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <utility>

namespace stele::test {
namespace {

uint32_t Number(std::string_view bytes) {
  uint32_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<uint8_t>(byte);
  return number;
}

// As HPACK has it, without Huffman's code.
std::string Literal(std::string_view text) {
  constexpr size_t kMore = 127;
  std::string bytes(1, static_cast<char>(std::min(text.size(), kMore)));
  if (text.size() >= kMore) {
    size_t rest = text.size() - kMore;
    for (; rest > kMore; rest >>= 7) bytes += static_cast<char>(rest | 128);
    bytes += static_cast<char>(rest);
  }
  return bytes.append(text);
}

}  // namespace

std::string BigEndian(uint32_t number) {
  number = htonl(number);
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string Frame(uint8_t type, uint8_t flags, int32_t id, std::string_view payload) {
  return (BigEndian(static_cast<uint32_t>(payload.size())).substr(1) + static_cast<char>(type) +
          static_cast<char>(flags) + BigEndian(static_cast<uint32_t>(id)))
      .append(payload);
}

std::string Message(std::string_view bytes, bool is_compressed) {
  return (static_cast<char>(is_compressed) + BigEndian(static_cast<uint32_t>(bytes.size())))
      .append(bytes);
}

Peer::Peer(const std::string& address, uint32_t window) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
  const auto port = static_cast<uint16_t>(std::stoi(address.substr(address.rfind(':') + 1)));
  const sockaddr_in server{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const timeval patience{.tv_sec = 60};
  const int on = 1;
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (connect(socket_, reinterpret_cast<const sockaddr*>(&server), sizeof server) != 0 ||
      nghttp2_hd_inflate_new(&inflater_) != 0) {
    throw std::runtime_error("cannot connect");
  }
  const std::string setting =
      BigEndian(NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE).substr(2) + BigEndian(window);
  Send(NGHTTP2_CLIENT_MAGIC + Frame(NGHTTP2_SETTINGS, 0, 0, setting));
  Grant(0, kWideOpen);
}

Peer::~Peer() {
  nghttp2_hd_inflate_del(inflater_);
  close(socket_);
}

void Peer::Send(std::string_view bytes) const {
  send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

int32_t Peer::Open(const std::string& path, const Fields& changes, bool ends) {
  Fields fields = changes;
  fields.insert({{":method", "POST"},
                 {":scheme", "http"},
                 {":authority", "localhost"},
                 {":path", path},
                 {"content-type", "application/grpc"},
                 {"te", "trailers"}});
  std::string block;
  for (const auto& [name, value] : fields) block += '\0' + Literal(name) + Literal(value);
  const int32_t id = std::exchange(next_id_, next_id_ + 2);
  Send(Frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS | (ends ? NGHTTP2_FLAG_END_STREAM : 0), id,
             block));
  return id;
}

std::string_view Peer::Offer(int32_t id, std::string_view bytes, bool ends) {
  size_t& window = answers[id].window;
  do {
    const size_t count = std::min({bytes.size(), window, size_t{16384}});
    const bool is_last = ends && count == bytes.size();
    Send(Frame(NGHTTP2_DATA, is_last ? NGHTTP2_FLAG_END_STREAM : 0, id, bytes.substr(0, count)));
    bytes.remove_prefix(count);
    window -= count;
  } while (!bytes.empty() && window > 0);
  return bytes;
}

void Peer::SendData(int32_t id, std::string_view bytes, bool ends) {
  const Answer& answer = answers[id];
  while (!answer.has_ended && !(bytes = Offer(id, bytes, ends)).empty()) {
    Await([&] { return answer.window > 0 || answer.has_ended; });
  }
}

int32_t Peer::Start(const std::string& path, std::string_view request, const Fields& changes) {
  const int32_t id = Open(path, changes);
  SendData(id, Message(request, changes.contains("grpc-encoding")));
  return id;
}

void Peer::Grant(int32_t id, uint32_t bytes) const {
  Send(Frame(NGHTTP2_WINDOW_UPDATE, 0, id, BigEndian(bytes)));
}

void Peer::Cancel(int32_t id) const {
  Send(Frame(NGHTTP2_RST_STREAM, 0, id, BigEndian(NGHTTP2_CANCEL)));
}

void Peer::Await(const std::function<bool()>& condition) {
  while (!condition()) {
    if (!ReadFrame()) throw std::runtime_error("the server has closed the connection");
  }
}

Answer& Peer::Await(int32_t id) {
  Answer& answer = answers[id];
  Await([&] { return answer.has_ended || answer.reset; });
  return answer;
}

// The answer to a ping may overtake the frames that were queued with it.
void Peer::Sync() {
  for (int round = 0; round < 2; ++round) {
    Send(Frame(NGHTTP2_PING, 0, 0, "12345678"));
    Await([this, before = pings_answered] { return pings_answered > before; });
  }
}

void Peer::AwaitClose() {
  while (ReadFrame()) {
  }
}

bool Peer::Read(std::string& bytes, size_t count) const {
  bytes.resize(count);
  if (count == 0) return true;
  const ssize_t received = recv(socket_, bytes.data(), count, MSG_WAITALL);
  if (received < 0 && errno == EAGAIN) throw std::runtime_error("the server has sent nothing");
  return received == static_cast<ssize_t>(count);
}

bool Peer::ReadFrame() {
  std::string header;
  std::string payload;
  if (!Read(header, 9) || !Read(payload, Number(header.substr(0, 3)))) return false;
  Answer& answer = answers[static_cast<int32_t>(Number(header.substr(5)))];
  const char type = header[3];
  if (type == NGHTTP2_DATA) answer.data += payload;
  if (type == NGHTTP2_HEADERS) ReadHeaders(payload, answer);
  if (type == NGHTTP2_HEADERS) answer.has_ended = (header[4] & NGHTTP2_FLAG_END_STREAM) != 0;
  if (type == NGHTTP2_RST_STREAM) answer.reset = Number(payload);
  if (type == NGHTTP2_WINDOW_UPDATE) answer.window += Number(payload);
  if (type == NGHTTP2_PING) ++pings_answered;
  if (type == NGHTTP2_GOAWAY) goaway = payload;
  return true;
}

void Peer::ReadHeaders(std::string_view block, Answer& answer) {
  ++answer.header_frames;
  for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
    nghttp2_nv field;
    const ssize_t used = nghttp2_hd_inflate_hd2(
        inflater_, &field, &flags, reinterpret_cast<const uint8_t*>(block.data()), block.size(), 1);
    if (used < 0) throw std::runtime_error("the headers are malformed");
    block.remove_prefix(static_cast<size_t>(used));
    if ((flags & NGHTTP2_HD_INFLATE_EMIT) == 0) continue;
    answer.fields[{field.name, field.name + field.namelen}] = {field.value,
                                                               field.value + field.valuelen};
  }
  nghttp2_hd_inflate_end_headers(inflater_);
}

}  // namespace stele::test
