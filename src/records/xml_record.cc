#include "records/xml_record.h"

#include <charconv>

#include "records/tree_window.h"

namespace stele::records {
namespace {

constexpr std::string_view kText = "#text";
constexpr std::string_view kOrder = "#order";

bool IsIndentation(std::string_view text) {
  bool breaks_line = text.empty();
  for (const char c : text) {
    if (!IsSpace(c)) return false;
    breaks_line |= c == '\n';
  }
  return breaks_line;
}

// Writes the children of one element, as in `title author(last first)*2 year`.
class OrderWriter {
 public:
  explicit OrderWriter(Buffer& out) : out_(out) {}

  void Begin(std::string_view name) {
    differs_ |= count_ > 0 && name != name_;
    name_ = name;
    if (count_ > 0) out_.Append(" ");
    start_ = out_.size();
    out_.Append(name);
  }

  // Merges the child with the one before it, if they read the same.
  void End() {
    const size_t size = out_.size() - start_;
    if (count_ == 0 || out_.view().substr(start_) != out_.view().substr(run_start_, run_size_)) {
      run_start_ = start_;
      run_size_ = size;
      count_ = 1;
      return;
    }
    constexpr size_t kMaxDigits = 10;
    out_.Truncate(run_start_ + run_size_);
    out_.Append("*");
    char* const digits = out_.Room(kMaxDigits);
    out_.EndAt(std::to_chars(digits, digits + kMaxDigits, ++count_).ptr);
  }

  bool names_differ() const { return differs_; }

 private:
  Buffer& out_;
  std::string_view name_;
  bool differs_ = false;
  size_t start_ = 0;
  size_t run_start_ = 0;
  size_t run_size_ = 0;
  uint32_t count_ = 0;
};

}  // namespace

void XmlRecord::Open(std::string_view name, const char** attributes, bool preserves_space) {
  const auto keep = [this](std::string_view text) {
    bytes_.Append(text);
    return Seal();
  };
  open_.push_back(static_cast<uint32_t>(elements_.size()));
  Element& element = elements_.emplace_back();
  element.text_before = Seal();
  element.name = keep(name);
  element.preserves_space = preserves_space;
  element.first_attribute = static_cast<uint32_t>(attributes_.size());
  for (; *attributes != nullptr && !too_big(); attributes += 2) {
    attributes_.push_back({keep(attributes[0]), keep(attributes[1])});
  }
  element.end_attribute = static_cast<uint32_t>(attributes_.size());
}

void XmlRecord::Close() {
  Element& element = elements_[open_.back()];
  open_.pop_back();
  element.last_text = Seal();
  element.next = static_cast<uint32_t>(elements_.size());
}

void XmlRecord::Clear() {
  bytes_.Clear();
  sealed_ = 0;
  elements_.clear();
  attributes_.clear();
  open_.clear();
}

const TreeFields& XmlRecord::Flatten(const XmlLayout& layout) {
  layout_ = &layout;
  fields_.Clear();
  order_.Clear();
  if (FlattenElement(0)) fields_.Add(kMainFamily, kOrder, order_.view());
  return fields_;
}

void XmlRecord::NumberChildren(uint32_t parent) {
  const uint32_t end = elements_[parent].next;
  size_t count = 0;
  for (uint32_t i = parent + 1; i < end; i = elements_[i].next) ++count;
  siblings_.Reset(count);
  for (uint32_t i = parent + 1; i < end; i = elements_[i].next) {
    elements_[i].position = siblings_.Count(View(elements_[i].name));
  }
}

bool XmlRecord::HasMixedContent(uint32_t parent) const {
  const Element& element = elements_[parent];
  for (uint32_t i = parent + 1; i < element.next; i = elements_[i].next) {
    if (!IsIndentation(View(elements_[i].text_before))) return true;
  }
  return element.preserves_space || !IsIndentation(View(element.last_text));
}

void XmlRecord::EnterChildOfRecord(uint32_t child) {
  const Element& element = elements_[child];
  const std::string_view name = View(element.name);
  const bool is_list = layout_->lists.contains(name);
  if (is_list || element.next > child + 1) {
    fields_.EnterList(name);
  } else {
    fields_.PushName(name);
  }
  if (is_list || element.position > 1) fields_.PushPosition(element.position);
  if (!is_list && element.position == 2) layout_->on_repeat(name);
}

bool XmlRecord::FlattenElement(uint32_t index) {
  const Element& element = elements_[index];
  const bool is_leaf = element.next == index + 1;
  const size_t mark = fields_.mark();
  for (uint32_t i = element.first_attribute; i < element.end_attribute; ++i) {
    fields_.PushAttribute(View(attributes_[i].name));
    fields_.Add(View(attributes_[i].value));
    fields_.PopTo(mark);
  }
  if (!is_leaf) return FlattenChildren(index);
  const std::string_view text = View(element.last_text);
  // Attributes are enough to show that an empty element is there.
  if (!text.empty() || element.first_attribute == element.end_attribute) {
    if (index == 0) fields_.PushName(kText);
    fields_.Add(text);
  }
  return false;
}

bool XmlRecord::FlattenChildren(uint32_t parent) {
  NumberChildren(parent);
  const bool is_mixed = HasMixedContent(parent);
  const size_t mark = fields_.mark();
  const size_t order_start = order_.size();
  if (parent != 0) order_.Append("(");
  OrderWriter order(order_);

  uint32_t texts = 0;
  const auto add_text = [&](Range text) {
    if (!is_mixed || text.begin == text.end) return;
    fields_.PushName(kText);
    if (++texts > 1) fields_.PushPosition(texts);
    fields_.Add(View(text));
    fields_.PopTo(mark);
    order.Begin(kText);
    order.End();
  };

  bool tells_order = false;
  for (uint32_t i = parent + 1; i < elements_[parent].next; i = elements_[i].next) {
    const Element& child = elements_[i];
    add_text(child.text_before);
    if (parent == 0) {
      EnterChildOfRecord(i);
    } else {
      fields_.PushName(View(child.name));
      if (child.position > 1) fields_.PushPosition(child.position);
    }
    order.Begin(View(child.name));
    tells_order |= FlattenElement(i);
    order.End();
    if (parent == 0) fields_.EnterMain();
    fields_.PopTo(mark);
  }
  add_text(elements_[parent].last_text);

  if (parent != 0) order_.Append(")");
  tells_order |= order.names_differ();
  if (!tells_order) order_.Truncate(order_start);
  return tells_order;
}

}  // namespace stele::records
