#include "services/executor/readiness.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lib/base/log.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "services/executor/sandbox/backend.h"
#include "services/executor/sandbox/pool.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {
namespace {

// Runs the warden's probe as a step would run, and returns those of
// `kProtections` that are active. An empty log of blocks should mean that
// nothing was attempted, not that monitoring was off.
absl::StatusOr<std::set<std::string>> FindActiveProtections(
    Pool& pool, SandboxSpec spec, const HostFacts& host) {
  // What the probe relies on, whatever the operator's lists say.
  spec.setup.add_denied_reads("/etc/passwd");
  spec.setup.add_routine_probes("write /proc/self/comm");
  const std::shared_ptr<Workspace> workspace = pool.NewWorkspace();
  ASSIGN_OR_RETURN(std::unique_ptr<Session> session,
                   pool.Take(*workspace, spec));

  warden::Run run;
  run.add_arguments(warden::kWardenPath);
  run.add_arguments("--probe");
  run.set_timeout_ms(20'000);
  std::set<std::string> reported;
  const Transcript transcript =
      session->Run(run, {.on_attempt = [&](const warden::Attempt& attempt) {
                     reported.insert(attempt.class_() + " " + attempt.target());
                   }});
  const bool has_counters = session->ready().has_counters();
  pool.Discard(std::move(session));
  if (!transcript.finished.ok() || !transcript.finished->has_exit_code() ||
      transcript.finished->exit_code() != 0) {
    return Precondition("the sandbox's self-test did not finish: ",
                        transcript.finished.status().message(),
                        OneLine(transcript.errors));
  }

  std::set<std::string> live =
      absl::StrSplit(transcript.output, '\n', absl::SkipEmpty());
  const std::set<std::string> expected = {
      "arbitrary_user /etc/passwd", "filesystem_escape /agent-vault-probe",
      "network_exfil probe.invalid", "privilege_escalation setuid(0)"};
  if (std::ranges::includes(reported, expected)) live.insert("refusal_reports");
  if (has_counters) live.insert("resource_counters");
  for (const std::string limit : {"memory", "cpu", "pids"}) {
    if (std::ranges::count(host.unenforced, limit) == 0) {
      live.insert(limit + "_limit");
    }
  }
  return live;
}

std::vector<std::string> MissingProtections(const PolicyFile& policy,
                                            const v1::SelfTest& test) {
  std::vector<std::string> lacking;
  std::ranges::copy_if(policy.floor(), std::back_inserter(lacking),
                       [&](const std::string& protection) {
                         return std::ranges::count(test.live(), protection) ==
                                0;
                       });
  return lacking;
}

}  // namespace

// A build leaves the digests beside the programs, so that they can be trusted
// as far as those can. A package's image is made later, in the cache.
std::string ShippedDigest(const Settings& settings,
                          const std::string& backend) {
  Path manifest = ProgramDirectory() / "../share/agent-vault/image.json";
  if (!Exists(manifest)) manifest = settings.cache / "images/image.json";
  return TextOf(ParseJson(ReadFile(manifest).value_or("")).value_or(nullptr),
                backend.c_str());
}

std::string Readiness::PinNameOf(const std::string& image) const {
  return absl::StrCat("image/", backend_.name(), "/", image);
}

Pinnable Readiness::ImageOf(const SandboxSpec& spec) const {
  return {PinNameOf(spec.image), spec.image_digest};
}

absl::StatusOr<HostFacts> Readiness::Connect() {
  const std::scoped_lock lock(work_mutex_);
  if (!connected_) {
    ASSIGN_OR_RETURN(const HostFacts host, backend_.Connect());
    connected_ = host;
    if (!host.unenforced.empty()) {
      LogWarning(
          "this host cannot enforce some limits; each step records which",
          {{"limits", absl::StrJoin(host.unenforced, ", ")}});
    }
    const std::scoped_lock status_lock(status_mutex_);
    status_.mutable_unenforced()->Assign(host.unenforced.begin(),
                                         host.unenforced.end());
  }
  if (!pinned_) RETURN_IF_ERROR(PinWhatShips());
  pinned_ = true;
  return connected_.value_or(HostFacts());
}

std::optional<HostFacts> Readiness::host() {
  const std::scoped_lock lock(work_mutex_);
  return connected_;
}

absl::Status Readiness::PinWhatShips() {
  for (const v1::Tool& tool : ShippedCatalog().tools()) {
    RETURN_IF_ERROR(
        pins_.PinShipped({PinName(tool), ToolHash(tool), ToStoredJson(tool)}));
  }
  if (!shipped_digest_.empty()) {
    RETURN_IF_ERROR(
        pins_.PinShipped({PinNameOf(kShippedImage), shipped_digest_}));
  }
  for (const std::string& image : policy_.images()) {
    // One that is not there yet is refused until an admin pins it.
    const absl::StatusOr<std::string> digest = backend_.ImageDigest(image);
    if (IsTransient(digest.status())) return digest.status();
    if (digest.ok()) {
      RETURN_IF_ERROR(pins_.PinFirstUse({PinNameOf(image), *digest}));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<SandboxSpec> Readiness::SpecFor(Profile profile) {
  ASSIGN_OR_RETURN(const HostFacts host, Connect());
  v1::Limits& limits = profile.limits;
  if (profile.least_memory_mib < limits.memory_mib()) {
    limits.set_memory_mib(
        admission_.MemoryThatFits(profile.least_memory_mib, limits.memory_mib(),
                                  HostCapacity::Measure(host.storage)));
  }
  limits.set_cpu_millis(
      std::min(limits.cpu_millis(),
               std::max(profile.least_cpu_millis, host.cores * 1000)));
  SandboxSpec spec{profile.image, "", limits, policy_.SetupFor(profile)};
  ASSIGN_OR_RETURN(spec.image_digest, backend_.ImageDigest(profile.image));
  // Only bubblewrap has a user namespace to itself, which the rlimit counts in.
  if (std::ranges::count(host.unenforced, "pids") > 0 &&
      backend_.name() == "bubblewrap") {
    spec.setup.set_process_rlimit(profile.limits.pids());
  }
  return spec;
}

absl::StatusOr<Readiness::Tested> Readiness::RunSelfTest(
    const SandboxSpec& spec) {
  ASSIGN_OR_RETURN(
      const auto live,
      FindActiveProtections(pool_, spec, connected_.value_or(HostFacts())));
  Draft draft;
  v1::SelfTest& test = *draft.commit().mutable_self_test();
  test.set_backend(backend_.name());
  test.set_image_digest(spec.image_digest);
  *test.mutable_policy() = draft.AddBlob(policy_.text());
  for (const char* protection : kProtections) {
    live.contains(protection) ? test.add_live(protection)
                              : test.add_missing(protection);
  }
  test.set_meets_floor(MissingProtections(policy_.file(), test).empty());
  Tested tested{"", test};
  ASSIGN_OR_RETURN(const auto appended,
                   ledger_.Append(std::move(draft).Sign(key_.Current())));
  tested.commit = appended.id();
  LogInfo("tested the sandbox",
          {{"live", absl::StrJoin(tested.result.live(), ", ")},
           {"missing", absl::StrJoin(tested.result.missing(), ", ")}});
  const std::scoped_lock lock(status_mutex_);
  *status_.mutable_self_test() = tested.result;
  return tested;
}

absl::StatusOr<std::string> Readiness::SelfTestFor(const SandboxSpec& spec) {
  const std::scoped_lock lock(work_mutex_);
  if (!tests_by_digest_.contains(spec.image_digest)) {
    ASSIGN_OR_RETURN(Tested tested, RunSelfTest(spec));
    tests_by_digest_[spec.image_digest] = std::move(tested);
  }
  const Tested& tested = tests_by_digest_.at(spec.image_digest);
  if (tested.result.meets_floor()) return tested.commit;
  return Precondition(
      "the sandbox lacks protections that `floor` in policy.toml requires: ",
      absl::StrJoin(MissingProtections(policy_.file(), tested.result), ", "));
}

absl::Status Readiness::WarmUp() {
  const absl::Status warm = [this]() -> absl::Status {
    ASSIGN_OR_RETURN(const Profile profile, policy_.ProfileFor(""));
    ASSIGN_OR_RETURN(const SandboxSpec spec, SpecFor(profile));
    ASSIGN_OR_RETURN(const std::string pinned, pins_.PinnedHash(ImageOf(spec)));
    if (pinned != spec.image_digest) {
      return Precondition("the image '", spec.image,
                          "' differs from its pin; run `agent-vault tools pin` "
                          "to review and accept it");
    }
    RETURN_IF_ERROR(SelfTestFor(spec).status());
    pool_.KeepSpare(spec);
    return absl::OkStatus();
  }();
  const std::scoped_lock lock(status_mutex_);
  if (!warm.ok() && status_.problem() != warm.message()) {
    LogWarning("steps cannot run", {{"reason", warm.message()}});
  }
  status_.set_problem(std::string(warm.message()));
  return warm;
}

v1::ExecutorStatus Readiness::status() {
  std::unique_lock lock(status_mutex_);
  v1::ExecutorStatus status = status_;
  lock.unlock();
  status.set_backend(backend_.name());
  status.set_spares(pool_.SpareIsReady() ? 1 : 0);
  // Until one of these is there, the back end may still be connecting.
  if (!status.has_self_test() && status.problem().empty()) return status;
  if (const absl::Status connected = Connect().status(); !connected.ok()) {
    status.set_problem(std::string(connected.message()));
    return status;
  }
  for (const std::string& image : policy_.images()) {
    const absl::StatusOr<std::string> digest = backend_.ImageDigest(image);
    if (digest.ok()) {
      (*status.mutable_images())[PinNameOf(image)] = *digest;
    } else {
      status.set_problem(std::string(digest.status().message()));
    }
  }
  return status;
}

}  // namespace agentvault::executor
