#ifndef SERVICES_PLANNER_LLM_REQUEST_LOG_H_
#define SERVICES_PLANNER_LLM_REQUEST_LOG_H_

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "lib/record/commit.h"
#include "lib/task/task_reader.h"
#include "services/planner/llm/wire_request.h"

namespace agentvault::planner {

// Writes a task's requests so that the ledger stores each message once, and
// names it once: a request continues the earlier one that agrees with it for
// longest. Several conversations may take turns.
class RequestLog {
 public:
  // Fills in the draft's pieces. Call Recorded once it is appended.
  absl::Status Write(TaskReader& task, const WireRequest& request,
                     Draft& draft);
  void Recorded(const std::string& commit);

 private:
  // The first messages of some request.
  struct Prefix {
    Prefix* shorter = nullptr;
    uint32_t length = 0;
    // The latest request that begins so.
    std::string commit = {};
    // By the hash of the next message's blob.
    std::map<std::string, Prefix*> longer = {};
  };

  // For requests that another planner wrote, or this one before a restart.
  absl::Status CatchUp(TaskReader& task);
  void Add(const std::string& commit, const v1::ModelRequest& request);
  v1::BlobRef Store(const std::string& content, Draft& draft);

  // By the hash of their content.
  std::map<std::string, v1::BlobRef> blobs_;
  // The first is the empty one.
  std::deque<Prefix> prefixes_{1};
  // Each request's whole list, by its commit.
  std::map<std::string, Prefix*> requests_;
  size_t records_read_ = 0;

  // The latest draft, and the blobs that only it has.
  v1::ModelRequest written_;
  std::map<std::string, v1::BlobRef> new_blobs_;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_LLM_REQUEST_LOG_H_
