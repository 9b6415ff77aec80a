#include "services/gateway/api/submit_json.h"

#include <algorithm>
#include <optional>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/crypto/crypto.h"

namespace agentvault::gateway {
namespace {

// The code unit of the \uXXXX that `text` starts with, or 0.
uint32_t EscapeAt(absl::string_view text) {
  uint32_t unit = 0;
  return text.size() >= 6 && absl::StartsWith(text, "\\u") &&
                 absl::SimpleHexAtoi(text.substr(2, 4), &unit)
             ? unit
             : 0;
}

// Carries stray bytes through a strict parser, each as a marker that no sender
// can guess and two hex digits.
class StrayBytes {
 public:
  std::string Hide(absl::string_view body) const {
    std::string text;
    text.reserve(body.size());
    while (!body.empty()) {
      size_t length = Utf8Length(body);
      std::optional<char> stray;
      if (const uint32_t unit = EscapeAt(body);
          unit >= 0xdc80 && unit <= 0xdcff) {
        stray = static_cast<char>(unit);
        length = 6;
      } else if (unit >= 0xd800 && unit <= 0xdbff) {
        length = 12;  // With the second half of its pair.
      } else if (body[0] == '\\') {
        length = 2;
      } else if (length == 0) {
        stray = body[0];
        length = 1;
      }
      length = std::min(length, body.size());
      if (stray) {
        absl::StrAppend(&text, marker_, absl::BytesToHexString({&*stray, 1}));
      } else {
        text.append(body.data(), length);
      }
      body.remove_prefix(length);
    }
    return text;
  }

  std::string Restore(absl::string_view text) const {
    std::string bytes;
    for (size_t at = 0; (at = text.find(marker_)) != std::string::npos;) {
      absl::StrAppend(
          &bytes, text.substr(0, at),
          absl::HexStringToBytes(text.substr(at + marker_.size(), 2)));
      text.remove_prefix(at + marker_.size() + 2);
    }
    return absl::StrCat(bytes, text);
  }

 private:
  const std::string marker_ = "~" + absl::WebSafeBase64Escape(RandomBytes(6));
};

}  // namespace

absl::StatusOr<v1::SubmitRequest> ParseSubmitJson(absl::string_view body) {
  const StrayBytes strays;
  ASSIGN_OR_RETURN(Json object, ParseJson(strays.Hide(body)));
  if (!object.is_object()) return Invalid("the body must be a JSON object");
  const Json encoded = Member(object, "context_base64");
  object.erase("context_base64");
  if (object.contains("context_bytes")) {
    return Invalid("context_bytes: over REST, use context_base64");
  }
  v1::SubmitRequest request;
  RETURN_IF_ERROR(MergeJson(object, request));
  request.set_task(ToUtf8(strays.Restore(request.task())));
  request.set_repo(strays.Restore(request.repo()));
  request.set_request_id(strays.Restore(request.request_id()));
  for (std::string& argument : *request.mutable_command()) {
    argument = strays.Restore(argument);
  }
  if (encoded.is_null()) {
    request.set_context_bytes(strays.Restore(request.context()));
  } else if (request.has_context() || !encoded.is_string() ||
             !absl::Base64Unescape(encoded.get_ref<const std::string&>(),
                                   request.mutable_context_bytes())) {
    return Invalid(
        "context_base64: expected base64, and cannot be set together with "
        "context");
  }
  return request;
}

}  // namespace agentvault::gateway
