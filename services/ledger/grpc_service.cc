#include "services/ledger/grpc_service.h"

#include <memory>

#include "agentvault/v1/ledger.grpc.pb.h"
#include "lib/base/status.h"
#include "lib/server/guard.h"
#include "services/ledger/caller_view.h"

namespace agentvault::ledger {
namespace {

template <typename Message>
absl::Status Send(grpc::ServerWriter<Message>& writer, const Message& message) {
  return writer.Write(message)
             ? absl::OkStatus()
             : absl::CancelledError("the caller disconnected");
}

// Splits a file into messages of equal size.
class ChunkWriter {
 public:
  explicit ChunkWriter(grpc::ServerWriter<v1::FileChunk>& writer)
      : writer_(writer) {}

  absl::Status Add(absl::string_view bytes) {
    constexpr size_t kChunkBytes = size_t{192} << 10;
    while (!bytes.empty()) {
      const absl::string_view piece =
          bytes.substr(0, kChunkBytes - chunk_.data().size());
      chunk_.mutable_data()->append(piece.data(), piece.size());
      bytes.remove_prefix(piece.size());
      if (chunk_.data().size() == kChunkBytes) RETURN_IF_ERROR(Flush());
    }
    return absl::OkStatus();
  }

  absl::Status Flush() { return Send(writer_, std::exchange(chunk_, {})); }

