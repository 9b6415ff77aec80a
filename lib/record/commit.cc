#include "lib/record/commit.h"

#include <algorithm>
#include <utility>

#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/time.h"
#include "lib/record/quick_decoder.h"
#include "lib/tlog/merkle.h"

namespace agentvault {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

absl::StatusOr<v1::Commit> DecodeAnyJson(const std::string& data) {
  ASSIGN_OR_RETURN(Json object, ParseJson(data));
  if (const uint64_t version = CountOf(object, "version");
      version < 1 || version > kNewestCommitVersion) {
    return Invalid("its format version is ", version,
                   ", and this release reads 1 to ", kNewestCommitVersion,
                   version > 0 ? "; try a newer release" : "");
  }
  const std::string kind = TextOf(object, "kind");
  Json body = std::move(object["body"]);
  object.erase("kind");
  object.erase("body");
  object[kind] = std::move(body);

  v1::Commit commit;
  RETURN_IF_ERROR(MergeJson(object, commit));
  if (commit.body_case() == v1::Commit::BODY_NOT_SET) {
    return Invalid("it has no kind and body");
  }
  if (EncodeCommit(commit) != data) return Invalid("it is not canonical JSON");
  if (commit.version() != VersionOf(commit)) {
    return Invalid("its format version is ", commit.version(),
                   ", but its fields are those of version ", VersionOf(commit));
  }
  return commit;
}

absl::Status CheckEnvelope(const v1::Commit& commit) {
  const bool of_a_task = commit.body_case() >= v1::Commit::kSubmission;
  if (of_a_task && !IsUuid(commit.task())) {
    return Invalid("its task is not a UUID");
  }
  if (!of_a_task && !commit.task().empty()) {
    return Invalid("a ", KindOf(commit), " commit must not have a task");
  }
  if (!of_a_task && TopicOf(commit) != "keys" && commit.parents_size() > 0) {
    return Invalid("a ", KindOf(commit), " commit must not have parents");
  }
  if (!std::ranges::all_of(commit.parents(), IsHashId)) {
    return Invalid("a parent is not a commit id");
  }
  ASSIGN_OR_RETURN(const absl::Time time, ParseTimestamp(commit.time()));
  if (Timestamp(time) != commit.time()) {
    return Invalid("its time is not in UTC with milliseconds");
  }
  return PublicKey::Parse(commit.author()).status();
}

void CollectBlobs(const Message& message, std::vector<v1::BlobRef>& blobs) {
  if (message.GetDescriptor() == v1::BlobRef::descriptor()) {
    blobs.emplace_back().CopyFrom(message);
    return;
  }
  const auto& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr || field->is_map()) continue;
    if (!field->is_repeated()) {
      CollectBlobs(reflection.GetMessage(message, field), blobs);
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      CollectBlobs(reflection.GetRepeatedMessage(message, field, i), blobs);
    }
  }
}

}  // namespace

uint32_t VersionOf(const v1::Commit& commit) {
  const v1::ModelRequest& request = commit.model_request();
  const v1::ModelReply& reply = commit.model_reply();
  const bool needs_2 =
      commit.submission().source().has_guide() ||
      !request.continues().empty() || request.kept_messages() != 0 ||
      request.api() != v1::MODEL_API_UNSPECIFIED ||
      request.purpose() != v1::ModelRequest::PURPOSE_UNSPECIFIED ||
      request.window_tokens() != 0 || reply.cached_tokens() != 0 ||
      reply.cache_write_tokens() != 0 || reply.reasoning_tokens() != 0 ||
      reply.window_tokens() != 0 || commit.move().has_summary() ||
      commit.move().call_index() != 0 || commit.proposal().has_patch_error() ||
      commit.submission().source().has_setup() || commit.move().has_rework() ||
      commit.step_intent().has_job() ||
      !commit.step_start().environment().empty() ||
      commit.evidence().on_base() || commit.step_result().has_job() ||
      commit.proposal().has_checks() ||
      !commit.proposal().change().checks().empty() ||
      !commit.approval().change().checks().empty() ||
      !commit.publication().change().checks().empty() ||
      commit.submission().has_agent() || request.has_tools() ||
      request.has_instructions() || request.has_headers() ||
      !commit.step_start().agent().empty() || commit.has_programs() ||
      commit.step_start().observes() != v1::OBSERVATION_UNSPECIFIED ||
      !commit.step_start().trial_commit().empty() ||
      commit.step_result().programs() != 0;
  return needs_2 ? 2 : 1;
}

