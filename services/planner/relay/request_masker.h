#ifndef SERVICES_PLANNER_RELAY_REQUEST_MASKER_H_
#define SERVICES_PLANNER_RELAY_REQUEST_MASKER_H_

#include <mutex>
#include <string>
#include <unordered_set>

#include "lib/base/json.h"
#include "services/planner/api/adapter.h"

namespace agentvault::planner {

// Masks the credentials that a coding agent would show to its model.
// Thread-safe.
class RequestMasker {
 public:
  // Masks them in `body`, and in `request`, which was parsed from it and has
  // passed ScreenRequest. Every other string keeps its bytes and its place, and
  // so do the model's own turns, since providers cache and sign them.
  void Mask(const Adapter& adapter, Json& request, std::string& body);

 private:
  std::string Masked(const std::string& text);

  std::mutex mutex_;
  // The hashes of texts with no credential. Each call repeats the whole
  // conversation, and the rules are far slower than a hash.
  std::unordered_set<std::string> clean_;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_RELAY_REQUEST_MASKER_H_
