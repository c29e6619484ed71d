#include "meter.h"

#include <fmt/core.h>
#include <linux/tcp.h>
#include <netinet/in.h>

#include <ctime>
#include <filesystem>

namespace stele::bench {

Meter::Reading Meter::Read() {
  Reading reading;
  // The client library keeps its socket to itself, so ask every descriptor.
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    tcp_info info{};
    socklen_t size = sizeof info;
    if (getsockopt(std::stoi(entry.path().filename()), IPPROTO_TCP, TCP_INFO, &info, &size) == 0) {
      reading.bytes_out += info.tcpi_bytes_sent;
      reading.bytes_in += info.tcpi_bytes_received;
      reading.segments_out += info.tcpi_data_segs_out;
      reading.segments_in += info.tcpi_data_segs_in;
    }
  }
  reading.cpu_seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  reading.time = std::chrono::steady_clock::now();
  return reading;
}

double Meter::Seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_.time).count();
}

std::string Meter::Report(uint64_t ops, std::string_view more) const {
  const double seconds = Seconds();
  const Reading now = Read();
  return fmt::format(R"({{"ops": {}, "seconds": {}, "cpu_seconds": {}, "bytes_out": {}, )"
                     R"("bytes_in": {}, "segments_out": {}, "segments_in": {}{}}})",
                     ops, seconds, now.cpu_seconds - start_.cpu_seconds,
                     now.bytes_out - start_.bytes_out, now.bytes_in - start_.bytes_in,
                     now.segments_out - start_.segments_out, now.segments_in - start_.segments_in,
                     more);
}

}  // namespace stele::bench
