#include "cli/repo/add.h"

#include <algorithm>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "cli/follow.h"
#include "cli/repo/interrupts.h"
#include "cli/repo/progress.h"
#include "cli/repo/repo_text.h"
#include "lib/base/proto_json.h"
#include "lib/catalog/added_repos.h"

namespace agentvault::cli {
namespace {

class RepoAdder {
 public:
  RepoAdder(const Invocation& invocation, const RepoChoices& choices,
            Connection& connection, Interrupts& interrupts)
      : invocation_(invocation),
        choices_(choices),
        connection_(connection),
        interrupts_(interrupts) {}

  Exit Run(const std::string& named, bool is_confirmed) {
    Tell("Inspecting the repository...");
    ASSIGN_OR_RETURN(const v1::Task inspection, Inspect(named));
    if (!WhySetupFailed(inspection).empty()) {
      return Show(inspection,
                  DescribeFailedSetup(inspection) + "Nothing was changed.\n",
                  false);
    }
    const auto look_up = [this](const SourceKind& kind) {
      return AskPackageManagers(kind, invocation_.environment);
    };
    ASSIGN_OR_RETURN(chosen_,
                     ChooseSources(choices_, earlier_.value_or(ListedRepo()),
                                   inspection.setup(), look_up));
    if (!invocation_.json) {
      RETURN_IF_ERROR(
          invocation_.Show({}, DescribePlan(inspection, settings_, chosen_))
              .status());
    }
    if (!is_confirmed) {
      RETURN_IF_ERROR(invocation_.CheckCanAsk());
      if (!Confirm("Add this repository, and build its environment?"))
        return invocation_.Show({}, "Nothing was added.\n", kExitNegative);
    }
    return Build();
  }

 private:
  void Tell(absl::string_view line) const {
    if (!invocation_.json) Say(line);
  }

  // Only the gateway knows a repository's own name, and so which earlier flags
  // apply. If the name as it was typed misled, it is inspected again.
  absl::StatusOr<v1::Task> Inspect(const std::string& named) {
    ASSIGN_OR_RETURN(const auto all, ListAllRepos(connection_));
    const auto recall = [&](const std::string& repo) {
      const auto found = std::ranges::find(
          all, CanonicalRepoName(repo), [](const ListedRepo& each) {
            return CanonicalRepoName(each.repo());
          });
      earlier_ = found == all.end() ? std::nullopt : std::optional(*found);
      settings_ =
          choices_.SettingsOver(earlier_.value_or(ListedRepo()).settings());
      repo_ = repo;
    };
    recall(named);
    const std::string guess = ToStoredJson(settings_);
    ASSIGN_OR_RETURN(v1::Task task, InspectOnce());
    recall(task.destination().repo());
    if (ToStoredJson(settings_) == guess || interrupts_.came()) return task;
    return InspectOnce();
  }

  absl::StatusOr<v1::Task> InspectOnce() {
    v1::InspectRepoRequest request;
    request.set_repo(repo_);
    *request.mutable_settings() = settings_;
    ASSIGN_OR_RETURN(const v1::SubmitResponse submitted,
                     connection_.CallGateway(&GatewayStub::InspectRepo, request,
                                             kLongDeadline));
    const absl::Cleanup restore = [this] { interrupts_.Defer(nullptr); };
    CancelOnInterrupt(submitted.task_id());
    return Follow(connection_, submitted.task_id(), /*show_steps=*/false);
  }

  void CancelOnInterrupt(const std::string& task_id) {
    interrupts_.Defer([&connection = connection_, task_id] {
      connection.Cancel(task_id).IgnoreError();
    });
  }

  template <typename Sources>
  absl::StatusOr<std::string> Add(const Sources& sources,
                                  const v1::RepoSettings& settings) {
    v1::AddRepoRequest request;
    request.set_repo(repo_);
    request.mutable_sources()->Assign(sources.begin(), sources.end());
    *request.mutable_settings() = settings;
    ASSIGN_OR_RETURN(
        const v1::SubmitResponse submitted,
        connection_.CallGateway(&GatewayStub::AddRepo, request, kLongDeadline));
    return submitted.task_id();
  }

