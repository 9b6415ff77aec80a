#include "lib/task/timeline.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <ranges>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/task/blocks.h"

namespace agentvault {
namespace {

constexpr size_t kEventsInPage = 500;
constexpr size_t kLatestEvents = 50;
constexpr size_t kProgramsShown = 10;
constexpr uint32_t kDeepestShown = 2;
// An agent wraps its model's command in set-up code, so the end matters most.
constexpr size_t kCommandsStartBytes = 80;
constexpr size_t kCommandsEndBytes = 220;

std::string DescribeProgram(const v1::Program& program, bool is_whole) {
  std::vector<std::string> words(program.arguments().begin(),
                                 program.arguments().end());
  // A process chooses its own first argument, and so could pose as another.
  if (words.empty()) words.emplace_back();
  words[0] = program.path();
  std::string command = ShellJoin(words);
  if (const size_t kept = kCommandsStartBytes + kCommandsEndBytes;
      !is_whole && command.size() > kept) {
    command.replace(kCommandsStartBytes, command.size() - kept, " … ");
  }
  return absl::StrCat(OneLine(command, SIZE_MAX),
                      program.unconfirmed() ? " (unconfirmed)" : "");
}

std::string DescribeCall(const v1::ModelReply& reply) {
  if (reply.http_status() == 0) return "model call: no response";
  if (reply.http_status() != 200)
    return absl::StrCat("model call: HTTP ", reply.http_status());
  return absl::StrFormat("model call: %s%d tokens in, %d out, %.1f s",
                         reply.estimated() ? "about " : "",
                         reply.prompt_tokens(), reply.completion_tokens(),
                         static_cast<double>(reply.duration_ms()) / 1000);
}

class EventReader {
 public:
  EventReader(TaskReader& task, bool all_programs)
      : task_(task), trail_(task.trail()), all_programs_(all_programs) {}

  size_t size() const { return events_.size(); }

  absl::Status Add(const Record& record) {
    const v1::Commit& commit = record.commit;
    const StepRecords* step = StepOf(commit);
    if (step == nullptr || !trail_.RunsAgent(*step)) return absl::OkStatus();
    v1::Event event;
    event.set_time(commit.time());
    event.set_step(step->number());
    event.set_commit(record.id);
    if (commit.has_programs()) return AddPrograms(commit.programs(), event);
    if (commit.has_model_reply()) {
      Push(event, v1::Event::KIND_MODEL_CALL,
           DescribeCall(commit.model_reply()));
    } else if (commit.has_evidence()) {
      v1::Block block;
      block.set_action(commit.evidence().action());
      ASSIGN_OR_RETURN(const std::string target,
                       task_.Blob(commit.evidence().target()));
      block.set_target(ToUtf8(target));
      Push(event, v1::Event::KIND_BLOCK,
           absl::StrCat(commit.evidence().on_base() ? "blocked as on the base, "
                                                    : "BLOCKED ",
                        NameOf(commit.evidence().class_()), ": tried to ",
                        DescribeAttempt(block)));
    } else if (&record == (step->result ? step->result : step->interruption)) {
      if (std::string gap = DescribeGap(trail_, *step); !gap.empty())
        Push(event, v1::Event::KIND_GAP, std::move(gap));
    }
    return absl::OkStatus();
  }

  // A program is signed up to a second after what it led to.
  google::protobuf::RepeatedPtrField<v1::Event> TakeSorted() {
    std::ranges::stable_sort(events_, {}, &v1::Event::time);
    return {std::make_move_iterator(events_.begin()),
            std::make_move_iterator(events_.end())};
  }

 private:
  const StepRecords* StepOf(const v1::Commit& commit) const {
    if (commit.parents().empty()) return nullptr;
    return commit.has_model_reply()
               ? StepOf(trail_.Find(commit.parents(0))->commit)
               : trail_.FindStep(*commit.parents().rbegin());
  }

