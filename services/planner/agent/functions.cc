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

namespace agentvault::planner {
namespace {

constexpr int kMaxFindings = 500;

Json Function(const std::string& name, const std::string& description,
              Json parameters) {
  return {{"type", "function"},
          {"function",
           {{"name", name},
            {"description", description},
            {"parameters", std::move(parameters)}}}};
}

std::vector<std::string> ToolNames(const v1::Chore& chore) {
  std::vector<std::string> names;
  for (const v1::Tool& tool : chore.definitions()) names.push_back(tool.name());
  return names;
}

Json PlanFunction(const v1::Chore& chore) {
  Json schema = *ParseJson(R"({
    "type": "object", "required": ["steps"],
    "properties": {"steps": {"type": "array", "items": {
      "type": "object", "required": ["title", "tool"],
      "properties": {
        "title": {"type": "string", "description": "A few words."},
        "tool": {"type": "string"}}}}}})");
  schema["properties"]["steps"]["items"]["properties"]["tool"]["enum"] =
      ToolNames(chore);
  return Function("plan", "State or revise the steps that you will take.",
                  std::move(schema));
}

Json FinishFunction() {
  return Function("finish", "End the task with your result.", *ParseJson(R"({
    "type": "object", "required": ["summary"],
    "properties": {
      "title": {"type": "string", "description": "One line, if you changed files."},
      "summary": {"type": "string"},
      "findings": {"type": "array", "items": {
        "type": "object", "required": ["path", "line", "severity", "message"],
        "properties": {
          "path": {"type": "string"},
          "line": {"type": "integer"},
          "severity": {"type": "string",
                       "enum": ["info", "low", "medium", "high", "critical"]},
          "message": {"type": "string"}}}},
      "skipped": {"type": "array", "items": {"type": "string"},
                  "description": "What you did not examine, and why."}}})"));
}

Json ToolFunction(const v1::Tool& tool) {
  Json schema = {{"type", "object"},
                 {"properties", Json::object()},
                 {"required", Json::array()}};
  for (const v1::ToolParameter& parameter : tool.parameters()) {
    schema["properties"][parameter.name()] = {
        {"type", NameOf(parameter.type())},
        {"description", parameter.description()}};
    if (parameter.required()) schema["required"].push_back(parameter.name());
  }
  return Function(tool.name(), tool.description(),
                  ParseJson(tool.input_schema()).value_or(schema));
}

absl::Status NoSuchTool(const v1::Chore& chore, const std::string& name) {
  return Invalid("this chore has no tool '", OneLine(name, 80), "'; it has ",
                 absl::StrJoin(ToolNames(chore), ", "));
}

absl::StatusOr<Decision> DecidePlan(const History& history,
                                    const Json& arguments) {
  const v1::Chore& chore = history.chore;
  v1::Plan plan;
  RETURN_IF_ERROR(MergeJson(arguments, plan));
  if (plan.steps().empty() ||
      std::cmp_greater(plan.steps_size(), chore.max_steps())) {
    return Invalid("a plan has from 1 to ", chore.max_steps(), " steps");
  }
  for (const v1::PlannedStep& step : plan.steps()) {
    if (step.title().empty()) return Invalid("each step needs a title");
    if (step.tool() != "finish" && FindTool(chore, step.tool()) == nullptr) {
      return NoSuchTool(chore, step.tool());
    }
  }
  const auto last = std::ranges::find_if(
      history.turns.rbegin(), history.turns.rend(), [](const Turn& turn) {
        return !turn.settled && turn.decision.kind != v1::Move::kUnusable;
      });
  if (last != history.turns.rend() && last->decision.kind == v1::Move::kPlan) {
    return Invalid("the plan is already recorded; now call a tool, or finish");
  }
  return Decision{v1::Move::kPlan, ToStoredJson(plan)};
}

// Says what the model was shown, which is all that can be known of its work.
void AddCoverage(const History& history, const DiffPart* part,
                 v1::Proposal& proposal) {
  if (part != nullptr) {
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
  } else if (!history.context_fits) {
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

absl::StatusOr<Decision> DecideFinish(const History& history,
                                      const DiffPart* part,
                                      const Json& arguments) {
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
  for (v1::Finding& finding : *proposal.mutable_findings()) {
    if (finding.path().empty() || finding.message().empty() ||
        finding.severity() == v1::Finding::SEVERITY_UNSPECIFIED) {
      return Invalid("each finding needs a path, a severity and a message");
    }
    finding.set_rule("model");
    SettlePath(history.diff ? &*history.diff : nullptr, finding);
  }
  // Only the chore's tools, and the planner, may say these.
  proposal.clear_keys();
  proposal.clear_notes();
  proposal.clear_cut_short();
  proposal.clear_incomplete();
  proposal.clear_examined();
  proposal.clear_held_back();
  AddCoverage(history, part, proposal);
  if (part == nullptr || part->is_last) return Conclude(history, proposal);
  return Decision{.kind = v1::Move::kPart,
                  .content = ToStoredJson(proposal),
                  .part_end = part->end};
}

// From what will run, not from the model's account of it.
std::string TitleOf(const v1::Tool& tool, const Json& arguments) {
  std::string title = TextOf(arguments, tool.shell_parameter().c_str());
  if (title.empty()) {
    title = absl::StrReplaceAll(tool.name(), {{"_", " "}});
    for (const v1::ToolParameter& parameter : tool.parameters()) {
      const std::string value = TextOf(arguments, parameter.name().c_str());
      if (!value.empty()) return OneLine(absl::StrCat(title, " ", value), 100);
    }
  }
  return OneLine(title, 100);
}

}  // namespace

Json OfferedFunctions(const History& history) {
  Json functions = Json::array({PlanFunction(history.chore)});
  if (!history.has_plan()) return functions;
  for (const v1::Tool& tool : history.chore.definitions()) {
    functions.push_back(ToolFunction(tool));
  }
  functions.push_back(FinishFunction());
  return functions;
}

absl::StatusOr<Decision> Decide(const History& history, const DiffPart* part,
                                const FunctionCall& call) {
  if (call.name == "plan") return DecidePlan(history, call.arguments);
  const v1::Tool* tool = FindTool(history.chore, call.name);
  if (tool == nullptr && call.name != "finish") {
    return NoSuchTool(history.chore, call.name);
  }
  if (!history.has_plan()) return Invalid("call plan first");
  if (tool == nullptr) return DecideFinish(history, part, call.arguments);
  RETURN_IF_ERROR(CheckArguments(*tool, call.arguments));
  Decision decision{v1::Move::kCall, DumpJson(call.arguments), tool->name(),
                    TitleOf(*tool, call.arguments)};
  // It could leave a patch that its report does not describe.
  if (history.chore.proposes_patch() && RepeatsFixedReport(history, decision))
    return Invalid(tool->name(), " has run already, and its report is final");
  return decision;
}

}  // namespace agentvault::planner
