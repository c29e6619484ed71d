// Results as the lines that the shell prints and LOAD DATA reads.
#pragma once

#include <cctz/time_zone.h>

#include <array>
#include <string>
#include <string_view>

#include "hql/result_sink.h"
#include "hql/streams.h"

namespace stele::hql {

class TextSink final : public ResultSink {
 public:
  // With `header`, cells follow a line that names their fields.
  TextSink(Output& output, cctz::time_zone zone, bool header)
      : output_(output), zone_(zone), header_(header) {}

  Status BeginCells(const CellFormat& format) override;
  Status AddCell(std::string_view row, const Cell& cell, std::string_view lead) override;
  Status AddCell(std::string_view row, const Cell& cell) { return AddCell(row, cell, {}); }
  Status Listing(std::span<const ListingEntry> entries) override;
  Status Boolean(bool answer) override;
  Status Count(uint64_t count) override;
  Status Lines(std::string_view text) override;

  // Writes what is buffered. The destructor does not.
  Status Flush();

 private:
  void AppendTimestamp(Timestamp timestamp);
  void AppendEscaped(std::string_view bytes);
  // Ends the field that starts at `start` in the buffer, and returns where the next one does.
  size_t EndField(size_t start, char terminator);

  Output& output_;
  const cctz::time_zone zone_;
  const bool header_;
  CellFormat format_;
  std::array<char, 256> escapes_{};  // For each byte, the letter after its backslash, or 0.
  std::string buffer_;
};

}  // namespace stele::hql
