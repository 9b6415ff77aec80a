#include "services/executor/filling.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {
namespace {

// Unpacking is our own command, and a step's share would make it slow.
constexpr uint64_t kUnpackCpuMillis = 2000;

absl::Status FillAndKeep(ExecutorContext& shared, Filler& filler,
                         const SandboxSpec& spec) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Workspace> workspace,
                   filler.FindWorkspace());
  const std::scoped_lock lock(workspace->in_use);
  if (workspace->content != Workspace::Content::kNothing) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Session> session,
                   shared.pool.Take(*workspace, spec));
  RETURN_IF_ERROR(filler.Fill(*workspace, *session, Workspace::Content::kAll));
  Pool::PutBack(*workspace, std::move(session), spec);
  return absl::OkStatus();
}

}  // namespace

absl::Status CancelledBeforeStart() {
  return Unavailable("the step was cancelled before it started");
}

absl::StatusOr<std::shared_ptr<Workspace>> Filler::FindWorkspace() {
  const Trail& trail = task_.trail();
  if (auto workspace = shared_.pool.Find(task_.task_id());
      workspace && workspace->history->IsCurrent(trail)) {
    return workspace;
  }
  shared_.pool.Release(task_.task_id());
  auto fresh = std::make_unique<WorkspaceHistory>(trail.first_live_step());
  if (fresh->IsCurrent(trail))
    return shared_.pool.Assign(task_.task_id(), std::move(fresh));
  return absl::OutOfRangeError(
      "the task's files were lost with their executor");
}

absl::Status Filler::Fill(Workspace& workspace, Session& session,
                          Workspace::Content wanted) {
  if (workspace.content > wanted) {
    return Precondition(
        "a fetch step cannot run after the whole repository has been checked "
        "out");
  }
  if (workspace.content == wanted || !task_.trail().submission().has_source()) {
    return absl::OkStatus();
  }
  if (absl::Status brought = BringRepository(
          workspace, session, wanted == Workspace::Content::kManifests);
      !brought.ok()) {
    // Half a repository must not be found by the next try.
    shared_.pool.Release(task_.task_id());
    return brought;
  }
  workspace.content = wanted;
  return absl::OkStatus();
}

absl::Status Filler::BringRepository(Workspace& workspace, Session& session,
                                     bool manifests_only) {
  Pack pack = AskForPack();
  ASSIGN_OR_RETURN(const bool is_small, pack.IsSmall());
  if (is_small) {
    if (!task_.trail().is_exec()) shared_.pool.StartAhead(workspace, spec_);
    return Unpack(pack, session, manifests_only);
  }
  SandboxSpec faster = spec_;
  faster.setup.set_leaves_files_to_kernel(true);
  faster.limits.set_cpu_millis(
      std::max<uint64_t>(faster.limits.cpu_millis(), kUnpackCpuMillis));
  ASSIGN_OR_RETURN(std::unique_ptr<Session> aside,
                   shared_.pool.Take(workspace, faster));
  const absl::Cleanup discard = [&] { shared_.pool.Discard(std::move(aside)); };
  return Unpack(pack, *aside, manifests_only);
}

absl::Status Filler::Unpack(Pack& pack, Session& session, bool manifests_only) {
  RETURN_IF_ERROR(
      pack.SendTo(session, manifests_only ? warden::kHome : warden::kRepo));
  const std::string& commit = task_.trail().submission().source().commit();
  return RunGit(pack, session, UnpackCommand(commit, manifests_only)).status();
}

absl::StatusOr<std::string> Filler::CheckOut(Session& session,
                                             const std::string& commit,
                                             v1::Job::Tree tree,
                                             const std::string& patch) {
  Pack pack = AskForPack();
  RETURN_IF_ERROR(pack.SendTo(session, warden::kRepo));
  if (tree != v1::Job::TREE_BASE)
    RETURN_IF_ERROR(session.SendFile(kPatchFile, patch));
  ASSIGN_OR_RETURN(const std::string id,
                   RunGit(pack, session, CheckOutTreeCommand(commit, tree)));
  return std::string(absl::StripAsciiWhitespace(id));
}

absl::StatusOr<std::string> Filler::RunGit(const Pack& pack, Session& session,
                                           const warden::Run& command) {
  const Transcript transcript = session.Run(
      command, {.on_tick = [this] { return MustEnd(shared_, peer_); }});
  RETURN_IF_ERROR(transcript.finished.status());
  if (transcript.finished->cause() == warden::Finished::CAUSE_KILLED) {
    return CancelledBeforeStart();
  }
  if (transcript.finished->disk_limit_exceeded()) return pack.TooLarge();
  if (!transcript.finished->has_exit_code() ||
      transcript.finished->exit_code() != 0) {
    return Invalid(
        "the repository cannot be unpacked: ",
        OneLine(shared_.policy.secrets().masker().Mask(transcript.errors)));
  }
  return transcript.output;
}

absl::Status FillAhead(ExecutorContext& shared, TaskReader& task,
                       StepPeer& peer) {
  const Trail& trail = task.trail();
  const v1::Submission& submission = trail.submission();
  if (trail.state() != v1::TASK_STATE_RUNNING || trail.cancelled() ||
      trail.is_exec() || !trail.steps().empty() || !submission.has_source()) {
    return absl::OkStatus();
  }
  task.ReadAhead(BlobsOf(trail.first().commit));
  ASSIGN_OR_RETURN(const v1::Chore chore, task.Chore());
  // A fetch step has network access, and may see only the manifests.
  if (std::ranges::any_of(chore.steps(), &v1::PlannedStep::fetch)) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::string repo,
                   task.Blob(submission.source().url()));
  ASSIGN_OR_RETURN(
      const Profile profile,
      shared.policy.ProfileFor(chore.name(), submission.timeout_ms(),
                               ToUtf8(repo), HasJobs(submission)));
  ASSIGN_OR_RETURN(const HostFacts host, shared.readiness.Connect());
  ASSIGN_OR_RETURN(const SandboxSpec spec, shared.readiness.SpecFor(profile));
  // The step will record the refusal.
  ASSIGN_OR_RETURN(const std::string pinned,
                   shared.pins.PinnedHash(shared.readiness.ImageOf(spec)));
  if (pinned != spec.image_digest) return absl::OkStatus();
  RETURN_IF_ERROR(shared.readiness.SelfTestFor(spec).status());
  ASSIGN_OR_RETURN(const Admission::Ticket ticket,
                   shared.admission.Admit(spec.limits.memory_mib(),
                                          HostCapacity::Measure(host.storage)));

  Filler filler(shared, task, spec, peer);
  absl::Status filled = FillAndKeep(shared, filler, spec);
  if (profile.name == "default") shared.pool.KeepSpare(spec);
  // The task may have ended, and its release may have come first.
  if (MustEnd(shared, peer)) shared.pool.ReleaseIfUnused(task.task_id());
  return filled;
}

}  // namespace agentvault::executor
