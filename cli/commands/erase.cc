#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"

namespace agentvault::cli {

Exit Erase(const Invocation& invocation, const std::string& id,
           const std::vector<std::string>& blobs) {
  v1::EraseRequest request;
  request.set_task_id(ToUtf8(id));
  for (const std::string& hash : blobs) request.add_blobs(ToUtf8(hash));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const v1::EraseResponse erased,
                   connection->ledger().Erase(request));
  return invocation.Show(ToFullJson(erased),
                         absl::StrCat("Erased ", Plural(erased.blobs(), "blob"),
                                      " (", Plural(erased.bytes(), "byte"),
                                      ") of task ", erased.task_id(), ".\n"));
}

}  // namespace agentvault::cli
