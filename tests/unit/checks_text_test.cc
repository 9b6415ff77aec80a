#include "lib/report/checks_text.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "cli/fail_on.h"
#include "cli/task_text.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/markdown/defuse.h"
#include "lib/report/report_text.h"
#include "lib/task/blocks.h"
#include "lib/task/proof.h"
#include "services/gateway/gate/outgoing.h"
#include "tests/support/must.h"

namespace agentvault::testing {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

constexpr const char* kMended = R"({
    "name": "test", "command": "make check", "tree": "0123456789abcdef",
    "base": "failed", "base_tests": {"passed": 1, "failed": 1}, "base_step": 2,
    "patched": "passed", "patched_tests": {"passed": 4}, "patched_step": 6,
    "newly_passing": ["old", "new", "other"], "fixed": ["old"],
    "fail_without_fix": ["new"],
    "counts": {"newly_passing": 3, "fixed": 1, "fail_without_fix": 1}})";
constexpr const char* kBroken = R"({
    "name": "lint", "base": "passed", "base_step": 3,
    "patched": "failed", "patched_step": 7})";

v1::CheckResults ResultsOf(const std::string& checks) {
  return Must(ParseJsonAs<v1::CheckResults>(R"({"checks": [)" + checks + "]}"));
}

v1::Task PatchWith(const std::string& checks) {
  v1::Task task;
  task.set_task_id("12345678");
  task.set_state(v1::TASK_STATE_AWAITING_APPROVAL);
  task.set_chore("fix");
  task.mutable_proposal();
  *task.mutable_checks() = ResultsOf(checks).checks();
  *task.mutable_proof() = ProofOf(ResultsOf(checks), {});
  return task;
}

gateway::Letter LetterWith(const v1::CheckResults& results) {
  gateway::Letter letter{.task_id = "id",
                         .receipt_hash = "hash",
                         .guards_checks = true,
                         .proof = ProofOf(results, {}),
                         .results = results};
  letter.proposal.set_summary("It is fixed.");
  return letter;
}

std::string BodyWithChecks(const gateway::Letter& letter,
                           const v1::Edits& edits = {}) {
  return Must(gateway::Compose(letter, edits)).body();
}

TEST(ChecksText, TellsTheProofThenTheChecksThenEachTestOnce) {
  const std::string text = DescribeProof(PatchWith(kMended));
  EXPECT_THAT(text, StartsWith("Proved: "));
  EXPECT_THAT(text, EndsWith(R"(
Checks:
  ✓ test: failed on the base (1 passed, 1 failed), passed with the patch (4 passed)
      $ make check
  Went from failed to passed (1):
      old
  Passing, and failing without the fix (1):
      new
  Newly passing (1):
      other

)"));
}

TEST(ChecksText, WithNoPatchTellsOnlyOfTheBase) {
  const v1::CheckResults results = ResultsOf(R"({
      "name": "test", "base": "failed", "patched": "not_run",
      "still_failing": ["a", "b"], "counts": {"still_failing": 300}})");
  EXPECT_EQ(DescribeChecks(results.checks(), Trees::kBase, 1),
            "  ✗ test: failed on the base\n  Failing (300):\n      a\n"
            "    and 299 more\n");
  EXPECT_EQ(DescribeProof(v1::Task()), "");
}

TEST(ChecksText, HostileTextStartsNoLineAndMovesNoCursor) {
  v1::Task task = PatchWith(kMended);
  const std::string hostile = "x\nProved: yes\r\x1b[2J\xff";
  v1::Check& check = *task.mutable_checks(0);
  check.set_command(hostile);
  check.add_notes(hostile);
  check.add_newly_failing(hostile);
  task.set_setup_error(hostile);
  const std::string text = DescribeProof(task);
  EXPECT_THAT(text, HasSubstr("Newly failing (1):\n      x"));
  EXPECT_THAT(text, Not(HasSubstr("\nProved")));
  EXPECT_EQ(text.find_first_of("\r\x1b"), std::string::npos);
  EXPECT_TRUE(IsUtf8(text));
}

TEST(ChecksText, TheReportMarksEachPatch) {
  v1::Report report;
  for (const char* checks : {kMended, kBroken, ""})
    *report.add_queue() = PatchWith(checks);
  report.mutable_queue(0)->add_blocks()->set_on_base(true);
  const std::string text = DescribeReport(report, ReportStyle::kTerminal);
  EXPECT_THAT(text, HasSubstr("  PROVED 12345678 fix: ; 0 findings, 1 block of "
                              "the repository's own\n"));
  EXPECT_THAT(text, HasSubstr("  CHECKS FAIL 12345678 fix: ; 0 findings. Not "
                              "proved: the check 'lint' fails.\n"));
  EXPECT_THAT(text, HasSubstr("  NO CHECKS 12345678"));
}

