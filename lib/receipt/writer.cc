#include "lib/receipt/writer.h"

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/receipt/envelope.h"
#include "lib/receipt/lines.h"
#include "lib/receipt/statement.h"
#include "lib/record/commit.h"
#include "lib/record/fault.h"
#include "lib/tlog/signed_note.h"

namespace agentvault {
namespace {

// Passes each call on, and writes the answer as lines.
class Transcriber : public LogReader {
 public:
  Transcriber(LogReader& log, v1::SignedCheckpoint checkpoint,
              const ByteSink& sink)
      : log_(log), checkpoint_(std::move(checkpoint)), sink_(sink) {}

  absl::StatusOr<v1::SignedCheckpoint> GetCheckpoint(
      const v1::GetCheckpointRequest& request) override {
    if (request.witness().empty()) {
      if (std::exchange(anchored_, true)) {
        return Unavailable("blobs were erased during the export; try again");
      }
      return checkpoint_;
    }
    ASSIGN_OR_RETURN(v1::SignedCheckpoint cosigned,
                     log_.GetCheckpoint(request));
    v1::ReceiptLine line;
    line.mutable_cosigned()->set_witness(request.witness());
    line.mutable_cosigned()->set_note(cosigned.note());
    RETURN_IF_ERROR(Write(line));
    return cosigned;
  }

  absl::StatusOr<v1::ListCommitsResponse> ListCommits(
      const v1::ListCommitsRequest& request) override {
    ASSIGN_OR_RETURN(v1::ListCommitsResponse page, log_.ListCommits(request));
    for (const v1::LogEntry& entry : page.entries()) {
      v1::ReceiptLine line;
      (*line.mutable_commit() = ToLine(entry)).set_topic(request.topic());
      RETURN_IF_ERROR(Write(line));
    }
    return page;
  }

  absl::StatusOr<v1::GetBlobsResponse> GetBlobs(
      const v1::GetBlobsRequest& request) override {
    ASSIGN_OR_RETURN(v1::GetBlobsResponse reply, log_.GetBlobs(request));
    for (int i = 0; i < reply.results_size(); ++i) {
      const v1::BlobResult& result = reply.results(i);
      v1::ReceiptLine line;
      v1::ReceiptLine::Blob& blob = *line.mutable_blob();
      blob.set_task(request.blobs(i).task_id());
      blob.set_hash(request.blobs(i).hash());
      blob.set_salt(absl::Base64Escape(result.blob().salt()));
      blob.set_content(absl::Base64Escape(result.blob().content()));
      if (result.has_erasure()) {
        *blob.mutable_erasure() = ToLine(result.erasure());
      }
      RETURN_IF_ERROR(Write(line));
    }
    return reply;
  }

  absl::StatusOr<v1::GetInclusionProofsResponse> GetInclusionProofs(
      const v1::GetInclusionProofsRequest& request) override {
    ASSIGN_OR_RETURN(auto reply, log_.GetInclusionProofs(request));
    for (int i = 0; i < reply.proofs_size(); ++i) {
      v1::ReceiptLine line;
      line.mutable_inclusion()->set_position(request.positions(i));
      *line.mutable_inclusion()->mutable_hashes() = ToLine(reply.proofs(i));
      RETURN_IF_ERROR(Write(line));
    }
    return reply;
  }

  absl::StatusOr<v1::Proof> GetConsistencyProof(
      const v1::GetConsistencyProofRequest& request) override {
    ASSIGN_OR_RETURN(v1::Proof proof, log_.GetConsistencyProof(request));
    v1::ReceiptLine line;
    line.mutable_consistency()->set_old_size(request.old_size());
    line.mutable_consistency()->set_new_size(request.new_size());
    *line.mutable_consistency()->mutable_hashes() = ToLine(proof);
    RETURN_IF_ERROR(Write(line));
    return proof;
  }

  absl::StatusOr<v1::TaskEntry> FindTask(
      const v1::FindTaskRequest& request) override {
    return log_.FindTask(request);
  }

