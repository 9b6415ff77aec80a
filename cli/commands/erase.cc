#include "cli/commands/shared_flags.h"
#include "cli/connection.h"
#include "lib/base/proto_json.h"
#include "lib/task/trail.h"

namespace agentvault::cli {
namespace {

struct EraseFlags : TaskIdFlag {
  const Strings& blobs = Option<Strings>(
      "--blob HASH",
      "Erase only this blob, from `log ID --json`; may be repeated");
  const bool& yes = Switch("-y,--yes", "Erase without asking");
};

Exit Erase(const Invocation& invocation, const EraseFlags& flags) {
  auto request = ForTask<v1::EraseRequest>(flags.id);
  for (const std::string& hash : flags.blobs) request.add_blobs(ToUtf8(hash));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  if (!flags.yes) {
    ASSIGN_OR_RETURN(const v1::Task task, connection->Get(flags.id));
    if (!IsFinal(task.state())) {
      return Precondition("the task has not ended; it is ",
                          NameOf(task.state()));
    }
    RETURN_IF_ERROR(invocation.CheckCanAsk());
    Say(absl::StrCat("Task ", task.task_id(), ": ", OneLine(task.task())));
    if (!Confirm(absl::StrCat(
            "Erase ",
            flags.blobs.empty() ? "all" : Plural(flags.blobs.size(), "blob"),
            " of its content permanently?"))) {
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

}  // namespace

void AddEraseCommand(Subcommand& program) {
  program.Add("erase", "Permanently delete a finished task's content", Erase);
}

}  // namespace agentvault::cli