  v1::Event& Push(v1::Event event, v1::Event::Kind kind, std::string text) {
    event.set_kind(kind);
    event.set_text(std::move(text));
    return events_.emplace_back(std::move(event));
  }

  absl::Status AddPrograms(const v1::Programs& programs, v1::Event event) {
    ASSIGN_OR_RETURN(const std::optional<std::string> list,
                     task_.BlobIfKept(programs.list()));
    const std::string lines = list.value_or("");
    uint64_t shown = 0;
    // The events of an agent's helpers, by pid. If one goes on to be the
    // command that it was given, that command takes its line.
    std::map<uint32_t, size_t> helpers;
    for (const absl::string_view line :
         absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
      if (!all_programs_ && shown == kProgramsShown) break;
      ASSIGN_OR_RETURN(v1::Program program, ParseJsonAs<v1::Program>(line));
      event.set_time(program.time());
      if (!all_programs_ && program.depth() > kDeepestShown) continue;
      std::string text = DescribeProgram(program, all_programs_);
      if (const auto helper = helpers.extract(program.pid())) {
        events_[helper.mapped()].set_text(std::move(text));
        continue;
      }
      ++shown;
      v1::Event& added = Push(event, v1::Event::KIND_PROGRAM, std::move(text));
      added.set_depth(program.depth());
      if (all_programs_) {
        *added.mutable_program() = std::move(program);
      } else if (program.depth() > 0 && program.path().starts_with("/agent/")) {
        helpers[program.pid()] = events_.size() - 1;
      }
    }
    if (shown < programs.count()) {
      Push(
          event, v1::Event::KIND_MORE_PROGRAMS,
          absl::StrCat("and ", Plural(programs.count() - shown, "more program"),
                       list ? "" : ", erased"));
    }
    return absl::OkStatus();
  }

  TaskReader& task_;
  const Trail& trail_;
  const bool all_programs_;
  std::vector<v1::Event> events_;
};

}  // namespace

absl::StatusOr<v1::ListEventsResponse> ReadEvents(
    TaskReader& task, const v1::ListEventsRequest& request) {
  const auto& records = task.trail().records();
  size_t read = 0;
  if (!request.page_token().empty() &&
      (!absl::SimpleAtoi(request.page_token(), &read) ||
       read > records.size())) {
    return Invalid("page_token: is not from an earlier page");
  }
  EventReader reader(task, request.all_programs());
  for (const Record& record : records | std::views::drop(read)) {
    if (reader.size() >= kEventsInPage) break;
    RETURN_IF_ERROR(reader.Add(record));
    ++read;
  }
  v1::ListEventsResponse page;
  *page.mutable_events() = reader.TakeSorted();
  page.set_resume_token(absl::StrCat(read));
  if (read < records.size()) page.set_next_page_token(page.resume_token());
  return page;
}

absl::Status AddTimeline(TaskReader& task, v1::Task& view) {
  if (!task.trail().submission().has_agent()) return absl::OkStatus();
  EventReader reader(task, /*all_programs=*/false);
  for (const Record& record : std::views::reverse(task.trail().records())) {
    if (reader.size() >= kLatestEvents) break;
    RETURN_IF_ERROR(reader.Add(record));
  }
  *view.mutable_timeline() = reader.TakeSorted();
  return absl::OkStatus();
}

std::string DescribeGap(const Trail& trail, const StepRecords& step) {
  const bool is_broken = step.result == nullptr
                             ? step.interruption != nullptr
                             : step.outcome() == v1::OUTCOME_SANDBOX_LOST;
  if (!trail.RunsAgent(step) || step.start == nullptr || !is_broken) return "";
  const Record* last =
      step.latest_programs == nullptr ? step.start : step.latest_programs;
  return absl::StrCat(
      "The record of programs breaks off after ", last->commit.time(),
      ", because the ", step.result == nullptr ? "executor" : "sandbox",
      " was lost. Those that started in its last second or so may be missing.");
}

}  // namespace agentvault
