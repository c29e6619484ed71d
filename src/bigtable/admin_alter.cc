// A change commits a random mark with the schema, by which a later try knows its own work.
#include "bigtable/admin_alter.h"

#include "base/errors.h"
#include "base/guid.h"

namespace stele::bigtable {
namespace {

// Each conflict is someone else's progress, so only a flood of other changes reaches this.
constexpr int kMaxConflicts = 1000;
// A schema comes into force once the table is flushed, which can outlast several tries.
constexpr int kMaxDoubts = 20;
constexpr const char* kMarks = "bigtable.changes";  // The latest first.
constexpr size_t kMarksKept = 8;

}  // namespace

Result<TableSchema> AlterOnce(const Alteration& alteration) {
  const std::string mark = NewGuid();
  Status doubt;
  uint64_t doubted_version = 0;  // What the first try in doubt started from.
  for (int conflicts = 0, doubts = 0;;) {
    STELE_ASSIGN_OR_RETURN(TableSchema schema, alteration.load());
    // If the mark is there, storing the schema again waits until it is in force.
    if (const std::string marks = schema.attributes[kMarks];
        marks.find(mark) == std::string::npos) {
      // Later changes may have pushed it out.
      if (!doubt.ok() && schema.version - doubted_version > kMarksKept) return doubt;
      STELE_RETURN_IF_ERROR(alteration.edit(schema));
      schema.attributes[kMarks] = mark + marks.substr(0, mark.size() * (kMarksKept - 1));
    }
    Status status = alteration.store(schema);
    if (status.ok()) {
      ++schema.version;
      return schema;
    }
    if (status.code() == Code::kConflict && ++conflicts < kMaxConflicts) continue;
    if (status.code() != Code::kOutcomeUnknown || ++doubts == kMaxDoubts) return status;
    if (doubt.ok()) doubted_version = schema.version;
    doubt = std::move(status);
  }
}

}  // namespace stele::bigtable
