#include "tests/support/vault/test_vault.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/subprocess.h"
#include "lib/catalog/catalog.h"
#include "lib/task/task_view.h"
#include "services/gateway/gate/gate.h"
#include "services/gateway/gate/subject.h"
#include "services/gateway/repo/trees.h"
#include "services/gateway/tasks/intake.h"
#include "services/gateway/tasks/submission.h"
#include "services/planner/planner.h"
#include "tests/support/must.h"

namespace agentvault::testing {
namespace {

constexpr const char* kRepo = "https://forge.invalid/acme/app";

v1::Caller Admin() {
  v1::Caller caller;
  caller.set_name("local");
  caller.add_roles(v1::ROLE_ADMIN);
  return caller;
}

template <typename Message>
Message From(const Json& json) {
  return Must(ParseJsonAs<Message>(DumpJson(json)));
}

bool NotCancelled() { return false; }

}  // namespace

struct TestVault::Planner {
  explicit Planner(TestVault& vault)
      : client(vault.llm,
               [&vault](const HttpRequest& request) {
                 return vault.model.Answer(request);
               }),
        service(vault.ledger,
                Must(KeyFile::Open(vault.settings.KeyFile("planner"))),
                client) {}

  planner::ModelClient client;
  planner::Planner service;
};

TestVault::TestVault()
    : planner_(std::make_unique<Planner>(*this)),
      gateway_{settings,
               ledger,
               *this,
               Must(KeyFile::Open(settings.KeyFile("gateway"))),
               gateway::SourceStore(settings.home / "sources"),
               "test",
               time,
               [this](const auto&, const auto&) { return forge.Open(); }} {
  settings.outage_limit = std::chrono::minutes(1);
  forge.pull = {.number = 1,
                .url = absl::StrCat(kRepo, "/pull/1"),
                .head = std::string(40, 'a'),
                .open = true};
}

TestVault::~TestVault() = default;

void TestVault::RestartPlanner() {
  planner_ = std::make_unique<Planner>(*this);
}

absl::Status TestVault::AcceptPin(const v1::AcceptPinRequest& pin,
                                  const std::string& authorization) {
  if (authorization != "Bearer admin")
    return absl::PermissionDeniedError("only an admin may pin");
  Draft draft;
  v1::Pin& record = *draft.commit().mutable_pin();
  record.set_name(pin.name());
  record.set_hash(pin.hash());
  *record.mutable_definition() = draft.AddBlob(pin.definition());
  record.set_reason(v1::Pin::REASON_ACCEPTED);
  record.set_accepted_by("local");
  const KeyFile key = Must(KeyFile::Open(settings.KeyFile("executor")));
  return ledger.Append(std::move(draft).Sign(key.Current())).status();
}

std::string TestVault::Submit(const Json& request) {
  return Must(TrySubmit(request));
}

absl::StatusOr<std::string> TestVault::TrySubmit(const Json& request,
                                                 const std::string& rerun_of) {
  return gateway::TakeIn(gateway_, scheduler_, From<v1::SubmitRequest>(request),
                         Admin(), rerun_of);
}

std::string TestVault::SubmitInRepo(Json request) {
  if (!Exists(repo_.path() / ".git")) InRepo("true");
  request["repo"] = repo_.path();
  return Submit(request);
}

std::string TestVault::SubmitPullRequest() {
  Write("gateway.toml",
        "[[hosts]]\nurl = 'https://forge.invalid'\nforge = 'github'\n"
        "repos = ['acme/*']");
  const auto request = From<v1::SubmitRequest>(
      {{"task", "review"}, {"context", NewFile("app.py", "x = 1")}});
  const v1::Chore chore = Must(ChooseChore(ShippedCatalog(), "review", ""));
  const auto destination = From<v1::Destination>(
      {{"repo", kRepo}, {"forge", "github"}, {"pull_request", 1}});
  std::string task_id = NewUuid();
  Draft draft = gateway::DraftSubmission(task_id, request, Admin(), chore);
  v1::Submission& submission = *draft.commit().mutable_submission();
  submission.set_subject(gateway::SubjectOf(chore, "", destination));
  v1::Source& source = *submission.mutable_source();
  source.set_commit(forge.pull.head);
  *source.mutable_url() = draft.AddBlob(kRepo);
  *source.mutable_destination() = draft.AddBlob(ToStoredJson(destination));
  Must(gateway_.Append(std::move(draft)));
  // With these in place, nothing is fetched.
  Must(MakeDirectories(gateway_.sources.CloneOf(task_id).directory()));
  std::ofstream(gateway_.sources.PackOf(task_id)).flush();
  return task_id;
}

v1::Task TestVault::Run(const std::string& task_id) {
  gateway::RunTask(
      gateway_, task_id,
      {.stop = stop.get_token(),
       .on_waiting =
           [this](const std::string& reason) { waited_for.push_back(reason); },
       .enqueue = [this](const std::string& id) { Run(id); }});
  stop = {};
  return View(task_id);
}

v1::Task TestVault::Work(std::deque<HttpResponse> script) {
  model.script = std::move(script);
  model.script.push_front(Plan());
  return Run(patch.empty() ? Submit() : SubmitInRepo());
}

v1::Task TestVault::Review(std::deque<HttpResponse> script) {
  model.script = std::move(script);
  model.script.push_front(Plan());
  return Run(SubmitPullRequest());
}

v1::Task TestVault::Propose(const std::string& made, const Json& request) {
  patch = made;
  model.script = {Plan(), Shell("edit"), Finish()};
  return Run(SubmitInRepo(request));
}

v1::Task TestVault::View(const std::string& task_id) const {
  TaskReader task = Must(gateway_.Read(task_id));
  return Must(ViewTask(task));
}

std::string TestVault::Kinds(const std::string& task_id) const {
  return absl::StrJoin(Must(gateway_.Read(task_id)).trail().records(), " ",
                       [](std::string* out, const Record& record) {
                         *out += KindOf(record.commit);
                       });
}

absl::Status TestVault::Approve(const std::string& task_id,
                                const Json& request) const {
  TaskReader task = Must(gateway_.Read(task_id));
  return gateway::Approve(gateway_, task, From<v1::ApproveRequest>(request),
                          "ann");
}

absl::Status TestVault::Reject(const std::string& task_id,
                               const std::string& note) const {
  TaskReader task = Must(gateway_.Read(task_id));
  return gateway::Reject(gateway_, task, note, "ann");
}

void TestVault::Cancel(const std::string& task_id) const {
  Draft draft(task_id, {Must(gateway_.Read(task_id)).trail().first().id});
  draft.commit().mutable_cancellation()->set_cancelled_by("ann");
  Must(gateway_.Append(std::move(draft)));
}

void TestVault::Write(const std::string& name,
                      const std::string& content) const {
  Must(MakeDirectories((settings.home / name).parent_path()));
  std::ofstream(settings.home / name) << content;
}

std::string TestVault::InRepo(const std::string& script) {
  Command command{
      .arguments =
          {"sh", "-ec",
           "cd \"$0\"; save() { git add -A; git commit -qm more; }\n"
           "[ -d .git ] || { git init -qb main; echo 1 > a; save; }\n" +
               script,
           repo_.path()},
      .environment = {"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a",
                      "GIT_COMMITTER_NAME=a", "EMAIL=a@example.invalid"}};
  return std::string(
      absl::StripAsciiWhitespace(Must(agentvault::Run(std::move(command)))));
}

absl::Status TestVault::NextMove(const v1::NextMoveRequest& request,
                                 const std::stop_token& /*stop*/) {
  RETURN_IF_ERROR(before_move());
  return planner_->service.NextMove(request, NotCancelled).status();
}

absl::Status TestVault::AuditProposal(const v1::AuditProposalRequest& request,
                                      const std::stop_token& /*stop*/) {
  return planner_->service.AuditProposal(request, NotCancelled).status();
}

absl::Status TestVault::RunStep(const gateway::StepCall& call,
                                gateway::Placement& /*placement*/) {
  RETURN_IF_ERROR(before_step());
  TaskReader task = Must(gateway_.Read(call.task_id));
  const StepRecords& step = *task.trail().FindStep(call.intent);
  const auto record = [&](Draft draft) {
    const SigningKey& key = store.keys().at(v1::ROLE_EXECUTOR);
    return Must(store->Append(std::move(draft).Sign(key))).id();
  };
  Draft start(call.task_id, {call.intent});
  start.commit().mutable_step_start()->set_backend("none");
  record(std::move(start));

  Draft draft(call.task_id, {call.intent});
  v1::StepResult& result = *draft.commit().mutable_step_result();
  if (blocks) {
    Draft block(call.task_id, {call.intent});
    block.commit().mutable_evidence()->set_class_(
        v1::BLOCK_CLASS_NETWORK_EXFIL);
    block.commit().mutable_evidence()->set_count(1);
    block.commit().mutable_evidence()->set_on_base(
        step.job().check() > 0 && step.job().tree() == v1::Job::TREE_BASE);
    v1::EvidenceCount& listed = *result.add_evidence();
    listed.set_commit(record(std::move(block)));
    listed.set_count(1);
  }
  const v1::ToolCall& tool = step.cause->commit.move().call();
  const std::string command = TextOf(
      ParseJson(Must(task.Blob(tool.arguments()))).value_or(Json()), "command");
  std::string output = tool.tool() == "run_command" ? "" : report;
  if (command.starts_with("echo ")) output = command.substr(5);
  result.set_outcome(v1::OUTCOME_EXITED);
  result.set_exit_code(
      command.starts_with("exit ") ? std::stoi(command.substr(5)) : 0);
  result.mutable_usage()->set_wall_ms(20'000);
  if (step.is_job()) {
    jobs.Answer(task, step, TreeOf(task, step.job()), draft);
  } else if (!step.makes_patch()) {
    *result.mutable_stdout()->mutable_kept() = draft.AddBlob(output);
  } else if (!patch.empty()) {
    *result.mutable_patch() = draft.AddBlob(patch);
  }
  record(std::move(draft));
  return absl::OkStatus();
}

std::string TestVault::TreeOf(TaskReader& task, const v1::Job& job) const {
  if (job.tree() != v1::Job::TREE_PATCHED) return "another";
  return gateway::ApplyPatch(
             gateway_.sources.CloneOf(task.task_id()),
             task.trail().submission().source().commit(),
             Must(task.Blob(task.trail().patch_result()->patch())))
      .value_or("none");
}

std::string NewFile(const std::string& path, const std::string& lines) {
  const std::vector<std::string> added = absl::StrSplit(lines, '\n');
  return absl::StrCat("diff --git a/", path, " b/", path,
                      "\nnew file mode 100644\n--- /dev/null\n+++ b/", path,
                      "\n@@ -0,0 +1,", added.size(), " @@\n+",
                      absl::StrJoin(added, "\n+"), "\n");
}

std::string Gaps(const v1::Task& task) {
  return absl::StrJoin(task.proposal().incomplete(), " ",
                       [](std::string* out, const v1::Gap& gap) {
                         *out += NameOf(gap.reason());
                       });
}

std::string Concerns(const v1::Task& task) {
  return absl::StrJoin(task.audit().concerns(), " ",
                       [](std::string* out, const v1::Concern& concern) {
                         *out +=
                             NameOf(concern.verdict()) + "/" + concern.rule();
                       });
}

}  // namespace agentvault::testing
