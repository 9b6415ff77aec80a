#include "services/planner/agent/functions.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "lib/task/proposal.h"
#include "services/planner/agent/finding_paths.h"
#include "services/planner/agent/proposal.h"
#include "services/planner/agent/reports.h"
#include "services/planner/agent/trials.h"

namespace agentvault::planner {
namespace {

constexpr int kMaxFindings = 500;
constexpr int kMaxPlanSteps = 1000;

// It is settled before the model's first turn.
bool IsOffered(const History& history, const v1::Tool& tool) {
  if (tool.trial() != v1::Tool::TRIAL_UNSPECIFIED) return CanRunTrials(history);
  return std::ranges::count(history.chore.repair_tools(), tool.name()) == 0 ||
         NeedsRepair(history);
}

std::vector<std::string> ToolNames(const History& history) {
  std::vector<std::string> names;
  for (const v1::Tool& tool : history.chore.definitions()) {
    if (IsOffered(history, tool)) names.push_back(tool.name());
  }
  return names;
}

Function PlanFunction() {
  return {"plan",
          "State or revise your plan, for the person who follows along.",
          *ParseJson(R"({
    "type": "object", "required": ["steps"],
    "properties": {"steps": {"type": "array", "items": {
      "type": "object", "required": ["title"],
      "properties": {
        "title": {"type": "string", "description": "A few words."},
        "tool": {"type": "string"}}}}}})")};
}

Function FinishFunction(bool has_trials) {
  Function finish = {"finish", "End the task with your result.", *ParseJson(R"({
    "type": "object", "required": ["summary"],
    "properties": {
      "title": {"type": "string", "description": "One line, if you changed files."},
      "summary": {"type": "string"},
      "findings": {"type": "array",
                   "description": "Problems that you report and did not fix.",
                   "items": {
        "type": "object", "required": ["path", "line", "severity", "message"],
        "properties": {
          "path": {"type": "string"},
          "line": {"type": "integer"},
          "severity": {"type": "string",
                       "enum": ["info", "low", "medium", "high", "critical"]},
          "message": {"type": "string"}}}},
      "skipped": {"type": "array", "items": {"type": "string"},
                  "description": "What you did not do or examine, and why."}}})")};
  if (!has_trials) return finish;
  Json& fields =
      finish.parameters["properties"]["findings"]["items"]["properties"];
  fields["reproduction_step"] = {
      {"type", "integer"},
      {"description",
       "A step whose command failed on the head. The very same command must "
       "have exited with 0 on the base."}};
  fields["suggestion_step"] = {
      {"type", "integer"},
      {"description", "The step in which your change to this file passed."}};
  return finish;
}

Function ToolFunction(const v1::Tool& tool) {
  Json schema = {{"type", "object"},
                 {"properties", Json::object()},
                 {"required", Json::array()}};
  for (const v1::ToolParameter& parameter : tool.parameters()) {
    schema["properties"][parameter.name()] = {
        {"type", NameOf(parameter.type())},
        {"description", parameter.description()}};
    if (parameter.required()) schema["required"].push_back(parameter.name());
  }
  return {tool.name(), tool.description(),
          ParseJson(tool.input_schema()).value_or(schema)};
}

absl::Status NoSuchTool(const History& history, const std::string& name) {
  return Invalid("this chore has no tool '", OneLine(name, 80), "'; it has ",
                 absl::StrJoin(ToolNames(history), ", "));
}

absl::StatusOr<Json> ArgumentsOf(const ToolCall& call) {
  if (absl::StripAsciiWhitespace(call.arguments).empty()) return Json::object();
  absl::StatusOr<Json> arguments = ParseJson(call.arguments);
  RETURN_IF_ERROR(Annotate(arguments.status(), "the tool's arguments"));
  if (arguments->is_null()) return Json::object();
  if (arguments->is_object()) return arguments;
  return Invalid("the tool's arguments must be a JSON object");
}

absl::StatusOr<Decision> DecidePlan(const History& history,
                                    const Json& arguments) {
  v1::Plan plan;
  RETURN_IF_ERROR(MergeJson(arguments, plan));
  if (plan.steps().empty() || plan.steps_size() > kMaxPlanSteps)
    return Invalid("a plan has from 1 to ", kMaxPlanSteps, " steps");
  for (const v1::PlannedStep& step : plan.steps()) {
    if (step.title().empty()) return Invalid("each step needs a title");
  }
  // A plan takes no step, so nothing else would end a run of them.
  for (size_t i = history.actions.size(); i-- > history.first_action_of_part;) {
    const v1::Move::DecisionCase kind = history.actions[i].decision.kind;
    if (kind == v1::Move::kCall) break;
    if (kind == v1::Move::kPlan) {
      return Invalid(
          "the plan is already recorded; now call a tool, or finish");
    }
  }
  return Decision{v1::Move::kPlan, ToStoredJson(plan)};
}

// Says what the model was shown, which is all that can be known of its work.
void AddCoverage(const History& history, const Transcript& shown,
                 v1::Proposal& proposal) {
  if (const DiffPart* part = shown.part()) {
    if (!part->cut_line.empty()) {
      AddGap(v1::Gap::REASON_LIMIT,
             OneLine(part->cut_line) +
                 ": the line is too long for the model, which saw its start.",
             proposal);
    }
    if (part->is_last && history.diff) {
      proposal.add_examined("A model read the changed lines of " +
                            Plural(history.diff->files().size(), "file") + ".");
    }
  } else if (!shown.context_fits()) {
    proposal.add_skipped(
        "The model's prompt had only the start and the end of the task's "
        "context.");
  } else if (!history.chore.proposes_patch() &&
             !HasFixedReport(history.chore)) {
    // A chore that is there to make a patch is no review, whatever it is asked.
    proposal.add_examined(history.context.empty()
                              ? "A model did the task, and chose what to read."
                              : "A model read the task's context.");
  }
}

// Takes them out of each finding, whose message has no such fields.
std::vector<CitedTrials> TakeCitedTrials(Json& arguments) {
  std::vector<CitedTrials> cited;
  if (!Member(arguments, "findings").is_array()) return cited;
  for (Json& finding : arguments["findings"]) {
    const auto take = [&finding](const char* name) -> uint64_t {
      const Json step = Member(finding, name);
      if (finding.is_object()) finding.erase(name);
      return step.is_number_integer() && step > 0 ? step.get<uint64_t>() : 0;
    };
    cited.push_back({take("reproduction_step"), take("suggestion_step")});
  }
  return cited;
}

absl::StatusOr<v1::Proposal> ReadFinish(const History& history,
                                        Json arguments) {
  const std::vector<CitedTrials> cited = TakeCitedTrials(arguments);
  v1::Proposal proposal;
  RETURN_IF_ERROR(MergeJson(arguments, proposal));
  if (absl::StripAsciiWhitespace(proposal.summary()).empty()) {
    return Invalid("finish needs a summary");
  }
  if (!proposal.patch().empty()) {
    return Invalid("finish takes no patch; change files with your tools");
  }
  if (proposal.findings_size() > kMaxFindings) {
    return Invalid("give at most ", kMaxFindings, " findings");
  }
  for (int i = 0; i < proposal.findings_size(); ++i) {
    v1::Finding& finding = *proposal.mutable_findings(i);
    if (finding.path().empty() || finding.message().empty() ||
        finding.severity() == v1::Finding::SEVERITY_UNSPECIFIED) {
      return Invalid("each finding needs a path, a severity and a message");
    }
    finding.set_rule("model");
    SettlePath(history.diff ? &*history.diff : nullptr, finding);
    AttachTrials(history, cited.at(i), finding);
  }
  // Only the chore's tools, and the planner, may say these.
  proposal.clear_keys();
  proposal.clear_notes();
  proposal.clear_cut_short();
  proposal.clear_incomplete();
  proposal.clear_examined();
  proposal.clear_held_back();
  proposal.clear_needs_repair();
  proposal.clear_chosen_recipe();
  return proposal;
}

absl::StatusOr<Decision> DecideFinish(const History& history,
                                      const Transcript& shown, const Turn& turn,
                                      const Json& arguments) {
  if (turn.action_count + 1 < turn.said.calls.size())
    return Invalid("finish must be the last call of its reply");
  // Its summary was written before that was known.
  if (std::ranges::any_of(history.ActionsOf(turn), [](const Action& action) {
        return action.decision.kind != v1::Move::kPlan && !action.succeeded;
      })) {
    return Invalid(
        "an earlier call of this reply failed; read its result, and then "
        "finish");
  }
  ASSIGN_OR_RETURN(v1::Proposal proposal, ReadFinish(history, arguments));
  const DiffPart* part = shown.part();
  const bool is_last = part == nullptr || part->is_last;
  // It was warned of a limit, and says that work remains.
  const std::optional<Stop> limit =
      LimitInSight(history.limits, history.spent, history.last_call);
  if (limit && is_last && !history.calls.empty() && !proposal.skipped().empty())
    return CutShort(history, *limit, std::move(proposal));
  AddCoverage(history, shown, proposal);
  if (is_last) return Conclude(history, proposal);
  return Decision{.kind = v1::Move::kPart,
                  .content = ToStoredJson(proposal),
                  .part_end = part->end};
}

// From what will run, not from the model's account of it.
std::string TitleOf(const v1::Tool& tool, const Json& arguments) {
  std::string title = TextOf(arguments, tool.shell_parameter().c_str());
  if (tool.trial() == v1::Tool::TRIAL_COMMAND) {
    title = absl::StrCat("on the ", TextOf(arguments, "tree"), ": ",
                         TextOf(arguments, "command"));
  }
  if (!title.empty()) return OneLine(title, 100);
  std::string subject;
  std::string numbers;
  for (const v1::ToolParameter& parameter : tool.parameters()) {
    const Json& value = Member(arguments, parameter.name().c_str());
    if (value.is_string() && subject.empty())
      subject = value.get<std::string>();
    if (value.is_number())
      absl::StrAppend(&numbers, ", ", parameter.name(), " ", DumpJson(value));
  }
  title = absl::StrCat(absl::StrReplaceAll(tool.name(), {{"_", " "}}),
                       subject.empty() ? "" : " ", subject, numbers);
  return OneLine(title, 100);
}

absl::StatusOr<Decision> Decide(const History& history, const Transcript& shown,
                                const Turn& turn) {
  if (turn.said.calls.empty()) return Invalid(turn.problem);
  const ToolCall& call = turn.said.calls[turn.action_count];
  const v1::Tool* tool = FindTool(history.chore, call.name);
  if (tool == nullptr ? call.name != "plan" && call.name != "finish"
                      : !IsOffered(history, *tool)) {
    return NoSuchTool(history, call.name);
  }
  ASSIGN_OR_RETURN(const Json arguments, ArgumentsOf(call));
  if (call.name == "plan") return DecidePlan(history, arguments);
  if (tool == nullptr) return DecideFinish(history, shown, turn, arguments);
  RETURN_IF_ERROR(CheckArguments(*tool, arguments));
  if (tool->trial() != v1::Tool::TRIAL_UNSPECIFIED)
    RETURN_IF_ERROR(CheckTrial(*tool, arguments));
  Decision decision{v1::Move::kCall, DumpJson(arguments), tool->name(),
                    TitleOf(*tool, arguments)};
  // It could leave a patch that its report does not describe.
  if (history.chore.proposes_patch() && RepeatsFixedReport(history, decision))
    return Invalid(tool->name(), " has run already, and its report is final");
  return decision;
}

}  // namespace

std::vector<Function> OfferedFunctions(const History& history) {
  std::vector<Function> functions = {PlanFunction()};
  for (const v1::Tool& tool : history.chore.definitions()) {
    if (IsOffered(history, tool)) functions.push_back(ToolFunction(tool));
  }
  functions.push_back(FinishFunction(CanRunTrials(history)));
  return functions;
}

Decision DecideNext(const History& history, const Transcript& shown,
                    const Turn& turn) {
  absl::StatusOr<Decision> decision = Decide(history, shown, turn);
  if (decision.ok()) return *std::move(decision);
  return {v1::Move::kUnusable, std::string(decision.status().message())};
}

v1::Proposal LastAccount(const History& history, const Turn& turn) {
  for (const ToolCall& call : turn.said.calls) {
    const absl::StatusOr<Json> arguments = ArgumentsOf(call);
    if (call.name != "finish" || !arguments.ok()) continue;
    absl::StatusOr<v1::Proposal> finish = ReadFinish(history, *arguments);
    if (finish.ok()) return *std::move(finish);
  }
  v1::Proposal account;
  if (turn.said.calls.empty()) account.set_summary(turn.words);
  return account;
}

}  // namespace agentvault::planner
