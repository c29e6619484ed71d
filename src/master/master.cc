// Each change reads records, then commits on condition that they are as it read them. Adding a
// name also rewrites its namespace's record, which fails a drop that had found the namespace empty.
#include "master/master.h"

#include <algorithm>
#include <functional>

#include "base/errors.h"
#include "catalog/batches.h"
#include "master/schema_change.h"
#include "stele/limits.h"

namespace stele {
namespace {

// Each conflict is someone else's progress, so only a flood of other changes reaches this.
constexpr int kMaxAttempts = 1000;

// Commits the change that `plan` makes, planning again after each conflict.
Status Transact(RecordStore& records, const std::function<Status(RecordChange&)>& plan) {
  for (int attempt = 1;; ++attempt) {
    RecordChange change;
    STELE_RETURN_IF_ERROR(plan(change));
    Status status = records.Commit(change).status();
    if (status.code() != Code::kConflict || attempt == kMaxAttempts) return status;
  }
}

Status NoSuch(std::string_view what, const Path& path) {
  return Fail(Code::kNotFound, "{} {} does not exist", what, path.Quoted());
}

Result<NameRecord> FindNamespace(RecordStore& records, const Path& path) {
  if (path.is_root()) return NameRecord();
  STELE_ASSIGN_OR_RETURN(std::optional<NameRecord> name, records.FindName(path));
  if (!name) return NoSuch("namespace", path);
  if (!name->is_namespace()) {
    return Fail(Code::kNotFound, "{} is a table, not a namespace", path.Quoted());
  }
  return std::move(*name);
}

Result<NameRecord> FindTableName(RecordStore& records, std::string_view text) {
  STELE_ASSIGN_OR_RETURN(const Path path, Path::OfTable(text));
  STELE_ASSIGN_OR_RETURN(std::optional<NameRecord> name, records.FindName(path));
  if (!name) return NoSuch("table", path);
  if (name->is_namespace()) {
    return Fail(Code::kNotFound, "{} is a namespace, not a table", path.Quoted());
  }
  return std::move(*name);
}

Result<TableRecord> FindTableRecord(RecordStore& records, const NameRecord& name) {
  STELE_ASSIGN_OR_RETURN(std::optional<TableRecord> table, records.FindTable(name.table));
  if (!table || table->dropped)
    return NoSuch("table", name.path);  // Dropped since its name was read.
  return std::move(*table);
}

// Checks that `path` is free, and makes `change` depend on its namespace.
Status ClaimPath(RecordStore& records, const Path& path, RecordChange& change) {
  STELE_ASSIGN_OR_RETURN(const NameRecord parent, FindNamespace(records, path.parent()));
  STELE_ASSIGN_OR_RETURN(const std::optional<NameRecord> taken, records.FindName(path));
  if (taken) {
    return Fail(Code::kAlreadyExists, "{} {} already exists",
                taken->is_namespace() ? "namespace" : "table", path.Quoted());
  }
  if (!parent.path.is_root()) change.Put(parent);
  return {};
}

// An import's deletes of rows are only in the groups that had families when it was committed, so no
// other may be written to before it is attached.
Status CheckNoImportMisses(RecordStore& records, const TableRecord& table,
                           const TableSchema& altered) {
  const auto is_in_fresh_group = [&](const Family& family) {
    const GroupId group = altered.FindGroup(family.group)->id;
    return std::ranges::none_of(table.schema.families, [&](const Family& old) {
      return table.schema.FindGroup(old.group)->id == group;
    });
  };
  if (std::ranges::none_of(altered.families, is_in_fresh_group)) return {};
  STELE_ASSIGN_OR_RETURN(const std::vector<ImportRecord> imports, records.Imports());
  for (const ImportRecord& import : imports) {
    if (!import.is_pending() || import.table != table.id) continue;
    return Fail(Code::kUnavailable, "an access group cannot be added while import {} is attaching",
                import.id);
  }
  return {};
}

// The first row of each tablet.
Result<std::vector<std::string>> TabletStarts(const std::vector<std::string>& splits) {
  if (splits.size() > kMaxInitialSplits) {
    return Invalid("{} splits are over the limit of {}", splits.size(), kMaxInitialSplits);
  }
  for (const std::string& row : splits) {
    if (row.empty()) return Invalid("a table cannot be split at the empty row");
    if (row.size() > kMaxRowKeyBytes) {
      return Invalid("a split row of {} bytes is over the limit of {}", row.size(),
                     kMaxRowKeyBytes);
    }
  }
  std::vector<std::string> starts = splits;
  starts.emplace_back();
  std::ranges::sort(starts);
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  return starts;
}

bool ChangesRetention(const TableSchema& before, const TableSchema& after) {
  return std::ranges::any_of(after.families, [&before](const Family& family) {
    const auto old = std::ranges::find(before.families, family.id, &Family::id);
    return old != before.families.end() && old->retention != family.retention;
  });
}

}  // namespace

Status Master::CreateNamespace(std::string_view path) {
  STELE_ASSIGN_OR_RETURN(const Path parsed, Path::OfNamespace(path));
  if (parsed.is_root()) {
    return Fail(Code::kAlreadyExists, "namespace {} already exists", parsed.Quoted());
  }
  return Transact(records_, [&](RecordChange& change) {
    change.Put(NameRecord{.path = parsed});
    return ClaimPath(records_, parsed, change);
  });
}

Status Master::DropNamespace(std::string_view path) {
  STELE_ASSIGN_OR_RETURN(const Path parsed, Path::OfNamespace(path));
  if (parsed.is_root()) return Invalid("the root namespace cannot be dropped");
  return Transact(records_, [&](RecordChange& change) {
    // The record first: a child that the listing misses then shows as a conflict.
    STELE_ASSIGN_OR_RETURN(const NameRecord name, FindNamespace(records_, parsed));
    STELE_ASSIGN_OR_RETURN(const std::vector<NameRecord> children, records_.Children(parsed));
    if (!children.empty()) {
      return Fail(Code::kFailedPrecondition, "namespace {} is not empty: it holds {}",
                  parsed.Quoted(), Quoted(children.front().path.name()));
    }
    change.Delete(name);
    return Status();
  });
}

Result<Attributes> Master::GetNamespaceAttributes(std::string_view path) {
  STELE_ASSIGN_OR_RETURN(const Path parsed, Path::OfNamespace(path));
  STELE_ASSIGN_OR_RETURN(NameRecord name, FindNamespace(records_, parsed));
  return std::move(name.attributes);
}

Status Master::SetNamespaceAttributes(std::string_view path, const Attributes& attributes) {
  STELE_ASSIGN_OR_RETURN(const Path parsed, Path::OfNamespace(path));
  STELE_RETURN_IF_ERROR(ValidateAttributes(attributes));
  if (parsed.is_root()) {
    return attributes.empty() ? Status() : Invalid("the root namespace takes no attributes");
  }
  return Transact(records_, [&](RecordChange& change) {
    STELE_ASSIGN_OR_RETURN(NameRecord name, FindNamespace(records_, parsed));
    name.attributes = attributes;
    change.Put(name);
    return Status();
  });
}

Result<std::vector<ListingEntry>> Master::List(std::string_view path) {
  STELE_ASSIGN_OR_RETURN(const Path parsed, Path::OfNamespace(path));
  STELE_RETURN_IF_ERROR(FindNamespace(records_, parsed).status());
  STELE_ASSIGN_OR_RETURN(const std::vector<NameRecord> children, records_.Children(parsed));
  std::vector<ListingEntry> listing;
  listing.reserve(children.size());
  for (const NameRecord& child : children) {
    listing.push_back({std::string(child.path.name()), child.is_namespace()});
  }
  return listing;
}

Result<TableId> Master::FindTable(std::string_view path) {
  STELE_ASSIGN_OR_RETURN(const NameRecord name, FindTableName(records_, path));
  return name.table;
}

Result<TableId> Master::CreateTable(std::string_view path, const TableSchema& schema,
                                    const std::vector<std::string>& splits) {
  STELE_ASSIGN_OR_RETURN(const Path parsed, Path::OfTable(path));
  STELE_RETURN_IF_ERROR(FirstSchema(0, schema).status());  // Before ids are spent on it.
  STELE_ASSIGN_OR_RETURN(const std::vector<std::string> starts, TabletStarts(splits));
  RecordChange whole;
  STELE_RETURN_IF_ERROR(ClaimPath(records_, parsed, whole));
  STELE_ASSIGN_OR_RETURN(const TableId id, records_.NewIds(1 + starts.size()));
  STELE_ASSIGN_OR_RETURN(const TableRecord table, FirstSchema(id, schema));
  std::vector<TabletRecord> tablets;
  for (size_t i = 0; i < starts.size(); ++i) {
    const KeyRange rows{starts[i], i + 1 < starts.size() ? starts[i + 1] : ""};
    tablets.push_back({.table = table.id, .id = table.id + 1 + i, .rows = rows});
  }
  const auto add_records = [&](RecordChange& change) {
    change.Put(NameRecord{.path = parsed, .table = table.id});
    change.Put(table);
    for (const TabletRecord& tablet : tablets) change.Put(tablet);
  };
  add_records(whole);
  if (!records_.catalog().Fits(whole.transaction())) {
    STELE_RETURN_IF_ERROR(CreateInStages(parsed, table, std::move(tablets)));
    return table.id;
  }
  const auto plan = [&](RecordChange& change) {
    add_records(change);
    return ClaimPath(records_, parsed, change);
  };
  STELE_RETURN_IF_ERROR(Transact(records_, plan));
  return table.id;
}

// If this node goes meanwhile, the cluster's master drops what it has staged.
Status Master::CreateInStages(const Path& path, TableRecord table,
                              std::vector<TabletRecord> tablets) {
  table.staged_by = node_;
  RecordChange begin;
  begin.Put(table);
  STELE_ASSIGN_OR_RETURN(table.revision, records_.Commit(begin));
  table.staged_by = 0;

  Status status = CommitTablets(records_, tablets, TabletChange::kPut);
  if (status.ok()) {
    status = Transact(records_, [&](RecordChange& change) {
      change.Put(NameRecord{.path = path, .table = table.id});
      change.Put(table);
      return ClaimPath(records_, path, change);
    });
  }
  if (status.ok()) return {};
  table.dropped = true;
  RecordChange abandon;
  abandon.Put(table);
  (void)records_.Commit(abandon);
  return status;
}

Result<TableId> Master::AlterTable(std::string_view path, const TableSchema& schema,
                                   const std::function<Status(TableId)>& clear_intents) {
  STELE_ASSIGN_OR_RETURN(const NameRecord name, FindTableName(records_, path));
  const auto plan = [&](RecordChange& change) {
    STELE_ASSIGN_OR_RETURN(const TableRecord table, FindTableRecord(records_, name));
    STELE_ASSIGN_OR_RETURN(const TableRecord altered, NextSchema(table, schema));
    STELE_RETURN_IF_ERROR(CheckNoImportMisses(records_, table, altered.schema));
    if (clear_intents && ChangesRetention(table.schema, altered.schema)) {
      STELE_RETURN_IF_ERROR(clear_intents(table.id));
    }
    change.Put(altered);
    return Status();
  };
  STELE_RETURN_IF_ERROR(Transact(records_, plan));
  return name.table;
}

Status Master::PrepareDrop(std::string_view path, const std::function<Status(TableId)>& prepare) {
  STELE_ASSIGN_OR_RETURN(const NameRecord name, FindTableName(records_, path));
  STELE_ASSIGN_OR_RETURN(const std::optional<TableRecord> table, records_.FindTable(name.table));
  // DropTable reports either.
  if (!table || !CheckDroppable(table->schema, {}).ok()) return {};
  return prepare(table->id);
}

Result<TableId> Master::DropTable(std::string_view path) {
  TableId dropped = 0;
  const auto plan = [&](RecordChange& change) {
    STELE_ASSIGN_OR_RETURN(const NameRecord name, FindTableName(records_, path));
    STELE_ASSIGN_OR_RETURN(TableRecord table, FindTableRecord(records_, name));
    STELE_RETURN_IF_ERROR(CheckDroppable(table.schema, "table " + name.path.Quoted()));
    dropped = table.id;
    change.Delete(name);
    if (node_ != 0) {
      table.dropped = true;
      change.Put(table);
      return Status();
    }
    // A split deletes a record that is listed here, so no new tablet can be left behind.
    STELE_ASSIGN_OR_RETURN(const std::vector<TabletRecord> tablets, records_.Tablets(table.id));
    change.Delete(table);
    for (const TabletRecord& tablet : tablets) change.Delete(tablet);
    return Status();
  };
  STELE_RETURN_IF_ERROR(Transact(records_, plan));
  return dropped;
}

Status Master::RenameTable(std::string_view from, std::string_view to) {
  STELE_ASSIGN_OR_RETURN(const Path target, Path::OfTable(to));
  return Transact(records_, [&](RecordChange& change) {
    STELE_ASSIGN_OR_RETURN(const NameRecord name, FindTableName(records_, from));
    change.Delete(name);
    change.Put(NameRecord{.path = target, .table = name.table});
    return ClaimPath(records_, target, change);
  });
}

}  // namespace stele
