#ifndef SERVICES_GATEWAY_API_SUBMIT_JSON_H_
#define SERVICES_GATEWAY_API_SUBMIT_JSON_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "agentvault/v1/gateway.pb.h"

namespace agentvault::gateway {

// Reads the body of POST /submit. A diff need not be UTF-8, so `context` may
// hold stray bytes, raw or as the escapes \udc80 to \udcff that Python writes
// for them; they are stored as those bytes. `context_base64` is the exact way.
absl::StatusOr<v1::SubmitRequest> ParseSubmitJson(absl::string_view body);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_API_SUBMIT_JSON_H_