  Exit Build() {
    const Clock::time_point start = Clock::now();
    const absl::Cleanup restore = [this] { interrupts_.Defer(nullptr); };
    interrupts_.Defer([] {});
    ASSIGN_OR_RETURN(const std::string task_id,
                     Add(chosen_.sources, settings_));
    CancelOnInterrupt(task_id);
    Tell("Setting up, as task " + task_id.substr(0, 8) + ":");
    ASSIGN_OR_RETURN(const v1::Task task, FollowWithProgress(task_id));
    Tell("It took " +
         DescribeElapsed(
             std::chrono::duration_cast<Millis>(Clock::now() - start)) +
         ".");
    if (WhySetupFailed(task).empty())
      return Show(task, DescribeFinishedSetup(task), true);

    const absl::Status undone = Undo();
    std::string outcome =
        earlier_ ? "The repository keeps its earlier sources and flags."
                 : "The repository was not added.";
    if (!undone.ok()) {
      outcome = absl::StrCat(
          "The repository stays added as shown above, since "
          "that could not be undone: ",
          undone.message());
      chosen_.warnings.push_back(outcome);
    }
    return Show(
        task,
        absl::StrCat(interrupts_.came() ? "" : DescribeFailedSetup(task),
                     outcome, "\n"),
        false);
  }

  absl::StatusOr<v1::Task> FollowWithProgress(const std::string& task_id) {
    if (invocation_.json)
      return Follow(connection_, task_id, /*show_steps=*/false);
    SetupProgress progress;
    return Follow(connection_, task_id, /*show_steps=*/false,
                  [&progress](const v1::Task& task) { progress.Update(task); });
  }

  absl::Status Undo() {
    if (!earlier_) {
      v1::RemoveRepoRequest request;
      request.set_repo(repo_);
      return connection_.CallGateway(&GatewayStub::RemoveRepo, request)
          .status();
    }
    if (std::ranges::equal(earlier_->sources(), chosen_.sources, {},
                           ToStoredJson, ToStoredJson) &&
        ToStoredJson(earlier_->settings()) == ToStoredJson(settings_)) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const std::string task_id,
                     Add(earlier_->sources(), earlier_->settings()));
    // That definition was set up before.
    connection_.Cancel(task_id).IgnoreError();
    return absl::OkStatus();
  }

  Exit Show(const v1::Task& task, const std::string& text,
            bool is_added) const {
    Json json = ToFullJson(task);
    json["repo"] = repo_;
    json["added"] = is_added;
    json["setup_error"] = WhySetupFailed(task);
    json["settings"] = ToCompactJson(settings_);
    json["sources"] = Json::array();
    for (const v1::PackageSource& source : chosen_.sources)
      json["sources"].push_back(ToFullJson(source));
    json["warnings"] = chosen_.warnings;
    const int failure = interrupts_.came() ? 128 + SIGINT : kExitNegative;
    return invocation_.Show(json, text, is_added ? kExitSuccess : failure);
  }

  const Invocation& invocation_;
  const RepoChoices& choices_;
  Connection& connection_;
  Interrupts& interrupts_;

  std::string repo_;
  std::optional<ListedRepo> earlier_;
  v1::RepoSettings settings_;
  ChosenSources chosen_;
};

}  // namespace

absl::StatusOr<std::vector<ListedRepo>> ListAllRepos(Connection& connection) {
  std::vector<ListedRepo> repos;
  v1::ListReposRequest request;
  do {
    ASSIGN_OR_RETURN(const v1::ListReposResponse page,
                     connection.CallGateway(&GatewayStub::ListRepos, request));
    repos.insert(repos.end(), page.repos().begin(), page.repos().end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return repos;
}

Exit AddRepository(const Invocation& invocation, const std::string& named,
                   const RepoChoices& choices, bool is_confirmed) {
  RETURN_IF_ERROR(choices.Check());
  // With --json, nobody would see the plan.
  if (!is_confirmed && invocation.json)
    RETURN_IF_ERROR(invocation.CheckCanAsk());
  Interrupts interrupts;
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  return RepoAdder(invocation, choices, *connection, interrupts)
      .Run(named, is_confirmed);
}

}  // namespace agentvault::cli
