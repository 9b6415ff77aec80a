#ifndef SERVICES_PLANNER_LLM_MODEL_CALLS_H_
#define SERVICES_PLANNER_LLM_MODEL_CALLS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "lib/crypto/key_file.h"
#include "lib/net/http_client.h"
#include "lib/record/commit.h"
#include "lib/record/ledger_api.h"
#include "lib/task/task_reader.h"
#include "services/planner/api/dialect.h"
#include "services/planner/api/reply.h"
#include "services/planner/llm/model_client.h"
#include "services/planner/llm/question.h"
#include "services/planner/llm/request_log.h"
#include "services/planner/llm/silent_cuts.h"

namespace agentvault::planner {

// What one task's calls share. Losing it costs a call or two to learn it again.
struct CallState {
  RequestLog requests;
  std::optional<Dialect> dialect;
  // A user's own agent chooses its own options, which must not change the
  // audit's.
  std::optional<Dialect> relay_dialect;
};

// A reply as the ledger has it.
struct RecordedReply {
  std::string commit;
  v1::ModelReply record;
  Reply reply;
  // As it came, but assembled and masked.
  std::string body;
  // Of its request.
  std::string model;
  bool had_tools = false;
  uint64_t window_tokens = 0;
};

// Reads one back.
absl::StatusOr<RecordedReply> ReadRecordedReply(TaskReader& task,
                                                const Record& record);

// The one way to the model: no call is made until it is signed, and every reply
// is signed too. Thread-safe. `ledger` and `client` must outlive it.
class ModelCalls {
 public:
  ModelCalls(LedgerApi& ledger, KeyFile key, ModelClient& client);

  ModelClient& client() const { return client_; }

  // Asks again, in other words, for as long as a refusal shows how.
  absl::StatusOr<RecordedReply> Ask(TaskReader& task, CallState& state,
                                    const Question& question,
                                    const Cancelled& cancelled);

  // Charges for the reply to a coding agent's request, and signs it.
  // `worst_case` bounds the estimate for a reply that gives no count.
  absl::Status RecordRelayed(const std::string& task_id,
                             const std::string& request_id,
                             const absl::StatusOr<HttpResponse>& response,
                             Clock::time_point start, const Usage& worst_case);

  // Signs it with the planner's key, and returns its id.
  absl::StatusOr<std::string> Append(Draft draft);

 private:
  struct Attempt {
    WireRequest request;
    uint64_t cap = 0;
    // The same request has just had a blank answer.
    bool follows_blank = false;
  };
  absl::StatusOr<RecordedReply> Send(TaskReader& task, RequestLog& requests,
                                     Dialect& dialect, const Question& question,
                                     const Attempt& attempt,
                                     const Cancelled& cancelled);
  RecordedReply Meter(LlmApi api, const std::string& request_id,
                      const absl::StatusOr<HttpResponse>& response,
                      Clock::time_point start, uint64_t prompt_tokens) const;
  absl::Status SignReply(const std::string& task_id,
                         const std::string& request_id, RecordedReply& call);
  static void RecordWindow(const Question& question, const Attempt& attempt,
                           const SilentCut& cut, RecordedReply& call);

  LedgerApi& ledger_;
  const KeyFile key_;
  ModelClient& client_;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_LLM_MODEL_CALLS_H_
