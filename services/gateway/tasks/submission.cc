#include "services/gateway/tasks/submission.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/agents.h"
#include "lib/catalog/catalog.h"
#include "lib/catalog/limits.h"
#include "lib/catalog/mcp_tools.h"
#include "lib/catalog/repo_name.h"
#include "lib/catalog/request.h"

namespace agentvault::gateway {
namespace {

std::string TaskOf(const v1::SubmitRequest& request) {
  if (!request.task().empty()) return request.task();
  return OneLine(
      ShellJoin({request.command().begin(), request.command().end()}), 1000);
}

std::string CommandOf(const v1::SubmitRequest& request) {
  std::string joined;
  for (const std::string& argument : request.command()) {
    joined.append(argument).push_back('\0');
  }
  return joined;
}

absl::Status CheckSize(absl::string_view field, size_t size, size_t limit) {
  if (size <= limit) return absl::OkStatus();
  return Invalid(field, ": ", size, " bytes exceeds the limit of ", limit);
}

absl::Status CheckCommand(const v1::SubmitRequest& request) {
  if (!request.chore().empty())
    return Invalid("chore: cannot be combined with command");
  if (!request.agent().empty())
    return Invalid("agent: cannot be combined with command");
  if (request.command(0).empty()) {
    return Invalid("command: the program is empty");
  }
  if (std::cmp_greater(request.command_size(), kMaxArguments)) {
    return Invalid("command: has more than ", kMaxArguments, " arguments");
  }
  for (const std::string& argument : request.command()) {
    if (absl::StrContains(argument, '\0')) {
      return Invalid("command: contains a NUL byte");
    }
    RETURN_IF_ERROR(
        CheckSize("command: an argument", argument.size(), kMaxArgumentBytes));
  }
  constexpr uint64_t kDayMs = 86'400'000;
  if (request.timeout_ms() > kDayMs) {
    return Invalid("timeout_ms: is more than a day");
  }
  return CheckSize("command", CommandOf(request).size(), kMaxCommandBytes);
}

}  // namespace

absl::Status CheckSubmitRequest(const v1::SubmitRequest& request) {
  RETURN_IF_ERROR(CheckSize("task", request.task().size(), kMaxTaskBytes));
  RETURN_IF_ERROR(
      CheckSize("context", ContextOf(request).size(), kMaxContextBytes));
  RETURN_IF_ERROR(CheckSize("request_id", request.request_id().size(), 256));
  if (request.repo().empty() && !(request.head() + request.base()).empty()) {
    return Invalid(request.head().empty() ? "base" : "head", ": needs a repo");
  }
  if (!request.command().empty()) return CheckCommand(request);
  if (absl::StripAsciiWhitespace(request.task()).empty()) {
    return Invalid("task: is missing or empty; say what the agent should do");
  }
  if (request.timeout_ms() > 0) return Invalid("timeout_ms: needs a command");
  return absl::OkStatus();
}

std::string RequestKey(const v1::SubmitRequest& request,
                       const v1::Caller& caller) {
  if (request.request_id().empty()) return "";
  return HashId({caller.name(), "\n", request.request_id()});
}

absl::StatusOr<v1::CheckTaskRequest> DescribeTask(
    const v1::SubmitRequest& request, const Path& home) {
  v1::CheckTaskRequest task;
  task.set_has_context(!ContextOf(request).empty());
  if (!request.command().empty()) return task;
  ASSIGN_OR_RETURN(const v1::Catalog catalog, LoadCatalog(home));
  const bool has_agent = !request.agent().empty();
  ASSIGN_OR_RETURN(
      *task.mutable_chore(),
      ChooseChore(
          catalog,
          has_agent && request.chore().empty() ? "fix" : request.chore(),
          request.task(), HasChange(request)));
  if (task.chore().sets_up() == v1::Chore::SETS_UP_AGENT) {
    if (!has_agent || !request.repo().empty()) {
      return Invalid("chore: '", task.chore().name(),
                     "' needs an agent, and takes no repository");
    }
  } else if (has_agent) {
    RETURN_IF_ERROR(CheckChoreForAgent(task.chore()));
  }
  if (task.chore().needs_repo() && request.repo().empty()) {
    return Invalid("repo: the chore '", task.chore().name(),
                   "' needs a repository");
  }
  return task;
}

absl::Status AddPinnedMcpTools(LedgerApi& ledger, v1::Chore& chore) {
  if (chore.mcp_servers().empty()) return absl::OkStatus();
  std::map<std::string, v1::BlobRef> pins;
  RETURN_IF_ERROR(ReadTopic(ledger, "pins", [&pins](const Record& record) {
    pins[record.commit.pin().name()] = record.commit.pin().definition();
    return absl::OkStatus();
  }));
  for (v1::McpServer& server : *chore.mutable_mcp_servers()) {
    ASSIGN_OR_RETURN(const std::string text,
                     ReadBlob(ledger, "", pins[PinName(server)]));
    const v1::McpServer pinned =
        ParseJsonAs<v1::McpServer>(text).value_or(v1::McpServer());
    server.set_listing(pinned.listing());
    if (ServerHash(server) != ServerHash(pinned)) {
      return Precondition(
          "the MCP server '", server.name(),
          "' is not pinned with this command; run `agent-vault tools pin`");
    }
    ASSIGN_OR_RETURN(const std::vector<v1::Tool> tools, ToolsOf(server));
    chore.mutable_definitions()->Add(tools.begin(), tools.end());
  }
  for (const v1::PlannedStep& step : chore.steps()) {
    if (FindTool(chore, step.tool()) == nullptr) {
      return Precondition("no pinned MCP server has the tool '",
                          OneLine(step.tool()), "'");
    }
  }
  return absl::OkStatus();
}

Draft DraftSubmission(const std::string& task_id,
                      const v1::SubmitRequest& request,
                      const v1::Caller& caller, const v1::Chore& chore) {
  Draft draft(task_id);
  v1::Submission& submission = *draft.commit().mutable_submission();
  submission.set_submitter(caller.name());
  submission.set_request_key(RequestKey(request, caller));
  *submission.mutable_task() = draft.AddBlob(TaskOf(request));
  if (!ContextOf(request).empty()) {
    *submission.mutable_context() = draft.AddBlob(ContextOf(request));
  }
  if (!request.command().empty()) {
    *submission.mutable_command() = draft.AddBlob(CommandOf(request));
    submission.set_timeout_ms(request.timeout_ms());
    return draft;
  }

  submission.set_chore_name(chore.name());
  *submission.mutable_chore() = draft.AddBlob(ToStoredJson(chore));
  return draft;
}

absl::Status CheckScope(const v1::Caller& caller,
                        const v1::CheckTaskRequest& task) {
  const v1::TokenScope& scope = caller.scope();
  const std::string chore = task.has_chore() ? task.chore().name() : "exec";
  if (!scope.chores().empty() &&
      std::ranges::count(scope.chores(), chore) == 0) {
    return absl::PermissionDeniedError(absl::StrCat(
        "'", caller.name(), "' is limited to the chores ",
        absl::StrJoin(scope.chores(), ", "), ", and this task's is ", chore));
  }
  if (!scope.repos().empty() && !task.repo().empty() &&
      std::ranges::none_of(scope.repos(), [&](const std::string& pattern) {
        return IsRepo(pattern, task.repo());
      })) {
    return absl::PermissionDeniedError(
        absl::StrCat("'", caller.name(), "' is limited to the repositories ",
                     absl::StrJoin(scope.repos(), ", ")));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::SubmitRequest> RequestOf(TaskReader& task) {
  const v1::Submission& first = task.trail().submission();
  v1::SubmitRequest request;
  request.set_chore(first.chore_name());
  request.set_agent(first.agent().name());
  request.set_timeout_ms(first.timeout_ms());
  ASSIGN_OR_RETURN(*request.mutable_task(), task.Blob(first.task()));
  if (first.source().merge_base().empty()) {
    ASSIGN_OR_RETURN(*request.mutable_context_bytes(),
                     task.Blob(first.context()));
  }
  if (task.trail().is_exec()) {
    ASSIGN_OR_RETURN(const std::vector<std::string> command,
                     task.ExecCommand());
    request.mutable_command()->Assign(command.begin(), command.end());
  }
  ASSIGN_OR_RETURN(*request.mutable_repo(), task.Blob(first.source().url()));
  if (first.source().has_destination()) {
    ASSIGN_OR_RETURN(const auto destination, task.BlobAs<v1::Destination>(
                                                 first.source().destination()));
    request.set_repo(destination.named());
    request.set_base(destination.base());
    request.set_head(destination.head());
  }
  return request;
}

absl::StatusOr<bool> IsSameRequest(const v1::SubmitRequest& request,
                                   TaskReader& earlier) {
  ASSIGN_OR_RETURN(const v1::SubmitRequest first, RequestOf(earlier));
  return first.task() == TaskOf(request) &&
         ContextOf(first) == ContextOf(request) &&
         CommandOf(first) == CommandOf(request) &&
         first.repo() == request.repo() && first.base() == request.base() &&
         first.head() == request.head() && first.agent() == request.agent() &&
         first.timeout_ms() == request.timeout_ms() &&
         (request.chore().empty() || request.chore() == first.chore());
}

}  // namespace agentvault::gateway
