#include "services/executor/record/base_blocks.h"

#include "absl/strings/str_cat.h"
#include "lib/base/status.h"
#include "re2/re2.h"

namespace agentvault::executor {
namespace {

bool ChecksTheBase(const StepRecords& step) {
  return step.job().kind() == v1::Job::KIND_CHECK &&
         step.job().tree() == v1::Job::TREE_BASE;
}

bool ObservesTheBase(const v1::StepStart& start) {
  return start.observes() == v1::OBSERVATION_BEFORE;
}

// These name a limit, and not what the step was doing when it met it.
bool IsAboutALimit(const v1::Evidence& evidence) {
  return evidence.class_() == v1::BLOCK_CLASS_TIME_BOMB ||
         evidence.class_() == v1::BLOCK_CLASS_RESOURCE_EXHAUSTION;
}

}  // namespace

std::string AttemptKey(const v1::Evidence& evidence, absl::string_view target) {
  // Process ids, times and random suffixes differ from run to run. The digits
  // of an address or a host's name must not be overlooked.
  static const LazyRE2 kVaries = {R"(\btmp\w{6,}|[0-9a-f]{8,}|\d+)"};
  std::string stable(target);
  if (evidence.class_() != v1::BLOCK_CLASS_NETWORK_EXFIL)
    RE2::GlobalReplace(&stable, *kVaries, "#");
  return absl::StrCat(evidence.class_(), "\n", evidence.action(), "\n", stable);
}

absl::StatusOr<BaseBlocks> BaseBlocks::For(TaskReader& task,
                                           const StepRecords& step,
                                           const v1::StepStart& start) {
  BaseBlocks blocks;
  blocks.contains_all_ = ChecksTheBase(step) || ObservesTheBase(start);
  if (blocks.contains_all_) return blocks;
  for (const StepRecords& earlier : task.trail().live_steps()) {
    if (earlier.evidence.empty() ||
        !(ChecksTheBase(earlier) ||
          ObservesTheBase(earlier.start->commit.step_start()))) {
      continue;
    }
    for (const Record* record : earlier.evidence) {
      const v1::Evidence& evidence = record->commit.evidence();
      if (IsAboutALimit(evidence) &&
          (!earlier.is_job() || earlier.job().check() != step.job().check())) {
        continue;
      }
      ASSIGN_OR_RETURN(const std::string target, task.Blob(evidence.target()));
      blocks.keys_.insert(AttemptKey(evidence, target));
    }
  }
  return blocks;
}

bool BaseBlocks::Contains(const v1::Evidence& evidence,
                          absl::string_view target) const {
  // The policy refuses a whole step, so no check of the base has run.
  return evidence.source() != v1::BLOCK_SOURCE_POLICY &&
         (contains_all_ || keys_.contains(AttemptKey(evidence, target)));
}

}  // namespace agentvault::executor