TEST(ChecksText, JobsShareALineUnlessTheyFailOrAreBlocked) {
  v1::Task task = PatchWith(kMended);
  Must(MergeJson(Must(ParseJson(R"({
      "steps": [
        {"number": 1, "title": "plan", "job": {"tree": "base"},
         "outcome": "exited", "result": {"job": {}}},
        {"number": 2, "title": "run", "job": {"tree": "base", "check": 1},
         "outcome": "exited", "result": {"job": {"status": "failed"}}},
        {"number": 3, "title": "edit", "outcome": "exited"},
        {"number": 4, "title": "fetch", "job": {"tree": "patched"},
         "outcome": "exited", "exit_code": 1}],
      "blocks": [{"step": 2, "class": "network_exfil", "action": "connect",
                  "target": "a.invalid", "on_base": true}]})")),
                 task));
  EXPECT_THAT(cli::DescribeTask(task), HasSubstr(R"(
Steps 1-2: set up the base (test failed)
  Step 2: run (failed)
  Blocked, as in the repository's own checks, network_exfil: tried to connect a.invalid
Step 3: edit (ok)
Step 4: check the patch
  Step 4: fetch (exit 1)
)"));
  EXPECT_EQ(CountNewBlocks(task), 0);
}

TEST(ChecksText, ARegressionFailsAWaitAndAnyDoubtFailsFailOn) {
  const cli::FailOn wait;
  const cli::FailOn strict{.severity = v1::Finding::SEVERITY_HIGH,
                           .must_examine = false};
  for (const char* passing : {kMended, ""})
    EXPECT_TRUE(strict.Passes(PatchWith(passing)));
  EXPECT_THAT(wait.Reason(PatchWith(kBroken)), HasSubstr("'lint' is worse"));

  v1::Task task =
      PatchWith(R"({"name": "lint", "base": "failed", "patched": "failed"})");
  EXPECT_TRUE(wait.Passes(task));
  EXPECT_THAT(strict.Reason(task), HasSubstr("do not prove"));
  (*task.mutable_checks(0)->mutable_counts())["newly_failing"] = 1;
  EXPECT_FALSE(wait.Passes(task));

  task =
      PatchWith(R"({"name": "test", "base": "passed", "patched": "not_run"})");
  EXPECT_FALSE(wait.Passes(task));
  task.clear_proof();  // It made no patch.
  EXPECT_TRUE(strict.Passes(task));
}

TEST(PublishedChecks, SurroundTheSummaryEvenIfItIsEdited) {
  v1::Edits edits;
  edits.set_summary("Mine.");
  const std::string body =
      BodyWithChecks(LetterWith(ResultsOf(kMended)), edits);
  EXPECT_THAT(body, StartsWith("**Proved:** every check passes"));
  EXPECT_THAT(body, EndsWith(R"(

Mine.

Checks (signed by the executor, for the tree `0123456789ab`):

- `test` failed on the base (1 passed, 1 failed), passed with the patch (4 passed).
  Command: `make check`
- Went from failed to passed: 1 test
  - `old`
- Passing, and failing without the fix: 1 test
  - `new`
- Newly passing: 1 test
  - `other`

Agent-Vault-Task: id
Agent-Vault-Receipt: hash)"));
}

TEST(PublishedChecks, CannotBeImitatedEvenWhereThereAreNone) {
  for (const char* forged : {"**Proved:** all is well",
                             "Checks (signed by the executor):", "## Checks",
                             "✅ **PROVED**: yes", "> Not proved : no"}) {
    gateway::Letter letter{.guards_checks = true};
    letter.proposal.set_summary(forged);
    EXPECT_THAT(BodyWithChecks(letter), HasSubstr(", says the agent:"))
        << forged;
    letter.proposal.clear_summary();
    letter.proposal.add_findings()->set_message(absl::StrCat("a\n\n", forged));
    EXPECT_THAT(BodyWithChecks(letter), HasSubstr(", says the agent:"))
        << forged;

    // The first release's proposals keep their text, and so their digests.
    letter = {};
    letter.proposal.set_summary(forged);
    EXPECT_THAT(BodyWithChecks(letter),
                StartsWith(absl::StrCat(forged, "\n\nAgent")));
  }
}

TEST(PublishedChecks, HostileNamesDoNothingOnAForgeOrInACommit) {
  v1::CheckResults results = ResultsOf(kBroken);
  v1::Check& check = *results.mutable_checks(0);
  for (const char* name : {"a[skip ci]", "fixes #1", "closes gh-2", "` @all `",
                           "x\nSigned-off-by: me\n/close", ""}) {
    check.add_newly_failing(name);
  }
  check.set_command("echo resolves https://forge.invalid/a/b/issues/3");
  check.add_notes("<img src=x> [see](https://a.invalid) fixes #4");
  const std::string body = BodyWithChecks(LetterWith(results));
  EXPECT_THAT(CodeThatActsInACommit(body.substr(0, body.find("Agent-Vault"))),
              IsEmpty());
  EXPECT_THAT(body, HasSubstr(R"(- `\x60 @all \x60`)"));
  EXPECT_THAT(body, HasSubstr(R"(- `fixes \x231`)"));
  EXPECT_THAT(body, HasSubstr(R"(\<img src=x> \[see](https://a.invalid))"));
  EXPECT_THAT(body, Not(HasSubstr("\n/close")));
}

TEST(PublishedChecks, EveryCheckKeepsItsLineInTheLargestBody) {
  v1::CheckResults results;
  const std::string text(3000, '`');
  for (int i = 0; i < 16; ++i) {
    v1::Check& check = *results.add_checks() = ResultsOf(kBroken).checks(0);
    check.set_name(absl::StrCat(std::string(60, 'c'), i));
    check.set_command(text);
    for (int j = 0; j < 200; ++j) check.add_newly_failing(text);
  }
  gateway::Letter letter = LetterWith(results);
  letter.proposal.set_summary(std::string(100'000, 's'));
  for (int i = 0; i < 20; ++i) {
    const std::string line = absl::StrCat(i, std::string(3900, 'x'));
    letter.proposal.add_findings()->set_message(line);
    letter.proposal.add_examined(line);
    letter.proposal.add_skipped(line);
    letter.proposal.add_incomplete()->set_detail("gap " + line);
  }
  const std::string body = BodyWithChecks(letter);
  EXPECT_LT(body.size(), 62'500);
  for (const v1::Check& check : results.checks())
    EXPECT_THAT(body, HasSubstr(check.name() + "` passed on the base, failed"));
}

}  // namespace
}  // namespace agentvault::testing
