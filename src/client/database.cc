#include "stele/database.h"

#include <utility>

#include "base/errors.h"
#include "client/backend.h"

namespace stele {

Database::Database(std::shared_ptr<Backend> backend) : backend_(std::move(backend)) {}

Status Database::CreateNamespace(std::string_view path) const {
  return backend_->admin().CreateNamespace(path);
}

Status Database::DropNamespace(std::string_view path) const {
  return backend_->admin().DropNamespace(path);
}

Result<std::vector<ListingEntry>> Database::List(std::string_view path) const {
  return backend_->admin().List(path);
}

Result<Table> Database::CreateTable(std::string_view path, const TableSchema& schema,
                                    const std::vector<std::string>& splits) const {
  STELE_ASSIGN_OR_RETURN(const TableId id, backend_->admin().CreateTable(path, schema, splits));
  return Table(backend_->HandleFor(id));
}

Result<Table> Database::OpenTable(std::string_view path) const {
  STELE_ASSIGN_OR_RETURN(const TableId id, backend_->admin().FindTable(path));
  return Table(backend_->HandleFor(id));
}

Status Database::AlterTable(std::string_view path, const TableSchema& schema) const {
  return backend_->admin().AlterTable(path, schema);
}

Status Database::RenameTable(std::string_view from, std::string_view to) const {
  return backend_->admin().RenameTable(from, to);
}

Status Database::DropTable(std::string_view path) const {
  return backend_->admin().DropTable(path);
}

Result<CheckReport> Database::Check() const { return backend_->admin().Check(); }

Result<ClusterInfo> Database::Describe() const { return backend_->admin().Describe(); }

Status Database::Drain(std::string_view node) const { return backend_->admin().Drain(node, true); }

Status Database::Undrain(std::string_view node) const {
  return backend_->admin().Drain(node, false);
}

}  // namespace stele
