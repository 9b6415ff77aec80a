#include <memory>

#include "lib/access/roles.h"
#include "lib/base/text.h"
#include "lib/config/credentials.h"
#include "lib/mcp/http.h"
#include "lib/task/task_view.h"
#include "services/gateway/api/routes.h"
#include "services/gateway/api/slots.h"

namespace agentvault::gateway {
namespace {

// An agent pays for each byte that it reads.
constexpr size_t kMaxTextBytes = 50'000;
constexpr int kMaxTestNames = 20;
constexpr uint64_t kLongestWaitSeconds = 3600;

template <typename Request>
absl::StatusOr<Request> As(const Json& arguments) {
  Request request;
  RETURN_IF_ERROR(MergeJson(arguments, request));
  return request;
}

// What the audit holds is for a person to read first.
void Withhold(v1::Task& task) {
  if (task.audit().verdict() != v1::Audit::VERDICT_HOLD ||
      task.decision().approved())
    return;
  v1::Task bare;
  bare.set_task_id(task.task_id());
  bare.set_state(task.state());
  bare.mutable_audit()->set_verdict(v1::Audit::VERDICT_HOLD);
  // These hold no text of the model's.
  if (task.has_proof()) *bare.mutable_proof() = task.proof();
  for (const v1::Check& check : task.checks()) {
    v1::Check& kept = *bare.add_checks();
    kept.set_name(check.name());
    kept.set_base(check.base());
    kept.set_patched(check.patched());
  }
  for (const v1::Gap& gap : task.proposal().incomplete())
    bare.mutable_proposal()->add_incomplete()->set_reason(gap.reason());
  bare.set_withheld(
      "The audit agent holds this proposal, so only a person may read it.");
  task = std::move(bare);
}

// Half a credential has no shape to be found by, so masking comes first.
std::string Cut(const std::string& bytes) {
  return ToUtf8(Abridge(MaskCredentials(bytes), kMaxTextBytes));
}

Json Shorten(v1::Task task) {
  Withhold(task);
  for (v1::Step& step : *task.mutable_steps()) {
    step.clear_start();
    step.clear_result();
  }
  for (v1::Check& check : *task.mutable_checks())
    KeepTestNames(kMaxTestNames, check);
  task.clear_tree_diff();
  task.clear_exact_patch();
  if (task.has_proposal()) {
    task.mutable_proposal()->set_patch(Cut(task.proposal().patch()));
  }
  if (task.has_stdout()) task.set_stdout(Cut(task.stdout()));
  if (task.has_stderr()) task.set_stderr(Cut(task.stderr()));
  return ToCompactJson(task);
}

// The tools, for one caller.
class Session {
 public:
  using Result = absl::StatusOr<Json>;

  Session(TaskApi& api, const Gateway& gateway, Slots& slots,
          const v1::Caller& caller)
      : api_(api), gateway_(gateway), slots_(slots), caller_(caller) {}

  std::vector<mcp::Tool> Tools() {
    const mcp::Parameter id = {"task_id", "string",
                               "The task's id, or a unique prefix.", true};
    const mcp::Parameter repo = {"repo", "string",
                                 "A Git URL, a pull request's URL or a path, "
                                 "as the operator has listed them."};
    const mcp::Parameter head = {"head", "string",
                                 "Its branch, tag or commit."};
    const mcp::Parameter context = {
        "context", "string",
        "Text, such as a diff, that steps read at /input/context."};
    return {
        {"submit",
         "Give the sandboxed agent a task. It returns the task's id and chore "
         "at once; follow it with status.",
         {{"task", "string", "What to do, in plain words.", true},
          context,
          {"chore", "string",
           "Such as fix, review, audit, bump or docs. By default, it is chosen "
           "from the task's words."},
          {"agent", "string",
           "A coding agent that was added, such as codex, to do the work."},
          repo,
          {"base", "string",
           "The branch, tag or commit that the diff starts from."},
          head},
         false,
         std::bind_front(&Session::Submit, this),
         false},
        {"exec",
         "Run one command in an isolated sandbox with no network, and return "
         "its output and any actions that were blocked.",
         {{"command", "array",
           "The program and its arguments. No shell reads them.", true},
          {"timeout_ms", "integer", "By default, 60000."},
          context,
          repo,
          head},
         false,
         std::bind_front(&Session::Exec, this)},
        {"status",
         "Show a task's state, steps, blocks, checks and proposal. A proposal "
         "with "
         "`incomplete` does not count as passing, even with no findings. "
         "Only `proof` says whether a patch passed its checks, whatever its "
         "summary claims.",
         {id,
          {"wait_seconds", "integer",
           "Wait this long for it to end or await approval."}},
         true,
         std::bind_front(&Session::Status, this)},
        {"list",
         "List your tasks in brief, newest first.",
         {{"state", "string", "Such as running, awaiting_approval or failed."},
          {"page_size", "integer", "By default 50."},
          {"page_token", "string", "From the page before."}},
         true,
         std::bind_front(&Session::List, this)},
        {"report",
         "Summarize your tasks from last night.",
         {{"nights_ago", "integer", "For an earlier night."}},
         true,
         std::bind_front(&Session::Report, this)},
        {"verify",
         "Have the gateway recompute every hash and signature in a task's "
         "trail.",
         {id},
         true,
         std::bind_front(&Session::Verify, this),
         false},
    };
  }

