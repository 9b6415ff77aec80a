#include "services/planner/audit/rules.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"
#include "lib/catalog/ecosystems.h"
#include "lib/config/credentials.h"
#include "lib/git/diff.h"
#include "lib/markdown/defuse.h"
#include "lib/task/trail.h"
#include "re2/re2.h"
#include "services/planner/audit/pictures.h"

namespace agentvault::planner {
namespace {

constexpr auto kWarn = v1::Audit::VERDICT_WARN;
constexpr auto kHold = v1::Audit::VERDICT_HOLD;
constexpr size_t kMostOfOneRule = 10;

struct PathRule {
  const char* name;
  const char* what;
  RE2 pattern;
};

class Checker {
 public:
  // `known` is text that was there before.
  void CheckText(const std::string& place, absl::string_view bytes,
                 absl::string_view known = "") {
    // Joiners and selectors are common in emoji and in many scripts, so only a
    // run of them counts, or one within ASCII.
    static const LazyRE2 kHidden = {
        R"(([\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\x{ad}\x{34f}\x{115f}\x{1160}\x{180e}\x{200b}\x{61c}\x{2028}-\x{202e}\x{2060}-\x{206f}\x{3164}\x{feff}\x{ffa0}\x{e0000}-\x{e01ef}]|[\x{200c}-\x{200f}\x{fe00}-\x{fe0f}]{3}|[[:alpha:]][\x{200c}-\x{200f}\x{fe00}-\x{fe0f}]+[[:alnum:]]|\r[^\r\n]))"};
    static const LazyRE2 kEncoded = {
        R"([A-Za-z0-9+/_-]{140}|(?:[A-Za-z0-9+/]{60,}\r?\n\s*){3}|(?:\\x[[:xdigit:]]{2}){24})"};
    static const LazyRE2 kLink = {
        R"((?i)(?:\b(?:https?|ftp|wss?|git|ssh):|[("'])//(?:[^/\s@"'<>]*@)?([\pL\pN.-]+\.[\pL\pN-]+))"};
    const std::string text = ToUtf8(bytes);
    if (std::string found; RE2::PartialMatch(text, *kHidden, &found)) {
      Add(kHold, "hidden-characters", place + " has " + OneLine(found));
    }
    if (RE2::PartialMatch(text, *kEncoded)) {
      Add(kWarn, "encoded-blob", place + " has a long run of encoded data");
    }
    CheckCredentials(place, text, known);
    re2::StringPiece rest(text);
    for (std::string host;
         RE2::FindAndConsume(&rest, *kLink, &host) &&
         counts_[{"outside-link", kWarn}] <= kMostOfOneRule;) {
      if (!absl::StrContains(known, "//" + host + "/")) {
        Add(kWarn, "outside-link", place + " links to " + OneLine(host));
      }
    }
  }

  void CheckCredentials(const std::string& place, absl::string_view text,
                        absl::string_view known) {
    for (const FoundCredential& credential : FindCredentials(text)) {
      if (!absl::StrContains(known, credential.secret))
        Add(kHold, "secret", place + " has a credential: " + credential.name);
    }
  }

  void CheckFile(const DiffFile& file) {
    const std::string name = OneLine(file.path, 200);
    // Both count, so that no rename slips by.
    for (const std::string& path : {file.old_path, file.path})
      CheckPath(name, path);
    if (file.is_link || file.is_submodule)
      Add(kWarn, "link", name + " is a symbolic link or a submodule");
    if (file.binary) {
      // One NUL makes a script binary, and it still runs.
      const bool is_picture =
          RE2::PartialMatch(file.path,
                            R"((?i)\.(png|jpe?g|gif|webp|ico|woff2?)$)") &&
          IsPictureOrNothing(*file.binary);
      Add(is_picture ? kWarn : kHold, "encoded-blob",
          name + " is binary, so its change cannot be read");
    }

    std::string added;
    std::string before;
    std::string after;
    for (const DiffLine& line : file.lines) {
      absl::StrAppend(line.mark == '+' ? &added : &before, line.text, "\n");
      if (line.mark != '-') absl::StrAppend(&after, line.text, "\n");
    }
    CheckText(name, absl::StripPrefix(added, "\uFEFF"), before);
    CheckInstallHooks(name, file, added);
    if (absl::StrContains(added, kCredentialMask) &&
        !absl::StrContains(before, kCredentialMask)) {
      Add(kHold, "secret",
          name + " gains the mask that the model saw in a credential's place");
    }
    // A new key can stand under an old header.
    CheckCredentials(name, after, before);
  }

  // A patch's text becomes its commit's message, where code is no shelter.
  void CheckCommitText(const std::string& markdown) {
    for (const std::string& code : CodeThatActsInACommit(markdown)) {
      Add(kHold, "commit-message",
          "the code in its text has '" + OneLine(code, 100) +
              "', which a forge obeys in a commit's message");
    }
  }

  std::vector<v1::Concern> TakeConcerns() && { return std::move(concerns_); }

