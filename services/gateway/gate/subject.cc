#include "services/gateway/gate/subject.h"

#include "absl/strings/strip.h"

namespace agentvault::gateway {

absl::StatusOr<v1::ListTaskEntriesResponse> ListBySubject(
    const Gateway& gateway, const std::string& subject, uint32_t most) {
  v1::ListTaskEntriesRequest request;
  request.set_subject(subject);
  request.set_page_size(most);
  return gateway.ledger.ListTaskEntries(request);
}

std::string SubjectOf(const v1::Chore& chore, const std::string& task,
                      const v1::Destination& destination) {
  const bool does_one_thing = chore.needs_repo() || chore.reads_diff();
  std::string place = destination.pull_request() > 0
                          ? absl::StrCat("#", destination.pull_request())
                          : ":" + destination.branch();
  // Work on a tag or a commit is not work on the branch that it would go to.
  const absl::string_view named = absl::StripPrefix(
      destination.head().empty() ? destination.base() : destination.head(),
      "refs/heads/");
  if (!named.empty() && named != "HEAD" && named != destination.branch())
    absl::StrAppend(&place, ":", named);
  return HashId({chore.name(), "\n", destination.repo(), "\n", place, "\n",
                 does_one_thing ? "" : task});
}

}  // namespace agentvault::gateway
