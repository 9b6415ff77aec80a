// The one mapping between our messages and JSON, for commits, blobs, REST and
// `--json`. It differs from protobuf's own where people read the result: an
// enum is "timed_out", not "OUTCOME_TIMED_OUT", and a 64-bit count is a number.

#ifndef LIB_BASE_PROTO_JSON_H_
#define LIB_BASE_PROTO_JSON_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "google/protobuf/message.h"
#include "lib/base/json.h"
#include "lib/base/status.h"

namespace agentvault {

// For storage: fields at their defaults are left out.
Json ToCompactJson(const google::protobuf::Message& message);

// For people and scripts: every field is there, as null if it is absent. Bytes
// are shown as text and, where that loses something, also as NAME_base64.
Json ToFullJson(const google::protobuf::Message& message);

// The canonical text of ToCompactJson.
std::string ToStoredJson(const google::protobuf::Message& message);

// Merges `value` into `message`; a list that is given replaces the old one.
// An unknown name or a wrong type is InvalidArgument, and the message starts
// with the path to it, such as "steps[2].tool: ".
absl::Status MergeJson(const Json& value, google::protobuf::Message& message);

template <typename Message>
absl::StatusOr<Message> ParseJsonAs(absl::string_view text) {
  ASSIGN_OR_RETURN(const Json value, ParseJson(text));
  Message message;
  RETURN_IF_ERROR(MergeJson(value, message));
  return message;
}

std::string EnumName(const google::protobuf::EnumDescriptor& type, int number);

// The error lists the names that would do. "unspecified" is never one.
absl::StatusOr<int> ParseEnum(const google::protobuf::EnumDescriptor& type,
                              absl::string_view name);

template <typename Enum>
std::string NameOf(Enum value) {
  return EnumName(*google::protobuf::GetEnumDescriptor<Enum>(), value);
}

template <typename Enum>
absl::StatusOr<Enum> ParseEnum(absl::string_view name) {
  ASSIGN_OR_RETURN(
      const int number,
      ParseEnum(*google::protobuf::GetEnumDescriptor<Enum>(), name));
  return static_cast<Enum>(number);
}

}  // namespace agentvault

#endif  // LIB_BASE_PROTO_JSON_H_
