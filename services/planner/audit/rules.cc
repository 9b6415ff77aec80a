#include "services/planner/audit/rules.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"
#include "lib/config/credentials.h"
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
  LazyRE2 pattern;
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

  void CheckPatch(absl::string_view patch) {
    for (const absl::string_view line : absl::StrSplit(patch, '\n')) {
      // Git starts every line of a file's content with a mark, so none can pass
      // for a header.
      if (absl::StartsWith(line, "diff --git ")) {
        StartFile(line.substr(11));
      } else if (absl::StartsWith(line, "@@ ")) {
        in_hunks_ = true;
      } else if (in_hunks_) {
        absl::StrAppend(absl::StartsWith(line, "+") ? &added_ : &known_,
                        absl::ClippedSubstr(line, 1), "\n");
        if (!absl::StartsWith(line, "-"))
          absl::StrAppend(&after_, absl::ClippedSubstr(line, 1), "\n");
      } else if (line == "GIT binary patch") {
        // One NUL makes a script binary, and it still runs.
        const bool is_picture =
            RE2::PartialMatch(
                names_, R"re((?i)\.(png|jpe?g|gif|webp|ico|woff2?)"?$)re") &&
            IsPictureOrNothing(
                absl::ClippedSubstr(patch, line.end() - patch.begin() + 1));
        Add(is_picture ? kWarn : kHold, "encoded-blob",
            file_ + " is binary, so its change cannot be read");
      } else if (absl::StartsWith(line, "rename to ") && IsPackageJson()) {
        Add(kHold, "hooks",
            file_ +
                " becomes a package's manifest, with whatever scripts it has");
      } else if (absl::EndsWith(line, " 120000") ||
                 absl::EndsWith(line, " 160000")) {
        Add(kWarn, "link", file_ + " is a symbolic link or a submodule");
      }
    }
    EndFile();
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
  // `names` is "a/OLD b/NEW", each perhaps in quotes. Both count, so no rename
  // slips by.
  void StartFile(absl::string_view names) {
    static const std::array<PathRule, 3> kRules = {{
        {"ci",
         "what CI runs",
         {R"((?i)/(\.github/(workflows|actions)/|\.(gitea|forgejo)/workflows/|\.circleci/|\.buildkite/|\.woodpecker|\.ci/|\.gitlab/ci/|\.gitlab-ci\.|\.travis\.|\.drone\.|\.cirrus\.|jenkinsfile|azure-pipelines|bitbucket-pipelines|appveyor\.|cloudbuild\.|codeowners))"}},
        {"hooks",
         "what Git, an editor or an agent runs or obeys",
         {R"((?i)/(\.?githooks/|\.husky/|\.?lefthook|\.pre-commit-config|\.gitmodules|\.gitattributes|\.gitconfig|\.envrc|\.vscode/(tasks|settings)\.json|\.devcontainer|\.claude/|\.cursor|\.mcp\.json|(agents|claude)\.md|copilot-instructions))"}},
        {"credentials",
         "credentials, or where they are sent",
         {R"((?i)/(\.env(\.\w+)*|\.npmrc|\.yarnrc|\.pypirc|pip\.conf|\.netrc|\.git-credentials|\.ssh/|\.aws/|\.kube/|\.docker/|authorized_keys|id_(rsa|ecdsa|ed25519)|credentials(\.(json|toml|ya?ml))?|[^/]*\.(pem|key|p12|pfx))(\.(bak|old|orig|local|pub|ya?ml|\d+))?("| |$)|/\.(ssh|aws|kube|docker)/)"}},
    }};
    EndFile();
    if (!absl::CUnescape(names, &names_)) names_ = std::string(names);
    names_ = ToUtf8(names_);
    const size_t last = std::min(names.rfind(" b/"), names.rfind(" \"b/"));
    file_ = OneLine(last == absl::string_view::npos
                        ? names
                        : absl::StripPrefix(names.substr(last + 1), "b/"),
                    200);
    CheckText("the name " + file_, absl::StrReplaceAll(names_, {{"/", " "}}));
    // No program reads a template, so only what it holds counts.
    static const LazyRE2 kTemplate = {
        R"((?i)/\.env(?:\.\w+)?\.(?:example|sample|template)("| |$))"};
    std::string judged = names_;
    RE2::GlobalReplace(&judged, *kTemplate, R"(/template\1)");
    for (const PathRule& rule : kRules) {
      if (RE2::PartialMatch(judged, *rule.pattern)) {
        Add(kHold, rule.name, absl::StrCat(file_, " changes ", rule.what));
      }
    }
  }

  bool IsPackageJson() const {
    return RE2::PartialMatch(names_, R"((?i)/package\.json"?$)");
  }

  void EndFile() {
    static const LazyRE2 kInstallScript = {
        R"re("(pre|post)?(install|prepare|prepublish)"|\\u00[2-7])re"};
    CheckText(file_, absl::StripPrefix(added_, "\xef\xbb\xbf"), known_);
    if (IsPackageJson() && RE2::PartialMatch(added_, *kInstallScript)) {
      Add(kHold, "hooks", file_ + " changes a script that runs on install");
    }
    if (absl::StrContains(added_, kCredentialMask) &&
        !absl::StrContains(known_, kCredentialMask)) {
      Add(kHold, "secret",
          file_ + " gains the mask that the model saw in a credential's place");
    }
    // A new key can stand under an old header.
    CheckCredentials(file_, after_, known_);
    added_.clear();
    after_.clear();
    known_.clear();
    in_hunks_ = false;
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
  std::string names_;  // Unquoted.
  std::string file_;   // To show.
  std::string added_;
  std::string after_;  // With the lines around them.
  std::string known_;
  bool in_hunks_ = false;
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

std::vector<v1::Concern> CheckByRules(const v1::Proposal& proposal,
                                      absl::string_view patch) {
  Checker checker;
  checker.CheckText("the summary", proposal.summary());
  for (const v1::Finding& finding : proposal.findings()) {
    checker.CheckText("a finding",
                      absl::StrCat(finding.path(), " ", finding.rule(), " ",
                                   finding.message()));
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
  checker.CheckPatch(patch);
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
