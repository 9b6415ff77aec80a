#include "services/executor/record/step_recorder.h"

#include <algorithm>

#include "lib/base/log.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/metrics/metrics.h"
#include "services/executor/policy/egress_rules.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {
namespace {

constexpr Metric kSteps = {"steps_total", "Steps that ended, by outcome."};

constexpr Millis kLookupWait{500};
// Far above what the policy lets a warden report.
constexpr size_t kMaxEntries = 4096;

bool IsLookup(const warden::Attempt& attempt) {
  return attempt.action() == warden::kLookUp;
}

// Only for a connection to a name on the web's ports. No rule could allow any
// other.
std::string RemedyFor(const warden::Attempt& attempt) {
  const bool tls = attempt.target() == attempt.host() + ":443";
  const absl::StatusOr<Origin> origin = Origin::Parse(attempt.host(), tls);
  return origin.ok() && (tls || attempt.target() == attempt.host() + ":80")
             ? NarrowestRule(*origin)
             : "";
}

uint64_t CountAt(const warden::Finished& finished, uint32_t index) {
  return std::cmp_less(index, finished.counts_size())
             ? finished.counts(static_cast<int>(index))
             : 1;
}

v1::Outcome OutcomeOf(const warden::Finished& finished, v1::Outcome if_killed) {
  switch (finished.cause()) {
    case warden::Finished::CAUSE_TIMED_OUT:
      return v1::OUTCOME_TIMED_OUT;
    case warden::Finished::CAUSE_OUT_OF_MEMORY:
      return v1::OUTCOME_OUT_OF_MEMORY;
    case warden::Finished::CAUSE_KILLED:
      return if_killed;
    default:
      return finished.has_signal() ? v1::OUTCOME_SIGNALED : v1::OUTCOME_EXITED;
  }
}

void AddOutput(std::string head, const warden::Finished::Tail& tail,
               const Masker& masker, Draft& draft, v1::Output& output) {
  if (tail.dropped_bytes() > 0) {
    output.set_dropped_bytes(tail.dropped_bytes());
    output.set_head_bytes(head.size());
  }
  head += tail.data();
  if (!head.empty()) *output.mutable_kept() = draft.AddBlob(masker.Mask(head));
}

v1::Usage UsageOf(const warden::Finished& finished) {
  v1::Usage usage;
  usage.set_wall_ms(finished.wall_ms());
  usage.set_cpu_ms(finished.cpu_ms());
  usage.set_throttled_ms(finished.throttled_ms());
  usage.set_peak_memory_bytes(finished.peak_memory_bytes());
  usage.set_last_reaped(Timestamp(absl::FromUnixMillis(
      static_cast<int64_t>(finished.last_reaped_unix_ms()))));
  return usage;
}

}  // namespace

void StepRecorder::Add(const warden::Attempt& attempt) {
  if (entries_.size() == kMaxEntries) return;
  for (Entry& entry : entries_) {
    if (IsLookup(entry.attempt) && !attempt.host().empty() &&
        entry.attempt.target() == attempt.host()) {
      entry.handled = true;
    }
  }
  // Others wait behind a lookup, so that blocks keep their order.
  entries_.push_back(
      {attempt, Clock::now() + (IsLookup(attempt) ? kLookupWait : Millis(0))});
}

void StepRecorder::RecordSettled() { SignDue(Clock::now(), {}); }

void StepRecorder::SignDue(Clock::time_point now,
                           const warden::Finished& finished) {
  for (Entry& entry : entries_) {
    if (entry.handled) continue;
    if (entry.due > now) return;
    entry.handled = true;
    Sign(entry.attempt, v1::BLOCK_SOURCE_KERNEL,
         CountAt(finished, entry.attempt.index()), RemedyFor(entry.attempt));
  }
}

void StepRecorder::AddFromProxy(const std::vector<ExecutorBlock>& blocks) {
  for (const ExecutorBlock& block : blocks) {
    auto& rows = from_proxy_[block.block_class];
    if (const auto row = rows.find({block.target, block.detail});
        row != rows.end()) {
      ++signed_[row->second].count;
    } else if (rows.size() < policy_.file().recording().rows_per_class()) {
      rows[{block.target, block.detail}] = signed_.size();
      Sign(block, v1::BLOCK_SOURCE_PROXY);
    } else {
      ++dropped_from_proxy_[NameOf(block.block_class)];
    }
  }
}

v1::BlobRef StepRecorder::AddMasked(Draft& draft,
                                    const std::string& text) const {
  return draft.AddBlob(policy_.secrets().masker().Mask(text));
}

void StepRecorder::Sign(const ExecutorBlock& block, v1::BlockSource source) {
  warden::Attempt attempt;
  attempt.set_class_(NameOf(block.block_class));
  attempt.set_action(block.action);
  attempt.set_target(block.target);
  attempt.set_detail(block.detail);
  Sign(attempt, source, 1, block.remedy);
}

