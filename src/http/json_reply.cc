#include "http/json_reply.h"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/base64.h"
#include "base/text.h"
#include "hql/host.h"
#include "hql/source.h"
#include "hqltext/utf8.h"
#include "service/over_quota.h"

namespace stele::http {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr std::string_view kContentType = "application/x-ndjson";
constexpr size_t kPieceBytes = 64 << 10;
constexpr size_t kSliceBytes = 48 << 10;  // A multiple of 3, so that its base64 has no padding.
// Cells that come slowly do not wait for a piece to fill.
constexpr Duration kPiecePeriod = std::chrono::milliseconds(200);

std::string Line(const OrderedJson& line) {
  return line.dump(-1, ' ', false, OrderedJson::error_handler_t::replace) + '\n';
}

OrderedJson Bytes(std::string_view bytes) {
  return hql::IsUtf8(bytes) ? OrderedJson(bytes) : OrderedJson{{"base64", ToBase64(bytes)}};
}

// What goes between the quotes. REQUIRES: `text` is UTF-8.
void AppendEscaped(std::string_view text, std::string& out) {
  const auto is_special = [](char c) { return IsControl(c) || c == '"' || c == '\\'; };
  if (std::ranges::none_of(text, is_special)) {
    out += text;
  } else {
    const std::string quoted = OrderedJson(text).dump();
    out.append(quoted, 1, quoted.size() - 2);
  }
}

std::string LineWithMessage(OrderedJson line, std::string_view message) {
  line["message"] = message;
  if (const std::optional<hql::PlacedMessage> placed = hql::SplitPlace(message)) {
    line["message"] = placed->message;
    line["line"] = placed->position.line;
    line["column"] = placed->position.column;
    line["excerpt"] = placed->excerpt;
  }
  return Line(line);
}

std::string ErrorLine(const Status& error) {
  return LineWithMessage({{"type", "error"}, {"code", CodeLabel(error.code())}}, error.message());
}

std::string DoneLine(const Done& done) {
  OrderedJson line = {{"type", "done"}};
  if (done.cells) line["cells"] = *done.cells;
  if (!done.transaction.empty()) line["transaction"] = done.transaction;
  if (!done.commit_id.empty()) line["commit_id"] = done.commit_id;
  if (done.committed) line["committed"] = *done.committed;
  return Line(line);
}

int HttpStatus(const Status& error) {
  if (IsOverQuota(error)) return error.code() == Code::kOverloaded ? 429 : 507;
  switch (error.code()) {
    case Code::kInvalidArgument:
    case Code::kFailedPrecondition:
    case Code::kUnimplemented:
      return 400;
    case Code::kUnauthenticated:
      return 401;
    case Code::kPermissionDenied:
      return 403;
    case Code::kNotFound:
      return 404;
    case Code::kAlreadyExists:
    case Code::kConflict:
      return 409;
    case Code::kExpired:
      return 410;
    case Code::kUnavailable:
    case Code::kOverloaded:
      return 503;
    case Code::kCancelled:
      return 499;  // As Google's APIs have it. A proxy would retry a 503.
    case Code::kDeadlineExceeded:
      return 504;
    default:
      return 500;
  }
}

OrderedJson ReadsJson(const StoreReads& reads) {
  return {{"reads", reads.reads}, {"bytes", reads.bytes}, {"used_bytes", reads.used_bytes}};
}

}  // namespace

std::string CodeLabel(Code code) {
  std::string label(code == Code::kIoError ? "io error" : CodeName(code));
  std::ranges::replace(label, ' ', '_');
  return label;
}

Reply ErrorReply(const Status& error, std::optional<int> status) {
  return {status.value_or(HttpStatus(error)), std::string(kContentType), ErrorLine(error)};
}

Status JsonReply::BeginCells(const hql::CellFormat& format) {
  format_ = format;
  return {};
}

