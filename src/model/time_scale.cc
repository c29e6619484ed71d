#include "model/time_scale.h"

#include "base/errors.h"

namespace stele {
namespace {

std::string_view UnitName(TimeUnit unit) {
  if (unit == TimeUnit::kMilliseconds) return "milliseconds";
  return unit == TimeUnit::kMicroseconds ? "microseconds" : "nanoseconds";
}

Result<Timestamp> Multiply(Timestamp timestamp, int64_t factor, TimeUnit from, TimeUnit to) {
  Timestamp product = 0;
  if (__builtin_mul_overflow(timestamp, factor, &product)) {
    return Invalid("the timestamp {} in {} does not fit in 64 bits as {}", timestamp,
                   UnitName(from), UnitName(to));
  }
  return product;
}

}  // namespace

TimeScale::TimeScale(TimeUnit table, std::optional<TimeUnit> caller)
    : table_(table), caller_(caller.value_or(table)) {
  if (caller_ == table_ || table_ == TimeUnit::kRaw || caller_ == TimeUnit::kRaw) return;
  coarser_by_ = std::max<int64_t>(1, NanosPerTick(caller_) / NanosPerTick(table_));
  finer_by_ = std::max<int64_t>(1, NanosPerTick(table_) / NanosPerTick(caller_));
}

Result<Timestamp> TimeScale::ToTable(Timestamp timestamp) const {
  if (finer_by_ == 1) return Multiply(timestamp, coarser_by_, caller_, table_);
  if (timestamp % finer_by_ != 0) {
    return Invalid("the timestamp {} in {} is not a whole number of {}, the table's unit",
                   timestamp, UnitName(caller_), UnitName(table_));
  }
  return timestamp / finer_by_;
}

Result<Timestamp> TimeScale::FromTable(Timestamp timestamp) const {
  if (IsCoarser()) return FloorDivide(timestamp, coarser_by_);
  return Multiply(timestamp, finer_by_, table_, caller_);
}

TimeRange TimeScale::ToTable(TimeRange range) const {
  if (IsIdentity()) return range;
  WideNanos min = kMinTimestamp;
  WideNanos max = kMaxTimestamp;
  if (range.min != kMinTimestamp)
    min = WideNanos{FloorDivide(range.min - 1, finer_by_) + 1} * coarser_by_;
  if (range.max != kMaxTimestamp)
    max = WideNanos{FloorDivide(range.max, finer_by_) + 1} * coarser_by_ - 1;
  if (min > kMaxTimestamp || max < kMinTimestamp) return {kMaxTimestamp, kMinTimestamp};
  return {Saturate(min), Saturate(max)};
}

}  // namespace stele
