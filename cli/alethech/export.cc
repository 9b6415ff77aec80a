#include "cli/alethech/export.h"

#include <fcntl.h>

#include <optional>

#include "absl/strings/escaping.h"
#include "cli/alethech/records.h"
#include "cli/arguments.h"
#include "cli/keys.h"
#include "lib/audit/blob_checker.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/time.h"
#include "lib/base/unique_fd.h"

namespace agentvault::cli::alethech {

Exporter::Exporter(Path out, SigningKey key, LogReader& log)
    : out_(std::move(out)),
      staging_(out_.string() + ".partial-" + NewUuid()),
      key_(std::move(key)),
      log_(log),
      agent_("did:alethech:" + Fingerprint(ToJwk(key_.public_key()))) {}

Exporter::~Exporter() {
  if (!staging_.empty()) RemoveTree(staging_).IgnoreError();
}

absl::StatusOr<Exporter> Exporter::Start(const Path& out, const Path& key_file,
                                         LogReader& log) {
  RETURN_IF_ERROR(CheckNewDirectory(out));
  ASSIGN_OR_RETURN(SigningKey key, LoadOrCreateKey(key_file));
  Exporter exporter((out / "").parent_path(), std::move(key), log);
  for (const char* name : {"identities", "commits", "evidence", "artifacts"}) {
    RETURN_IF_ERROR(MakeDirectories(exporter.staging_ / name));
  }
  const Json identity = {{"type", "Identity"},
                         {"version", 1},
                         {"agent_id", exporter.agent_},
                         {"public_key", ToJwk(exporter.key_.public_key())},
                         {"key_id", "key-001"},
                         {"created_at", TimestampNow()},
                         {"recovery_root", ""}};
  RETURN_IF_ERROR(
      exporter.Put("identities/" + FileName(exporter.agent_) + ".json",
                   DumpJson(identity, 2)));
  return exporter;
}

// Not synced one by one: a store has a file for every commit.
absl::Status Exporter::Put(const Path& name, absl::string_view content) const {
  const UniqueFd file(open((staging_ / name).c_str(),
                           O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file.valid()) {
    return SystemError("cannot write " + (out_ / name).string());
  }
  return WriteAll(file.get(), content);
}

absl::StatusOr<std::string> Exporter::Write(const char* directory,
                                            const std::string& type,
                                            Json members) {
  members["agent_id"] = agent_;
  const Json record = SignRecord(BodyOf(members, type), key_);
  std::string id = TextOf(record, "commit_id");
  const Path name = Path(directory) / (FileName(id) + ".json");
  if (!Exists(staging_ / name)) ++counts_[directory];
  RETURN_IF_ERROR(Put(name, DumpJson(record, 2)));
  return id;
}

absl::StatusOr<std::string> Exporter::AddEvidence(const Record& record) {
  const v1::Commit& commit = record.commit;
  const v1::StepResult& result = commit.step_result();
  Json artifacts = Json::array();
  for (const auto& [name, blob] :
       {std::pair("stdout", result.stdout().kept()),
        std::pair("stderr", result.stderr().kept()),
        std::pair("target", commit.evidence().target()),
        std::pair("process", commit.evidence().process())}) {
    if (blob.size() == 0) continue;
    ASSIGN_OR_RETURN(const std::optional<std::string> content,
                     FetchBlob(log_, commit.task(), blob));
    if (!content) continue;
    const std::string hash = HashId({*content});
    artifacts.push_back(
        {{"name", name}, {"hash", hash}, {"size", content->size()}});
    if (Exists(staging_ / "artifacts" / FileName(hash))) continue;
    ++counts_["artifacts"];
    artifact_bytes_ += content->size();
    RETURN_IF_ERROR(Put("artifacts/" + FileName(hash), *content));
  }
  // A check that ran nothing may have exited with 0.
  const v1::CheckStatus check = result.job().status();
  const bool is_check = check != v1::CHECK_STATUS_UNSPECIFIED;
  const bool succeeded = is_check ? check == v1::CHECK_STATUS_PASSED
                                  : result.outcome() == v1::OUTCOME_EXITED &&
                                        result.exit_code() == 0;
  const char* ending = succeeded ? "success" : "failure";
  const char* step = is_check ? "agent-vault/check" : "agent-vault/step";
  return Write(
      "evidence", "EvidenceCommit",
      {{"timestamp", commit.time()},
       {"tool", commit.has_evidence()
                    ? "agent-vault/" + NameOf(commit.evidence().class_())
                    : step},
       {"input_hash", commit.parents(0)},
       {"output_hash", record.id},
       {"artifacts", artifacts},
       {"result",
        result.outcome() == v1::OUTCOME_TIMED_OUT ? "timeout" : ending}});
}

absl::Status Exporter::Add(const Record& record,
                           const v1::SignedCommit& bytes) {
  Json evidence = Json::array();
  if (record.commit.has_evidence() || record.commit.has_step_result()) {
    ASSIGN_OR_RETURN(const std::string id, AddEvidence(record));
    evidence.push_back(id);
  }
  const Json content = {{"kind", KindOf(record.commit)},
                        {"id", record.id},
                        {"position", record.position},
                        {"data", bytes.data()},
                        {"signature", absl::Base64Escape(bytes.signature())}};
  ASSIGN_OR_RETURN(
      head_,
      Write("commits", "MemoryCommit",
            {{"parents", head_.empty() ? Json::array() : Json::array({head_})},
             {"timestamp", record.commit.time()},
             {"session_id", record.commit.task()},
             {"memory_type", "episodic"},
             {"content", content},
             {"provenance",
              {{"source", "agent-vault"}, {"evidence_refs", evidence}}}}));
  return absl::OkStatus();
}

absl::Status Exporter::Finish() {
  const Json manifest = {{"type", "AlethechExport"},
                         {"version", 1},
                         {"exported_at", TimestampNow()},
                         {"exported_by", agent_},
                         {"commit_count", counts_["commits"]},
                         {"evidence_count", counts_["evidence"]},
                         {"artifact_count", counts_["artifacts"]},
                         {"total_bytes", artifact_bytes_},
                         {"head_commit_id", head_}};
  RETURN_IF_ERROR(
      Put("manifest.json",
          DumpJson(SignRecord(manifest, key_, "manifest_hash"), 2)));
  RETURN_IF_ERROR(Put("HEAD", head_ + "\n"));
  const UniqueFd directory(open(staging_.c_str(), O_RDONLY | O_CLOEXEC));
  if (syncfs(directory.get()) != 0) {
    return SystemError("cannot write " + out_.string());
  }
  return Rename(staging_, out_);
}

}  // namespace agentvault::cli::alethech
