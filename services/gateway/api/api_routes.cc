#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/catalog/limits.h"
#include "services/gateway/api/routes.h"
#include "services/gateway/api/submit_json.h"
#include "services/gateway/config/config.h"
#include "services/gateway/schedule/webhook.h"

namespace agentvault::gateway {
namespace {

// A query has only text.
Json AsTypeOf(const google::protobuf::FieldDescriptor* field,
              const std::string& text) {
  using Field = google::protobuf::FieldDescriptor;
  uint64_t number = 0;
  bool flag = false;
  if (field == nullptr || field->type() == Field::TYPE_STRING)
    return ToUtf8(text);
  if (field->type() == Field::TYPE_BOOL && absl::SimpleAtob(text, &flag))
    return flag;
  return absl::SimpleAtoi(text, &number) ? Json(number) : Json(ToUtf8(text));
}

// Fills a request from the query and the body, which is JSON or nothing.
absl::Status ReadCall(const HttpCall& call,
                      google::protobuf::Message& request) {
  if (!absl::StripAsciiWhitespace(call.body).empty()) {
    ASSIGN_OR_RETURN(const Json body, ParseJson(call.body));
    RETURN_IF_ERROR(MergeJson(body, request));
  }
  Json given = Json::object();
  for (const auto& [name, value] : call.query) {
    given[ToUtf8(name)] =
        AsTypeOf(request.GetDescriptor()->FindFieldByName(name), value);
  }
  if (!call.tail.empty()) given["task_id"] = ToUtf8(call.tail);
  return MergeJson(given, request);
}

// A method with one more parameter also gets the caller's Authorization header.
template <typename Api, typename Request, typename Response, typename... More>
auto Rpc(Api& api, absl::StatusOr<Response> (Api::*method)(const Request&,
                                                           const v1::Caller&,
                                                           const More&...)) {
  return [&api, method](const HttpCall& call) -> absl::StatusOr<HttpAnswer> {
    Request request;
    if constexpr (std::is_same_v<Request, v1::SubmitRequest>) {
      ASSIGN_OR_RETURN(request, ParseSubmitJson(call.body));
    } else {
      RETURN_IF_ERROR(ReadCall(call, request));
    }
    ASSIGN_OR_RETURN(const Response response,
                     std::invoke(method, api, request, call.caller,
                                 More(call.header("Authorization"))...));
    return AsAnswer(ToFullJson(response));
  };
}

absl::StatusOr<HttpAnswer> TakeWebhook(const Settings& settings,
                                       Timetable& timetable,
                                       const HttpCall& call) {
  // A stranger learns nothing of the file, or of which schedules there are.
  const ConfigFile config = LoadConfig(settings).value_or(ConfigFile());
  for (const ConfigFile::Schedule& schedule : config.schedules()) {
    if (schedule.name() != call.tail) continue;
    const absl::StatusOr<std::string> secret =
        ReadSecret(schedule.webhook_secret_file());
    if (!secret.ok() ||
        !IsSignedWebhook(*secret, call.header, call.body, absl::Now()))
      break;
    timetable.Poke(schedule.name());
    return AsAnswer({{"status", "ok"}});
  }
  return absl::UnauthenticatedError(
      "the webhook's signature is wrong, or no schedule with this name has a "
      "webhook secret");
}

}  // namespace

Routes ApiRoutes(TaskApi& api, RepoApi& repos, AgentApi& agents,
                 const Settings& settings, Timetable& timetable) {
  return {
      // Room for the largest context, with JSON's escapes.
      {"POST", "/submit", "Gateway.Submit", Rpc(api, &TaskApi::Submit),
       4 * kMaxContextBytes},
      {"POST", "/rerun/", "Gateway.Rerun", Rpc(api, &TaskApi::Rerun)},
      {"GET", "/status/", "Gateway.Get", Rpc(api, &TaskApi::Get)},
      {"GET", "/tasks", "Gateway.List", Rpc(api, &TaskApi::List)},
      {"GET", "/timeline/", "Gateway.ListEvents",
       Rpc(api, &TaskApi::ListEvents)},
      {"POST", "/cancel/", "Gateway.Cancel", Rpc(api, &TaskApi::Cancel)},
      {"POST", "/preview/", "Gateway.Preview", Rpc(api, &TaskApi::Preview)},
      {"POST", "/approve/", "Gateway.Approve", Rpc(api, &TaskApi::Approve)},
      {"POST", "/reject/", "Gateway.Reject", Rpc(api, &TaskApi::Reject)},
      {"POST", "/retry-publication/", "Gateway.RetryPublication",
       Rpc(api, &TaskApi::RetryPublication)},
      {"GET", "/report", "Gateway.GetReport", Rpc(api, &TaskApi::GetReport)},
      {"GET", "/catalog", "Gateway.GetCatalog", Rpc(api, &TaskApi::GetCatalog)},
      {"GET", "/repos", "Gateway.ListRepos", Rpc(repos, &RepoApi::ListRepos)},
      {"POST", "/repos/inspect", "Gateway.InspectRepo",
       Rpc(repos, &RepoApi::InspectRepo)},
      {"POST", "/repos/add", "Gateway.AddRepo", Rpc(repos, &RepoApi::AddRepo)},
      {"POST", "/repos/remove", "Gateway.RemoveRepo",
       Rpc(repos, &RepoApi::RemoveRepo)},
      {"GET", "/agents", "Gateway.ListAgents",
       Rpc(agents, &AgentApi::ListAgents)},
      {"POST", "/agents/inspect", "Gateway.InspectAgent",
       Rpc(agents, &AgentApi::InspectAgent)},
      {"POST", "/agents/add", "Gateway.AddAgent",
       Rpc(agents, &AgentApi::AddAgent)},
      {"POST", "/agents/remove", "Gateway.RemoveAgent",
       Rpc(agents, &AgentApi::RemoveAgent)},
      {"GET", "/endpoints", "Gateway.GetEndpoints",
       Rpc(api, &TaskApi::GetEndpoints)},
      {.method = "GET",
       .path = "/health",
       .rule = nullptr,
       .handle = [](const HttpCall&) { return AsAnswer({{"status", "ok"}}); },
       .any_host = true},
      {.method = "POST",
       .path = "/webhooks/",
       .rule = nullptr,
       .handle =
           [&](const HttpCall& call) {
             return TakeWebhook(settings, timetable, call);
           },
       .max_body_bytes = size_t{2} << 20,
       .any_host = true},
  };
}

}  // namespace agentvault::gateway
