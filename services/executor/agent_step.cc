#include "services/executor/agent_step.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/catalog/agents.h"
#include "lib/crypto/crypto.h"
#include "services/executor/egress/model_relay.h"
#include "services/executor/record/program_recorder.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {
namespace {

// An agent that is refused the model usually exits. This is for one that does
// not.
constexpr std::chrono::seconds kTimeToExit{10};

// Records the limit that ends an agent's run, and says when to kill it.
class AgentsLimits {
 public:
  AgentsLimits(const ModelRelay& relay, const ProgramRecorder& programs,
               uint64_t programs_mib, StepRecorder& recorder)
      : relay_(relay),
        programs_(programs),
        programs_mib_(programs_mib),
        recorder_(recorder) {}

  bool MustKill() {
    if (kill_at_) return IsRecordFull() || Clock::now() >= *kill_at_;
    if (IsRecordFull()) {
      Record("the limit on recorded programs",
             absl::StrCat(
                 "the record of the agent's programs reached the policy's ",
                 programs_mib_, " MiB"));
    } else if (std::string why = relay_.exhausted(); !why.empty()) {
      Record("the task's budget", std::move(why));
    }
    return IsRecordFull();
  }

 private:
  // No program may run that is not recorded.
  bool IsRecordFull() const { return programs_.bytes() >> 20 >= programs_mib_; }

  void Record(const char* limit, std::string why) {
    kill_at_ = Clock::now() + kTimeToExit;
    recorder_.AddFromPolicy(
        {v1::BLOCK_CLASS_RESOURCE_EXHAUSTION, "exceed", limit, std::move(why)});
  }

  const ModelRelay& relay_;
  const ProgramRecorder& programs_;
  const uint64_t programs_mib_;
  StepRecorder& recorder_;
  std::optional<Clock::time_point> kill_at_;
};

}  // namespace

absl::Status ReadAgentsCommand(TaskReader& task, const std::string& arguments,
                               StepCommand& command) {
  ASSIGN_OR_RETURN(const v1::Agent agent, task.Agent());
  ASSIGN_OR_RETURN(const auto asked, ParseJsonAs<v1::AgentRun>(arguments));
  // The gateway has checked these two, but the executor does not rely on it.
  RETURN_IF_ERROR(CheckAgent(agent));
  RETURN_IF_ERROR(CheckChoreForAgent(command.task.chore()));
  const std::vector<std::pair<std::string, std::string>> values = {
      {"{relay}", ModelRelay::Url()},
      {"{model}", asked.model()},
      {"{context_tokens}", absl::StrCat(asked.context_tokens())},
      {"{test}", asked.test()}};
  warden::Run& run = command.run;
  for (const std::string& argument : agent.command())
    run.add_arguments(absl::StrReplaceAll(argument, values));
  for (const auto& [name, value] : agent.environment()) {
    run.add_environment(
        absl::StrCat(name, "=", absl::StrReplaceAll(value, values)));
  }
  run.set_input(asked.prompt());
  run.set_reports_programs(true);
  run.set_timeout_ms(asked.time_ms());
  run.mutable_agent()->set_commands_may_call_model(
      agent.commands_may_call_model());
  command.files[warden::kTaskFile] = asked.prompt();
  for (const auto& [name, text] : agent.files()) {
    command.files[absl::StrCat(warden::kInput, "/agent-", name)] =
        absl::StrReplaceAll(text, values);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<ExecutorBlock>> CheckAgentsPin(StepFrame& frame) {
  ASSIGN_OR_RETURN(const v1::Agent agent, frame.task.Agent());
  ASSIGN_OR_RETURN(const auto added, frame.shared.pins.FindAgent(agent.name()));
  if (added && ToStoredJson(added->agent()) == ToStoredJson(agent))
    return std::nullopt;
  return ExecutorBlock{
      v1::BLOCK_CLASS_TOOL_POISONING,
      added ? "use the changed" : "use the unpinned",
      AgentPinName(agent.name()),
      absl::StrCat(
          "the agent was ", added ? "replaced" : "removed",
          " after the task was submitted; see `agent-vault agent list`")};
}

std::string AgentsRecipe(const v1::AddedAgent& added) {
  const v1::Agent& agent = added.agent();
  Json sources = Json::object();
  for (const v1::PackageSource& source : added.sources())
    sources[source.kind()] = source.url();
  const auto list = [](const auto& items) {
    return std::vector<std::string>(items.begin(), items.end());
  };
  return DumpJson({{"name", agent.name()},
                   {"version", agent.version()},
                   {"wheel", agent.wheel()},
                   {"sha256", list(agent.sha256())},
                   {"conda", list(agent.conda())},
                   {"version_command", list(agent.version_command())},
                   {"sources", sources}});
}

absl::StatusOr<Transcript> WatchAgent(StepFrame& frame, Session& session,
                                      const warden::Run& run,
                                      const std::optional<EgressGrants>& grants,
                                      StepRecorder& recorder,
                                      StepProducts& products) {
  ExecutorContext& shared = frame.shared;
  v1::RelayCallRequest about;
  about.set_task_id(frame.task.task_id());
  about.set_intent(frame.step.intent->id);
  ModelRelay relay(shared.connect_relay(), about, frame.masker());
  ProgramRecorder programs(*shared.spool, shared.key, frame.masker(),
                           about.task_id(), about.intent());
  AgentsLimits limits(relay, programs,
                      shared.policy.file().agents().programs_mib(), recorder);
  const auto on_tick = [&] {
    recorder.AddFromProxy(relay.TakeBlocks());
    return limits.MustKill();
  };
  Transcript transcript = frame.Watch(
      session, run, grants, recorder, products,
      {.on_tick = on_tick,
       .on_program = std::bind_front(&ProgramRecorder::Add, &programs),
       .on_model_connection = std::bind_front(&ModelRelay::Serve, &relay)});
  on_tick();
  ASSIGN_OR_RETURN(products.programs, programs.Finish());
  return transcript;
}

}  // namespace agentvault::executor
