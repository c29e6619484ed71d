#include "importer/bigtable_source.h"

#include <fnmatch.h>
#include <openssl/pem.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "base/errors.h"
#include "bigtableapi/admin.pb.h"
#include "bigtableapi/reads.pb.h"
#include "bigtableapi/tables.h"
#include "importer/bigtable_reader.h"
#include "importer/bigtable_url.h"
#include "sharedstore/http.h"

namespace stele::importer {
namespace {

namespace pb = bigtable::pb;
using bigtable::TableName;
using grpcclient::Header;

constexpr const char* kListTables = "/google.bigtable.admin.v2.BigtableTableAdmin/ListTables";
constexpr const char* kGetTable = "/google.bigtable.admin.v2.BigtableTableAdmin/GetTable";
constexpr const char* kSampleRowKeys = "/google.bigtable.v2.Bigtable/SampleRowKeys";
// FeatureFlags with last_scanned_row_responses, in base64. Without it, a sparse scan is silent.
constexpr const char* kFeatures = "IAE=";

// The emulator samples one row in a hundred, however small. So beyond the splits that a table
// could have been made with, there must be data to justify them.
constexpr size_t kFreeSplits = 100;
constexpr int64_t kBytesPerSplit = int64_t{16} << 20;

// Google's front ends route a call by these, and do not look at its request.
std::vector<Header> Routing(std::string_view field, const std::string& resource) {
  std::vector<Header> headers = {
      {"x-goog-request-params", fmt::format("{}={}", field, UrlEncoded(resource))}};
  if (std::ranges::all_of(resource, [](char c) { return c >= ' ' && c <= '~'; })) {
    headers.push_back({"google-cloud-resource-prefix", resource});
  }
  return headers;
}

template <typename Reply>
Result<Reply> AskAdmin(BigtableEndpoint& admin, const char* method,
                       const std::vector<Header>& headers, const std::string& request) {
  const Result<std::vector<std::string>> replies = admin.Ask(method, headers, request);
  if (replies.status().code() == Code::kUnimplemented) {
    return Invalid("{} does not describe Bigtable's tables: --admin-endpoint names what does",
                   admin.address());
  }
  STELE_RETURN_IF_ERROR(replies.status());
  Reply reply;
  if (replies->size() == 1 && reply.ParseFromString(replies->front())) return reply;
  return Corruption("the Bigtable at {} gives a malformed answer", admin.address());
}

Result<pb::Table> GetTable(BigtableEndpoint& admin, const TableName& name) {
  pb::GetTableRequest request;
  request.set_name(name.Text());
  request.set_view(pb::Table::SCHEMA_VIEW);
  return AskAdmin<pb::Table>(admin, kGetTable, Routing("name", name.Text()),
                             request.SerializeAsString());
}

// A table that is named outright needs no permission to list.
Result<std::set<std::string>> MatchingIds(BigtableEndpoint& admin, const TableName& pattern) {
  if (pattern.id.find('*') == std::string::npos) return std::set{pattern.id};
  pb::ListTablesRequest request;
  request.set_parent(pattern.parent.Text());
  request.set_view(pb::Table::NAME_ONLY);
  std::set<std::string> ids;
  std::set<std::string> tokens;
  do {
    if (!tokens.insert(request.page_token()).second) {
      return Corruption("the Bigtable at {} lists its tables in a circle", admin.address());
    }
    STELE_ASSIGN_OR_RETURN(
        const auto page,
        AskAdmin<pb::ListTablesResponse>(admin, kListTables, Routing("parent", request.parent()),
                                         request.SerializeAsString()));
    for (const pb::Table& table : page.tables()) {
      STELE_ASSIGN_OR_RETURN(TableName name, TableName::Parse(table.name()));
      if (fnmatch(pattern.id.c_str(), name.id.c_str(), 0) == 0) ids.insert(std::move(name.id));
    }
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  if (!ids.empty()) return ids;
  return Fail(Code::kNotFound, "the Bigtable at {} has no table {}", admin.address(),
              Quoted(pattern.Text()));
}

Result<std::vector<std::string>> SampleSplits(BigtableEndpoint& data, const BigtableTable& table) {
  pb::SampleRowKeysRequest request;
  request.set_table_name(table.name);
  request.set_app_profile_id(table.app_profile);
  const auto replies = data.Ask(kSampleRowKeys, table.headers, request.SerializeAsString());
  if (replies.status().code() == Code::kUnimplemented) return std::vector<std::string>();
  STELE_RETURN_IF_ERROR(replies.status());
  std::set<std::string> keys;
  int64_t bytes = 0;
  for (const std::string& reply : *replies) {
    pb::SampleRowKeysResponse sample;
    if (!sample.ParseFromString(reply)) return Corruption("a sample of its keys is malformed");
    if (!sample.row_key().empty()) keys.insert(sample.row_key());
    bytes = std::max(bytes, sample.offset_bytes());
  }
  const size_t step = keys.size() / (std::max<size_t>(kFreeSplits, bytes / kBytesPerSplit) + 1) + 1;
  std::vector<std::string> splits;
  size_t seen = 0;
  for (const std::string& key : keys) {
    if (++seen % step == 0) splits.push_back(key);
  }
  return splits;
}

// Leaves out, with a warning, each setting that Stele does not have. None holds any data.
Status Convert(pb::Table given, BigtableTable& table) {
  Description& description = table.description;
  for (pb::Table::ColumnFamiliesEntry& family : *given.mutable_column_families()) {
    if (family.value().value_type().has_aggregate_type()) table.aggregates.push_back(family.key());
    if (bigtable::KindOf(family.value()).ok()) continue;
    family.mutable_value()->clear_value_type();
    description.warnings.push_back(fmt::format(
        "family {} has a type that Stele lacks, such as a HyperLogLog count. Its bytes go to a "
        "plain family, which takes no AddToCell",
        Quoted(family.key())));
  }
  if (given.has_row_key_schema() && !bigtable::SchemaOf(given).ok()) {
    given.clear_row_key_schema();
    description.warnings.emplace_back("its row key schema is not copied");
  }
  if (given.change_stream_config().has_retention_period()) {
    description.warnings.emplace_back("its change stream is not copied");
  }
  STELE_ASSIGN_OR_RETURN(description.schema, bigtable::SchemaOf(given));
  return {};
}

struct BigtableSite {
  std::shared_ptr<BigtableEndpoint> data;
  std::shared_ptr<BigtableEndpoint> admin;
};

class BigtableSource final : public Source {
 public:
  BigtableSource(BigtableSite site, bigtable::InstanceName instance, BigtableTable table)
      : site_(std::move(site)), instance_(std::move(instance)), table_(std::move(table)) {}

  const Description& description() const override { return table_.description; }
  Status Read(const KeyRange& rows, Timestamp since, CellSink& sink) override {
    return ReadBigtable(*site_.data, table_, rows, since, sink);
  }
  Result<bool> HasNeighbour(const std::string& name) override {
    const Status status = GetTable(*site_.admin, {instance_, name}).status();
    // Permission may have been given for the one table only.
    if (status.code() == Code::kNotFound || status.code() == Code::kFailedPrecondition)
      return false;
    STELE_RETURN_IF_ERROR(status);
    return true;
  }

 private:
  const BigtableSite site_;
  const bigtable::InstanceName instance_;
  const BigtableTable table_;
};

Result<BigtableTable> Describe(const BigtableSite& site, const TableName& name,
                               const BigtableOptions& options) {
  BigtableTable table{
      .description = {.name = name.Text(),
                      // The API has no id for a server, and every emulator may have this name.
                      .identity = fmt::format("bigtable {} {}", site.data->address(), name.Text()),
                      .path = name.Path(),
                      .collects_lazily = true},
      .name = name.Text(),
      .app_profile = options.app_profile.value_or(""),
      .headers = Routing("table_name", name.Text())};
  table.headers.front().value += "&app_profile_id=" + UrlEncoded(table.app_profile);
  table.headers.push_back({"bigtable-features", kFeatures});
  STELE_ASSIGN_OR_RETURN(pb::Table given, GetTable(*site.admin, name));
  STELE_RETURN_IF_ERROR(Convert(std::move(given), table));
  STELE_ASSIGN_OR_RETURN(table.description.splits, SampleSplits(*site.data, table));
  return table;
}

Result<std::string> ReadRoots(const std::string& path) {
  std::ifstream file(path);
  if (!file) return SystemError(errno, "cannot open --source-ca " + Quoted(path));
  std::stringstream text;
  text << file.rdbuf();
  std::string roots = std::move(text).str();
  // gRPC would report a damaged one as a server that cannot be reached.
  const std::unique_ptr<BIO, decltype(&BIO_free)> in(BIO_new_mem_buf(roots.c_str(), -1), BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> first(
      PEM_read_bio_X509_AUX(in.get(), nullptr, nullptr, const_cast<char*>("")), X509_free);
  if (first != nullptr) return roots;
  return Invalid("--source-ca {} holds no certificate in well-formed PEM", Quoted(path));
}

Status CheckOptions(const std::vector<BigtableUrl>& urls, const BigtableOptions& options) {
  for (const BigtableUrl& url : urls) {
    if ((options.token_file || options.admin_endpoint) &&
        url.data.ToString() != urls.front().data.ToString()) {
      return Invalid(
          "--source-token-file and --admin-endpoint are for one endpoint, not for {} and {}",
          urls.front().data.ToString(), url.data.ToString());
    }
    if (options.token_file && !url.IsPrivate()) {
      return Invalid("a token is sent without TLS only to 127.0.0.1 or [::1]: use bigtables://");
    }
    if (options.ca_file && !url.tls) return Invalid("--source-ca is for TLS: use bigtables://");
  }
  return options.token_file ? ReadToken(*options.token_file).status() : Status();
}

}  // namespace

Result<std::vector<std::shared_ptr<Source>>> OpenBigtable(const std::vector<std::string>& urls,
                                                          const BigtableOptions& options) {
  std::vector<BigtableUrl> parsed;
  for (const std::string& text : urls) {
    STELE_ASSIGN_OR_RETURN(parsed.emplace_back(), BigtableUrl::Parse(text, options.admin_endpoint));
  }
  STELE_RETURN_IF_ERROR(CheckOptions(parsed, options));
  BigtableAccess access{.token_file = options.token_file, .timeout = options.timeout};
  if (options.ca_file) {
    STELE_ASSIGN_OR_RETURN(access.roots, ReadRoots(*options.ca_file));
  }
  if (options.token_file) grpcclient::ForbidTracing();

  std::map<std::pair<bool, std::string>, std::shared_ptr<BigtableEndpoint>> endpoints;
  std::vector<std::shared_ptr<Source>> sources;
  for (const BigtableUrl& url : parsed) {
    access.tls = url.tls;
    const auto reach = [&](const net::Address& address) {
      std::shared_ptr<BigtableEndpoint>& endpoint = endpoints[{url.tls, address.ToString()}];
      if (!endpoint) endpoint = std::make_shared<BigtableEndpoint>(address, access);
      return endpoint;
    };
    const BigtableSite site{reach(url.data), reach(url.admin)};
    STELE_ASSIGN_OR_RETURN(const std::set<std::string> ids, MatchingIds(*site.admin, url.tables));
    for (const std::string& id : ids) {
      const TableName name{url.tables.parent, id};
      Result<BigtableTable> table = Describe(site, name, options);
      STELE_RETURN_IF_ERROR(table.status().WithContext("table " + name.Text()));
      sources.push_back(std::make_shared<BigtableSource>(site, name.parent, *std::move(table)));
    }
  }
  return sources;
}

}  // namespace stele::importer
