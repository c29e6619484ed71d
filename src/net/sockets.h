// What the two ends do alike with a socket. Asio is slow to compile: keep this out of headers.
#pragma once

#include <netinet/tcp.h>
#include <unistd.h>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/post.hpp>
#include <system_error>
#include <utility>

#include "net/buffers.h"
#include "net/tls_stream.h"

namespace stele::net {

// Keep-alive probes find a peer that vanished while no timeout was running, within 30 seconds.
inline std::error_code Configure(asio::ip::tcp::socket& socket) {
  constexpr int kProbeSeconds = 5;
  constexpr int kProbes = 5;
  std::error_code error;
  socket.non_blocking(true, error);
  if (!error) socket.set_option(asio::ip::tcp::no_delay(true), error);
  if (!error) socket.set_option(asio::socket_base::keep_alive(true), error);
  for (const auto& [name, value] : {std::pair(TCP_KEEPIDLE, kProbeSeconds),
                                    {TCP_KEEPINTVL, kProbeSeconds},
                                    {TCP_KEEPCNT, kProbes}}) {
    if (!error &&
        setsockopt(socket.native_handle(), IPPROTO_TCP, name, &value, sizeof value) != 0) {
      error.assign(errno, std::generic_category());
    }
  }
  return error;
}

// Hands the socket over to `io`. If this fails it is closed. REQUIRES: no wait is pending.
inline std::error_code MoveSocket(asio::ip::tcp::socket& socket, asio::io_context& io) {
  std::error_code error;
  const asio::ip::tcp protocol = socket.local_endpoint(error).protocol();
  const int descriptor = socket.release(error);
  socket = asio::ip::tcp::socket(io);
  if (error) return error;
  socket.assign(protocol, descriptor, error);
  if (error) {
    close(descriptor);
    return error;
  }
  socket.non_blocking(true, error);
  return error;
}

// Gives the socket what it takes of `outbox` without waiting. `tls` is null for plain text.
inline std::error_code SendSome(asio::ip::tcp::socket& socket, TlsStream* tls, Outbox& outbox) {
  std::error_code error;
  for (bool took_all = true; took_all && !outbox.empty();) {
    const std::string_view bytes = outbox.unsent();
    const std::optional<size_t> count =
        tls != nullptr ? tls->Send(bytes) : socket.write_some(asio::buffer(bytes), error);
    if (!count) return asio::error::connection_aborted;
    took_all = *count == bytes.size();
    outbox.Sent(*count);
  }
  return error == asio::error::would_block ? std::error_code() : error;
}

// Calls `handler` with an error code once `tls` may have something to receive.
template <typename Handler>
void AwaitReceiving(asio::ip::tcp::socket& socket, const TlsStream& tls, Handler handler) {
  if (tls.has_buffered()) {
    asio::post(socket.get_executor(), [ready = std::move(handler)] { ready(std::error_code()); });
  } else {
    socket.async_wait(asio::socket_base::wait_read, std::move(handler));
  }
}

inline asio::socket_base::wait_type WaitFor(TlsStream::Progress progress) {
  return progress == TlsStream::Progress::kAwaitsWriting ? asio::socket_base::wait_write
                                                         : asio::socket_base::wait_read;
}

}  // namespace stele::net
