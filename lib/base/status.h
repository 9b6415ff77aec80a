#ifndef LIB_BASE_STATUS_H_
#define LIB_BASE_STATUS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

// Debian 12's Abseil has no status macros.
#define RETURN_IF_ERROR(expression)                                      \
  do {                                                                   \
    if (absl::Status failed = (expression); !failed.ok()) return failed; \
  } while (false)

#define ASSIGN_OR_RETURN(target, expression) \
  AV_ASSIGN_OR_RETURN(AV_JOIN(status_or_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` can be a declaration.
#define AV_ASSIGN_OR_RETURN(holder, target, expression) \
  auto holder = (expression);                           \
  if (!holder.ok()) return std::move(holder).status();  \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)

#define AV_JOIN(a, b) AV_JOIN_TOKENS(a, b)
#define AV_JOIN_TOKENS(a, b) a##b

namespace agentvault {

// Keeps the code, and puts `context` before the message.
inline absl::Status Annotate(const absl::Status& status,
                             absl::string_view context) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

// True if the same call may succeed later.
inline bool IsTransient(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsResourceExhausted(status);
}

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

template <typename... Parts>
absl::Status Precondition(const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat(parts...));
}

template <typename... Parts>
absl::Status Unavailable(const Parts&... parts) {
  return absl::UnavailableError(absl::StrCat(parts...));
}

template <typename... Parts>
absl::Status NotFound(const Parts&... parts) {
  return absl::NotFoundError(absl::StrCat(parts...));
}

}  // namespace agentvault

#endif  // LIB_BASE_STATUS_H_
