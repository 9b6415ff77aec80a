#include "lib/audit/blob_checker.h"

#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/audit/entries.h"
#include "lib/base/status.h"
#include "lib/record/fault.h"

namespace agentvault {
namespace {

constexpr size_t kMostAtOnce = 1000;
constexpr int kMostListed = 1000;

absl::Status NotErased(uint64_t named_at, uint64_t claimed) {
  return FaultAt(
      named_at, v1::Fault::KIND_MISSING_BLOB,
      absl::StrCat("the commit's blob is missing, and no erasure at position ",
                   claimed, " covers it"));
}

template <typename Wanted>
v1::AbsentBlob Describe(const Wanted& wanted) {
  v1::AbsentBlob absent;
  absent.set_task_id(wanted.task_id);
  absent.set_hash(wanted.reference.hash());
  absent.set_position(wanted.named_by.position);
  return absent;
}

}  // namespace

void BlobChecker::Add(const Record& record, std::set<std::string>& seen) {
  const v1::Commit& commit = record.commit;
  const bool is_proposal = commit.has_proposal() ||
                           commit.move().has_finish() || commit.has_audit() ||
                           commit.has_approval();
  for (v1::BlobRef& blob : BlobsOf(commit)) {
    if (!seen.insert(blob.hash()).second) continue;
    Wanted wanted{commit.task(),
                  std::move(blob),
                  {.id = record.id, .position = record.position, .commit = {}}};
    if (content_ == v1::CONTENT_ALL ||
        (content_ == v1::CONTENT_PROPOSAL &&
         (is_proposal ||
          wanted.reference.hash() == commit.step_result().patch().hash() ||
          wanted.reference.hash() ==
              commit.step_result().job().report().hash() ||
          wanted.reference.hash() ==
              commit.submission().source().destination().hash()))) {
      queue_.push_back(std::move(wanted));
    } else {
      Withhold(wanted);
    }
  }
}

absl::Status BlobChecker::Flush() {
  while (!queue_.empty()) {
    v1::GetBlobsRequest request;
    for (const Wanted& wanted : queue_ | std::views::take(kMostAtOnce)) {
      v1::GetBlobRequest& blob = *request.add_blobs();
      blob.set_task_id(wanted.task_id);
      blob.set_hash(wanted.reference.hash());
    }
    const absl::StatusOr<v1::GetBlobsResponse> reply = log_.GetBlobs(request);
    if (absl::IsPermissionDenied(reply.status())) {
      content_ = v1::CONTENT_NONE;
      for (const Wanted& wanted : std::exchange(queue_, {})) Withhold(wanted);
      break;
    }
    RETURN_IF_ERROR(reply.status());
    if (reply->results().empty() ||
        reply->results_size() > request.blobs_size()) {
      return absl::DataLossError(
          "the ledger's reply does not match the blobs that were requested");
    }
    for (const v1::BlobResult& result : reply->results()) {
      RETURN_IF_ERROR(Check(queue_.front(), result));
      queue_.pop_front();
    }
  }
  return absl::OkStatus();
}

absl::Status BlobChecker::Check(const Wanted& wanted,
                                const v1::BlobResult& result) {
  const std::string& hash = wanted.reference.hash();
  if (result.has_erasure()) return CheckErased(wanted, result.erasure());
  if (!result.has_blob()) {
    return FaultIn(wanted.named_by, v1::Fault::KIND_MISSING_BLOB,
                   "the commit's blob " + hash +
                       " is missing, and the ledger records no erasure of it");
  }
  if (!BlobMatches(result.blob(), wanted.reference)) {
    return FaultIn(wanted.named_by, v1::Fault::KIND_EDITED_BLOB,
                   "the commit's blob " + hash + " does not match its hash");
  }
  verdict_.set_blobs(verdict_.blobs() + 1);
  verdict_.set_blob_bytes(verdict_.blob_bytes() + wanted.reference.size());
  return absl::OkStatus();
}

absl::Status BlobChecker::CheckErased(const Wanted& wanted,
                                      const v1::LogEntry& entry) {
  const uint64_t named_at = wanted.named_by.position;
  if (Locate(entry).id != last_erasure_.id ||
      entry.position() != last_erasure_.position) {
    ASSIGN_OR_RETURN(last_erasure_, OpenEntry(entry));
  }
  const Claim& claim =
      claims_
          .try_emplace(entry.position(),
                       Claim{last_erasure_.id, named_at, wanted.task_id})
          .first->second;
  if (claim.erasure != last_erasure_.id || entry.position() <= named_at ||
      last_erasure_.commit.task() != wanted.task_id ||
      !Erases(last_erasure_, wanted.reference.hash())) {
    return NotErased(named_at, entry.position());
  }
  verdict_.set_blobs_erased(verdict_.blobs_erased() + 1);
  if (verdict_.erased_size() < kMostListed) {
    (*verdict_.add_erased() = Describe(wanted)).set_erased_at(entry.position());
  }
  return absl::OkStatus();
}

void BlobChecker::Withhold(const Wanted& wanted) {
  verdict_.set_blobs_withheld(verdict_.blobs_withheld() + 1);
  if (verdict_.withheld_size() < kMostListed) {
    *verdict_.add_withheld() = Describe(wanted);
  }
}

absl::Status BlobChecker::Confirm(const Record& erasure) {
  const auto claim = claims_.extract(erasure.position);
  if (claim.empty() || claim.mapped().erasure == erasure.id) {
    return absl::OkStatus();
  }
  return NotErased(claim.mapped().named_at, erasure.position);
}

absl::Status BlobChecker::ProveErasure(uint64_t position, const Claim& claim) {
  // It was erased while the check ran.
  if (position >= anchor_.checkpoint().size) {
    RETURN_IF_ERROR(anchor_.Advance());
    RETURN_IF_ERROR(anchor_.Prove(anchor_.key_entries()));
  }
  if (position >= anchor_.checkpoint().size) {
    return NotErased(claim.named_at, position);
  }
  ASSIGN_OR_RETURN(const Entries entries,
                   ListTopic(log_, claim.task_id, position, position + 1));
  if (entries.empty() || Locate(entries[0]).id != claim.erasure) {
    return NotErased(claim.named_at, position);
  }
  RETURN_IF_ERROR(anchor_.Prove(entries));
  ASSIGN_OR_RETURN(const Record erasure, OpenEntry(entries[0]));
  return anchor_.keys().Check(erasure);
}

absl::Status BlobChecker::Finish() {
  for (const auto& [position, claim] : claims_) {
    RETURN_IF_ERROR(ProveErasure(position, claim));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<std::string>> FetchBlob(
    LogReader& log, const std::string& task_id, const v1::BlobRef& reference) {
  v1::GetBlobsRequest request;
  request.add_blobs()->set_task_id(task_id);
  request.mutable_blobs(0)->set_hash(reference.hash());
  const absl::StatusOr<v1::GetBlobsResponse> reply = log.GetBlobs(request);
  if (absl::IsPermissionDenied(reply.status())) return std::nullopt;
  RETURN_IF_ERROR(reply.status());
  if (reply->results().empty() || !reply->results(0).has_blob()) {
    return std::nullopt;
  }
  if (BlobMatches(reply->results(0).blob(), reference)) {
    return reply->results(0).blob().content();
  }
  return FaultAt(std::nullopt, v1::Fault::KIND_EDITED_BLOB,
                 "the blob " + reference.hash() + " does not match its hash");
}

}  // namespace agentvault
