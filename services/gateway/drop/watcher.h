#ifndef SERVICES_GATEWAY_DROP_WATCHER_H_
#define SERVICES_GATEWAY_DROP_WATCHER_H_

#include <map>
#include <set>
#include <string>
#include <thread>

#include "lib/drop/drop_log.h"
#include "services/gateway/config/config.pb.h"
#include "services/gateway/gateway.h"
#include "services/gateway/tasks/scheduler.h"

namespace agentvault::gateway {

// The gateway's side of a dead drop. How far it has read, and which results it
// owes, are in the ledger. Each action can be done twice without harm, so after
// a crash it simply reads on from there.
class DropWatcher {
 public:
  DropWatcher(const Gateway& gateway, Scheduler& scheduler)
      : gateway_(gateway), scheduler_(scheduler) {}

  void Start();
  void Stop() { thread_ = {}; }

 private:
  absl::Status Poll(const ConfigFile& config);
  absl::Status ReadProgress();
  absl::Status TakeNote(const ConfigFile::Drop& drop, const SignedNote& note,
                        const std::string& commit);
  absl::Status RecordFault(DropLog::FaultKind kind, const std::string& detail,
                           const std::string& commit);
  absl::Status RecordNote(const SignedNote& note, const std::string& sender,
                          const std::string& commit) const;
  absl::Status AnswerTasksAtRest();
  // `key` says what it answers, so that a push that is tried again sends one.
  absl::Status Answer(const std::string& key, v1::ResultNote result);

  const Gateway& gateway_;
  Scheduler& scheduler_;

  std::string origin_;
  v1::DropEvent progress_;
  uint64_t clock_ = 0;
  std::map<std::string, SignedNote> outbox_;
  // Since the last progress, so that a poll that is tried again records none
  // twice.
  std::set<std::string> faults_;
  std::jthread thread_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_DROP_WATCHER_H_
