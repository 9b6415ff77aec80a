#include "services/executor/policy/policy.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "lib/base/embedded.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/repo_name.h"
#include "lib/config/text_file.h"
#include "lib/config/toml.h"
#include "lib/crypto/crypto.h"
#include "re2/re2.h"
#include "services/executor/policy/access.h"
#include "services/executor/policy/egress_rules.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {
namespace {

const std::string& ShippedText() {
  return EmbeddedFiles().at("services/executor/policy/policy.toml");
}

struct Bounded {
  const char* name;
  uint32_t value;
  uint32_t least;
  uint32_t most;
};

absl::Status CheckRanges(const std::string& table,
                         std::initializer_list<Bounded> settings) {
  for (const auto& [name, value, least, most] : settings) {
    if (value < least || value > most)
      return Invalid(table, ".", name, ": must be from ", least, " to ", most);
  }
  return absl::OkStatus();
}

absl::Status CheckProfile(const std::string& name,
                          const PolicyFile::Profile& profile) {
  const std::string at = "profiles." + name;
  if (!IsName(name)) return Invalid(at, ": expected a lower-case name");
  if (!RE2::FullMatch(profile.image(), "[a-z0-9][\\w.:-]{0,127}")) {
    return Invalid(at, ".image: expected a local image's NAME or NAME:TAG");
  }
  return CheckRanges(
      at, {{"memory_mib", profile.memory_mib(), 32, 1 << 24},
           {"cpu_millis", profile.cpu_millis(), 10, 1'000'000},
           {"pids", profile.pids(), 16, 1 << 20},
           {"tmp_mib", profile.tmp_mib(), 1, 1 << 24},
           {"disk_mib", profile.disk_mib(), 1, 1 << 30},
           {"max_timeout_seconds", profile.max_timeout_seconds(), 1, 86400},
           {"timeout_seconds", profile.timeout_seconds(), 1, 86400}});
}

// The sizes of "build" that the operator has not set.
PolicyFile::Profile BuildSizes(const PolicyFile::Profile& base,
                               const PolicyFile::Profile& shipped) {
  using Sizes = PolicyFile::Profile;
  // An upgrade must not undo a limit that was lowered on purpose.
  const auto size = [&](uint32_t (Sizes::*setting)() const, uint32_t usual) {
    const uint32_t own = (base.*setting)();
    return own < (shipped.*setting)() ? own : std::max(own, usual);
  };
  Sizes build = base;
  build.set_memory_mib(size(&Sizes::memory_mib, 4096));
  build.set_cpu_millis(size(&Sizes::cpu_millis, 4000));
  build.set_pids(size(&Sizes::pids, 2048));
  build.set_tmp_mib(size(&Sizes::tmp_mib, 2048));
  build.set_disk_mib(size(&Sizes::disk_mib, 16384));
  build.set_timeout_seconds(
      size(&Sizes::timeout_seconds,
           std::min<uint32_t>(1800, base.max_timeout_seconds())));
  return build;
}

absl::Status CheckDeniedRead(const std::string& path) {
  if (!absl::StartsWith(path, "/") || absl::EndsWith(path, "/") ||
      Path(path).lexically_normal().string() != path) {
    return Invalid("expected an absolute path with no '..' or final '/'");
  }
  // Landlock cannot take back part of what it grants, and /proc keeps changing.
  const auto overlaps = [&](const char* place) {
    return warden::IsWithin(path, place) || warden::IsWithin(place, path);
  };
  if (std::ranges::any_of(warden::kVolumes, overlaps) ||
      std::ranges::any_of(warden::kScratch, overlaps) ||
      std::ranges::any_of(
          std::array{warden::kInput, warden::kEnv, warden::kAgent, "/proc",
                     "/dev", "/var/tmp"},
          overlaps)) {
    return Invalid("reads of ", OneLine(path), " cannot be denied, since the ",
                   "files there change while a step runs");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Policy> Policy::Load(const Path& path) {
  ASSIGN_OR_RETURN(std::string text, ReadFileOr(path, ShippedText()));
  return Parse(std::move(text), path);
}

absl::StatusOr<Policy> Policy::Parse(std::string text,
                                     const std::string& name) {
  PolicyFile shipped;
  RETURN_IF_ERROR(
      MergeToml(ShippedText(), "policy.toml", shipped, absl::OkStatus));
  Policy policy;
  policy.file_ = shipped;
  policy.hash_ = HashId({text});
  policy.text_ = std::move(text);
  RETURN_IF_ERROR(MergeToml(policy.text_, name, policy.file_,
                            [&] { return policy.Complete(shipped); }));

  return policy;
}

absl::Status Policy::Complete(const PolicyFile& shipped) {
  auto& profiles = *file_.mutable_profiles();
  PolicyFile::Profile base = shipped.profiles().at("default");
  base.MergeFrom(profiles["default"]);
  // First, so that a mistake in it is not blamed on a profile that inherits it.
  RETURN_IF_ERROR(CheckProfile("default", base));
  own_build_ = profiles["build"];
  for (auto& [name, profile] : profiles) {
    PolicyFile::Profile whole =
        name == "build" ? BuildSizes(base, shipped.profiles().at("default"))
                        : base;
    whole.MergeFrom(profile);
    profile = whole;
    RETURN_IF_ERROR(CheckProfile(name, profile));
  }
  for (const auto& [chore, profile] : file_.chore_profiles()) {
    if (!profiles.contains(profile)) {
      return Invalid("chore_profiles.", chore, ": there is no profile '",
                     OneLine(profile), "'");
    }
  }
  for (const auto& [repo, profile] : file_.repo_profiles()) {
    if (!profiles.contains(profile)) {
      return Invalid("repo_profiles.", OneLine(repo), ": there is no profile '",
                     OneLine(profile), "'");
    }
  }
  const PolicyFile::Recording& recording = file_.recording();
  RETURN_IF_ERROR(CheckLists());
  RETURN_IF_ERROR(LoadEgress());
  RETURN_IF_ERROR(
      CheckRanges("environments",
                  {{"disk_mib", file_.environments().disk_mib(), 1, 1 << 30}}));
  RETURN_IF_ERROR(CheckRanges(
      "agents",
      {{"timeout_seconds", file_.agents().timeout_seconds(), 1, 86400},
       {"programs_mib", file_.agents().programs_mib(), 1, 4096}}));
  return CheckRanges(
      "recording",
      {{"rows_per_class", recording.rows_per_class(), 1, 500},
       {"output_head_kib", recording.output_head_kib(), 1, 8192},
       {"output_tail_kib", recording.output_tail_kib(), 1, 4096},
       {"throttled_seconds", recording.throttled_seconds(), 1, 86400}});
}

absl::Status Policy::LoadEgress() {
  RETURN_IF_ERROR(CheckEgressSettings(file_));
  RETURN_IF_ERROR(CheckGrants(file_));
  for (int i = 0; i < file_.egress_size(); ++i) {
    const std::string& roots = file_.egress(i).ca_file();
    if (!roots.empty() && access(roots.c_str(), R_OK) != 0) {
      return Invalid("egress[", i, "].ca_file: the file cannot be read");
    }
  }
  ASSIGN_OR_RETURN(secrets_, Secrets::Load(file_));
  if (secrets_.masker().Finds(text_)) {
    return Invalid(
        "secrets: policy.toml contains a secret's value; remove it, because "
        "the policy is recorded in the ledger");
  }
  return absl::OkStatus();
}

absl::Status Policy::CheckLists() {
  for (int i = 0; i < file_.denied_reads_size(); ++i) {
    RETURN_IF_ERROR(Annotate(CheckDeniedRead(file_.denied_reads(i)),
                             absl::StrCat("denied_reads[", i, "]")));
  }
  for (int i = 0; i < file_.sensitive_files_size(); ++i) {
    if (!RE2::FullMatch(file_.sensitive_files(i) + "/",
                        R"((\.?[^./][^/]*/)+)")) {
      return Invalid("sensitive_files[", i,
                     "]: expected a path below a home directory, such as "
                     "\".ssh\"");
    }
  }
  for (int i = 0; i < file_.routine_probes_size(); ++i) {
    if (!RE2::FullMatch(file_.routine_probes(i), "[a-z' ]+ /.*")) {
      return Invalid("routine_probes[", i, "]: expected \"ACTION PATH\"");
    }
  }
  for (int i = 0; i < file_.routine_patterns_size(); ++i) {
    if (!RE2::FullMatch(file_.routine_patterns(i), R"([a-z' ]+ /[\w.-]+/.*)")) {
      return Invalid("routine_patterns[", i,
                     "]: expected \"ACTION /FOLDER/PATTERN\"");
    }
  }
  for (int i = 0; i < file_.core_variables_size(); ++i) {
    if (!RE2::FullMatch(file_.core_variables(i), R"([A-Za-z_]\w*)")) {
      return Invalid("core_variables[", i, "]: expected a variable's name");
    }
  }
  for (int i = 0; i < file_.floor_size(); ++i) {
    if (std::ranges::count(kProtections, file_.floor(i)) == 0) {
      return Invalid("floor[", i, "]: expected one of ",
                     absl::StrJoin(kProtections, ", "));
    }
  }
  for (int i = 0; i < file_.patterns_size(); ++i) {
    const PolicyFile::Pattern& pattern = file_.patterns(i);
    const std::string at = absl::StrCat("patterns[", i, "]");
    if (!IsName(pattern.name()) || pattern.regex().empty()) {
      return Invalid(at, ": a pattern needs a lower-case name and a regex");
    }
    patterns_.push_back(std::make_shared<RE2>(pattern.regex(), RE2::Quiet));
    if (!patterns_.back()->ok()) {
      return Invalid(at, ".regex: ", OneLine(patterns_.back()->error()));
    }
    if (pattern.refuse_as().empty()) continue;
    RETURN_IF_ERROR(
        Annotate(ParseEnum<v1::BlockClass>(pattern.refuse_as()).status(),
                 at + ".refuse_as"));
  }
  return absl::OkStatus();
}

std::set<std::string> Policy::images() const {
  std::set<std::string> images;
  for (const auto& [name, profile] : file_.profiles()) {
    images.insert(profile.image());
  }
  return images;
}

absl::StatusOr<Profile> Policy::ProfileFor(const std::string& chore,
                                           uint64_t timeout_ms,
                                           const std::string& repo,
                                           bool builds) const {
  const auto chosen = file_.chore_profiles().find(chore);
  Profile profile;
  profile.name = builds ? "build" : "default";
  if (chosen != file_.chore_profiles().end()) profile.name = chosen->second;
  std::string closest;
  for (const auto& [pattern, name] : file_.repo_profiles()) {
    if (IsRepo(pattern, repo) && std::pair(pattern.size(), pattern) >
                                     std::pair(closest.size(), closest)) {
      closest = pattern;
      profile.name = name;
    }
  }
  const PolicyFile::Profile& sizes = file_.profiles().at(profile.name);
  const uint64_t most =
      std::max(sizes.max_timeout_seconds(), sizes.timeout_seconds());
  if (timeout_ms > most * 1000) {
    return Precondition("the policy's profile '", profile.name,
                        "' allows a timeout of at most ", most, " s");
  }
  profile.image = sizes.image();
  profile.limits.set_memory_mib(sizes.memory_mib());
  profile.limits.set_cpu_millis(sizes.cpu_millis());
  profile.limits.set_pids(sizes.pids());
  profile.limits.set_tmp_mib(sizes.tmp_mib());
  profile.limits.set_disk_mib(sizes.disk_mib());
  profile.limits.set_timeout_ms(
      timeout_ms > 0 ? timeout_ms : sizes.timeout_seconds() * uint64_t{1000});
  profile.builds = builds;
  const PolicyFile::Profile& base = file_.profiles().at("default");
  const bool is_build = profile.name == "build";
  profile.least_memory_mib =
      (is_build && !own_build_.has_memory_mib() ? base : sizes).memory_mib();
  profile.least_cpu_millis =
      (is_build && !own_build_.has_cpu_millis() ? base : sizes).cpu_millis();
  return profile;
}

Screening Policy::Screen(const std::string& command) const {
  const std::string text = ToUtf8(command);
  Screening screening;
  for (int i = 0; i < file_.patterns_size(); ++i) {
    if (!RE2::PartialMatch(text, *patterns_[i])) continue;
    const PolicyFile::Pattern& pattern = file_.patterns(i);
    screening.flags.push_back(pattern.name());
    if (!pattern.refuse_as().empty() && screening.refused_by.empty()) {
      screening.refused_by = pattern.name();
      screening.block_class = *ParseEnum<v1::BlockClass>(pattern.refuse_as());
    }
  }
  return screening;
}

warden::Setup Policy::SetupFor(const Profile& profile) const {
  const v1::Limits& limits = profile.limits;
  const PolicyFile::Recording& recording = file_.recording();
  warden::Setup setup;
  *setup.mutable_denied_reads() = file_.denied_reads();
  *setup.mutable_routine_probes() = file_.routine_probes();
  *setup.mutable_routine_patterns() = file_.routine_patterns();
  setup.set_rows_per_class(recording.rows_per_class());
  setup.set_output_head_bytes(uint64_t{recording.output_head_kib()} << 10);
  setup.set_output_tail_bytes(uint64_t{recording.output_tail_kib()} << 10);
  setup.set_disk_bytes(limits.disk_mib() << 20);
  // A build is meant to use all of its cores, and its timeout still applies.
  if (!profile.builds) {
    setup.set_throttled_ms(recording.throttled_seconds() * uint64_t{1000});
    return setup;
  }
  const uint64_t cores = (limits.cpu_millis() + 999) / 1000;
  for (const std::string& name : file_.core_variables())
    setup.add_environment(absl::StrCat(name, "=", cores));
  return setup;
}

}  // namespace agentvault::executor
