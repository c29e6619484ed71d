#include "records/json_cutter.h"

#include <algorithm>

#include "base/errors.h"
#include "records/json_parser.h"

namespace stele::records {
namespace {

constexpr size_t kNone = std::string_view::npos;

// Where the value at the start of `text` ends, going by brackets and quotes alone.
size_t FindValueEnd(std::string_view text) {
  size_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      // No string holds a line end, so one also stands for a missing quote.
      for (++at; at < text.size() && text[at] != '"' && text[at] != '\n'; ++at) {
        if (text[at] == '\\') ++at;
      }
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (depth > 0) {
      if ((c == '}' || c == ']') && --depth == 0) return at + 1;
    } else if (at > 0 && (c == ',' || c == ']' || c == '\n')) {
      return at;
    }
  }
  return kNone;
}

}  // namespace

JsonFraming FindJsonFraming(std::string_view start) {
  start.remove_prefix(SkipSpace(start, 0));
  const auto after = [start](size_t at) { return start.substr(SkipSpace(start, at)); };
  const size_t end = FindValueEnd(start);
  const size_t line_end = std::min(start.find('\n'), start.size());
  if (start.starts_with('[')) {
    const bool is_one_of_many = end <= line_end && !after(line_end).empty();
    return is_one_of_many ? JsonFraming::kLines : JsonFraming::kArray;
  }
  if (!start.starts_with('{')) return JsonFraming::kLines;
  if (end <= line_end) {
    const bool shares_line = after(end).starts_with('{') && SkipSpace(start, end) < line_end;
    return shares_line ? JsonFraming::kObjects : JsonFraming::kLines;
  }
  // The first line is unfinished. It is a bad one, if the second is a record in itself.
  const std::string_view second = after(line_end);
  const bool goes_on = second.starts_with('{') ? end != kNone : !second.empty();
  return goes_on ? JsonFraming::kObjects : JsonFraming::kLines;
}

size_t JsonCutter::FindEnd(std::string_view text) const {
  if (framing_ != JsonFraming::kLines) return FindValueEnd(text);
  const size_t end = text.find('\n');
  return end == kNone && window_.at_end() ? text.size() : end;
}

Result<bool> JsonCutter::TakePunctuation(char c) {
  if (framing_ != JsonFraming::kArray) return false;
  if (expect_ == Expect::kNothing) return Invalid("more text follows the array");
  if (expect_ == Expect::kOpening) {
    expect_ = Expect::kFirstItem;
  } else if (c == ']' && expect_ != Expect::kItem) {
    expect_ = Expect::kNothing;
  } else if (expect_ == Expect::kComma) {
    if (c != ',') return Invalid("a comma is missing between the array's items");
    expect_ = Expect::kItem;
  } else if (c == ',' || c == ']') {
    return Invalid("the array has a comma too many");
  } else {
    return false;
  }
  return true;
}

Result<JsonPiece> JsonCutter::Next() {
  struct Span {
    size_t begin;
    size_t size;
    uint64_t line;
  };
  std::vector<Span> spans;
  Status failure;
  size_t at = 0;
  while (at < kChunkBytes && failure.ok() && !is_done_) {
    const std::string_view rest = window_.text().substr(at);
    if (rest.empty()) {
      is_done_ = window_.at_end();
      if (is_done_ && framing_ == JsonFraming::kArray && expect_ != Expect::kNothing) {
        failure = Invalid("the file is cut short: the array is never closed");
      }
      STELE_RETURN_IF_ERROR(window_.Extend(at));
      continue;
    }
    const Result<bool> is_between = IsSpace(rest.front()) ? true : TakePunctuation(rest.front());
    if (!is_between.ok()) {
      failure = is_between.status();
    } else if (*is_between) {
      if (rest.front() == '\n') ++line_;
      ++at;
    } else if (const size_t end = FindEnd(rest); std::min(end, rest.size()) > kMaxRecordBytes) {
      failure =
          Invalid("the record that starts here has no end within {} MiB", kMaxRecordBytes >> 20);
    } else if (end != kNone) {
      spans.push_back({at, rest[end - 1] == '\r' ? end - 1 : end, line_});
      if (framing_ != JsonFraming::kLines) line_ += CountLineEnds(rest.substr(0, end));
      expect_ = Expect::kComma;
      at += end;
    } else if (window_.at_end()) {
      failure = Invalid(
          "the record that starts here is never closed: the file is cut short, or a brace is "
          "missing");
    } else {
      STELE_RETURN_IF_ERROR(window_.Extend(at));
    }
  }

  JsonPiece piece{.failure = failure.WithContext(fmt::format("{}:{}", input().name(), line_))};
  is_done_ |= !failure.ok();
  char* const text = piece.text.Room(at + kJsonPaddingBytes);
  piece.text.Append(window_.text().substr(0, at));
  std::fill_n(text + at, kJsonPaddingBytes, ' ');
  window_.Drop(at);
  piece.records.reserve(spans.size());
  for (const Span& span : spans) {
    piece.records.push_back({input().name(), span.line, {text + span.begin, span.size}});
  }
  return piece;
}

}  // namespace stele::records
