#include <utility>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/follow.h"
#include "cli/task_text.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"

namespace agentvault::cli {

Exit Status(const Invocation& invocation, const std::string& id, bool wait) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  if (wait) return FollowAndShow(invocation, *connection, id);
  ASSIGN_OR_RETURN(const v1::Task task, connection->Get(id));
  return invocation.Show(ToFullJson(task), DescribeTask(task));
}

Exit List(const Invocation& invocation, const ListOptions& options) {
  v1::ListRequest request;
  if (!options.state.empty()) {
    ASSIGN_OR_RETURN(const auto state, ParseEnum<v1::TaskState>(options.state));
    request.set_state(state);
  }
  const absl::StatusOr<Millis> ago = ParseDuration(options.since);
  request.set_since(ago.ok() ? Timestamp(absl::Now() - absl::FromChrono(*ago))
                             : ToUtf8(options.since));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  v1::ListResponse all;
  do {
    request.set_page_size(options.limit - all.tasks_size());
    ASSIGN_OR_RETURN(const v1::ListResponse page, connection->List(request));
    all.mutable_tasks()->MergeFrom(page.tasks());
    all.set_next_page_token(page.next_page_token());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty() &&
           std::cmp_less(all.tasks_size(), options.limit));

  std::string text = all.tasks().empty()
                         ? "No tasks.\n"
                         : "ID        SUBMITTED (UTC)   STATE              "
                           "BLOCKS  FINDINGS  TASK\n";
  for (const v1::Task& task : all.tasks()) {
    absl::StrAppendFormat(
        &text, "%s  %s %s  %-17s  %6d  %8d  %s\n", task.task_id().substr(0, 8),
        task.create_time().substr(0, 10), task.create_time().substr(11, 5),
        NameOf(task.state()), task.blocks_size(),
        task.proposal().findings_size(),
        (task.proposal().incomplete().empty() ? "" : "(incomplete) ") +
            OneLine(task.task(), 60));
  }
  if (!all.next_page_token().empty()) {
    text += "There are more: raise --limit.\n";
  }
  return invocation.Show(ToFullJson(all), text);
}

Exit Cancel(const Invocation& invocation, const std::string& id) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  RETURN_IF_ERROR(connection->Cancel(id).status());
  ASSIGN_OR_RETURN(const v1::Task task,
                   Follow(*connection, id, /*show_steps=*/false));
  return invocation.Show(
      ToFullJson(task),
      absl::StrCat("Task ", task.task_id(), ": ", NameOf(task.state()), "\n"));
}

}  // namespace agentvault::cli