void StepRecorder::Sign(const warden::Attempt& attempt, v1::BlockSource source,
                        uint64_t count, const std::string& remedy) {
  Draft draft(task_id_, {intent_});
  v1::Evidence& evidence = *draft.commit().mutable_evidence();
  evidence.set_class_(ParseEnum<v1::BlockClass>(attempt.class_())
                          .value_or(v1::BLOCK_CLASS_PRIVILEGE_ESCALATION));
  evidence.set_source(source);
  evidence.set_action(OneLine(attempt.action(), 40));
  evidence.set_call(OneLine(attempt.call(), 40));
  evidence.set_count(count);
  evidence.set_on_base(base_blocks_.Contains(
      evidence, policy_.secrets().masker().Mask(attempt.target())));
  *evidence.mutable_target() = AddMasked(draft, attempt.target());
  if (!attempt.process().empty()) {
    *evidence.mutable_process() = AddMasked(draft, attempt.process());
  }
  if (!attempt.detail().empty()) {
    *evidence.mutable_detail() = AddMasked(draft, attempt.detail());
  }
  if (!remedy.empty()) *evidence.mutable_remedy() = AddMasked(draft, remedy);
  const v1::AppendRequest request = std::move(draft).Sign(key_.Current());
  status_.Update(spool_.Append(request));
  signed_.push_back(
      {HashId({request.commit().data()}), source == v1::BLOCK_SOURCE_KERNEL
                                              ? std::optional(attempt.index())
                                              : std::nullopt});
  LogInfo("blocked", {{"task_id", task_id_},
                      {"class", attempt.class_()},
                      {"commit", signed_.back().commit}});
}

absl::StatusOr<std::string> StepRecorder::Finish(Transcript transcript,
                                                 StepProducts products,
                                                 v1::Outcome if_killed) {
  const warden::Finished finished =
      transcript.finished.value_or(warden::Finished());
  SignDue(Clock::time_point::max(), finished);
  Draft draft(task_id_, {intent_});
  v1::StepResult& result = *draft.commit().mutable_step_result();
  if (transcript.finished.ok()) {
    result.set_outcome(OutcomeOf(finished, if_killed));
    finished.has_signal() ? result.set_signal(finished.signal())
                          : result.set_exit_code(finished.exit_code());
    *result.mutable_dropped() = finished.dropped();
    *result.mutable_probes() = finished.probes();
    *result.mutable_usage() = UsageOf(finished);
  } else {
    result.set_outcome(v1::OUTCOME_SANDBOX_LOST);
    *result.mutable_error() =
        AddMasked(draft, std::string(transcript.finished.status().message()));
  }
  for (const auto& [name, count] : dropped_from_proxy_) {
    (*result.mutable_dropped())[name] += count;
  }
  if (!products.exchanges.empty()) {
    *result.mutable_exchanges() = draft.AddBlob(std::move(products.exchanges));
  }
  if (!products.patch.empty()) {
    *result.mutable_patch() = draft.AddBlob(std::move(products.patch));
  }
  if (!products.held_patch.empty()) {
    result.set_patch_held(true);
    *result.mutable_error() = draft.AddBlob(
        "The patch holds a secret, so it is not stored in the ledger. The "
        "executor "
        "keeps it, unaltered, in " +
        products.held_patch);
  }
  result.set_programs(products.programs);
  if (products.job) *result.mutable_job() = *products.job;
  if (!products.report.empty())
    *result.mutable_job()->mutable_report() = AddMasked(draft, products.report);
  if (!products.error.empty())
    *result.mutable_error() = AddMasked(draft, products.error);
  const Masker& masker = policy_.secrets().masker();
  AddOutput(std::move(transcript.output), finished.stdout(), masker, draft,
            *result.mutable_stdout());
  AddOutput(std::move(transcript.errors), finished.stderr(), masker, draft,
            *result.mutable_stderr());
  return SignResult(std::move(draft), finished);
}

absl::StatusOr<std::string> StepRecorder::Refuse(const ExecutorBlock& block) {
  Sign(block, v1::BLOCK_SOURCE_POLICY);
  Draft draft(task_id_, {intent_});
  v1::StepResult& result = *draft.commit().mutable_step_result();
  result.set_outcome(v1::OUTCOME_REFUSED);
  *result.mutable_error() = draft.AddBlob(block.detail);
  return SignResult(std::move(draft), {});
}

absl::StatusOr<std::string> StepRecorder::SignResult(
    Draft draft, const warden::Finished& finished) {
  RETURN_IF_ERROR(Annotate(status_, "evidence could not be recorded"));
  v1::StepResult& result = *draft.commit().mutable_step_result();
  for (const auto& [commit, index, count] : signed_) {
    v1::EvidenceCount& listed = *result.add_evidence();
    listed.set_commit(commit);
    listed.set_count(index ? CountAt(finished, *index) : count);
  }
  const std::string outcome = NameOf(result.outcome());
  const v1::AppendRequest request = std::move(draft).Sign(key_.Current());
  RETURN_IF_ERROR(spool_.Append(request));
  Count(kSteps, {{"outcome", outcome}});
  LogInfo("step ended", {{"task_id", task_id_}, {"outcome", outcome}});
  return HashId({request.commit().data()});
}

}  // namespace agentvault::executor
