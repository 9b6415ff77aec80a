#include "lib/audit/signed_checks.h"

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/proto_json.h"
#include "lib/task/checks.h"
#include "tests/support/must.h"
#include "tests/support/test_ledger.h"
#include "tests/unit/cli/run_cli.h"

namespace agentvault::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kFailingReport = R"({"failed":["test_sum"]})";
constexpr const char* kPassingReport = R"({"passed":["test_sum"]})";

// A proposal whose one check fails on the base.
class CheckedTask {
 public:
  using Edit = std::function<void(v1::Check&)>;

  // The gateway makes that edit to its copy of the results.
  CheckedTask(const TestLedger& ledger, bool is_mended, const Edit& edit)
      : task_(ledger.keys(), "fix it", "",
              Must(ParseJsonAs<v1::Setup>(R"({"checks": "first"})"))) {
    const std::string submission = task_.trail().first().id;
    Job(submission, R"({"kind": "plan", "tree": "base"})",
        R"({"checks": [{"name": "test"}]})",
        R"({"checks":[{"name":"test","command":"make check"}]})");
    Check(submission, "base", false);

    Draft move = task_.Next({task_.trail().cause().id});
    move.commit().mutable_move()->set_mode(v1::MODE_MOCK);
    *move.commit().mutable_move()->mutable_finish() = move.AddBlob("{}");
    const std::string finish = task_.Add(std::move(move), v1::ROLE_PLANNER);
    Draft made = Begin(finish, "");
    *made.commit().mutable_step_result()->mutable_patch() =
        made.AddBlob("diff");
    Check(task_.Add(std::move(made), v1::ROLE_EXECUTOR), "patched", is_mended);
    Propose(edit);
    ledger.Append(task_.appends());
  }

  const std::string& id() const { return task_.task_id(); }

 private:
  // Starts a step, and drafts its result.
  Draft Begin(const std::string& cause, const std::string& job) {
    Draft intent = task_.Next({task_.trail().head().id, cause});
    v1::StepIntent& body = *intent.commit().mutable_step_intent();
    body.set_number(task_.trail().steps().size() + 1);
    if (!job.empty()) *body.mutable_job() = Must(ParseJsonAs<v1::Job>(job));
    Draft result = task_.Next({task_.Add(std::move(intent), v1::ROLE_GATEWAY)});
    task_.Start();
    result.commit().mutable_step_result()->set_outcome(v1::OUTCOME_EXITED);
    result.commit().mutable_step_result()->set_exit_code(0);
    return result;
  }

  void Job(const std::string& cause, const std::string& job,
           const std::string& result, const std::string& report) {
    Draft draft = Begin(cause, job);
    v1::StepResult& body = *draft.commit().mutable_step_result();
    *body.mutable_job() = Must(ParseJsonAs<v1::JobResult>(result));
    *body.mutable_job()->mutable_report() = draft.AddBlob(report);
    *body.mutable_stderr()->mutable_kept() = draft.AddBlob("its private log");
    reports_[body.job().report().hash()] = report;
    task_.Add(std::move(draft), v1::ROLE_EXECUTOR);
  }

  void Check(const std::string& cause, const std::string& tree, bool passes) {
    const char* status = passes ? "passed" : "failed";
    Job(cause, DumpJson({{"kind", "check"}, {"tree", tree}, {"check", 1}}),
        DumpJson({{"status", status},
                  {"tests", {{status, 1}}},
                  {"tree", tree + "-tree"}}),
        passes ? kPassingReport : kFailingReport);
  }

  void Propose(const Edit& edit) {
    const Trail& trail = task_.trail();
    const Record& finish = *trail.pending_move();
    Draft audit = task_.Next({trail.cause().id});
    audit.commit().mutable_audit()->set_verdict(v1::Audit::VERDICT_NO_CONCERNS);
    *audit.commit().mutable_audit()->mutable_report() = audit.AddBlob("{}");
    task_.Add(std::move(audit), v1::ROLE_PLANNER);

    v1::CheckResults copy =
        Must(ReadChecks(trail, [this](const v1::BlobRef& blob) {
          return std::optional(reports_.at(blob.hash()));
        }));
    edit(*copy.mutable_checks(0));
    Draft draft = task_.Next({trail.head().id, finish.id, trail.audit()->id});
    v1::ProposalRecord& proposal = *draft.commit().mutable_proposal();
    *proposal.mutable_content() = finish.commit.move().finish();
    *proposal.mutable_patch() = trail.patch_result()->patch();
    *proposal.mutable_checks() = draft.AddBlob(ToStoredJson(copy));
    proposal.mutable_change()->set_tree("patched-tree");
    proposal.mutable_change()->set_checks(trail.ChecksDigest());
    task_.Add(std::move(draft), v1::ROLE_GATEWAY);
  }

  TaskWriter task_;
  std::map<std::string, std::string> reports_;
};

