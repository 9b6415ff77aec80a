#include <utility>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "cli/commands/shared_flags.h"
#include "cli/connection.h"
#include "cli/follow.h"
#include "cli/task_text.h"
#include "cli/timeline_text.h"
#include "lib/base/proto_json.h"
#include "lib/report/checks_text.h"
#include "lib/task/blocks.h"

namespace agentvault::cli {
namespace {

struct StatusFlags : TaskIdFlag {
  const bool& wait =
      Switch("--wait", "Follow the task until it ends or awaits approval");
};

Exit Status(const Invocation& invocation, const StatusFlags& flags) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  if (flags.wait) return FollowAndShow(invocation, *connection, flags.id);
  ASSIGN_OR_RETURN(const v1::Task task, connection->Get(flags.id));
  return invocation.Show(ToFullJson(task), DescribeTask(task));
}

Exit WatchTask(const Invocation& invocation, const TaskIdFlag& flags) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  return FollowAndShow(invocation, *connection, flags.id);
}

struct TimelineFlags : TaskIdFlag {
  const bool& all =
      Switch("--all", "List every program, with all of its arguments");
};

Exit Timeline(const Invocation& invocation, const TimelineFlags& flags) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  auto request = ForTask<v1::ListEventsRequest>(flags.id);
  request.set_all_programs(flags.all);
  Json events = Json::array();
  std::string text;
  RETURN_IF_ERROR(
      ReadNewEvents(*connection, request, [&](const v1::Event& event) {
        if (invocation.json) events.push_back(ToFullJson(event));
        absl::StrAppend(&text, DescribeEvent(event), "\n");
      }));
  return invocation.Show(
      {{"events", events}},
      text.empty() ? "No coding agent has run in this task.\n" : text);
}

struct ListFlags : Flags {
  const std::string& state =
      Option("--state STATE", "List only tasks in this state, such as failed",
             {.may_be_empty = true});
  const std::string& since =
      Option("--since TIME",
             "List only tasks since an RFC 3339 time, or a time ago (12h)",
             {.may_be_empty = true});
  const uint32_t& limit =
      Option<uint32_t>("--limit N", "List at most this many tasks",
                       {.by_default = "50", .range = {{1, 100000}}});
};

Exit List(const Invocation& invocation, const ListFlags& flags) {
  v1::ListRequest request;
  if (!flags.state.empty()) {
    ASSIGN_OR_RETURN(const auto state, ParseEnum<v1::TaskState>(flags.state));
    request.set_state(state);
  }
  const absl::StatusOr<Millis> ago = ParseDuration(flags.since);
  request.set_since(ago.ok() ? Timestamp(absl::Now() - absl::FromChrono(*ago))
                             : ToUtf8(flags.since));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  v1::ListResponse all;
  do {
    request.set_page_size(flags.limit - all.tasks_size());
    ASSIGN_OR_RETURN(const v1::ListResponse page,
                     connection->CallGateway(&GatewayStub::List, request));
    all.mutable_tasks()->MergeFrom(page.tasks());
    all.set_next_page_token(page.next_page_token());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty() &&
           std::cmp_less(all.tasks_size(), flags.limit));

  std::string text = all.tasks().empty()
                         ? "No tasks.\n"
                         : "ID        SUBMITTED (UTC)   STATE              "
                           "BLOCKS  FINDINGS  TASK\n";
  for (const v1::Task& task : all.tasks()) {
    absl::StrAppendFormat(
        &text, "%s  %s %s  %-17s  %6d  %8d  %s\n", task.task_id().substr(0, 8),
        task.create_time().substr(0, 10), task.create_time().substr(11, 5),
        NameOf(task.state()), CountNewBlocks(task),
        task.proposal().findings_size(),
        (task.proposal().incomplete().empty() ? "" : "(incomplete) ") +
            (task.has_proof() ? "(" + ProofMark(task) + ") " : "") +
            OneLine(task.task(), 60));
  }
  if (!all.next_page_token().empty()) {
    text += "Raise --limit to see more tasks.\n";
  }
  return invocation.Show(ToFullJson(all), text);
}

Exit Cancel(const Invocation& invocation, const TaskIdFlag& flags) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  RETURN_IF_ERROR(connection->Cancel(flags.id).status());
  ASSIGN_OR_RETURN(const v1::Task task,
                   Follow(*connection, flags.id, /*show_steps=*/false));
  return invocation.Show(
      ToFullJson(task),
      absl::StrCat("Task ", task.task_id(), ": ", NameOf(task.state()), "\n"));
}

}  // namespace

void AddTaskCommands(Subcommand& program) {
  program.Add("status", "Show a task's steps, blocks, checks and result",
              Status);
  program.Add("watch", "Follow a task live, and then show its result",
              WatchTask);
  program.Add("timeline",
              "List what a task's coding agent ran, called and was refused",
              Timeline);
  program.Add("list", "List tasks, newest first", List);
  program.Add("cancel", "Cancel a task, and kill its running step", Cancel);
}

}  // namespace agentvault::cli