 private:
  grpc::ServerWriter<v1::FileChunk>& writer_;
  v1::FileChunk chunk_;
};

class LedgerService
    : public v1::Ledger::WithCallbackMethod_Append<v1::Ledger::Service> {
 public:
  // If `opened` is an error, every call gets it.
  explicit LedgerService(const absl::StatusOr<std::unique_ptr<Ledger>>& opened)
      : ledger_(opened.ok() ? opened->get() : nullptr),
        guard_("Ledger", [&opened](const std::string& credential) {
          return opened.ok()
                     ? (*opened)->Authenticate(credential, v1::ROLE_LEDGER)
                     : opened.status();
        }) {}

  // A thread for each waiting writer would spend more on switching than on the
  // append.
  grpc::ServerUnaryReactor* Append(grpc::CallbackServerContext* context,
                                   const v1::AppendRequest* request,
                                   v1::AppendResponse* response) override {
    grpc::ServerUnaryReactor* call = context->DefaultReactor();
    const auto done = [=, this, start = Clock::now()](
                          absl::StatusOr<v1::AppendResponse> appended) {
      if (appended.ok()) *response = std::move(*appended);
      call->Finish(guard_.Leave(*context, "Append", start, appended.status()));
    };
    absl::Status started = guard_.Enter(*context, "Append").status();
    if (started.ok()) started = ledger_->StartAppend(*request, done);
    if (!started.ok()) done(started);
    return call;
  }

  grpc::Status AcquireLease(grpc::ServerContext* context,
                            const v1::AcquireLeaseRequest* request,
                            v1::AcquireLeaseResponse* response) override {
    return guard_.Serve(
        *context, "AcquireLease", *response,
        [&](const v1::Caller&) { return ledger_->AcquireLease(*request); });
  }

  grpc::Status ListCommits(grpc::ServerContext* context,
                           const v1::ListCommitsRequest* request,
                           v1::ListCommitsResponse* response) override {
    return guard_.Serve(*context, "ListCommits", *response,
                        [&](const v1::Caller& caller) {
                          return As(caller).ListCommits(*request);
                        });
  }

  grpc::Status GetBlob(grpc::ServerContext* context,
                       const v1::GetBlobRequest* request,
                       v1::Blob* response) override {
    return guard_.Serve(
        *context, "GetBlob", *response,
        [&](const v1::Caller& caller) { return As(caller).GetBlob(*request); });
  }

  grpc::Status FindTask(grpc::ServerContext* context,
                        const v1::FindTaskRequest* request,
                        v1::TaskEntry* response) override {
    return guard_.Serve(*context, "FindTask", *response,
                        [&](const v1::Caller& caller) {
                          return As(caller).FindTask(*request);
                        });
  }

  grpc::Status ListTaskEntries(grpc::ServerContext* context,
                               const v1::ListTaskEntriesRequest* request,
                               v1::ListTaskEntriesResponse* response) override {
    return guard_.Serve(*context, "ListTaskEntries", *response,
                        [&](const v1::Caller& caller) {
                          return As(caller).ListTaskEntries(*request);
                        });
  }

  grpc::Status GetTallies(grpc::ServerContext* context,
                          const v1::GetTalliesRequest* request,
                          v1::GetTalliesResponse* response) override {
    return guard_.Serve(
        *context, "GetTallies", *response,
        [&](const v1::Caller&) { return ledger_->GetTallies(*request); });
  }

  grpc::Status GetInclusionProofs(
      grpc::ServerContext* context,
      const v1::GetInclusionProofsRequest* request,
      v1::GetInclusionProofsResponse* response) override {
    return guard_.Serve(*context, "GetInclusionProofs", *response,
                        [&](const v1::Caller&) {
                          return ledger_->GetInclusionProofs(*request);
                        });
  }

  grpc::Status ListEvidence(grpc::ServerContext* context,
                            const v1::ListEvidenceRequest* request,
                            v1::ListCommitsResponse* response) override {
    return guard_.Serve(*context, "ListEvidence", *response,
                        [&](const v1::Caller& caller) {
                          return As(caller).ListEvidence(*request);
                        });
  }

  grpc::Status GetCheckpoint(grpc::ServerContext* context,
                             const v1::GetCheckpointRequest* request,
                             v1::SignedCheckpoint* response) override {
    return guard_.Serve(
        *context, "GetCheckpoint", *response,
        [&](const v1::Caller&) { return ledger_->GetCheckpoint(*request); });
  }

  grpc::Status GetConsistencyProof(
      grpc::ServerContext* context,
      const v1::GetConsistencyProofRequest* request,
      v1::Proof* response) override {
    return guard_.Serve(*context, "GetConsistencyProof", *response,
                        [&](const v1::Caller&) {
                          return ledger_->GetConsistencyProof(*request);
                        });
  }

  grpc::Status GetBlobs(grpc::ServerContext* context,
                        const v1::GetBlobsRequest* request,
                        v1::GetBlobsResponse* response) override {
    return guard_.Serve(*context, "GetBlobs", *response,
                        [&](const v1::Caller& caller) {
                          return As(caller).GetBlobs(*request);
                        });
  }

  grpc::Status FindRange(grpc::ServerContext* context,
                         const v1::TimeRange* request,
                         v1::Range* response) override {
    return guard_.Serve(
        *context, "FindRange", *response,
        [&](const v1::Caller&) { return ledger_->FindRange(*request); });
  }

  grpc::Status Erase(grpc::ServerContext* context,
                     const v1::EraseRequest* request,
                     v1::EraseResponse* response) override {
    return guard_.Serve(*context, "Erase", *response,
                        [&](const v1::Caller& caller) {
                          return ledger_->Erase(*request, caller.name());
                        });
  }

  grpc::Status GetLedgerStatus(grpc::ServerContext* context,
                               const v1::GetLedgerStatusRequest* /*request*/,
                               v1::LedgerStatus* response) override {
    return guard_.Serve(
        *context, "GetLedgerStatus", *response,
        [&](const v1::Caller&) { return ledger_->GetStatus(); });
  }

  grpc::Status CreateToken(grpc::ServerContext* context,
                           const v1::CreateTokenRequest* request,
                           v1::Token* response) override {
    return guard_.Serve(*context, "CreateToken", *response,
                        [&](const v1::Caller& caller) {
                          return ledger_->CreateToken(*request, caller.name());
                        });
  }

  grpc::Status RevokeToken(grpc::ServerContext* context,
                           const v1::RevokeTokenRequest* request,
                           v1::Token* response) override {
    return guard_.Serve(
        *context, "RevokeToken", *response, [&](const v1::Caller& caller) {
          return ledger_->RevokeToken(request->name(), caller.name());
        });
  }

  grpc::Status ListTokens(grpc::ServerContext* context,
                          const v1::ListTokensRequest* request,
                          v1::ListTokensResponse* response) override {
    return guard_.Serve(
        *context, "ListTokens", *response,
        [&](const v1::Caller&) { return ledger_->tokens().List(*request); });
  }

  grpc::Status Authenticate(grpc::ServerContext* context,
                            const v1::AuthenticateRequest* request,
                            v1::Caller* response) override {
    return guard_.Serve(
        *context, "Authenticate", *response, [&](const v1::Caller& service) {
          auto found =
              ledger_->Authenticate(request->credential(), service.roles(0));
          // UNAUTHENTICATED would be about the calling service itself.
          return found.ok() ? found : NotFound(found.status().message());
        });
  }

  grpc::Status Verify(grpc::ServerContext* context,
                      const v1::VerifyRequest* request,
                      grpc::ServerWriter<v1::VerifyResponse>* writer) override {
    return guard_.Serve(*context, "Verify", [&](const v1::Caller& caller) {
      v1::VerifyResponse update;
      ASSIGN_OR_RETURN(VerifyOptions options, OptionsFor(*request));
      ASSIGN_OR_RETURN(options.task_id, As(caller).ScopeOf(options.task_id));
      options.on_progress = [&](uint64_t checked, uint64_t total) {
        update.mutable_progress()->set_checked(checked);
        update.mutable_progress()->set_total(total);
        return Send(*writer, update);
      };
      ASSIGN_OR_RETURN(const v1::Verdict verdict, ledger_->Verify(options));
      *update.mutable_verdict() = verdict;
      return Send(*writer, update);
    });
  }

  grpc::Status StreamCommits(
      grpc::ServerContext* context, const v1::StreamCommitsRequest* request,
      grpc::ServerWriter<v1::LogEntry>* writer) override {
    return guard_.Serve(
        *context, "StreamCommits", [&](const v1::Caller& caller) {
          v1::ListCommitsRequest next;
          next.set_topic(request->topic());
          next.set_start_position(request->start_position());
          next.set_end_position(request->end_position());
          next.set_wait_ms(request->follow() ? 250 : 0);
          while (!context->IsCancelled()) {
            const bool complete = request->end_position() > 0 &&
                                  ledger_->size() >= request->end_position();
            ASSIGN_OR_RETURN(const auto page, As(caller).ListCommits(next));
            // A stream must not outlast its token.
            if (const auto token = ledger_->tokens().Find(caller.name());
                token.ok() && token->revoked()) {
              return absl::UnauthenticatedError("the token has been revoked");
            }
            for (const v1::LogEntry& entry : page.entries()) {
              RETURN_IF_ERROR(Send(*writer, entry));
              next.set_start_position(entry.position() + 1);
            }
            if (page.next_page_token().empty() &&
                (complete || !request->follow())) {
              break;
            }
          }
          return absl::OkStatus();
        });
  }

  grpc::Status Export(grpc::ServerContext* context,
                      const v1::ExportRequest* request,
                      grpc::ServerWriter<v1::FileChunk>* writer) override {
    return guard_.Serve(*context, "Export", [&](const v1::Caller& caller) {
      v1::ExportRequest allowed = *request;
      ASSIGN_OR_RETURN(*allowed.mutable_task_id(),
                       As(caller).ScopeOf(request->task_id()));
      const absl::Status may_read =
          As(caller).CheckMayReadContent(allowed.task_id());
      if (request->content() == v1::CONTENT_UNSPECIFIED) {
        allowed.set_content(v1::CONTENT_NONE);
      }
      if (!v1::Content_IsValid(allowed.content())) {
        return Invalid("content: the value is not a known kind of content");
      }
      if (allowed.content() != v1::CONTENT_NONE) RETURN_IF_ERROR(may_read);
      ChunkWriter chunks(*writer);
      RETURN_IF_ERROR(ledger_->Export(
          allowed,
          [&chunks](absl::string_view bytes) { return chunks.Add(bytes); }));
      return chunks.Flush();
    });
  }

  grpc::Status Backup(grpc::ServerContext* context,
                      const v1::BackupRequest* /*request*/,
                      grpc::ServerWriter<v1::FileChunk>* writer) override {
    return guard_.Serve(*context, "Backup", [&](const v1::Caller&) {
      return ledger_->Backup(
          [writer](const std::string& name, absl::string_view bytes) {
            v1::FileChunk chunk;
            chunk.set_name(name);
            chunk.set_data(std::string(bytes));
            return Send(*writer, chunk);
          });
    });
  }

 private:
  CallerView As(const v1::Caller& caller) const { return {*ledger_, caller}; }

  Ledger* ledger_;
  Guard guard_;
};

}  // namespace

std::shared_ptr<grpc::Service> NewGrpcService(
    const absl::StatusOr<std::unique_ptr<Ledger>>& opened) {
  return std::make_shared<LedgerService>(opened);
}

}  // namespace agentvault::ledger
