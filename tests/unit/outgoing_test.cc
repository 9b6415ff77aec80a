#include "services/gateway/gate/outgoing.h"

#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/text.h"
#include "lib/git/diff.h"
#include "lib/task/proposal.h"
#include "services/gateway/forge/marker.h"
#include "services/gateway/gate/declined.h"
#include "services/gateway/gate/own_issues.h"
#include "tests/support/must.h"

namespace agentvault::gateway {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr const char* kRename =
    "diff --git a/a.c \"b/b \\303\\251.c\"\r\n--- a/a.c\r\n+++ \"b/b "
    "\\303\\251.c\"\t\r\n"
    "@@ -48,3 +49,3 @@ int main()\r\n kept\r\n--- a/fake\r\n+++ b/fake\r\n\r\n";

TEST(Compose, FitsEveryForgeAndKeepsItsLastLines) {
  Letter letter{.task_id = "id",
                .receipt_hash = "hash",
                .diff = kRename,
                .marker = "<!-- key -->"};
  for (int i = 0; i < 500; ++i) {
    v1::Finding& finding = *letter.proposal.add_findings();
    finding.set_path("b é.c");
    finding.set_line(i == 0 ? 1 : 50);
    for (int j = 0; j < 2000; ++j) finding.mutable_message()->append("@é");
  }
  const v1::Outgoing outgoing = testing::Must(Compose(letter, {}));
  EXPECT_EQ(outgoing.comments_size(), 50);
  EXPECT_LT(outgoing.body().size(), 65536);
  EXPECT_TRUE(IsUtf8(outgoing.body()) && IsUtf8(outgoing.comments(0).body()));
  EXPECT_THAT(outgoing.body(), HasSubstr("`b é.c:1`"));
  EXPECT_THAT(
      outgoing.body(),
      EndsWith(
          "<!-- key -->\n\nAgent-Vault-Task: id\nAgent-Vault-Receipt: hash"));
}

v1::Finding& AddFinding(Letter& letter, const std::string& rule,
                        const std::string& message) {
  v1::Finding& finding = *letter.proposal.add_findings();
  finding.set_path("b é.c");
  finding.set_line(50);
  finding.set_severity(v1::Finding::SEVERITY_HIGH);
  finding.set_rule(rule);
  finding.set_message(message);
  return finding;
}

TEST(Compose, AModelCannotPushOutAGapOrAToolsFinding) {
  Letter letter{.diff = kRename, .marker = "<!-- key -->"};
  letter.proposal.set_summary("```\n" + std::string(100'000, 'a'));
  for (int i = 0; i < 400; ++i)
    AddFinding(letter, "model", std::string(900, 'b'));
  AddFinding(letter, "shell", "An injection.");
  AddFinding(letter, "shell", "Another, elsewhere.").set_line(1);
  AddGap(v1::Gap::REASON_LIMIT, "big.py is too large.", letter.proposal);
  const v1::Outgoing outgoing = testing::Must(Compose(letter, {}));
  EXPECT_THAT(
      outgoing.body(),
      StartsWith("**This result is incomplete.**\n\n- big.py is too large."));
  EXPECT_THAT(outgoing.body(), HasSubstr("Another, elsewhere."));
  EXPECT_THAT(outgoing.body(), HasSubstr("more findings."));
  EXPECT_EQ(outgoing.comments(0).body(), "**high**: An injection.");
  EXPECT_LT(outgoing.body().size(), 65536);
}

TEST(Compose, ASuggestionIsSentAsItIs) {
  const std::string suggestion =
      "```suggestion\n@cache\ndef f() -> Vec<String>:  # fixes #1\n```";
  Letter letter{.diff = kRename, .marker = "<!-- key -->"};
  AddFinding(letter, "model", suggestion);
  EXPECT_EQ(testing::Must(Compose(letter, {})).comments(0).body(),
            "**high**:\n\n" + suggestion);
}

TEST(Compose, AReproducedFindingComesFirstAndItsCodeStaysCode) {
  Letter letter{.diff = kRename, .marker = "<!-- key -->"};
  AddFinding(letter, "model", "A guess.");
  v1::Finding& real = AddFinding(letter, "model", "Real.\n```");
  real.mutable_reproduction()->set_command("echo '\n```\n@all'");
  real.mutable_reproduction()->set_base_step(3);
  real.mutable_reproduction()->set_head_step(4);
  v1::Suggestion& change = *real.mutable_suggestion();
  change.set_first_line(50);
  change.set_last_line(50);
  change.set_text("safe();");
  change.set_step(5);
  change.set_checked("It passes.");
  EXPECT_EQ(testing::Must(Compose(letter, {})).comments(0).body(),
            "**high, reproduced**: Real.\n```\n```\n\n"
            "Suggested for line 50, and tried in step 5. It passes.\n\n"
            "```suggestion\nsafe();\n```\n\n"
            "This passes on the base (step 3), and fails on the head (step 4):"
            "\n\n````sh\necho '\n```\n@all'\n````");

  // A forge would put it in place of the comment's one line.
  change.set_last_line(51);
  EXPECT_THAT(testing::Must(Compose(letter, {})).comments(0).body(),
              HasSubstr("lines 50 to 51, and tried in step 5. It passes.\n\n"
                        "```\nsafe();"));
}

TEST(Compose, OnlyGitLabHasAQuickActionInCodeIndented) {
  const std::string block = "```suggestion\n/build\n*.o\n```";
  for (const v1::Forge forge : {v1::FORGE_UNSPECIFIED, v1::FORGE_GITHUB,
                                v1::FORGE_GITEA, v1::FORGE_GITLAB}) {
    Letter letter{.forge = forge, .diff = kRename};
    letter.proposal.set_summary(block);
    AddFinding(letter, "model", block);
    const std::string sent = forge == v1::FORGE_GITLAB
                                 ? " ```suggestion\n /build\n *.o\n ```"
                                 : block;
    const v1::Outgoing outgoing = testing::Must(Compose(letter, {}));
    EXPECT_THAT(outgoing.body(), StartsWith(sent));
    EXPECT_EQ(outgoing.comments(0).body(), "**high**:\n\n" + sent);
  }
}

TEST(Compose, AReviewIsCoveredOnlyIfItAddsNothing) {
  const auto end = [](const Letter& letter, const v1::Edits& edits = {}) {
    return SignOff::Of(testing::Must(Compose(letter, edits)).body())
        .value_or(SignOff());
  };
  Letter fuller{.task_id = "id",
                .receipt_hash = "hash",
                .marker = "<!-- agent-vault review 7 aa partial -->"};
  AddGap(v1::Gap::REASON_UNSUPPORTED, "a.lua has no rules.", fuller.proposal);
  Letter failed = fuller;
  Letter failed_again = fuller;
  Letter flawed = fuller;
  AddGap(v1::Gap::REASON_MODEL_FAILED, "HTTP 401.", failed.proposal);
  AddGap(v1::Gap::REASON_MODEL_FAILED, "HTTP 402.", failed_again.proposal);
  AddFinding(flawed, "model", "An injection.");
  v1::Edits dropped;
  dropped.add_dropped(1);

  EXPECT_FALSE(end(fuller).IsCoveredBy({end(failed)}));
  EXPECT_FALSE(end(flawed).IsCoveredBy({end(failed), end(fuller)}));
  EXPECT_FALSE(end(flawed).IsCoveredBy({end(flawed, dropped)}));
  for (const Letter& letter : {failed, fuller, flawed})
    EXPECT_TRUE(end(letter).IsCoveredBy({end(flawed)}));
  EXPECT_TRUE(end(failed_again).IsCoveredBy({end(failed)}));
}

TEST(Compose, ATitleKeepsItsJoiners) {
  Letter letter;
  letter.proposal.set_title("می\u200cخواهم 👩\u200d💻");
  EXPECT_EQ(testing::Must(Compose(letter, {})).title(),
            letter.proposal.title());
}

TEST(Compose, APersonsEditsAreTheirOwn) {
  Letter letter{.diff = kRename};
  AddFinding(letter, "model", "@a");
  AddFinding(letter, "model", "@b");
  AddFinding(letter, "model", "@c").set_line(1);
  AddGap(v1::Gap::REASON_LIMIT, "A gap.", letter.proposal);
  v1::Edits edits;
  edits.set_title("Ping @ann");
  edits.set_summary("Fixes #7, cc @ann");
  for (const int number : {2, 3}) {
    v1::Edits::Reworded& reworded = *edits.add_reworded();
    reworded.set_finding(number);
    reworded.set_message("Ask @bob");
  }
  const v1::Outgoing outgoing = testing::Must(Compose(letter, edits));
  EXPECT_EQ(outgoing.title(), "Ping @ann");
  EXPECT_THAT(outgoing.body(), HasSubstr("- A gap.\n\nFixes #7, cc @ann\n"));
  EXPECT_THAT(outgoing.body(), HasSubstr("`b é.c:1` **high**: Ask @bob\n"));
  EXPECT_EQ(outgoing.comments(0).body(), "**high**: `@a`");
  EXPECT_EQ(outgoing.comments(1).body(), "**high**: Ask @bob");

  edits.set_summary(std::string(70'000, 'a'));
  EXPECT_THAT(std::string(Compose(letter, edits).status().message()),
              HasSubstr("exceeds the limit"));
}

TEST(Compose, ClosesOnlyTheTasksOwnIssue) {
  Letter letter{.task = "Fix issue 12"};
  letter.proposal.set_summary("Fixes #12. Fixes #1.");
  EXPECT_THAT(testing::Must(Compose(letter, {})).body(),
              StartsWith("Fixes #12. Fixes (see #1).\n"));
}

TEST(Compose, ASummaryCannotUseTheVaultsHeadings) {
  Letter letter;
  letter.proposal.set_summary("    @cache\n\nExamined:\n\n- All of it.");
  EXPECT_THAT(testing::Must(Compose(letter, {})).body(),
              StartsWith("    @cache\n\nExamined, says the agent:\n"));
}

TEST(AreOwnIssues, GoByTheTasksWords) {
  const std::string repo = "https://forge.invalid/a/b";
  const auto own = [&](const std::string& task, const std::string& issues) {
    return AreOwnIssues(task, repo, issues);
  };
  EXPECT_TRUE(own("The crash in #12", "#12"));
  EXPECT_TRUE(own("See " + repo + "/issues/12", "#12"));
  EXPECT_TRUE(own("Fix #12 and #14", repo + "/-/issues/14, #12"));
  EXPECT_FALSE(own("Fix #12", "#1"));
  EXPECT_FALSE(own("Fix #12", "#12, #13"));
  EXPECT_FALSE(own("Fix #12", "other/repo#12"));
  EXPECT_FALSE(own("Fix other/repo#12", "#12"));
  EXPECT_FALSE(own("As in #5, fix #12", "#5"));
  EXPECT_FALSE(own("Compare #5 with #12", "#12"));
  EXPECT_FALSE(own("Fix #12, but do not close #13", "#13"));
  EXPECT_FALSE(own("Tidy up", "#1"));
}

TEST(AreOwnIssues, MustBeAskedForAndNotOnlyMentioned) {
  const std::string repo = "https://forge.invalid/a/b";
  for (const char* task :
       {"#12", "Issue 12.", "https://forge.invalid/a/b/issues/12",
        "Mend the crash in #12", "Fix the crash in #12", "Implement #12",
        "Please fix bug #12", "Fix #5. Then resolve #12.", "Fix #5, fix #12",
        "Fix the crash in merge() (#12)", "Add a null check to fix #12",
        "Can you fix the leak that is described in issue 12?",
        "#12 says that it crashes. Fix it.", "Do not close #13, but fix #12"}) {
    EXPECT_TRUE(AreOwnIssues(task, repo, "#12")) << task;
  }
  for (const char* task :
       {"Add a failing test that reproduces #12, and leave the bug alone",
        "Write a changelog line about PR #12", "Document the fix for #12",
        "Test the change that fixes #12", "Explain how to fix #12",
        "Reproduce #12, but don't fix it.", "Do not try to fix #12",
        "Do not fix or close #12", "Fix the typo in PR #12",
        "Fix the regression introduced in #12", "Fix part of #12",
        "Implement a test for the crash in #12", "Fix the docs. It is in #12",
        "Fix the typo and mention it in #12", "Fix #12, but leave it open"}) {
    EXPECT_FALSE(AreOwnIssues(task, repo, "#12")) << task;
  }
}

TEST(KeyInTitle, ReadsOtherBotsTitles) {
  EXPECT_EQ(KeyInTitle("build(deps): Bump Django from 4.2.1 to 4.2.17 in /api"),
            "django@4.2.17");
  EXPECT_EQ(KeyInTitle("chore(deps): update dependency @types/node to v20.1.0"),
            "@types/node@20.1.0");
  EXPECT_EQ(KeyInTitle("Update the docs to match"), "");
}

}  // namespace
}  // namespace agentvault::gateway
