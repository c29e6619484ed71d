#include "hbasefilter/comparison.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "hbasefilter/java_text.h"

namespace stele::hbasefilter {
namespace {

// Compares with some of the stored bytes, or as many of those as there are.
class BytesComparator final : public Comparator {
 public:
  BytesComparator(std::string_view given, size_t offset, size_t count)
      : given_(given), offset_(offset), count_(count) {}

  int CompareTo(std::string_view stored) override {
    return given_.compare(stored.substr(std::min(offset_, stored.size()), count_));
  }

 private:
  const std::string_view given_;
  const size_t offset_;
  const size_t count_;
};

class LongComparator final : public Comparator {
 public:
  LongComparator(std::string_view given, Reading& reading)
      : given_(Decode(given)), reading_(reading) {}

  int CompareTo(std::string_view stored) override {
    if (stored.size() != sizeof(int64_t)) {
      reading_.Fail(Invalid("LongComparator needs 8 bytes, but met {} in row {}", stored.size(),
                            Quoted(reading_.row)));
      return 0;
    }
    const int64_t number = Decode(stored);
    return given_ < number ? -1 : static_cast<int>(given_ > number);
  }
  Natures natures() const override { return kMayFail; }

 private:
  static int64_t Decode(std::string_view bytes) {
    return static_cast<int64_t>(__builtin_bswap64(LoadFixed<uint64_t>(bytes.begin())));
  }

  const int64_t given_;
  Reading& reading_;
};

// Matches bytes of the same length that leave some bit set.
template <typename Combine>
class BitComparator final : public Comparator {
 public:
  explicit BitComparator(std::string_view given) : given_(given) {}

  int CompareTo(std::string_view stored) override {
    const auto leaves_none = [](char a, char b) { return Combine()(a, b) == 0; };
    return stored.size() != given_.size() || std::ranges::equal(given_, stored, leaves_none);
  }

 private:
  const std::string_view given_;
};

// Matches Java's null, which nothing stored is.
class NullComparator final : public Comparator {
 public:
  int CompareTo(std::string_view /*stored*/) override { return 1; }
};

class SubstringComparator final : public Comparator {
 public:
  SubstringComparator(std::string_view given, Reading& reading) : reading_(reading) {
    reading_.Fail(ToLowerCase(given, given_));
  }

  int CompareTo(std::string_view stored) override {
    std::string& text = reading_.text;
    reading_.Fail(ToLowerCase(stored, text));
    return memmem(text.data(), text.size(), given_.data(), given_.size()) == nullptr;
  }

 private:
  std::string given_;
  Reading& reading_;
};

template <typename Kind, typename... Args>
Result<ComparatorPtr> Make(Args&&... args) {
  return ComparatorPtr(std::make_unique<Kind>(std::forward<Args>(args)...));
}

Result<ComparatorPtr> MakeBitComparator(std::string_view given, int32_t operation) {
  if (operation == 1) return Make<BitComparator<std::bit_and<>>>(given);
  if (operation == 2) return Make<BitComparator<std::bit_or<>>>(given);
  if (operation == 3) return Make<BitComparator<std::bit_xor<>>>(given);
  return Invalid("BitComparator has no operation {}", operation);
}

Result<ComparatorPtr> MakeComparator(std::string_view bytes, Reading& reading) {
  STELE_ASSIGN_OR_RETURN(const Instance instance, OpenInstance(bytes));
  const auto& [java_class, name, message] = instance;
  const std::string_view first = message.Bytes(1);
  if (name == "RegexStringComparator") return MakeRegexComparator(message, reading);
  if (name == "SubstringComparator") return Make<SubstringComparator>(first, reading);
  if (name == "NullComparator") return Make<NullComparator>();
  if (name == "BinaryComponentComparator") {
    const int32_t offset = message.Int32(2);
    if (offset < 0) return Invalid("BinaryComponentComparator has the offset {}", offset);
    return Make<BytesComparator>(first, static_cast<size_t>(offset), first.size());
  }
  // The rest wrap their value in a ByteArrayComparable.
  STELE_ASSIGN_OR_RETURN(const Message comparable, Open(first));
  const std::string_view given = comparable.Bytes(1);
  if (name == "BinaryComparator") return Make<BytesComparator>(given, 0U, std::string_view::npos);
  if (name == "BinaryPrefixComparator") return Make<BytesComparator>(given, 0U, given.size());
  if (name == "BitComparator") return MakeBitComparator(given, message.Int32(2));
  if (name == "BigDecimalComparator") return MakeDecimalComparator(given, reading);
  if (name == "LongComparator") {
    if (given.size() == sizeof(int64_t)) return Make<LongComparator>(given, reading);
    return Invalid("LongComparator needs 8 bytes, but was given {}", given.size());
  }
  return Fail(Code::kUnimplemented, "Stele does not support the custom comparator {}",
              Quoted(java_class));
}

}  // namespace

Result<Comparison> Comparison::Of(Message message, uint64_t field, Reading& reading) {
  const int64_t op = message.Int64(field);
  if (op < 0 || op > static_cast<int64_t>(Operator::kNoOp)) {
    return Invalid("there is no compare operator {}", op);
  }
  Comparison comparison;
  comparison.op_ = static_cast<Operator>(op);
  if (const std::optional<std::string_view> comparator = message.Find(field + 1)) {
    STELE_ASSIGN_OR_RETURN(comparison.comparator_, MakeComparator(*comparator, reading));
  } else if (comparison.op_ != Operator::kNoOp) {
    return Invalid("a filter has a compare operator but no comparator");
  }
  return comparison;
}

Result<Comparison> Comparison::OfCompareFilter(Message message, Reading& reading) {
  STELE_ASSIGN_OR_RETURN(const Message compare_filter, Open(message.Bytes(1)));
  return Of(compare_filter, 1, reading);
}

bool Comparison::Passes(std::string_view stored) {
  if (op_ == Operator::kNoOp) return false;
  const int given_to_stored = comparator_->CompareTo(stored);
  if (given_to_stored == 0) {
    return op_ == Operator::kLessOrEqual || op_ == Operator::kEqual ||
           op_ == Operator::kGreaterOrEqual;
  }
  if (op_ == Operator::kNotEqual) return true;
  return given_to_stored > 0 ? op_ < Operator::kEqual : op_ > Operator::kNotEqual;
}

}  // namespace stele::hbasefilter