Status JsonReply::AddCell(std::string_view row, const Cell& cell, std::string_view lead) {
  const bool is_pair = format_.lead == hql::CellFormat::Lead::kLeftRow;
  unsent_ += R"({"type":"cell")";
  if (is_pair) AddBytes("left_row", lead);
  AddBytes("row", row);
  if (!is_pair || !format_.keys_only) {
    AddBytes("family", cell.family);
    AddBytes("qualifier", cell.qualifier);
    AddBytes("timestamp", std::to_string(cell.timestamp));
  }
  if (!format_.keys_only) AddBytes("value", cell.value);
  if (format_.lead == hql::CellFormat::Lead::kDistance) {
    double distance = 0;
    std::from_chars(lead.begin(), lead.end(), distance);
    unsent_ += R"(,"distance":)" + OrderedJson(distance).dump();
  }
  unsent_ += "}\n";
  return SendIfDue();
}

void JsonReply::AddBytes(std::string_view name, std::string_view bytes) {
  const bool is_text = hql::IsUtf8(bytes);
  unsent_.append(",\"").append(name).append(is_text ? R"(":")" : R"(":{"base64":")");
  while (!bytes.empty()) {
    size_t size = std::min(bytes.size(), kSliceBytes);
    if (is_text) {
      while (size < bytes.size() && IsContinuation(bytes[size])) ++size;
      AppendEscaped(bytes.substr(0, size), unsent_);
    } else {
      unsent_ += ToBase64(bytes.substr(0, size));
    }
    bytes.remove_prefix(size);
    if (!bytes.empty() && !SendIfDue().ok()) return;
  }
  unsent_ += is_text ? "\"" : "\"}";
}

Status JsonReply::Listing(std::span<const ListingEntry> entries) {
  for (const ListingEntry& entry : entries) {
    unsent_ += R"({"type":"entry")";
    AddBytes("name", entry.name);
    unsent_ += fmt::format(",\"is_namespace\":{}}}\n", entry.is_namespace);
    STELE_RETURN_IF_ERROR(SendIfDue());
  }
  return {};
}

Status JsonReply::Boolean(bool answer) {
  unsent_ += Line({{"type", "exists"}, {"exists", answer}});
  return {};
}

Status JsonReply::Count(uint64_t count) {
  unsent_ += Line({{"type", "count"}, {"count", count}});
  return {};
}

Status JsonReply::Lines(std::string_view text) {
  unsent_ += Line({{"type", "text"}, {"text", text}});
  return {};
}

Status JsonReply::Explained(const Explanation& scan) {
  OrderedJson tablets = OrderedJson::array();
  for (const TabletReport& report : scan.tablets) {
    tablets.push_back({{"id", report.tablet},
                       {"start", Bytes(report.rows.start)},
                       {"end", Bytes(report.rows.end)},
                       {"used_index", report.used_index},
                       {"plan", report.plan},
                       {"rows_examined", report.costs.rows_examined},
                       {"files_searched", report.costs.files_searched},
                       {"index_nodes", report.costs.index_nodes},
                       {"index_reads", ReadsJson(report.costs.index)},
                       {"data_reads", ReadsJson(report.costs.data)}});
  }
  unsent_ +=
      Line({{"type", "scan"}, {"rows", scan.rows}, {"cells", scan.cells}, {"tablets", tablets}});
  return SendIfDue();
}

void JsonReply::Warn(std::string_view message) {
  unsent_ += LineWithMessage({{"type", "warning"}}, message);
}

Status JsonReply::SendIfDue() {
  const Instant now = std::chrono::steady_clock::now();
  if (unsent_.size() >= kPieceBytes || now - sent_at_ >= kPiecePeriod) {
    reader_has_gone_ = !connection_.SendPiece(kContentType, unsent_);
    unsent_.clear();
    sent_at_ = now;
  }
  return reader_has_gone_ ? hql::Cancelled() : Status();
}

void JsonReply::Finish(const Result<Done>& outcome) {
  unsent_ += outcome.ok() ? DoneLine(*outcome) : ErrorLine(outcome.status());
  if (connection_.status() == 0) {
    return connection_.Send({outcome.ok() ? 200 : HttpStatus(outcome.status()),
                             std::string(kContentType), std::move(unsent_)});
  }
  connection_.SendPiece(kContentType, unsent_);
  connection_.EndPieces(/*whole=*/outcome.ok());
}

}  // namespace stele::http
