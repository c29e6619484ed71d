// How a record that is a tree, in XML or JSON, becomes fields.
//
// Simple fields go to kMainFamily, and each list to a family of its own. A qualifier is the path
// from there to a value:
//
//   grade   group/reading   reading[2]   [1]/name   reading@type
//
// A position counts from 1. One of two digits starts with 'a', one of three with 'b', and so on, so
// that [9] < [a10] < [a99] < [b100]. A step that starts with '#' is never a name from the input.
#pragma once

#include <cstdint>
#include <memory_resource>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "records/source.h"

namespace stele::records {

inline constexpr size_t kMaxTreeDepth = 256;

// The fields of one record at a time. Allocates only for a record of unusual size.
class TreeFields {
 public:
  TreeFields();

  // Starts a record, at the top of kMainFamily.
  void Clear();

  // These two move to the top of a family. `name` must last as long as the record.
  void EnterMain() { Enter(kMainFamily); }
  // A list called main goes to main_, one called main_ to main__, and so on.
  void EnterList(std::string_view name);

  // These make the path longer.
  void PushName(std::string_view name) {
    if (!path_.empty()) path_.Append("/");
    path_.Append(name);
  }
  // For a name that may be empty, or hold what a path gives a meaning to.
  void PushEscapedName(std::string_view name);
  void PushAttribute(std::string_view name) {
    path_.Append("@");
    path_.Append(name);
  }
  void PushPosition(uint32_t position);

  size_t mark() const { return path_.size(); }
  void PopTo(size_t mark) { path_.Truncate(mark); }

  // Adds a field at the path. The views must last as long as the record.
  void Add(std::string_view value) {
    if (!too_big()) Add(family_, Keep(path_.view()), value);
  }
  void Add(std::string_view family, std::string_view qualifier, std::string_view value) {
    bytes_ += sizeof(Field) + qualifier.size() + value.size();
    if (!too_big()) fields_.push_back({family, qualifier, value});
  }
  void RemoveLast() { fields_.pop_back(); }
  // A copy that lasts as long as the record.
  std::string_view Keep(std::string_view text) {
    char* copy = static_cast<char*>(arena_.allocate(text.size() + 1, 1));
    StoreBytes(copy, text);
    return {copy, text.size()};
  }

  // If so, fields are missing. Each repeats its path, so they can far outgrow the record's text.
  bool too_big() const { return bytes_ > kMaxRecordBytes; }
  std::span<const Field> fields() const { return fields_; }

 private:
  void Enter(std::string_view family) {
    family_ = family;
    path_.Clear();
  }

  Buffer first_block_;
  std::pmr::monotonic_buffer_resource arena_;
  std::string_view family_;
  Buffer path_;
  std::vector<Field> fields_;
  size_t bytes_ = 0;
};

// Why a record is refused, for FieldSink::Reject.
std::string TooBigReason();
std::string TooDeepReason();

// Counts the names among one node's children, in constant time each.
class SiblingCounter {
 public:
  // Forgets all names, and makes room for `count`.
  void Reset(size_t count);
  // 1 the first time, 2 the second, and so on. `name` must last until the next Reset.
  uint32_t Count(std::string_view name);

 private:
  struct Slot {
    std::string_view name;
    uint32_t count = 0;
  };
  std::vector<Slot> slots_;
};

// Fills in an outline's names and key from the first records of an input.
class TreeOutliner final : public FieldSink {
 public:
  explicit TreeOutliner(Outline& outline) : outline_(outline) {}

  Status Take(const RawRecord& record) override;
  Status Reject(const Origin& origin, std::string_view reason) override;

  bool has_record() const { return has_record_; }
  // What is wrong with the first bad record, if there was one.
  const Status& first_fault() const { return first_fault_; }

 private:
  Outline& outline_;
  std::set<FieldName> seen_;
  bool has_record_ = false;
  Status first_fault_;
};

}  // namespace stele::records
