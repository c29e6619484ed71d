#include "records/xml_parser.h"

#include <algorithm>
#include <cstring>

#include "base/errors.h"
#include "records/xml_expat.h"

namespace stele::records {
namespace {

// Less than a piece's first parser has, or bad records would each buy that much expansion.
constexpr size_t kFreeExpansionAfterFaultBytes = size_t{64} << 10;

class PieceParser {
 public:
  PieceParser(const XmlDocument& document, const XmlPiece& piece, FieldSink& sink)
      : document_(document),
        piece_(piece),
        text_(piece.text),
        sink_(sink),
        expansion_left_(static_cast<int64_t>(
            std::max(kFreeExpansionBytes, kMaxExpansion * piece.text.size()))) {}

  Status Run() {
    document_.restart_budget += static_cast<int64_t>(kMaxExpansion * text_.size());
    if (text_.empty()) return piece_.failure;
    Start(0, piece_.starts_at_root ? "" : Opening(piece_.open_before.get()), kFreeExpansionBytes);
    // Expat skips a pass over the text, to count lines, if it is given all of it in one last call.
    bool is_parsed = Feed(text_.size());
    while (!is_parsed) {
      STELE_RETURN_IF_ERROR(RejectRecord());
      const XmlPiece::Span& bad = piece_.records[next_++];
      Start(bad.end, Opening(bad.parent.get()), kFreeExpansionAfterFaultBytes);
      document_.restart_budget -= static_cast<int64_t>(context_.size());
      if (document_.restart_budget < 0) {
        return ErrorAt(bad.begin, "too many records are malformed to go on, with so long a DTD");
      }
      // One record at a time, or each further fault would have the rest copied again.
      is_parsed = true;
      for (size_t i = next_ + 1; is_parsed && i < piece_.records.size(); ++i) {
        is_parsed = Feed(piece_.records[i].begin);
      }
      is_parsed = is_parsed && Feed(text_.size());
    }
    return piece_.failure;
  }

 private:
  static PieceParser& Of(void* self) { return *static_cast<PieceParser*>(self); }

  // What puts a parser inside `parent`, or else after the root.
  std::string Opening(const XmlAncestor* parent) const {
    return parent != nullptr ? StartTags(parent) : "<" + document_.record + "_/>";
  }

  void Start(size_t offset, std::string_view opening, size_t free_expansion_bytes) {
    context_.assign(kStandaloneDeclaration).append(document_.doctype).append(opening);
    start_ = fed_ = offset;
    is_context_fed_ = is_stopped_ = false;
    reason_.clear();
    record_.Clear();
    preserves_space_.assign(1, 0);
    parser_ = MakeExpatParser(this, text_.size(), free_expansion_bytes);
    XML_SetElementHandler(
        parser_.get(),
        [](void* self, const char* name, const char** attributes) {
          Of(self).OnStart(name, attributes);
        },
        [](void* self, const char*) { Of(self).OnEnd(); });
    XML_SetCharacterDataHandler(parser_.get(), [](void* self, const char* text, int size) {
      Of(self).OnText({text, static_cast<size_t>(size)});
    });
  }

  // Parses on to `end`. False if the parser has stopped.
  bool Feed(size_t end) {
    const bool is_last = end == text_.size();
    const std::string_view before = is_context_fed_ ? std::string_view() : context_;
    const std::string_view text = text_.substr(fed_, end - fed_);
    const std::string after = is_last ? EndTags(piece_.open_after.get()) : "";
    is_context_fed_ = true;
    fed_ = end;
    const int size = static_cast<int>(before.size() + text.size() + after.size());
    char* const buffer = static_cast<char*>(XML_GetBuffer(parser_.get(), size));
    if (buffer == nullptr) return false;
    StoreBytes(StoreBytes(StoreBytes(buffer, before), text), after);
    return XML_ParseBuffer(parser_.get(), size, is_last ? 1 : 0) == XML_STATUS_OK;
  }

  // Where the parser is in the piece.
  size_t offset() const {
    const XML_Index past_context =
        XML_GetCurrentByteIndex(parser_.get()) - static_cast<XML_Index>(context_.size());
    return std::min(start_ + std::max<XML_Index>(past_context, 0), text_.size());
  }

  Status ErrorAt(size_t offset, std::string_view reason) const {
    return Invalid("{}:{}: {}", document_.source,
                   piece_.line + CountLineEnds(text_.substr(0, offset)), reason);
  }

