#ifndef TESTS_SUPPORT_MATCHERS_H_
#define TESTS_SUPPORT_MATCHERS_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "agentvault/v1/audit.pb.h"
#include "gmock/gmock.h"
#include "lib/base/proto_json.h"

namespace agentvault::testing {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename Value>
absl::Status StatusOf(const absl::StatusOr<Value>& value) {
  return value.status();
}

MATCHER(IsOk, "") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).ok();
}

MATCHER_P(FailsWith, words, "") {
  *result_listener << StatusOf(arg);
  return !StatusOf(arg).ok() &&
         absl::StrContains(StatusOf(arg).message(), words);
}

MATCHER_P(HasCode, code, "") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).code() == code;
}

// "ok", "fork" or "edited at 7".
inline std::string Outcome(const absl::StatusOr<v1::Verdict>& verdict) {
  if (!verdict.ok()) return verdict.status().ToString();
  if (verdict->ok()) return "ok";
  const v1::Fault& fault = verdict->fault();
  return NameOf(fault.kind()) +
         (fault.has_position() ? absl::StrCat(" at ", fault.position()) : "");
}

}  // namespace agentvault::testing

#endif  // TESTS_SUPPORT_MATCHERS_H_
