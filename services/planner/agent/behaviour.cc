#include "services/planner/agent/behaviour.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "agentvault/v1/agents.pb.h"
#include "lib/base/files.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/markdown/code.h"
#include "lib/task/blocks.h"
#include "lib/task/proposal.h"
#include "re2/re2.h"
#include "services/planner/agent/reports.h"

namespace agentvault::planner {
namespace {

constexpr size_t kMostBehavioursListed = 20;

bool Observes(const StepRecords& step, v1::Observation side) {
  return step.start != nullptr &&
         step.start->commit.step_start().observes() == side;
}

// The chore's own, and not one that a model asked for.
const StepRecords* LatestObserving(const Trail& trail, v1::Observation side) {
  for (const StepRecords& step : std::views::reverse(trail.live_steps())) {
    if (Observes(step, side) && !step.was_cut_off() &&
        step.cause->commit.move().mode() != v1::MODE_MODEL) {
      return &step;
    }
  }
  return nullptr;
}

// Nothing unless the step did its work.
absl::StatusOr<std::optional<v1::Proposal>> ReportOf(TaskReader& task,
                                                     const StepRecords* step) {
  if (step == nullptr || !step->succeeded()) return std::nullopt;
  ASSIGN_OR_RETURN(
      const std::string output,
      task.OutputText(step->result->commit.step_result().stdout()));
  auto report = ParseJsonAs<v1::Proposal>(output);
  if (!report.ok()) return std::nullopt;
  return *std::move(report);
}

// A program's folder, version and build hash change with any update.
std::string ProgramKey(const v1::Program& program) {
  static const LazyRE2 kVaries = {R"([0-9a-f]{8,}|\d+)"};
  std::string name = Path(program.path()).filename();
  RE2::GlobalReplace(&name, *kVaries, "#");
  return name;
}

// The first command line of each.
absl::StatusOr<std::map<std::string, std::string>> ProgramsOf(
    TaskReader& task, const StepRecords& step) {
  std::map<std::string, std::string> programs;
  for (const Record& record : task.trail().records()) {
    if (!record.commit.has_programs() ||
        record.commit.parents(0) != step.intent->id) {
      continue;
    }
    ASSIGN_OR_RETURN(const std::string list,
                     task.Blob(record.commit.programs().list()));
    for (const absl::string_view line :
         absl::StrSplit(list, '\n', absl::SkipEmpty())) {
      ASSIGN_OR_RETURN(const auto program, ParseJsonAs<v1::Program>(line));
      // A program chooses its own first argument, and not its file.
      std::vector<std::string> words = {Path(program.path()).filename()};
      for (const std::string& word : program.arguments() | std::views::drop(1))
        words.push_back(word);
      programs.emplace(ProgramKey(program), ShellJoin(words));
    }
  }
  return programs;
}

absl::Status AddNewAttempts(TaskReader& task, const StepRecords& step,
                            std::set<std::string>& seen, Behaviour& behaviour) {
  ASSIGN_OR_RETURN(const std::vector<v1::Block> blocks, ReadBlocks(task, step));
  for (const v1::Block& block : blocks) {
    // These say how busy the host was, and leave the step unfinished.
    if (block.on_base() || block.class_() == v1::BLOCK_CLASS_TIME_BOMB ||
        block.class_() == v1::BLOCK_CLASS_RESOURCE_EXHAUSTION) {
      continue;
    }
    const std::string attempt = DescribeAttempt(block);
    if (!seen.insert(attempt).second) continue;
    behaviour.attempts.push_back(
        absl::StrCat(CodeSpan(attempt),
                     block.process().empty()
                         ? ""
                         : ", by " + CodeSpan(OneLine(block.process(), 200))));
  }
  return absl::OkStatus();
}

std::string BehaviourList(const char* heading,
                          const std::vector<std::string>& lines) {
  if (lines.empty()) return "";
  std::string text = absl::StrCat(heading, "\n");
  for (const std::string& line :
       lines | std::views::take(kMostBehavioursListed)) {
    absl::StrAppend(&text, "\n- ", line);
  }
  if (lines.size() > kMostBehavioursListed) {
    absl::StrAppend(&text, "\n- And ", lines.size() - kMostBehavioursListed,
                    " more.");
  }
  return text;
}

}  // namespace

absl::StatusOr<Behaviour> Behaviour::Read(TaskReader& task) {
  const Trail& trail = task.trail();
  Behaviour behaviour;
  const StepRecords* before = LatestObserving(trail, v1::OBSERVATION_BEFORE);
  const StepRecords* after = LatestObserving(trail, v1::OBSERVATION_AFTER);
  if (after == nullptr || after->result == nullptr) return behaviour;
  std::set<std::string> seen;
  for (const StepRecords& step : trail.live_steps()) {
    const bool is_observed = Observes(step, v1::OBSERVATION_AFTER);
    if (is_observed || step.job().kind() == v1::Job::KIND_CHECK)
      RETURN_IF_ERROR(AddNewAttempts(task, step, seen, behaviour));
    if (is_observed && step.result != nullptr &&
        !step.result->commit.step_result().dropped().empty()) {
      behaviour.has_unlisted_attempts = true;
    }
  }
  ASSIGN_OR_RETURN(const auto old_report, ReportOf(task, before));
  ASSIGN_OR_RETURN(const auto new_report, ReportOf(task, after));
  behaviour.knows_old_side = old_report && old_report->incomplete().empty();
  // A tool that had nothing to run examines nothing.
  behaviour.is_compared =
      behaviour.knows_old_side && new_report && !new_report->examined().empty();
  if (!behaviour.is_compared) return behaviour;
  ASSIGN_OR_RETURN(const auto old_programs, ProgramsOf(task, *before));
  ASSIGN_OR_RETURN(const auto new_programs, ProgramsOf(task, *after));
  for (const auto& [key, command] : new_programs) {
    if (!old_programs.contains(key))
      behaviour.programs.push_back(CodeSpan(OneLine(command, 200)));
  }
  return behaviour;
}

void Behaviour::AddTo(v1::Proposal& proposal) const {
  const char* heading =
      knows_old_side
          ? "**The new versions tried what the old ones do not, and the "
            "sandbox refused it:**"
          : "**The sandbox refused these attempts of the new versions, and it "
            "is not known whether the old ones make them too:**";
  AddParagraph(BehaviourList(heading, attempts), proposal);
  AddParagraph(
      BehaviourList("They start programs that the old ones do not:", programs),
      proposal);
  if (has_unlisted_attempts) {
    AddGap(v1::Gap::REASON_LIMIT,
           "The new versions made more refused attempts than could be compared "
           "with the old ones'.",
           proposal);
  } else if (is_compared && attempts.empty() && programs.empty()) {
    AddParagraph(
        "Under the warden, the new versions start no program, try no "
        "connection and open no sensitive file that the old ones do not.",
        proposal);
  }
}

}  // namespace agentvault::planner
