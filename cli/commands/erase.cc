#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/task/trail.h"

namespace agentvault::cli {

Exit Erase(const Invocation& invocation, const std::string& id,
           const std::vector<std::string>& blobs, bool confirmed) {
  v1::EraseRequest request;
  request.set_task_id(ToUtf8(id));
  for (const std::string& hash : blobs) request.add_blobs(ToUtf8(hash));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  if (!confirmed) {
    ASSIGN_OR_RETURN(const v1::Task task, connection->Get(id));
    if (!IsFinal(task.state())) {
      return Precondition("the task has not ended; it is ",
                          NameOf(task.state()));
    }
    RETURN_IF_ERROR(invocation.CheckCanAsk());
    Say(absl::StrCat("Task ", task.task_id(), ": ", OneLine(task.task())));
    if (!Confirm(absl::StrCat(
            "Erase ", blobs.empty() ? "all" : Plural(blobs.size(), "blob"),
            " of its content for good?"))) {
      return invocation.Show({}, "Nothing was erased.\n", kExitNegative);
    }
    request.set_task_id(task.task_id());
  }
  ASSIGN_OR_RETURN(const v1::EraseResponse erased,
                   connection->ledger().Erase(request));
  return invocation.Show(ToFullJson(erased),
                         absl::StrCat("Erased ", Plural(erased.blobs(), "blob"),
                                      " (", Plural(erased.bytes(), "byte"),
                                      ") of task ", erased.task_id(), ".\n"));
}

}  // namespace agentvault::cli
