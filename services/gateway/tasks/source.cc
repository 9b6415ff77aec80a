#include "services/gateway/tasks/source.h"

#include <algorithm>
#include <future>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "services/gateway/forge/forge.h"
#include "services/gateway/repo/guide.h"
#include "services/gateway/repo/refs.h"
#include "services/gateway/repo/trees.h"

namespace agentvault::gateway {
namespace {

// What to fetch, and which branch a patch is meant for.
struct Refs {
  std::string head;
  std::string base;
  std::string branch;
  // In place of `branch`.
  bool for_default_branch = false;
};

absl::StatusOr<Refs> RefsOfPull(const Gateway& gateway, const BareRepo& clone,
                                const Location& location,
                                const v1::SubmitRequest& request) {
  if (!request.base().empty() || !request.head().empty())
    return Invalid("base and head cannot be combined with a pull request");
  const std::unique_ptr<Forge> forge = gateway.open_forge(location, {});
  const std::string ref = forge->RefOf(location.pull_request);
  // A forge moves that ref a moment after the head.
  for (int tries = 1;; ++tries) {
    const absl::StatusOr<Pull> pull = forge->GetPull(location.pull_request);
    if (!pull.ok()) {
      return Invalid("the pull request cannot be read: ",
                     pull.status().message());
    }
    const auto listed = clone.ListRemote(location.remote, {ref});
    if (!listed.ok()) {
      return Invalid("the repository cannot be read: ",
                     listed.status().message());
    }
    if (std::ranges::count(*listed, std::pair(pull->head, ref)) > 0) {
      const std::string base = "refs/heads/" + pull->base_branch;
      RETURN_IF_ERROR(CheckRefExists(clone, location.remote, base));
      return Refs{ref, base, pull->from_fork ? "" : pull->head_branch};
    }
    if (tries == 4) {
      return Invalid(ref, " is not yet at the pull request's head, ",
                     OneLine(pull->head, 80), "; try again");
    }
    gateway.time.Sleep({}, std::chrono::seconds(1));
  }
}

absl::StatusOr<Refs> RefsAsNamed(const BareRepo& clone,
                                 const Location& location,
                                 const v1::SubmitRequest& request,
                                 bool needs_diff) {
  Refs refs{request.head(), request.base(), ""};
  if (!needs_diff && refs.head.empty()) std::swap(refs.head, refs.base);
  for (std::string* name : {&refs.head, &refs.base}) {
    if (name->empty()) continue;
    ASSIGN_OR_RETURN(const Revision revision,
                     Resolve(clone, location.remote, *name));
    *name = revision.ToString();
  }
  if (needs_diff && refs.base.empty())
    RETURN_IF_ERROR(CheckRefExists(clone, location.remote, "HEAD"));
  if (refs.head.empty()) refs.head = "HEAD";
  if (needs_diff && refs.base.empty()) refs.base = "HEAD";
  if (refs.head.starts_with("refs/heads/") &&
      !absl::StrContains(refs.head, '~')) {
    refs.branch = std::string(absl::StripPrefix(refs.head, "refs/heads/"));
  } else if (refs.head == "HEAD" || location.forge == v1::FORGE_UNSPECIFIED) {
    // A forge serves any fork's commits by their ids.
    refs.for_default_branch = true;
  }
  return refs;
}

absl::Status AddDiff(const BareRepo& clone, const GitRemote& remote,
                     const Refs& refs, uint64_t max_bytes, Source& source) {
  ASSIGN_OR_RETURN(const std::string base,
                   FetchCommit(clone, remote, refs.base, max_bytes));
  ASSIGN_OR_RETURN(source.merge_base,
                   FindMergeBase(clone, remote, {refs.base, base},
                                 {refs.head, source.commit}, max_bytes));
  ASSIGN_OR_RETURN(source.diff,
                   DiffOf(clone, source.merge_base, source.commit));
  if (!source.diff.empty()) return absl::OkStatus();
  return Invalid("the diff is empty: '", OneLine(refs.head, 80),
                 "' changes nothing since its merge base with '",
                 OneLine(refs.base, 80),
                 "'; name the change with base and head");
}

}  // namespace

absl::StatusOr<Source> Source::Fetch(const Gateway& gateway,
                                     const std::string& task_id,
                                     const Location& location,
                                     const v1::SubmitRequest& request,
                                     Needs needs, uint64_t max_bytes) {
  const BareRepo clone = gateway.sources.CloneOf(task_id);
  RETURN_IF_ERROR(clone.Init());
  ASSIGN_OR_RETURN(const Refs refs,
                   location.pull_request > 0
                       ? RefsOfPull(gateway, clone, location, request)
                       : RefsAsNamed(clone, location, request, needs.diff));
  Source source;
  source.destination.set_repo(location.repo);
  source.destination.set_forge(location.forge);
  source.destination.set_pull_request(location.pull_request);
  source.destination.set_named(request.repo());
  source.destination.set_base(request.base());
  source.destination.set_head(request.head());
  // Each is a round trip to the remote, so they overlap.
  auto named = std::async(std::launch::async, [&] {
    return refs.for_default_branch ? DefaultBranch(clone, location.remote)
                                   : refs.branch;
  });
  const absl::StatusOr<std::string> commit =
      gateway.sources.Create(task_id, location.remote, refs.head, max_bytes);
  ASSIGN_OR_RETURN(const std::string branch, named.get());
  source.destination.set_branch(ToUtf8(branch));
  ASSIGN_OR_RETURN(source.commit, commit);
  if (!refs.base.empty())
    RETURN_IF_ERROR(AddDiff(clone, location.remote, refs, max_bytes, source));
  if (needs.both_sides && !source.merge_base.empty()) {
    RETURN_IF_ERROR(gateway.sources.PackBothSides(task_id, source.commit,
                                                  source.merge_base));
  }
  // A change's author must not write the guide for its reviewer.
  const std::string& trusted =
      source.merge_base.empty() ? source.commit : source.merge_base;
  std::future<absl::StatusOr<std::string>> guide;
  if (needs.guide)
    guide = std::async(std::launch::async, ReadGuide, clone, trusted);
  ASSIGN_OR_RETURN(source.not_fetched, ListNotFetched(clone, source.commit));
  if (needs.guide) {
    ASSIGN_OR_RETURN(source.guide, guide.get());
  }
  return source;
}

}  // namespace agentvault::gateway
