#include "services/planner/agent/trials.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "lib/markdown/code.h"
#include "re2/re2.h"
#include "services/planner/agent/finding_paths.h"

namespace agentvault::planner {
namespace {

// Each must fit whole into a comment on a forge.
constexpr size_t kMaxTrialBytes = 8000;
// These exit codes say that the command could not run.
constexpr uint32_t kFirstCodeOfNoRun = 125;
constexpr uint32_t kLastCodeOfNoRun = 127;

bool IsTrial(const History& history, const Action& action,
             v1::Tool::Trial kind) {
  const v1::Tool* tool = FindTool(history.chore, action.decision.tool);
  return tool != nullptr && tool->trial() == kind;
}

Json TrialArguments(const Action& action) {
  return ParseJson(action.decision.content).value_or(Json());
}

absl::StatusOr<const Action*> FindTrial(const History& history, uint64_t step,
                                        v1::Tool::Trial kind) {
  const auto found = std::ranges::find(history.actions, step, &Action::step);
  if (found != history.actions.end() && IsTrial(history, *found, kind))
    return &*found;
  return Invalid("step ", step, " is no such trial");
}

bool ShowsAFailure(const Action& action) {
  if (action.outcome == v1::OUTCOME_SIGNALED) {
    constexpr std::array<uint32_t, 5> kCrashes = {SIGSEGV, SIGABRT, SIGBUS,
                                                  SIGFPE, SIGILL};
    return std::ranges::count(kCrashes, action.signal) > 0;
  }
  return action.outcome == v1::OUTCOME_EXITED && action.exit_code != 0 &&
         (action.exit_code < kFirstCodeOfNoRun ||
          action.exit_code > kLastCodeOfNoRun);
}

// Every run of the command counts, so a model cannot pick among flaky ones.
absl::StatusOr<v1::Reproduction> ReproductionAt(const History& history,
                                                uint64_t step) {
  ASSIGN_OR_RETURN(const Action* cited,
                   FindTrial(history, step, v1::Tool::TRIAL_COMMAND));
  if (history.head_lacks_dependencies)
    return Invalid("the head ran without the dependencies that it asks for");
  v1::Reproduction shown;
  shown.set_command(TextOf(TrialArguments(*cited), "command"));
  for (const Action& action : history.actions) {
    if (!IsTrial(history, action, v1::Tool::TRIAL_COMMAND) ||
        action.outcome == v1::OUTCOME_INTERRUPTED ||
        action.outcome == v1::OUTCOME_SANDBOX_LOST) {
      continue;
    }
    const Json arguments = TrialArguments(action);
    if (TextOf(arguments, "command") != shown.command()) continue;
    if (TextOf(arguments, "tree") == "base") {
      if (!action.succeeded) return Invalid("on the base it ", action.ending);
      shown.set_base_step(action.step);
    } else {
      if (!ShowsAFailure(action))
        return Invalid("on the head it ", action.ending);
      shown.set_head_step(action.step);
      shown.set_output(action.last_output);
    }
  }
  if (shown.base_step() == 0) return Invalid("it was not run on the base");
  if (shown.head_step() == 0) return Invalid("it was not run on the head");
  return shown;
}

absl::StatusOr<v1::Suggestion> SuggestionAt(const History& history,
                                            uint64_t step,
                                            const v1::Finding& finding) {
  ASSIGN_OR_RETURN(const Action* cited,
                   FindTrial(history, step, v1::Tool::TRIAL_SUGGESTION));
  const Json arguments = TrialArguments(*cited);
  v1::Finding place;
  place.set_path(TextOf(arguments, "path"));
  SettlePath(nullptr, place);
  if (place.path() != finding.path()) return Invalid("it is for another file");
  if (!cited->succeeded) return Invalid("it did not pass its checks");
  if (TextOf(arguments, "command") != finding.reproduction().command()) {
    return Invalid(finding.has_reproduction()
                       ? "it was not tried with the finding's reproduction"
                       : "it was tried with a command that reproduces nothing");
  }
  v1::Suggestion suggestion;
  suggestion.set_first_line(Member(arguments, "first_line").get<uint32_t>());
  suggestion.set_last_line(Member(arguments, "last_line").get<uint32_t>());
  suggestion.set_text(TextOf(arguments, "text"));
  suggestion.set_step(cited->step);
  const absl::string_view output = cited->last_output;
  suggestion.set_checked(OneLine(output.substr(output.rfind('\n') + 1)));
  return suggestion;
}

}  // namespace

bool CanRunTrials(const History& history) {
  return history.has_merge_base && HasTrials(history.chore);
}

absl::Status CheckTrial(const v1::Tool& tool, const Json& arguments) {
  for (const char* name : {"command", "text"}) {
    if (TextOf(arguments, name).size() > kMaxTrialBytes)
      return Invalid("'", name, "' may have ", kMaxTrialBytes, " bytes");
  }
  const std::string tree = TextOf(arguments, "tree");
  if (tool.trial() == v1::Tool::TRIAL_COMMAND && tree != "base" &&
      tree != "head") {
    return Invalid(R"('tree' must be "base" or "head")");
  }
  return absl::OkStatus();
}

void AttachTrials(const History& history, CitedTrials cited,
                  v1::Finding& finding) {
  finding.clear_reproduction();
  finding.clear_suggestion();
  // A forge would offer to commit such a block, which nothing has checked. An
  // entity could spell the word too.
  static const LazyRE2 kOffer = {
      R"((?im)^([ \t>*+\-\d.)]*)(?:(`{3,})[^`\n]*(?:suggestion|&)[^`\n]*$|)"
      R"((~{3,}).*(?:suggestion|&).*))"};
  std::string& message = *finding.mutable_message();
  absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &message);
  RE2::GlobalReplace(&message, *kOffer, R"(\1\2\3)");
  const auto note = [&message](const char* what, const absl::Status& why) {
    message = absl::StrCat(CloseFence(message), "\n\n", what, ": ",
                           OneLine(why.message()), ".");
  };
  if (cited.reproduction > 0) {
    if (auto shown = ReproductionAt(history, cited.reproduction); shown.ok()) {
      *finding.mutable_reproduction() = *std::move(shown);
    } else {
      note("The model's reproduction does not show this", shown.status());
    }
  }
  if (cited.suggestion > 0) {
    if (auto suggestion = SuggestionAt(history, cited.suggestion, finding);
        suggestion.ok()) {
      *finding.mutable_suggestion() = *std::move(suggestion);
    } else {
      note("The model's suggested change is left out", suggestion.status());
    }
  }
}

}  // namespace agentvault::planner