  Origin origin() const {
    const XmlPiece::Span& span = piece_.records[next_];
    return {document_.source, span.line, text_.substr(span.begin, span.end - span.begin)};
  }

  // After the parser has stopped. Succeeds if the next record was to blame, and may be passed over.
  Status RejectRecord() {
    STELE_RETURN_IF_ERROR(error_);
    if (!reason_.empty()) return sink_.Reject(origin(), reason_);
    const XML_Error error = XML_GetErrorCode(parser_.get());
    const size_t at = offset();
    // A token that is invalid at a record's first byte started before it.
    const size_t margin = error == XML_ERROR_INVALID_TOKEN ? 1 : 0;
    if (error == XML_ERROR_AMPLIFICATION_LIMIT_BREACH || error == XML_ERROR_NO_MEMORY ||
        next_ == piece_.records.size() || at < piece_.records[next_].begin + margin) {
      return ErrorAt(at, DescribeXmlError(error, text_.substr(at)));
    }
    return sink_.Reject(origin(), DescribeXmlError(error, text_.substr(at)));
  }

  // Expat may call a handler or two even after this.
  void Stop() {
    is_stopped_ = true;
    XML_StopParser(parser_.get(), XML_FALSE);
  }
  void StopWith(Status error) {
    error_ = std::move(error);
    Stop();
  }
  void Refuse(std::string reason) {
    reason_ = std::move(reason);
    Stop();
  }

  // Expat's own limit on expansion leaves out attribute defaults.
  void Spend(size_t bytes) {
    expansion_left_ -= static_cast<int64_t>(bytes);
    if (expansion_left_ >= 0) return;
    StopWith(ErrorAt(offset(), DescribeXmlError(XML_ERROR_AMPLIFICATION_LIMIT_BREACH, {})));
  }

  void OnStart(std::string_view name, const char** attributes) {
    if (is_stopped_) return;
    bool preserves = preserves_space_.back() != 0;
    for (const char** pair = attributes; *pair != nullptr; pair += 2) {
      if (pair[0][0] == 'x' && std::strcmp(pair[0], "xml:space") == 0) {
        preserves = std::strcmp(pair[1], "preserve") == 0;
      }
    }
    preserves_space_.push_back(preserves ? 1 : 0);
    if (record_.depth() == 0) {
      if (name != document_.record) return SkipAttributes(attributes);
      if (next_ == piece_.records.size() || offset() != piece_.records[next_].begin) {
        return StopWith(ErrorAt(offset(), "an entity holds a whole record: write it in place"));
      }
    }
    if (record_.depth() == kMaxTreeDepth) return Refuse(TooDeepReason());
    const size_t bytes = record_.text_bytes();
    record_.Open(name, attributes, preserves);
    Spend(record_.text_bytes() - bytes);
    if (record_.too_big()) Refuse(TooBigReason());
  }

  void SkipAttributes(const char** attributes) {
    size_t count = 0;
    while (attributes[count] != nullptr) ++count;
    Spend(count);
  }

  void OnText(std::string_view text) {
    if (is_stopped_ || record_.depth() == 0) return;
    record_.AddText(text);
    if (record_.text_bytes() > kMaxRecordBytes) Refuse(TooBigReason());
  }

  void OnEnd() {
    if (is_stopped_) return;
    preserves_space_.pop_back();
    if (record_.depth() == 0) return;
    record_.Close();
    if (record_.depth() > 0) return;
    const TreeFields& fields = record_.Flatten(document_.layout);
    Status status = fields.too_big() ? sink_.Reject(origin(), TooBigReason())
                                     : sink_.Take({.origin = origin(), .fields = fields.fields()});
    if (!status.ok()) return StopWith(std::move(status));
    record_.Clear();
    ++next_;
  }

  const XmlDocument& document_;
  const XmlPiece& piece_;
  const std::string_view text_;
  FieldSink& sink_;
  size_t next_ = 0;  // The first record that the sink has not had.
  int64_t expansion_left_;
  Status error_;

  // The parser reads context_, and then the text from start_ on.
  ExpatParser parser_;
  std::string context_;
  size_t start_ = 0;
  size_t fed_ = 0;
  bool is_context_fed_ = false;
  bool is_stopped_ = false;
  std::string reason_;                    // Why a handler refused the record, if one did.
  std::vector<uint8_t> preserves_space_;  // For each open element.
  XmlRecord record_;
};

}  // namespace

Status ParseXmlPiece(const XmlDocument& document, const XmlPiece& piece, FieldSink& sink) {
  return PieceParser(document, piece, sink).Run();
}

}  // namespace stele::records