class ReceiptsOfChecks : public ::testing::Test {
 protected:
  std::string Add(
      bool is_mended, const CheckedTask::Edit& edit = [](v1::Check&) {}) {
    return CheckedTask(ledger, is_mended, edit).id();
  }

  std::string Export(const std::string& task_id,
                     v1::Content content = v1::CONTENT_PROPOSAL) const {
    v1::ExportRequest request;
    request.set_task_id(task_id);
    request.set_content(content);
    return ledger.Export(request);
  }

  std::string Verified(const std::string& receipt, int code = 0,
                       std::vector<std::string> arguments = {}) const {
    arguments.insert(arguments.end(),
                     {"verify", "--bundle", scratch.Write("receipt", receipt),
                      "--key", ledger.settings().RootKeyFile()});
    return RunCli(scratch.path() / "home", arguments, code);
  }

  Scratch scratch;
  TestLedger ledger;
};

TEST_F(ReceiptsOfChecks, ShowANamedTestGoingFromFailedToPassed) {
  const std::string receipt = Export(Add(true));
  EXPECT_THAT(Verified(receipt), HasSubstr(R"(
Checks, as the executor signed them:
  ✓ test: failed on the base (1 failed), passed with the patch (1 passed)
      $ make check
  Went from failed to passed (1):
      test_sum
  Patched tree: patched-tree, the tree of the proposal
  Environment: the sandbox image alone
Proved: )"));
  EXPECT_THAT(receipt, Not(HasSubstr(absl::Base64Escape("its private log"))));

  const Json json = Must(ParseJson(Verified(receipt, 0, {"--json"})));
  EXPECT_EQ(json["checks"][0]["fixed"], Json::array({"test_sum"}));
  EXPECT_EQ(json["proofs"][0]["proof"]["proved"], true);
}

TEST_F(ReceiptsOfChecks, WithoutContentShowResultsButNoNameAndNoProof) {
  const std::string task_id = Add(true);
  const std::string text = Verified(Export(task_id, v1::CONTENT_NONE));
  EXPECT_THAT(text, HasSubstr("passed with the patch (1 passed)"));
  EXPECT_THAT(text, HasSubstr("does not show that the same tests ran"));
  EXPECT_THAT(text, Not(HasSubstr("Proved")));

  // A server's verdict goes to callers who may not read blobs.
  VerifyOptions options = ledger.Options();
  options.task_id = task_id;
  const v1::Verdict verdict = Must(Verify(*ledger, options));
  EXPECT_EQ(verdict.checks(0).patched(), v1::CHECK_STATUS_PASSED);
  EXPECT_THAT(ToStoredJson(verdict), Not(HasSubstr("test_sum")));
}

TEST_F(ReceiptsOfChecks, APeriodsShowsEachTask) {
  const std::string mended = Add(true);
  const std::string broken = Add(false);
  ledger.AddTask();
  const Json json = Must(ParseJson(Verified(Export(""), 0, {"--json"})));
  std::map<std::string, bool> proved;
  for (const Json& task : json["proofs"])
    proved[TextOf(task, "task_id")] = task["proof"]["proved"];
  EXPECT_EQ(proved, (decltype(proved){{mended, true}, {broken, false}}));
}

TEST_F(ReceiptsOfChecks, ATamperedResultOrReportFails) {
  const std::string receipt = Export(Add(false));
  const auto with = [&](const std::string& from, const std::string& to) {
    return Verified(absl::StrReplaceAll(receipt, {{from, to}}), 1);
  };
  EXPECT_THAT(with(R"(status\":\"failed)", R"(status\":\"passed)"),
              HasSubstr("failed: edited at position"));
  const std::string text = with(absl::Base64Escape(kFailingReport),
                                absl::Base64Escape(kPassingReport));
  EXPECT_THAT(text, HasSubstr("failed: edited blob at position"));
  EXPECT_THAT(text, Not(HasSubstr("Checks")));
}

TEST_F(ReceiptsOfChecks, AGatewayThatMisstatesARunFails) {
  for (const CheckedTask::Edit& lie : std::vector<CheckedTask::Edit>{
           [](v1::Check& check) { check.set_patched(v1::CHECK_STATUS_PASSED); },
           [](v1::Check& check) { check.clear_patched_tests(); },
           [](v1::Check& check) { check.set_tree("another"); },
           [](v1::Check& check) { check.set_name("another"); }}) {
    EXPECT_THAT(Verified(Export(Add(false, lie)), 1),
                HasSubstr("those that the executor signed"));
  }
}

TEST_F(ReceiptsOfChecks, TheGatewaysReadingOfTheRunsIsNeverShown) {
  const std::string text = Verified(Export(
      Add(true, [](v1::Check& check) { check.add_fixed("test_invented"); })));
  EXPECT_THAT(text, Not(HasSubstr("test_invented")));
  EXPECT_THAT(text, HasSubstr("Warning: the gateway's copy"));
}

}  // namespace
}  // namespace agentvault::testing
