#include "cli/alethech/verify.h"

#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "cli/alethech/identities.h"
#include "cli/alethech/records.h"
#include "cli/local/home.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/config/text_file.h"
#include "lib/tlog/signed_note.h"

namespace agentvault::cli::alethech {
namespace {

void Note(std::vector<std::string>& list, const std::string& text) {
  constexpr size_t kMostListed = 100;
  if (list.size() < kMostListed) list.push_back(OneLine(text, 500));
}

std::vector<std::string> Texts(const Json& list) {
  std::vector<std::string> texts;
  for (const Json& element : list) {
    texts.push_back(element.is_string() ? element.get<std::string>()
                                        : DumpJson(element));
  }
  return texts;
}

class StoreCheck {
 public:
  StoreCheck(Path store, std::string pinned)
      : store_(std::move(store)),
        pinned_(std::move(pinned)),
        identities_(Identities::Read(store_, on_error_)) {}

  Report Run(const std::optional<Json>& checkpoint) && {
    ForEachRecord(store_ / "evidence", on_error_,
                  [this](const Json& record) { AddEvidence(record); });
    ForEachRecord(store_ / "commits", on_error_,
                  [this](const Json& record) { AddCommit(record); });
    CheckLinks();
    const std::string head = ReadHead();
    if (!parents_.contains(head) && (!head.empty() || !parents_.empty())) {
      on_error_("head_invalid: HEAD names no commit of the store");
    }
    if (checkpoint) CheckCheckpoint(*checkpoint, head);
    if (parents_.empty()) Note(report_.caveats, "The store has no commits.");
    if (pinned_.empty()) {
      Note(report_.caveats,
           "No agent id was pinned with --key, so this does not show whose "
           "store it is.");
    }
    if (!checkpoint) {
      Note(report_.caveats,
           "No earlier checkpoint was compared, so deleted final commits would "
           "go undetected.");
    }
    report_.commits = parents_.size();
    report_.evidence = evidence_.size();
    report_.artifacts = artifacts_.size();
    report_.agents = identities_.Agents();
    return std::move(report_);
  }

 private:
  std::optional<Identities::Key> CheckSigner(const Json& record,
                                             const std::string& type) {
    const std::string what =
        absl::StrCat(": ", type, " ", TextOf(record, "commit_id"));
    const absl::StatusOr<Identities::Key> key =
        identities_.KeyFor(BodyOf(record, type));
    if (!key.ok() || !IsSigned(record, type, key->jwk)) {
      on_error_(absl::StrCat(
          key.ok() ? "signature_invalid" : key.status().message(), what));
      return std::nullopt;
    }
    if (!pinned_.empty() &&
        !identities_.AreSame(TextOf(record, "agent_id"), pinned_)) {
      on_error_("wrong_agent" + what + " is not by the pinned agent");
    }
    if (const auto names = UnsignedMembers(record, type);
        !names.empty() && type != "Checkpoint") {
      Note(report_.caveats,
           absl::StrCat("No signature covers ", absl::StrJoin(names, ", "),
                        " in", what.substr(1), "."));
    }
    return *key;
  }

  void AddEvidence(const Json& record) {
    evidence_.insert(TextOf(record, "commit_id"));
    if (!CheckSigner(record, "EvidenceCommit")) return;
    for (const Json& artifact : Member(record, "artifacts")) {
      const std::string hash = TextOf(artifact, "hash");
      if (artifacts_.insert(hash).second) CheckArtifact(hash);
    }
  }

  void CheckArtifact(const std::string& hash) {
    const Path file = store_ / "artifacts" / FileName(hash);
    std::error_code ignored;
    const absl::StatusOr<std::string> actual =
        IsHashId(hash) && std::filesystem::is_regular_file(file, ignored)
            ? HashFile(file)
            : NotFound("");
    if (!actual.ok()) return on_error_("artifact_missing: " + hash);
    if ("sha256:" + *actual != hash)
      on_error_("artifact_hash_mismatch: " + hash);
  }

  void AddCommit(const Json& record) {
    const std::string id = TextOf(record, "commit_id");
    if (!parents_.emplace(id, Texts(Member(record, "parents"))).second) {
      on_error_("commits_load_failed: two files hold " + id);
    }
    const std::optional<Identities::Key> key =
        CheckSigner(record, "MemoryCommit");
    if (key && key->cutoff) under_revoked_keys_[*key->cutoff].push_back(id);
    for (const std::string& reference :
         Texts(Member(Member(record, "provenance"), "evidence_refs"))) {
      // alethech only warns of this. Evidence that is gone is what an audit
      // looks for.
      if (!evidence_.contains(reference)) {
        on_error_(absl::StrCat("evidence_missing: ", id, " cites ", reference));
      }
    }
  }

