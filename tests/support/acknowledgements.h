#ifndef TESTS_SUPPORT_ACKNOWLEDGEMENTS_H_
#define TESTS_SUPPORT_ACKNOWLEDGEMENTS_H_

#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "lib/record/ledger_api.h"

namespace agentvault::testing {

// What a ledger has promised its writers, to hold it to after a crash.
// Thread-safe.
class Acknowledgements {
 public:
  void Add(const v1::AppendRequest& request,
           const v1::AppendResponse& response);

  // OK if the log verifies, holds each commit where it said, and has grown from
  // every checkpoint that it gave out.
  absl::Status CheckKeptBy(LogReader& log) const;

  size_t commits() const { return ids_.size(); }
  size_t checkpoints() const { return notes_.size(); }

 private:
  mutable std::mutex mutex_;
  std::set<std::pair<uint64_t, std::string>> ids_;
  std::set<std::string> notes_;
};

}  // namespace agentvault::testing

#endif  // TESTS_SUPPORT_ACKNOWLEDGEMENTS_H_
