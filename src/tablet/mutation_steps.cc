#include "tablet/mutation_steps.h"

#include "base/errors.h"
#include "geometry/bounds.h"
#include "model/time_scale.h"
#include "stele/limits.h"

namespace stele {
namespace {

Status CheckFits(const Operation& operation, const FamilyLayout& family, TimeUnit unit) {
  const auto refuse = [&family](std::string_view what, std::string_view why) {
    return Invalid("{} column family {}, which {}", what, Quoted(family.name), why);
  };
  const bool plain = family.kind == FamilyKind::kPlain;
  const bool counter = family.kind == FamilyKind::kCounter;
  if (operation.ttl_micros || operation.kind == OperationKind::kPutExpiring) {
    if (!plain) return refuse("cannot put an expiring cell in", "holds numbers");
    if (unit == TimeUnit::kRaw) return Invalid("cells cannot expire in a table of raw timestamps");
    if (operation.ttl_micros.value_or(0) <= 0) {
      return Invalid("a cell's time to live must be above zero");
    }
  }
  switch (operation.kind) {
    case OperationKind::kPut:
      if (plain || (counter && operation.value.size() == sizeof(int64_t))) return {};
      return refuse("cannot put that value in",
                    counter ? "holds counters of 8 bytes" : "holds aggregates; add to it instead");
    case OperationKind::kAdd:
      return plain ? refuse("cannot add to", "holds neither counters nor aggregates") : Status();
    case OperationKind::kIncrement:
      if (!plain && !counter) return refuse("cannot increment in", "holds aggregates");
      return family.oldest_first ? refuse("cannot increment in", "is oldest first") : Status();
    case OperationKind::kAppend:
      if (!plain) return refuse("cannot append in", "holds numbers");
      return family.oldest_first ? refuse("cannot append in", "is oldest first") : Status();
    default:
      return {};
  }
}

// An increment or an append would leave a value that nobody has checked.
Status CheckShape(const Operation& operation, const FamilyLayout& family) {
  if (operation.IsDelete()) return {};
  if (operation.kind != OperationKind::kPut && operation.kind != OperationKind::kPutExpiring) {
    return Invalid("cannot increment or append in column family {}, which has a spatial index",
                   Quoted(family.name));
  }
  geometry::Bounds bounds;
  const Status shape = geometry::MeasureAs(family.shape_dimensions, operation.value, bounds);
  if (shape.ok()) return {};
  return Invalid("cannot put {} in column family {}, which has a spatial index: {}",
                 Quoted(operation.value), Quoted(family.name), shape.message());
}

Status CheckSizes(const Operation& operation) {
  if (operation.qualifier.size() > kMaxQualifierBytes) {
    return Invalid("a qualifier of {} bytes is over the limit of {}", operation.qualifier.size(),
                   kMaxQualifierBytes);
  }
  if (operation.value.size() <= kMaxValueBytes) return {};
  return Invalid("a value of {} bytes is over the limit of {}", operation.value.size(),
                 kMaxValueBytes);
}

class Parser {
 public:
  Parser(MutationSteps& out, const TableLayout& layout, Timestamp now, Timestamp earliest_put)
      : out_(out),
        layout_(layout),
        unit_(layout.schema().unit),
        scale_(out.scale),
        now_(now),
        put_now_(std::max(now, earliest_put)) {}

  Status Add(const Operation& operation) {
    if (operation.kind == OperationKind::kDeleteRow) return AddDelete(operation, nullptr);
    if (family_ == nullptr || operation.family.data() != family_name_) {
      STELE_ASSIGN_OR_RETURN(family_, layout_.FamilyNamed(operation.family));
      family_name_ = operation.family.data();
    }
    const bool usual = operation.kind == OperationKind::kPut && family_->kind == FamilyKind::kPlain;
    if (!usual) STELE_RETURN_IF_ERROR(CheckFits(operation, *family_, unit_));
    STELE_RETURN_IF_ERROR(CheckSizes(operation));
    if (family_->shape_dimensions != 0) STELE_RETURN_IF_ERROR(CheckShape(operation, *family_));
    return operation.IsDelete() ? AddDelete(operation, family_) : AddWrite(operation);
  }