  // There can be no cycle among commits whose ids hold.
  void CheckLinks() {
    for (const auto& [id, parents] : parents_) {
      for (const std::string& parent : parents) {
        if (!parents_.contains(parent)) {
          on_error_(absl::StrCat("parent_missing: ", id, " cites ", parent));
        }
      }
    }
    for (const std::string& cutoff : identities_.cutoffs()) {
      if (!parents_.contains(cutoff)) {
        on_error_("missing_cutoff_head: " + cutoff);
      }
    }
    for (const auto& [cutoff, commits] : under_revoked_keys_) {
      const std::set<std::string> before = HistoryOf(cutoff);
      for (const std::string& id : commits) {
        if (!before.contains(id)) {
          on_error_("not_in_proven_pre_rotation_history: " + id);
        }
      }
    }
  }

  std::set<std::string> HistoryOf(const std::string& head) const {
    std::set<std::string> seen;
    for (std::vector<std::string> next = {head}; !next.empty();) {
      const auto commit = parents_.find(next.back());
      next.pop_back();
      if (commit != parents_.end() && seen.insert(commit->first).second) {
        next.insert(next.end(), commit->second.begin(), commit->second.end());
      }
    }
    return seen;
  }

  // An export package has a manifest in place of HEAD. Neither is relied on.
  std::string ReadHead() const {
    if (std::error_code ignored;
        std::filesystem::is_regular_file(store_ / "HEAD", ignored)) {
      return std::string(
          absl::StripAsciiWhitespace(ReadFile(store_ / "HEAD").value_or("")));
    }
    return TextOf(ReadRecord(store_ / "manifest.json").value_or(Json()),
                  "head_commit_id");
  }

  void CheckCheckpoint(const Json& checkpoint, const std::string& head) {
    if (!CheckSigner(checkpoint, "Checkpoint")) return;
    const std::string then = TextOf(checkpoint, "head_commit_id");
    if (!parents_.contains(then)) {
      return on_error_("rollback_detected: the checkpoint's head " + then +
                       " is gone");
    }
    if (CountOf(checkpoint, "commit_count") > parents_.size()) {
      on_error_("checkpoint_count_regression: the store has fewer commits");
    }
    if (CountOf(checkpoint, "evidence_count") > evidence_.size()) {
      on_error_("checkpoint_evidence_regression: the store has less evidence");
    }
    if (!HistoryOf(head).contains(then)) {
      on_error_("checkpoint_continuity_failed: HEAD does not descend from " +
                then);
    }
  }

  const Path store_;
  const std::string pinned_;
  Report report_;
  const Identities::ErrorSink on_error_ = [this](const std::string& error) {
    Note(report_.errors, error);
  };
  const Identities identities_;
  std::map<std::string, std::vector<std::string>> parents_;
  std::map<std::string, std::vector<std::string>>
      under_revoked_keys_;  // By cutoff.
  std::set<std::string> evidence_;
  std::set<std::string> artifacts_;
};

}  // namespace

Json Report::ToJson() const {
  return {{"ok", errors.empty()},   {"format", "alethech"},
          {"commits", commits},     {"evidence", evidence},
          {"artifacts", artifacts}, {"agents", agents},
          {"errors", errors},       {"caveats", caveats}};
}

std::string Report::ToText() const {
  if (!errors.empty()) {
    return absl::StrCat("✗ Verification failed:\n  ",
                        absl::StrJoin(errors, "\n  "), "\n");
  }
  std::string text =
      absl::StrCat("✓ alethech store verified. ", Plural(commits, "commit"),
                   ", ", evidence, " evidence.\n");
  for (const std::string& agent : agents) {
    absl::StrAppend(&text, "  - ", agent, "\n");
  }
  for (const std::string& caveat : caveats) {
    absl::StrAppend(&text, "Note: ", caveat, "\n");
  }
  return text;
}

absl::StatusOr<Report> VerifyStore(const Path& store, const std::string& agent,
                                   const Path& checkpoint) {
  if (!Exists(store / "identities")) {
    return Invalid(
        store.string(),
        " is a directory, and not an alethech store: it has no identities/");
  }
  std::string pinned = agent;
  if (!agent.empty() && !agent.starts_with("did:alethech:")) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(agent));
    pinned = std::string(absl::StripAsciiWhitespace(NormalizeTextFile(text)));
    if (!pinned.starts_with("did:alethech:")) {
      return Invalid(
          "--key: an alethech store is pinned by its agent's id, "
          "did:alethech:…");
    }
  }
  std::optional<Json> earlier;
  if (!checkpoint.empty()) {
    ASSIGN_OR_RETURN(earlier, ReadRecord(checkpoint));
  }
  return StoreCheck(store, std::move(pinned)).Run(earlier);
}

}  // namespace agentvault::cli::alethech