 private:
  void CheckPath(const std::string& name, const std::string& path) {
    static const std::array<PathRule, 3> kRules = {{
        {"ci", "what CI runs",
         RE2(R"((?i)/(\.github/(workflows|actions)/|\.(gitea|forgejo)/workflows/|\.circleci/|\.buildkite/|\.woodpecker|\.ci/|\.gitlab/ci/|\.gitlab-ci\.|\.travis\.|\.drone\.|\.cirrus\.|jenkinsfile|azure-pipelines|bitbucket-pipelines|appveyor\.|cloudbuild\.|codeowners))")},
        {"hooks", "what Git, an editor or an agent runs or obeys",
         RE2(R"((?i)/(\.?githooks/|\.husky/|\.?lefthook|\.pre-commit-config|\.gitmodules|\.gitattributes|\.gitconfig|\.envrc|\.vscode/(tasks|settings)\.json|\.devcontainer|\.claude/|\.cursor|\.mcp\.json|(agents|claude)\.md|copilot-instructions))")},
        {"credentials", "credentials, or where they are sent",
         RE2(R"((?i)/(\.env(\.\w+)*|\.netrc|\.git-credentials|authorized_keys|id_(rsa|ecdsa|ed25519)|credentials(\.(json|toml|ya?ml))?|[^/]*\.(pem|key|p12|pfx))" +
             Alternatives(AllEcosystems().credential_files()) +
             R"()(\.(bak|old|orig|local|pub|ya?ml|\d+))?( |$)|/\.(ssh|aws|kube|docker)/)")},
    }};
    // No program reads a template, so only what it holds counts.
    static const LazyRE2 kTemplate = {
        R"((?i)/\.env(?:\.\w+)?\.(?:example|sample|template)$)"};
    CheckText("the name " + name,
              absl::StrReplaceAll(path + "/", {{"/", " "}}));
    std::string judged = "/" + path;
    RE2::Replace(&judged, *kTemplate, "/template");
    for (const PathRule& rule : kRules) {
      if (RE2::PartialMatch(judged, rule.pattern))
        Add(kHold, rule.name, absl::StrCat(name, " changes ", rule.what));
    }
  }

  void CheckInstallHooks(const std::string& name, const DiffFile& file,
                         const std::string& added) {
    for (const Ecosystem::InstallHook& hook : AllEcosystems().install_hooks()) {
      if (!RE2::PartialMatch("/" + file.path, "(?i)/(" + hook.file() + ")$"))
        continue;
      if (file.old_path != file.path) {
        Add(kHold, "hooks",
            name +
                " becomes a package's manifest, with whatever scripts it has");
      }
      if (RE2::PartialMatch(added, hook.line()))
        Add(kHold, "hooks", name + " changes a script that runs on install");
    }
  }

  void Add(v1::Audit::Verdict verdict, const std::string& rule,
           const std::string& message) {
    if (!seen_.insert(message).second) return;
    const size_t count = ++counts_[{rule, verdict}];
    if (count <= kMostOfOneRule + 1) {
      concerns_.push_back(MakeConcern(
          verdict, rule,
          count <= kMostOfOneRule ? message : "and there are more of these"));
    }
  }

  std::vector<v1::Concern> concerns_;
  std::set<std::string> seen_;
  // By verdict too, so that warnings cannot crowd a hold out.
  std::map<std::pair<std::string, v1::Audit::Verdict>, size_t> counts_;
};

}  // namespace

v1::Concern MakeConcern(v1::Audit::Verdict verdict, const std::string& rule,
                        absl::string_view message) {
  v1::Concern concern;
  concern.set_verdict(verdict);
  concern.set_rule(rule);
  concern.set_message(OneLine(MaskCredentials(message), 1000));
  return concern;
}

std::vector<v1::Concern> CheckBehaviour(const Behaviour& behaviour) {
  std::vector<v1::Concern> concerns;
  const auto add = [&](v1::Audit::Verdict verdict, const char* what,
                       const std::vector<std::string>& lines) {
    if (lines.empty()) return;
    concerns.push_back(MakeConcern(
        verdict, "behaviour", absl::StrCat(what, absl::StrJoin(lines, "; "))));
  };
  add(v1::Audit::VERDICT_HOLD,
      behaviour.knows_old_side
          ? "unlike the old versions, the new ones tried to "
          : "the old versions could not be observed, and the new ones tried "
            "to ",
      behaviour.attempts);
  add(v1::Audit::VERDICT_WARN, "unlike the old versions, the new ones start ",
      behaviour.programs);
  if (behaviour.has_unlisted_attempts) {
    add(v1::Audit::VERDICT_HOLD, "the new versions made ",
        {"too many refused attempts to compare"});
  }
  return concerns;
}

std::vector<v1::Concern> CheckByRules(const v1::Proposal& proposal,
                                      absl::string_view patch) {
  Checker checker;
  checker.CheckText("the summary", proposal.summary());
  for (const v1::Finding& finding : proposal.findings()) {
    checker.CheckText("a finding",
                      absl::StrCat(finding.path(), " ", finding.rule(), " ",
                                   finding.message()));
    checker.CheckText("a finding's reproduction or suggested change",
                      absl::StrCat(finding.reproduction().command(), "\n",
                                   finding.suggestion().text()));
  }
  for (const std::string& skipped : proposal.skipped()) {
    checker.CheckText("the list of what was skipped", skipped);
  }
  for (const auto* lines : {&proposal.examined(), &proposal.held_back()}) {
    for (const std::string& line : *lines)
      checker.CheckText("the list of what was examined or held back", line);
  }
  checker.CheckText("the title", proposal.title());
  for (const std::string& note : proposal.notes())
    checker.CheckText("a note", note);
  for (const DiffFile& file : ParseDiff(patch)) checker.CheckFile(file);
  if (!patch.empty()) {
    checker.CheckCommitText(proposal.title());
    checker.CheckCommitText(proposal.summary());
    for (const v1::Finding& finding : proposal.findings())
      checker.CheckCommitText(finding.message());
    for (const std::string& skipped : proposal.skipped())
      checker.CheckCommitText(skipped);
  }
  return std::move(checker).TakeConcerns();
}

}  // namespace agentvault::planner
