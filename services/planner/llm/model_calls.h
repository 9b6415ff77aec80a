#ifndef SERVICES_PLANNER_LLM_MODEL_CALLS_H_
#define SERVICES_PLANNER_LLM_MODEL_CALLS_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "lib/base/json.h"
#include "lib/crypto/key_file.h"
#include "lib/net/http_client.h"
#include "lib/record/commit.h"
#include "lib/record/ledger_api.h"
#include "lib/task/task_reader.h"
#include "services/planner/llm/chat_client.h"
#include "services/planner/llm/chat_reply.h"

namespace agentvault::planner {

struct RecordedCall {
  std::string commit;  // Of the reply.
  ChatReply reply;
  // As it came, but masked. Its status is 0 if none came.
  HttpResponse response;
  bool prompt_cut = false;
};

// The one way to the model: no call is made until it is signed, and every reply
// is signed too. Thread-safe. `ledger` and `chat` must outlive it.
class ModelCalls {
 public:
  ModelCalls(LedgerApi& ledger, KeyFile key, ChatClient& chat);

  // `cause` is the id of the request's parent.
  absl::StatusOr<RecordedCall> Make(TaskReader& task, const std::string& cause,
                                    const Json& request,
                                    const Cancelled& cancelled);

  // Signs it with the planner's key, and returns its id.
  absl::StatusOr<std::string> Append(Draft draft);

 private:
  absl::StatusOr<RecordedCall> Send(TaskReader& task, const std::string& cause,
                                    const Json& request,
                                    const Cancelled& cancelled);
  absl::StatusOr<std::string> RecordRequest(TaskReader& task,
                                            const std::string& cause,
                                            const Json& request);

  LedgerApi& ledger_;
  const KeyFile key_;
  ChatClient& chat_;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_LLM_MODEL_CALLS_H_
