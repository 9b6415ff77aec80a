#include "services/gateway/repo/refs.h"

#include <map>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "re2/re2.h"

namespace agentvault::gateway {
namespace {

// By name. A symbolic ref has "ref: TARGET" as its value.
absl::StatusOr<std::map<std::string, std::string>> List(
    const BareRepo& clone, const GitRemote& remote,
    const std::vector<std::string>& patterns) {
  const auto listed = clone.ListRemote(remote, patterns);
  if (!listed.ok()) {
    return Invalid("the repository cannot be read: ",
                   listed.status().message());
  }
  std::map<std::string, std::string> refs;
  for (const auto& [value, ref] : *listed) refs.emplace(ref, value);
  return refs;
}

bool IsCommitId(const std::string& name) {
  static const LazyRE2 kId = {"[0-9a-fA-F]{40}"};
  return RE2::FullMatch(name, *kId);
}

}  // namespace

absl::Status NoSuchRef(const std::string& name) {
  return Invalid("the repository has no branch, tag or full commit id '",
                 OneLine(name, 80), "'");
}

absl::StatusOr<Revision> Revision::Parse(const std::string& text) {
  static const LazyRE2 kForm = {R"(([^~^]+)(?:(\^{1,9}|~)|~(\d{1,4}))?)"};
  Revision revision;
  std::string marks;
  std::string count;
  if (!RE2::FullMatch(text, *kForm, &revision.ref, &marks, &count) ||
      !IsRefName(revision.ref)) {
    return Invalid("'", OneLine(text, 80), "' is not a branch, tag or commit");
  }
  if (!absl::SimpleAtoi(count, &revision.generations))
    revision.generations = static_cast<int>(marks.size());
  return revision;
}

std::string Revision::ToString() const {
  return generations == 0 ? ref : absl::StrCat(ref, "~", generations);
}

absl::StatusOr<Revision> Resolve(const BareRepo& clone, const GitRemote& remote,
                                 const std::string& text) {
  ASSIGN_OR_RETURN(Revision revision, Revision::Parse(text));
  const std::string name = revision.ref;
  ASSIGN_OR_RETURN(const auto refs,
                   List(clone, remote, {name, name + "/HEAD"}));
  // A name that is whole by itself must not give way to a branch, or whoever
  // can push one could stand in for a pinned commit or tag.
  const bool is_whole = IsCommitId(name) || refs.contains(name);
  std::vector<std::string> meanings;
  if (is_whole) meanings.push_back(name);
  if (refs.contains("refs/heads/" + name))
    meanings.push_back("refs/heads/" + name);
  if (meanings.empty() || IsCommitId(name)) {
    for (const std::string& ref :
         {"refs/" + name, "refs/tags/" + name, "refs/remotes/" + name,
          absl::StrCat("refs/remotes/", name, "/HEAD")}) {
      if (refs.contains(ref)) meanings.push_back(ref);
    }
  }
  if (meanings.empty()) return NoSuchRef(name);
  if (meanings.size() > 1) {
    return Invalid("'", OneLine(name, 80), "' is ambiguous: it means both ",
                   IsCommitId(name) ? "the commit " : "", OneLine(meanings[0]),
                   " and ", OneLine(meanings[1]),
                   "; give a name that fits only one of them");
  }
  revision.ref = meanings[0];
  return revision;
}

absl::Status CheckRefExists(const BareRepo& clone, const GitRemote& remote,
                            const std::string& ref) {
  ASSIGN_OR_RETURN(const auto refs, List(clone, remote, {ref}));
  return refs.contains(ref) ? absl::OkStatus() : NoSuchRef(ref);
}

absl::StatusOr<std::string> DefaultBranch(const BareRepo& clone,
                                          const GitRemote& remote) {
  ASSIGN_OR_RETURN(auto refs, List(clone, remote, {"HEAD"}));
  // With no HEAD, Git would fetch a tag of that name.
  if (!refs.contains("HEAD") &&
      (refs.contains("refs/tags/HEAD") || refs.contains("refs/heads/HEAD")))
    return NoSuchRef("HEAD");
  absl::string_view target = refs["HEAD"];
  return absl::ConsumePrefix(&target, "ref: refs/heads/") ? std::string(target)
                                                          : "HEAD";
}

}  // namespace agentvault::gateway