std::string EncodeCommit(const v1::Commit& commit) {
  Json object = ToCompactJson(commit);
  const std::string kind = KindOf(commit);
  object["kind"] = kind;
  object["body"] = std::move(object[kind]);
  object.erase(kind);
  // Cannot fail: ToCompactJson makes only UTF-8 and whole numbers.
  return *CanonicalJson(object);
}

v1::SignedCommit SignCommit(v1::Commit commit, const SigningKey& key) {
  commit.set_version(VersionOf(commit));
  commit.set_author(key.public_key().ToString());
  if (commit.time().empty()) commit.set_time(TimestampNow());
  v1::SignedCommit signed_commit;
  signed_commit.set_data(EncodeCommit(commit));
  signed_commit.set_signature(key.Sign(signed_commit.data()));
  return signed_commit;
}

absl::StatusOr<Record> DecodeCommit(const v1::SignedCommit& signed_commit,
                                    uint64_t position) {
  const std::string& data = signed_commit.data();
  if (data.size() > kMaxCommitBytes) return Invalid("it is larger than 1 MiB");
  if (signed_commit.signature().size() != kSignatureSize) {
    return Invalid("its signature does not have 64 bytes");
  }
  Record record{.id = HashId({data}), .position = position, .commit = {}};
  if (!DecodeQuickly(data, record.commit) ||
      record.commit.version() != VersionOf(record.commit)) {
    ASSIGN_OR_RETURN(record.commit, DecodeAnyJson(data));
  }
  RETURN_IF_ERROR(CheckEnvelope(record.commit));
  return record;
}

bool HasValidSignature(const v1::SignedCommit& signed_commit,
                       const v1::Commit& commit) {
  const absl::StatusOr<PublicKey> key = PublicKey::Parse(commit.author());
  return key.ok() &&
         key->Verify(signed_commit.data(), signed_commit.signature());
}

std::string LeafData(const v1::SignedCommit& signed_commit) {
  return signed_commit.signature() + signed_commit.data();
}

std::string LeafHashOf(const v1::SignedCommit& signed_commit) {
  return merkle::LeafHash(signed_commit.signature(), signed_commit.data());
}

std::string KindOf(const v1::Commit& commit) {
  const FieldDescriptor* body =
      v1::Commit::descriptor()->FindFieldByNumber(commit.body_case());
  return body == nullptr ? "" : body->name();
}

std::string TopicOf(const v1::Commit& commit) {
  if (!commit.task().empty()) return commit.task();
  if (commit.has_token_grant() || commit.has_token_revocation()) {
    return "tokens";
  }
  if (commit.has_pin()) return "pins";
  if (const v1::DropEvent& event = commit.drop_event();
      commit.has_drop_event()) {
    if (event.has_note()) return "note/" + event.note().id();
    return event.has_fault() ? "drop_faults" : "drop";
  }
  if (commit.has_schedule_run())
    return "schedule/" + commit.schedule_run().schedule();
  return commit.has_self_test() ? "self_tests" : "keys";
}

std::vector<v1::BlobRef> BlobsOf(const v1::Commit& commit) {
  std::vector<v1::BlobRef> blobs;
  CollectBlobs(commit, blobs);
  return blobs;
}

std::string BlobHash(const v1::Blob& blob) {
  return HashId({blob.salt(), blob.content()});
}

bool BlobMatches(const v1::Blob& blob, const v1::BlobRef& reference) {
  return blob.salt().size() == kSaltSize &&
         blob.content().size() == reference.size() &&
         BlobHash(blob) == reference.hash();
}

bool Erases(const Record& erasure, const std::string& hash) {
  const auto& listed = erasure.commit.erasure().blobs();
  return erasure.commit.has_erasure() &&
         (listed.empty() || std::ranges::count(listed, hash) > 0);
}

Draft::Draft(const std::string& task_id,
             const std::vector<std::string>& parents) {
  commit_.set_task(task_id);
  commit_.mutable_parents()->Assign(parents.begin(), parents.end());
}

v1::BlobRef Draft::AddBlob(std::string content, const std::string& salt) {
  v1::Blob& blob = *request_.add_blobs();
  blob.set_salt(salt.empty() ? RandomBytes(kSaltSize) : salt);
  blob.set_content(std::move(content));
  v1::BlobRef reference;
  reference.set_hash(BlobHash(blob));
  reference.set_size(blob.content().size());
  return reference;
}

v1::AppendRequest Draft::Sign(const SigningKey& key) && {
  *request_.mutable_commit() = SignCommit(std::move(commit_), key);
  return std::move(request_);
}

}  // namespace agentvault