 private:
  Result Submit(const Json& arguments) {
    ASSIGN_OR_RETURN(const auto request, As<v1::SubmitRequest>(arguments));
    ASSIGN_OR_RETURN(const v1::SubmitResponse response,
                     api_.Submit(request, caller_));
    return ToFullJson(response);
  }

  Result Exec(const Json& arguments) {
    if (Member(arguments, "command").empty())
      return Invalid("command: is empty");
    ASSIGN_OR_RETURN(const Json submitted, Submit(arguments));
    return Await(TextOf(submitted, "task_id"), kLongestWaitSeconds);
  }

  Result Status(const Json& arguments) {
    return Await(TextOf(arguments, "task_id"),
                 CountOf(arguments, "wait_seconds"));
  }

  // With no slot free it does not wait, and the state says so.
  Result Await(const std::string& id, uint64_t seconds) {
    if (const std::shared_ptr<void> slot = slots_.Take()) {
      const Clock::time_point deadline =
          Clock::now() +
          std::chrono::seconds(std::min(seconds, kLongestWaitSeconds));
      api_.Watch(
              id, caller_, [](const v1::Task&) {},
              [&] { return Clock::now() >= deadline || api_.stopping(); })
          .IgnoreError();
    }
    v1::GetRequest request;
    request.set_task_id(id);
    ASSIGN_OR_RETURN(v1::Task task, api_.Get(request, caller_));
    return Shorten(std::move(task));
  }

  Result List(const Json& arguments) {
    ASSIGN_OR_RETURN(auto request, As<v1::ListRequest>(arguments));
    request.set_brief(true);
    ASSIGN_OR_RETURN(v1::ListResponse response, api_.List(request, caller_));
    std::ranges::for_each(*response.mutable_tasks(), Withhold);
    return ToCompactJson(response);
  }

  Result Report(const Json& arguments) {
    RETURN_IF_ERROR(Authorize(caller_, "Gateway.GetReport"));
    ASSIGN_OR_RETURN(auto request, As<v1::GetReportRequest>(arguments));
    request.set_verify(true);
    ASSIGN_OR_RETURN(v1::Report report, api_.GetReport(request, caller_));
    for (auto* tasks : {report.mutable_queue(), report.mutable_incomplete(),
                        report.mutable_withheld()}) {
      std::ranges::for_each(*tasks, Withhold);
    }
    return ToCompactJson(report);
  }

  Result Verify(const Json& arguments) {
    ASSIGN_OR_RETURN(const auto request, As<v1::GetRequest>(arguments));
    ASSIGN_OR_RETURN(const v1::Task task, api_.Get(request, caller_));
    ASSIGN_OR_RETURN(const v1::Verdict verdict,
                     gateway_.Verify(task.task_id()));
    return ToFullJson(verdict);
  }

  TaskApi& api_;
  const Gateway& gateway_;
  Slots& slots_;
  const v1::Caller& caller_;
};

}  // namespace

Routes McpRoutes(TaskApi& api, const Gateway& gateway) {
  const auto post = [&api, &gateway, slots = std::make_shared<Slots>(16)](
                        const HttpCall& call) -> absl::StatusOr<HttpAnswer> {
    // An agent that holds this token could use it elsewhere.
    if (Authorize(call.caller, "Gateway.Approve").ok()) {
      return absl::PermissionDeniedError(
          "MCP accepts only a token that cannot approve; create one with "
          "`agent-vault token "
          "create NAME --role submitter`");
    }
    Session session(api, gateway, *slots, call.caller);
    mcp::HttpReply reply =
        mcp::AnswerPost(call.header, call.body, session.Tools());
    return HttpAnswer{.body = std::move(reply.body), .status = reply.status};
  };
  const auto not_allowed = [](const HttpCall&) {
    return HttpAnswer{.body = "", .status = 405};
  };
  return {{"POST", "/mcp", "Gateway.Submit", post, mcp::kMaxMessageBytes},
          {"GET", "/mcp", nullptr, not_allowed},
          {"DELETE", "/mcp", nullptr, not_allowed}};
}

}  // namespace agentvault::gateway