 private:
  Status AddDelete(const Operation& operation, const FamilyLayout* family) {
    TimeRange time = operation.versions.time;
    if (operation.versions.ends_now) time.max = kMaxTimestamp;
    if (time.min > time.max) {
      return Invalid("a delete's range of time, from {} to {}, is empty", time.min, time.max);
    }
    time = scale_.ToTable(time);
    if (operation.versions.ends_now) {
      time.max = now_;
      out_.uses_clock = true;
    }
    out_.is_sorted_puts = false;
    if (time.min <= time.max) {
      out_.steps.push_back({operation.kind, family, operation.qualifier, {}, 0, 0, time});
      out_.steps.back().takes_first =
          operation.takes_first && operation.kind == OperationKind::kDeleteColumn;
    }
    return {};
  }

  Status AddWrite(const Operation& operation) {
    MutationStep step{operation.kind,  family_, operation.qualifier,
                      operation.value, now_,    operation.number};
    if (step.ReadsColumn()) {
      out_.uses_clock = true;
      step.time = operation.versions.time;
      if (step.time.min <= step.time.max) step.time = scale_.ToTable(step.time);
      step.ttl_micros = operation.ttl_micros.value_or(0);
      step.makes_version = operation.makes_version;
      if (operation.timestamp) {
        STELE_ASSIGN_OR_RETURN(step.first_timestamp, scale_.ToTable(*operation.timestamp));
      }
    } else if (!operation.timestamp) {
      out_.uses_clock = true;
      step.timestamp = put_now_;
    } else if (scale_.IsIdentity()) {
      step.timestamp = *operation.timestamp;
    } else {
      STELE_ASSIGN_OR_RETURN(step.timestamp, scale_.ToTable(*operation.timestamp));
      if (scale_.IsCoarser() && family_->kind == FamilyKind::kPlain) {
        STELE_RETURN_IF_ERROR(AddDelete({.kind = OperationKind::kDeleteColumn,
                                         .qualifier = operation.qualifier,
                                         .versions = TimeRange::At(*operation.timestamp)},
                                        family_));
      }
    }
    if (operation.kind == OperationKind::kPut) step.number = kMaxTimestamp;
    if (operation.kind == OperationKind::kPutExpiring) {
      step.kind = OperationKind::kPut;
      step.number = Saturate(WideNanos{step.timestamp} * NanosPerTick(unit_) +
                             WideNanos{operation.ttl_micros.value_or(0)} * 1000);
    }
    out_.is_sorted_puts = out_.is_sorted_puts && step.kind == OperationKind::kPut &&
                          (out_.steps.empty() || out_.steps.back().column() < step.column());
    out_.steps.push_back(step);
    return {};
  }

  MutationSteps& out_;
  const TableLayout& layout_;
  const TimeUnit unit_;
  const TimeScale scale_;
  const Timestamp now_;
  const Timestamp put_now_;
  const FamilyLayout* family_ = nullptr;
  const char* family_name_ = nullptr;  // Where in the operations family_ was named.
};

}  // namespace

Status MutationSteps::Parse(std::string_view operations, const TableLayout& layout, Timestamp now,
                            Timestamp earliest_put) {
  if (steps.capacity() > 4096) steps = std::vector<MutationStep>();
  steps.clear();
  uses_clock = false;
  is_sorted_puts = true;
  if (operations.size() > kMaxRequestBytes) {
    return Invalid("a mutation of {} bytes is over the limit of {}", operations.size(),
                   kMaxRequestBytes);
  }
  OperationReader reader(operations);
  scale = TimeScale(layout.schema().unit, reader.unit());
  Parser parser(*this, layout, now, earliest_put);
  size_t count = 0;
  for (Operation operation; reader.Next(operation);) {
    if (++count > kMaxOperations) {
      return Invalid("a mutation has over {} operations", kMaxOperations);
    }
    STELE_RETURN_IF_ERROR(parser.Add(operation));
  }
  return reader.ok() ? Status() : Invalid("a mutation is malformed");
}

}  // namespace stele
