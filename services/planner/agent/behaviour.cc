#include "services/planner/agent/behaviour.h"

#include <algorithm>
#include <map>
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

const StepRecords* LatestObserving(const Trail& trail, v1::Observation side) {
  for (const StepRecords& step : std::views::reverse(trail.live_steps())) {
    if (step.start != nullptr && !step.was_cut_off() &&
        step.start->commit.step_start().observes() == side) {
      return &step;
    }
  }
  return nullptr;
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
  RETURN_IF_ERROR(AddNewAttempts(task, *after, seen, behaviour));
  for (const StepRecords* job : trail.current_jobs()) {
    if (job->job().kind() == v1::Job::KIND_CHECK)
      RETURN_IF_ERROR(AddNewAttempts(task, *job, seen, behaviour));
  }
  behaviour.has_unlisted_attempts =
      !after->result->commit.step_result().dropped().empty();
  if (before == nullptr || !before->succeeded() || !after->succeeded())
    return behaviour;

  // A tool that had nothing to run examines nothing.
  ASSIGN_OR_RETURN(
      const std::string output,
      task.OutputText(after->result->commit.step_result().stdout()));
  const auto report = ParseJsonAs<v1::Proposal>(output);
  behaviour.is_compared = report.ok() && !report->examined().empty();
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
  AddParagraph(BehaviourList("**The new versions tried what the old ones do "
                             "not, and the sandbox refused it:**",
                             attempts),
               proposal);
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
