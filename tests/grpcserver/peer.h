// A client that writes HTTP/2's frames itself, so that it can be slow, rude or wrong.
#pragma once

#include <nghttp2/nghttp2.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace stele::test {

using Fields = std::map<std::string, std::string>;

std::string BigEndian(uint32_t number);
std::string Frame(uint8_t type, uint8_t flags, int32_t id, std::string_view payload);
// With gRPC's prefix.
std::string Message(std::string_view bytes, bool is_compressed = false);

// All that has come on one stream.
struct Answer {
  Fields fields;
  int header_frames = 0;
  std::string data;
  bool has_ended = false;
  std::optional<uint32_t> reset;
  size_t window = 65535;  // What we may still send.

  std::string status() { return fields["grpc-status"]; }
};

// It reads only while it is told to wait. A wait that takes too long throws.
class Peer {
 public:
  static constexpr uint32_t kWideOpen = 1 << 30;

  // `window` is what the server may send on each stream.
  explicit Peer(const std::string& address, uint32_t window = kWideOpen);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer();

  void Send(std::string_view bytes) const;
  // Sends the headers of a call. `changes` add to the usual ones, or replace them.
  int32_t Open(const std::string& path, const Fields& changes = {}, bool ends = false);
  // Sends as much as the stream's window allows, and returns the rest.
  std::string_view Offer(int32_t id, std::string_view bytes, bool ends = true);
  // Waits for the window as need be. Gives up if the call ends.
  void SendData(int32_t id, std::string_view bytes, bool ends = true);
  int32_t Start(const std::string& path, std::string_view request, const Fields& changes = {});
  void Grant(int32_t id, uint32_t bytes) const;
  void Cancel(int32_t id) const;

  void Await(const std::function<bool()>& condition);
  // Until the call has ended or been reset.
  Answer& Await(int32_t id);
  Answer& Call(const std::string& path, std::string_view request, const Fields& changes = {}) {
    return Await(Start(path, request, changes));
  }
  // Returns once the server has dealt with all that was sent before.
  void Sync();
  void AwaitClose();

  std::map<int32_t, Answer> answers;
  size_t pings_answered = 0;
  std::optional<std::string> goaway;  // The last stream, the code and the reason.

 private:
  // False at the end of the connection.
  bool ReadFrame();
  bool Read(std::string& bytes, size_t count) const;
  void ReadHeaders(std::string_view block, Answer& answer);

  int socket_;
  int32_t next_id_ = 1;
  nghttp2_hd_inflater* inflater_ = nullptr;
};

}  // namespace stele::test
