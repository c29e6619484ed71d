#include "hql/controls.h"

#include <fmt/format.h>

#include "base/errors.h"
#include "base/text.h"
#include "client/client_access.h"
#include "service/control_service.h"
#include "service/control_text.h"
#include "service/running_requests.h"

namespace stele::hql {
namespace {

using ControlKind = ControlCommand::Kind;

// Lines of fields with tabs between, which no field can break.
class Listing {
 public:
  void Add(std::initializer_list<std::string_view> fields) {
    std::vector<std::string> shown;
    for (const std::string_view field : fields) {
      std::string text(field);
      std::ranges::replace_if(text, IsControl, ' ');
      shown.push_back(Printable(text));
    }
    text_ += fmt::format("{}\n", fmt::join(shown, "\t"));
  }
  Status Send(const Context& context) const { return context.sink.Lines(text_); }

 private:
  std::string text_;
};

Status ShowLimits(const Context& context) {
  STELE_ASSIGN_OR_RETURN(const auto limits, Controls(context.db).Limits());
  Listing listing;
  for (const LimitInfo& limit : limits)
    listing.Add({limit.name, limit.value, SourceName(limit.source)});
  return listing.Send(context);
}

Status ShowPauses(const Context& context) {
  STELE_ASSIGN_OR_RETURN(const ClusterInfo cluster, context.db.Describe());
  Listing listing;
  for (const PauseInfo& pause : cluster.pauses) listing.Add({PauseText(pause)});
  return listing.Send(context);
}

Status ShowRequests(const Context& context) {
  STELE_ASSIGN_OR_RETURN(const RequestListing running, Controls(context.db).Requests());
  for (const std::string& node : running.unheard) {
    context.Warn(0, fmt::format("{} did not answer, so its requests are missing", node));
  }
  Listing listing;
  for (const RequestInfo& request : running.requests) {
    listing.Add({RequestIdText(request.id), fmt::format("{}ms", request.age.count()), request.kind,
                 request.table, request.principal, fmt::format("{}", fmt::join(request.nodes, ",")),
                 request.is_cancelled ? "cancelled" : "running"});
  }
  return listing.Send(context);
}

Status Check(const Context& context) {
  STELE_ASSIGN_OR_RETURN(const CheckReport report, context.db.Check());
  Listing listing;
  for (const std::string& problem : report.problems) listing.Add({"problem", problem});
  for (const std::string& note : report.notes) listing.Add({"note", note});
  STELE_RETURN_IF_ERROR(listing.Send(context));
  if (report.problems.empty()) return {};
  return Corruption("the check found {}", Counted(report.problems.size(), "problem"));
}

Status SetAside(const Context& context, const ControlCommand& command) {
  STELE_ASSIGN_OR_RETURN(
      const SetAsideReport report,
      Controls(context.db).SetAside(command.subject.text, {command.dry_run, command.force}));
  Listing listing;
  for (const std::string& line : ReportLines(report)) listing.Add({line});
  return listing.Send(context);
}

Status ShowSetAside(const Context& context) {
  STELE_ASSIGN_OR_RETURN(const auto files, Controls(context.db).FilesSetAside());
  Listing listing;
  for (const AsideFile& file : files) {
    for (const std::string_view line : SplitWords(file.report, "\n"))
      listing.Add({file.file, line});
  }
  return listing.Send(context);
}

Status RunOnQuotas(const Context& context, const ControlCommand& command, std::string_view path) {
  ControlService* const controls = ClientAccess::BackendOf(context.db).admin().controls();
  if (controls == nullptr) return Fail(Code::kUnimplemented, "this database has no quotas");
  if (command.kind != ControlKind::kShowQuotas) {
    std::optional<std::string> value;
    if (command.kind == ControlKind::kSetQuota) value = command.value.text;
    return controls->SetQuota(path, command.subject.text, value);
  }
  STELE_ASSIGN_OR_RETURN(const auto quotas, controls->ListQuotas());
  Listing listing;
  for (const QuotaInfo& quota : quotas) {
    listing.Add({quota.path, quota.name, quota.value,
                 quota.used_bytes ? std::to_string(*quota.used_bytes) : "-"});
  }
  return listing.Send(context);
}

Status Run(const Context& context, const ControlCommand& command, std::string_view table) {
  const Controls controls(context.db);
  switch (command.kind) {
    case ControlKind::kShowLimits:
      return ShowLimits(context);
    case ControlKind::kSetLimit:
      return controls.SetLimit(command.subject.text, command.value.text);
    case ControlKind::kResetLimit:
      return controls.ResetLimit(command.subject.text);
    case ControlKind::kShowPauses:
      return ShowPauses(context);
    case ControlKind::kPause:
      return controls.Pause(command.upkeep, table);
    case ControlKind::kResume:
      return controls.Resume(command.upkeep, table);
    case ControlKind::kShowRequests:
      return ShowRequests(context);
    case ControlKind::kCancel: {
      STELE_ASSIGN_OR_RETURN(const uint64_t id, ParseRequestId(command.subject.text));
      return controls.Cancel(id);
    }
    case ControlKind::kCheck:
      return Check(context);
    case ControlKind::kSetAside:
      return SetAside(context, command);
    case ControlKind::kShowSetAside:
      return ShowSetAside(context);
    case ControlKind::kRelease:
      return controls.Release(command.subject.text);
    case ControlKind::kShowQuotas:
    case ControlKind::kSetQuota:
    case ControlKind::kResetQuota:
      return RunOnQuotas(context, command, table);
  }
  return {};
}

}  // namespace

Status RunControl(const Context& context, const ControlCommand& command) {
  std::string table;
  if (command.table) {
    STELE_ASSIGN_OR_RETURN(table, context.Path(*command.table));
  }
  const Status status = Run(context, command, table);
  const bool blames_subject =
      !command.subject.text.empty() && status.code() == Code::kInvalidArgument;
  const Text& cause = blames_subject || !command.table ? command.subject : *command.table;
  return context.source.At(cause.offset, status);
}

}  // namespace stele::hql
