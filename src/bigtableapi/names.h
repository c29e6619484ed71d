// Bigtable's names for instances and tables. `projects/P/instances/I` is the namespace /P/I, except
// that the project `stele` is the root: its instance `ns` is /ns, and its instance `default` is /.
#pragma once

#include <string>
#include <string_view>

#include "stele/status.h"

namespace stele::bigtable {

// Where a reply has to name an instance's cluster.
inline constexpr std::string_view kClusterId = "stele";

struct InstanceName {
  std::string project;
  std::string instance;

  // From "projects/P/instances/I". A refusal is kInvalidArgument.
  static Result<InstanceName> Parse(std::string_view text);

  std::string Text() const;
  std::string Path() const;  // Empty for the root.
};

struct TableName {
  InstanceName parent;
  std::string id;

  // From "projects/P/instances/I/tables/T". A refusal is kInvalidArgument. Takes ids that
  // CheckTableId would not, so that a table made through another interface can be named.
  static Result<TableName> Parse(std::string_view text);

  std::string Text() const;
  std::string Path() const;
};

// An instance has one cluster, whatever it is called.
struct ClusterName {
  InstanceName instance;
  std::string id;

  // From "projects/P/instances/I/clusters/C". A refusal is kInvalidArgument.
  static Result<ClusterName> Parse(std::string_view text);

  std::string Text() const { return instance.Text() + "/clusters/" + id; }
  bool is_any() const { return id == "-"; }
};

struct BackupName {
  ClusterName parent;
  std::string id;

  // From "projects/P/instances/I/clusters/C/backups/B". A refusal is kInvalidArgument.
  static Result<BackupName> Parse(std::string_view text);

  std::string Text() const { return parent.Text() + "/backups/" + id; }
  std::string Path() const { return parent.instance.Path() + "/" + id; }  // Of its snapshot.
};

// Whether Bigtable would take these. A refusal is kInvalidArgument.
Status CheckTableId(std::string_view id);
Status CheckFamilyName(std::string_view name);

// Other interfaces take any bytes in a name, but a client refuses a whole reply that holds a string
// which is not UTF-8.
bool IsUtf8(std::string_view name);
// The name itself if it is UTF-8, and otherwise with \xNN for each byte that is not ASCII.
std::string AsUtf8(std::string_view name);

}  // namespace stele::bigtable
