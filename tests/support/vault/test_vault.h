#ifndef TESTS_SUPPORT_VAULT_TEST_VAULT_H_
#define TESTS_SUPPORT_VAULT_TEST_VAULT_H_

#include <deque>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "agentvault/v1/gateway.pb.h"
#include "services/gateway/gateway.h"
#include "services/gateway/tasks/scheduler.h"
#include "tests/support/scratch.h"
#include "tests/support/test_ledger.h"
#include "tests/support/vault/fake_jobs.h"
#include "tests/support/vault/fakes.h"

namespace agentvault::testing {

// The real gateway, planner and ledger on the calling thread, with the fakes of
// fakes.h and an executor that runs nothing. The command "exit N" exits with N,
// "echo X" prints X, and every other step succeeds.
class TestVault : private gateway::Peers {
 public:
  TestVault();
  ~TestVault() override;

  // Each returns the new task's id. `request` is a SubmitRequest as JSON.
  std::string Submit(const Json& request = {{"task", "tidy up"}});
  absl::StatusOr<std::string> TrySubmit(const Json& request,
                                        const std::string& rerun_of = "");
  std::string SubmitInRepo(Json request = {{"task", "tidy up"}});
  // A review of the fake forge's pull request, which needs no Git.
  std::string SubmitPullRequest();

  // As a worker does: until the task is at rest, or `stop` is requested.
  v1::Task Run(const std::string& task_id);
  // Submits a task and runs it with this script, after the model's plan.
  v1::Task Work(std::deque<HttpResponse> script);
  v1::Task Review(std::deque<HttpResponse> script);
  // A task in the repository whose one command makes this patch.
  v1::Task Propose(const std::string& made,
                   const Json& request = {{"task", "tidy up"}});

  v1::Task View(const std::string& task_id) const;
  // Such as "submission claim seal".
  std::string Kinds(const std::string& task_id) const;
  // `request` is an ApproveRequest as JSON. These only record the decision.
  absl::Status Approve(const std::string& task_id,
                       const Json& request = Json::object()) const;
  absl::Status Reject(const std::string& task_id,
                      const std::string& note = "") const;
  void Cancel(const std::string& task_id) const;

  // The planner forgets all that it has read, and takes up any change to `llm`.
  void RestartPlanner();

  // Writes a file of AGENT_VAULT_HOME.
  void Write(const std::string& name, const std::string& content) const;
  // Runs a script in the repository, which is made on first use with the file
  // "a", and returns its output.
  std::string InRepo(const std::string& script);

  const gateway::Gateway& gateway() const { return gateway_; }
  gateway::Scheduler& scheduler() { return scheduler_; }

  TestLedger store;
  LocalLedger ledger{*store};
  Settings settings = store.settings();
  FakeTime time;
  LlmSettings llm = {.url = "https://model.invalid/v1",
                     .model = "scripted",
                     .key = "key-that-must-stay-in-the-planner",
                     .context_tokens = 16000,
                     .prices = LlmPrices{10, 1, 12.5, 100}};
  ScriptedModel model;
  FakeForge forge;
  // A task has jobs once gateway.toml has a `test` for its repository.
  FakeJobs jobs;

  // What the step that makes the patch gives, and what a reporting tool prints.
  std::string patch;
  std::string report = R"({"summary": "Scanned.", "examined": ["All."]})";
  // Each step records one block, which is `on_base` in a check of the base.
  bool blocks = false;
  // If it fails, the executor answers with that, and records nothing.
  std::function<absl::Status()> before_step = absl::OkStatus;
  // The same for the planner.
  std::function<absl::Status()> before_move = absl::OkStatus;

  std::stop_source stop;
  // What tasks said that they were waiting for.
  std::vector<std::string> waited_for;

 private:
  struct Planner;

  absl::Status NextMove(const v1::NextMoveRequest& request,
                        const std::stop_token& stop) override;
  absl::Status AuditProposal(const v1::AuditProposalRequest& request,
                             const std::stop_token& stop) override;
  absl::Status RunStep(const gateway::StepCall& call,
                       gateway::Placement& placement) override;
  absl::Status CheckTask(const v1::CheckTaskRequest&) override { return {}; }
  absl::Status CheckAgent(const v1::CheckAgentRequest&) override { return {}; }
  absl::Status AcceptPin(const v1::AcceptPinRequest& pin,
                         const std::string& authorization) override;
  void ReleaseTask(const std::string&, const gateway::Placement&) override {}
  void ReportMetrics() override {}

  std::string TreeOf(TaskReader& task, const v1::Job& job) const;

  const Scratch repo_;
  std::unique_ptr<Planner> planner_;
  const gateway::Gateway gateway_;
  gateway::Scheduler scheduler_{gateway_, 1000};
};

// A patch that adds a file with these lines.
std::string NewFile(const std::string& path, const std::string& lines);

// Such as "stopped budget", or "hold/secret warn/model".
std::string Gaps(const v1::Task& task);
std::string Concerns(const v1::Task& task);

}  // namespace agentvault::testing

#endif  // TESTS_SUPPORT_VAULT_TEST_VAULT_H_
