#include "lib/git/branch.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "lib/base/status.h"

namespace agentvault {
namespace {

void AddData(const std::string& bytes, std::string& script) {
  absl::StrAppend(&script, "data ", bytes.size(), "\n", bytes, "\n");
}

}  // namespace

absl::StatusOr<std::string> RemoteBranch::Fetch(uint64_t max_bytes) const {
  RETURN_IF_ERROR(clone_.Init());
  const std::string ref = "refs/heads/" + name_;
  const auto listed = clone_.ListRemote(remote_, {ref});
  if (!listed.ok()) return Unavailable(listed.status().message());
  const auto tip = std::ranges::find(
      *listed, ref, &std::pair<std::string, std::string>::second);
  if (tip == listed->end()) return "";
  if (clone_.Line({{"rev-parse", "--verify", "refs/fetched"}}).value_or("") ==
      tip->first)
    return tip->first;
  const absl::Status fetched =
      clone_.Fetch(remote_, {}, {"+" + ref + ":refs/fetched"}, max_bytes);
  if (!fetched.ok()) return Unavailable(fetched.message());
  // Each fetch leaves a pack. Nothing is pruned, so a force-push loses nothing.
  clone_
      .Run({{"-c", "gc.auto=2000", "-c", "gc.autoDetach=false", "gc", "--auto",
             "--quiet", "--no-prune"}})
      .IgnoreError();
  return clone_.Line({{"rev-parse", "--verify", "refs/fetched^{commit}"}});
}

absl::Status RemoteBranch::Push(const std::string& commit) const {
  const absl::Status pushed = clone_.Push(remote_, name_, commit);
  return pushed.ok() ? pushed : absl::AbortedError(pushed.message());
}

// fast-import reads only the trees that change, however many files there are.
absl::StatusOr<std::string> RemoteBranch::Commit(
    const std::vector<std::string>& parents,
    const std::map<std::string, std::string>& files,
    const std::string& message) const {
  std::string script =
      "commit refs/outgoing\nmark :1\ncommitter Agent Vault "
      "<agent@agent-vault.invalid> now\n";
  AddData(message, script);
  const char* verb = "from ";
  for (const std::string& parent : parents) {
    if (!parent.empty())
      absl::StrAppend(&script, std::exchange(verb, "merge "), parent, "\n");
  }
  for (const auto& [path, content] : files) {
    absl::StrAppend(&script, "M 100644 inline ", path, "\n");
    AddData(content, script);
  }
  script += "\nget-mark :1\n";
  return clone_.Line(
      {.arguments = {"fast-import", "--quiet", "--force", "--date-format=now"},
       .input = std::move(script)});
}

absl::StatusOr<std::string> RemoteBranch::Read(const std::string& blob,
                                               uint64_t max_bytes) const {
  absl::StatusOr<std::string> bytes = clone_.Run(
      {.arguments = {"cat-file", "blob", blob}, .max_bytes = max_bytes});
  if (bytes.ok()) return bytes;
  // Git does not always say why it could not write.
  ASSIGN_OR_RETURN(const std::string size,
                   clone_.Line({{"cat-file", "-s", blob}}));
  if (uint64_t count = 0; absl::SimpleAtoi(size, &count) && count > max_bytes)
    return absl::OutOfRangeError("the file is too large");
  return bytes;
}

bool RemoteBranch::Has(const std::string& commit) const {
  return clone_.Run({{"cat-file", "-e", commit}}).ok();
}

bool RemoteBranch::IsAncestor(const std::string& older,
                              const std::string& newer) const {
  return older == newer ||
         clone_.Run({{"merge-base", "--is-ancestor", older, newer}}).ok();
}

}  // namespace agentvault
