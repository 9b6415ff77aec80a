#include "cli/repo/progress.h"

#include <unistd.h>

#include <cstdlib>

#include "absl/strings/str_format.h"
#include "cli/invocation.h"
#include "cli/task_text.h"
#include "lib/base/files.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"

namespace agentvault::cli {
namespace {

// A longer line could wrap, and then could not be drawn over.
constexpr size_t kMaxTitleBytes = 56;

bool CanRedraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 &&
         (terminal == nullptr || absl::string_view(terminal) != "dumb");
}

std::string HowItWent(const v1::Step& step) {
  const v1::JobResult& result = step.result().job();
  if (result.status() != v1::CHECK_STATUS_UNSPECIFIED)
    return NameOf(result.status());
  if (!step.result().has_job()) return "failed, " + DescribeEnding(step);
  return step.job().kind() == v1::Job::KIND_PLAN && result.environment_ready()
             ? "done, and its environment is already built"
             : "done";
}

}  // namespace

std::string DescribeElapsed(Millis elapsed) {
  const int64_t seconds = elapsed.count() / 1000;
  if (seconds >= 60)
    return absl::StrFormat("%d min %02d s", seconds / 60, seconds % 60);
  return absl::StrFormat("%d.%d s", seconds, elapsed.count() % 1000 / 100);
}

SetupProgress::SetupProgress() : is_terminal_(CanRedraw()) {
  if (!is_terminal_) return;
  clock_ = std::jthread([this](const std::stop_token& stop) {
    while (SleepFor(stop, Millis(100))) Tick();
  });
}

SetupProgress::~SetupProgress() {
  clock_ = {};
  ClearLine();
}

void SetupProgress::ClearLine() const {
  if (is_terminal_) WriteAll(STDERR_FILENO, "\r\x1b[K").IgnoreError();
}

void SetupProgress::Tick() {
  const std::scoped_lock lock(mutex_);
  if (running_.empty()) return;
  WriteAll(STDERR_FILENO,
           absl::StrCat("\r  ", running_, "... ",
                        DescribeElapsed(std::chrono::duration_cast<Millis>(
                            Clock::now() - since_)),
                        "\x1b[K"))
      .IgnoreError();
}

void SetupProgress::Update(const v1::Task& task) {
  const std::scoped_lock lock(mutex_);
  ClearLine();
  for (; ended_ < task.steps_size(); ++ended_) {
    const v1::Step& step = task.steps(ended_);
    if (step.outcome() == v1::OUTCOME_UNSPECIFIED) {
      if (!running_.empty()) return;
      running_ = OneLine(step.title(), kMaxTitleBytes);
      since_ = Clock::now();
      if (!is_terminal_) Say(absl::StrCat("  ", OneLine(step.title()), "..."));
      return;
    }
    running_.clear();
    Say(absl::StrCat("  ", OneLine(step.title()), ": ", HowItWent(step), " (",
                     DescribeElapsed(Millis(step.result().usage().wall_ms())),
                     ")"));
  }
}

}  // namespace agentvault::cli
