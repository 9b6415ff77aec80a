#include "lib/catalog/request.h"

#include "lib/git/diff.h"
#include "re2/re2.h"

namespace agentvault {

const std::string& ContextOf(const v1::SubmitRequest& request) {
  return request.has_context_bytes() ? request.context_bytes()
                                     : request.context();
}

bool HasChange(const v1::SubmitRequest& request) {
  return !request.head().empty() || !request.base().empty() ||
         RE2::PartialMatch(request.repo(), R"(/(pulls?|merge_requests)/\d)") ||
         !Diff(ContextOf(request)).files().empty();
}

}  // namespace agentvault