  absl::StatusOr<v1::Range> FindRange(const v1::TimeRange& request) override {
    return log_.FindRange(request);
  }

  absl::Status WriteLine(std::string text) {
    text += '\n';
    const std::scoped_lock lock(mutex_);
    bytes_ += text.size();
    if (++lines_ > kMaxReceiptLines || bytes_ > kMaxReceiptBytes ||
        text.size() > kMaxReceiptLineBytes) {
      return Invalid(
          "the receipt would exceed the limit of 16 GiB or 4,000,000 lines; "
          "export a shorter range");
    }
    hasher_.Add(text);
    return sink_(text);
  }

  // Of the lines so far. Call it once.
  std::string Hash() {
    return FormatHash(std::exchange(hasher_, Hasher()).Finish());
  }

 private:
  absl::Status Write(const v1::ReceiptLine& line) {
    return WriteLine(ToStoredJson(line));
  }

  LogReader& log_;
  const v1::SignedCheckpoint checkpoint_;
  const ByteSink& sink_;
  bool anchored_ = false;
  std::mutex mutex_;  // Pages are fetched on another thread.
  Hasher hasher_;
  uint64_t bytes_ = 0;
  uint64_t lines_ = 0;
};

// Adds what each witness has cosigned, and how that tree joins the receipt's.
absl::Status AddCosignatures(Transcriber& transcriber,
                             const std::vector<VerifierKey>& witnesses,
                             uint64_t size, uint64_t end) {
  for (const VerifierKey& witness : witnesses) {
    v1::GetCheckpointRequest request;
    request.set_witness(witness.name);
    request.set_min_size(end);
    const absl::StatusOr<v1::SignedCheckpoint> cosigned =
        transcriber.GetCheckpoint(request);
    if (absl::IsNotFound(cosigned.status())) continue;
    RETURN_IF_ERROR(cosigned.status());
    ASSIGN_OR_RETURN(const Checkpoint theirs,
                     Checkpoint::Parse(cosigned->note()));
    v1::GetConsistencyProofRequest proof;
    proof.set_old_size(std::min(size, theirs.size));
    proof.set_new_size(std::max(size, theirs.size));
    RETURN_IF_ERROR(transcriber.GetConsistencyProof(proof).status());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteReceipt(LogReader& log, VerifyOptions options,
                          const SigningKey& key, const ByteSink& sink) {
  // Both come before the checkpoint, so that it covers them.
  if (!options.task_id.empty()) {
    ASSIGN_OR_RETURN(options.task_id, ResolveTaskId(log, options.task_id));
  } else if (options.time.ByteSizeLong() > 0) {
    ASSIGN_OR_RETURN(options.range,
                     log.FindRange(std::exchange(options.time, {})));
  }
  ASSIGN_OR_RETURN(const v1::SignedCheckpoint latest, log.GetCheckpoint({}));
  Transcriber transcriber(log, latest, sink);
  RETURN_IF_ERROR(transcriber.WriteLine(std::string(kReceiptHeader)));

  StatementBuilder statement(log, options.content);
  uint64_t end = 0;
  const std::vector<VerifierKey> witnesses =
      std::exchange(options.witnesses, {});
  options.accepts_loss = AcceptAnyLoss;
  options.on_record = [&](const Record& record, const v1::SignedCommit&) {
    end = record.position + 1;
    return statement.Add(record);
  };
  ASSIGN_OR_RETURN(const v1::Verdict verdict, Verify(transcriber, options));
  if (!verdict.ok()) {
    return absl::DataLossError("the ledger does not verify: " +
                               DescribeFault(verdict.fault()));
  }
  if (verdict.commits() == 0) {
    return Invalid("there are no commits in that range");
  }

  ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                   Checkpoint::Parse(latest.note()));
  RETURN_IF_ERROR(
      AddCosignatures(transcriber, witnesses, checkpoint.size, end));
  return transcriber.WriteLine(
      Envelope::Sign(statement.Build(verdict, transcriber.Hash()), key)
          .ToLine());
}

}  // namespace agentvault
