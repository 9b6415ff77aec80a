#include "tests/support/task_writer.h"

#include <string>
#include <utility>
#include <vector>

#include "lib/access/bootstrap.h"
#include "lib/base/json.h"
#include "lib/base/proto_json.h"
#include "lib/base/time.h"
#include "lib/config/settings.h"
#include "lib/crypto/crypto.h"
#include "lib/record/commit.h"
#include "lib/task/trail.h"
#include "tests/support/must.h"

namespace agentvault::testing {

RoleKeys LoadKeys(const Settings& settings) {
  RoleKeys keys = {
      {v1::ROLE_ROOT, Must(SigningKey::Load(settings.KeyFile("root")))}};
  for (const v1::Role role : kKeyRoles) {
    keys.emplace(role, Must(SigningKey::Load(settings.KeyFile(NameOf(role)))));
  }
  return keys;
}

TaskWriter::TaskWriter(const RoleKeys& keys, const std::string& text,
                       std::string time, const std::optional<v1::Setup>& setup)
    : keys_(keys), time_(std::move(time)) {
  Draft draft = Next({});
  v1::Submission& submission = *draft.commit().mutable_submission();
  submission.set_submitter("local");
  submission.set_chore_name("review");
  if (setup) *submission.mutable_source()->mutable_setup() = *setup;
  *submission.mutable_task() = draft.AddBlob(text);
  *submission.mutable_chore() = draft.AddBlob(R"({"name":"review"})");

  Draft claim = Next({Add(std::move(draft), v1::ROLE_GATEWAY)});
  claim.commit().mutable_claim();
  Add(std::move(claim), v1::ROLE_GATEWAY);
}

Draft TaskWriter::Next(const std::vector<std::string>& parents) const {
  Draft draft(task_id_, parents);
  draft.commit().set_time(time_);
  return draft;
}

std::string TaskWriter::Add(Draft draft, v1::Role signer) {
  appends_.push_back(std::move(draft).Sign(keys_.at(signer)));
  Must(trail_.Add(
      Must(DecodeCommit(appends_.back().commit(), appends_.size()))));
  return trail_.records().back().id;
}

std::string TaskWriter::AskModel() {
  Draft draft = Next({trail_.cause().id});
  *draft.commit().mutable_model_request()->add_messages() =
      draft.AddBlob(R"({"role":"user"})");
  return Add(std::move(draft), v1::ROLE_PLANNER);
}

std::string TaskWriter::Intend(const std::string& command) {
  Draft move = Next({trail_.cause().id});
  move.commit().mutable_move()->set_mode(v1::MODE_MOCK);
  v1::ToolCall& call = *move.commit().mutable_move()->mutable_call();
  call.set_tool("run_command");
  *call.mutable_arguments() = move.AddBlob(DumpJson({{"command", command}}));
  *call.mutable_title() = move.AddBlob("run a command");

  const std::string cause = Add(std::move(move), v1::ROLE_PLANNER);
  Draft intent = Next({trail_.head().id, cause});
  intent.commit().mutable_step_intent()->set_number(trail_.steps().size() + 1);
  return Add(std::move(intent), v1::ROLE_GATEWAY);
}

std::string TaskWriter::Start() {
  Draft draft = Next({trail_.steps().back().intent->id});
  v1::StepStart& start = *draft.commit().mutable_step_start();
  start.set_backend("docker");
  start.set_image_digest(HashId({"image"}));
  start.set_policy_hash(HashId({"policy"}));
  start.set_self_test(HashId({"self-test"}));
  start.set_profile("default");
  start.add_soft("disk");
  v1::Limits& limits = *start.mutable_limits();
  limits.set_memory_mib(512);
  limits.set_cpu_millis(500);
  limits.set_pids(256);
  limits.set_tmp_mib(256);
  limits.set_disk_mib(2048);
  limits.set_timeout_ms(60'000);
  return Add(std::move(draft), v1::ROLE_EXECUTOR);
}

std::string TaskWriter::Block(const std::string& target) {
  Draft draft = Next({trail_.steps().back().intent->id});
  v1::Evidence& evidence = *draft.commit().mutable_evidence();
  evidence.set_class_(v1::BLOCK_CLASS_FILESYSTEM_ESCAPE);
  evidence.set_source(v1::BLOCK_SOURCE_KERNEL);
  evidence.set_action("write");
  evidence.set_call("openat");
  evidence.set_count(1);
  *evidence.mutable_target() = draft.AddBlob(target);
  return Add(std::move(draft), v1::ROLE_EXECUTOR);
}

std::string TaskWriter::Report(const std::string& output) {
  const StepRecords& step = trail_.steps().back();
  Draft draft = Next({step.intent->id});
  v1::StepResult& result = *draft.commit().mutable_step_result();
  result.set_outcome(v1::OUTCOME_EXITED);
  result.set_exit_code(0);
  *result.mutable_stdout()->mutable_kept() = draft.AddBlob(output);
  for (const Record* evidence : step.evidence) {
    v1::EvidenceCount& listed = *result.add_evidence();
    listed.set_commit(evidence->id);
    listed.set_count(1);
  }
  v1::Usage& usage = *result.mutable_usage();
  usage.set_wall_ms(120);
  usage.set_cpu_ms(45);
  usage.set_peak_memory_bytes(14'680'064);
  usage.set_last_reaped(TimestampNow());
  return Add(std::move(draft), v1::ROLE_EXECUTOR);
}

void TaskWriter::Step(const std::string& output) {
  Intend();
  Start();
  Report(output);
}

std::string TaskWriter::Propose(const std::string& summary,
                                const std::string& tree) {
  Draft move = Next({trail_.cause().id});
  const v1::BlobRef content = move.AddBlob(DumpJson({{"summary", summary}}));
  move.commit().mutable_move()->set_mode(v1::MODE_MOCK);
  *move.commit().mutable_move()->mutable_finish() = content;

  const std::string cause = Add(std::move(move), v1::ROLE_PLANNER);
  Draft audit = Next({cause});
  audit.commit().mutable_audit()->set_verdict(v1::Audit::VERDICT_NO_CONCERNS);
  Draft proposal =
      Next({trail_.head().id, cause, Add(std::move(audit), v1::ROLE_PLANNER)});
  *proposal.commit().mutable_proposal()->mutable_content() = content;
  if (!tree.empty())
    proposal.commit().mutable_proposal()->mutable_change()->set_tree(tree);
  return Add(std::move(proposal), v1::ROLE_GATEWAY);
}

std::string TaskWriter::ProposeAndApprove(const std::string& tree) {
  Propose("A patch.", tree);
  Draft draft = Next({trail_.head().id, trail_.proposal()->id});
  draft.commit().mutable_approval()->set_approved_by("local");
  draft.commit().mutable_approval()->set_blocks_acknowledged(
      trail_.blocks_to_acknowledge());
  draft.commit().mutable_approval()->mutable_change()->set_tree(tree);
  *draft.commit().mutable_approval()->mutable_change()->mutable_content() =
      draft.AddBlob("{}", std::string(kSaltSize, 0));
  return Add(std::move(draft), v1::ROLE_GATEWAY);
}

Draft TaskWriter::Publication(const std::string& approval,
                              const std::string& tree) const {
  Draft draft = Next({trail_.head().id, approval});
  draft.commit().mutable_publication()->mutable_change()->set_tree(tree);
  *draft.commit().mutable_publication()->mutable_change()->mutable_content() =
      draft.AddBlob("{}", std::string(kSaltSize, 0));
  return draft;
}

std::string TaskWriter::Seal(v1::TaskState state) {
  Draft draft = Next({trail_.head().id});
  (*draft.commit().mutable_seal() = trail_.NextSeal()).set_state(state);
  return Add(std::move(draft), v1::ROLE_GATEWAY);
}

TaskWriter WholeTask(const RoleKeys& keys, const std::string& text,
                     const std::string& time) {
  TaskWriter task(keys, text, time);
  task.Intend();
  task.Start();
  task.Block("/etc/" + text);
  task.Report("the output of " + text);
  task.Step();
  task.Propose("the proposal of " + text);
  task.Seal();
  return task;
}

}  // namespace agentvault::testing
