#include "cli/repo/add_agent.h"

#include <algorithm>
#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "cli/connection.h"
#include "cli/follow.h"
#include "cli/repo/interrupts.h"
#include "cli/repo/progress.h"
#include "cli/repo/repo_text.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace agentvault::cli {
namespace {

bool IsInstalled(const v1::Task& task) {
  return task.state() == v1::TASK_STATE_DONE && !task.steps().empty() &&
         task.steps().rbegin()->result().job().environment_ready();
}

std::string DescribeOffer(const v1::Agent& agent) {
  return absl::StrCat(
      OneLine(agent.name()), " ", OneLine(agent.version()), ": ",
      OneLine(agent.description()), "\n",
      agent.wheel().empty() ? ""
                            : "It is installed, unmodified, from the package " +
                                  OneLine(agent.wheel()) + ".\n",
      agent.terms().empty() ? ""
                            : "Terms: " + OneLine(agent.terms(), 2000) + "\n");
}

class AgentAdder {
 public:
  AgentAdder(const Invocation& invocation, Connection& connection,
             Interrupts& interrupts)
      : invocation_(invocation),
        connection_(connection),
        interrupts_(interrupts) {}

  Exit Run(const std::string& name, const RepoChoices& choices,
           bool is_confirmed) {
    request_.set_name(name);
    ASSIGN_OR_RETURN(const auto list,
                     connection_.CallGateway(&GatewayStub::ListAgents,
                                             v1::ListAgentsRequest()));
    for (const v1::ListAgentsResponse::Entry& entry : list.agents()) {
      if (entry.name() == name) earlier_ = entry;
    }
    // So that what is added is what was shown.
    if (earlier_.has_offered())
      *request_.mutable_definition() = earlier_.offered();
    ASSIGN_OR_RETURN(
        const v1::Task inspection,
        RunTask(&GatewayStub::InspectAgent, /*shows_progress=*/false));
    if (!WhySetupFailed(inspection).empty()) {
      return Show(inspection,
                  DescribeFailedSetup(inspection) + "Nothing was changed.\n");
    }

    ListedRepo before;
    *before.mutable_sources() = earlier_.sources();
    ASSIGN_OR_RETURN(chosen_, ChooseSources(choices, before, inspection.setup(),
                                            [this](const SourceKind& kind) {
                                              return AskPackageManagers(
                                                  kind,
                                                  invocation_.environment);
                                            }));
    if (!invocation_.json) {
      RETURN_IF_ERROR(invocation_
                          .Show({}, DescribeOffer(request_.definition()) +
                                        DescribeSources(chosen_))
                          .status());
    }
    // The fetch sends nothing private, and the package must have its pinned
    // hash.
    if (!is_confirmed && invocation_.CheckCanAsk().ok() &&
        !Confirm("Install it?"))
      return invocation_.Show({}, "Nothing was added.\n", kExitNegative);
    return Install();
  }

 private:
  using Method = decltype(&GatewayStub::AddAgent);

  absl::StatusOr<v1::Task> RunTask(Method method, bool shows_progress) {
    const absl::Cleanup restore = [this] { interrupts_.Defer(nullptr); };
    interrupts_.Defer([] {});
    ASSIGN_OR_RETURN(const v1::SubmitResponse submitted,
                     connection_.CallGateway(method, request_, kLongDeadline));
    interrupts_.Defer([&connection = connection_, id = submitted.task_id()] {
      connection.Cancel(id).IgnoreError();
    });
    SetupProgress progress;
    return Follow(connection_, submitted.task_id(), /*show_steps=*/false,
                  [&](const v1::Task& task) {
                    if (shows_progress) progress.Update(task);
                  });
  }

  Exit Install() {
    request_.mutable_sources()->Assign(chosen_.sources.begin(),
                                       chosen_.sources.end());
    ASSIGN_OR_RETURN(const v1::Task task,
                     RunTask(&GatewayStub::AddAgent, !invocation_.json));
    const std::string name = OneLine(request_.name());
    if (IsInstalled(task)) {
      return Show(task, absl::StrCat("Installed ", name,
                                     ". It needs a model with the API '",
                                     NameOf(request_.definition().api()),
                                     "'. Next:\n"
                                     "  agent-vault submit 'Fix the failing "
                                     "test' --repo PATH --agent ",
                                     name, " --wait\n"));
    }
    std::string outcome = earlier_.has_installed()
                              ? "The earlier version stays."
                              : "The agent was not added.";
    if (const absl::Status undone = Undo(); !undone.ok()) {
      outcome = absl::StrCat(
          "The agent stays added, since that could not be undone: ",
          undone.message());
      chosen_.warnings.push_back(outcome);
    }
    return Show(
        task, absl::StrCat(interrupts_.came() ? "" : DescribeFailedSetup(task),
                           outcome, "\n"));
  }

  absl::Status Undo() {
    if (!earlier_.has_installed()) {
      v1::RemoveAgentRequest request;
      request.set_name(request_.name());
      return connection_.CallGateway(&GatewayStub::RemoveAgent, request)
          .status();
    }
    v1::AddAgentRequest request;
    request.set_name(request_.name());
    *request.mutable_definition() = earlier_.installed();
    *request.mutable_sources() = earlier_.sources();
    return connection_.CallGateway(&GatewayStub::AddAgent, request).status();
  }

  Exit Show(const v1::Task& task, const std::string& text) const {
    const bool is_added = IsInstalled(task);
    Json json = ToFullJson(task);
    json["added"] = is_added;
    json["definition"] = ToFullJson(request_.definition());
    json["sources"] = ToFullJson(request_)["sources"];
    json["warnings"] = chosen_.warnings;
    const int failure = interrupts_.came() ? 128 + SIGINT : kExitNegative;
    return invocation_.Show(json, text, is_added ? kExitSuccess : failure);
  }

  const Invocation& invocation_;
  Connection& connection_;
  Interrupts& interrupts_;
  v1::AddAgentRequest request_;
  v1::ListAgentsResponse::Entry earlier_;
  ChosenSources chosen_;
};

}  // namespace

Exit AddCodingAgent(const Invocation& invocation, const std::string& name,
                    const RepoChoices& choices, bool is_confirmed) {
  RETURN_IF_ERROR(choices.Check());
  Interrupts interrupts;
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  return AgentAdder(invocation, *connection, interrupts)
      .Run(name, choices, is_confirmed);
}

}  // namespace agentvault::cli
