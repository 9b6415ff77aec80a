#include "services/gateway/api/route.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "lib/base/text.h"

namespace agentvault::gateway {
namespace {

// A query has only text.
Json AsTypeOf(const google::protobuf::FieldDescriptor* field,
              const std::string& text) {
  using Field = google::protobuf::FieldDescriptor;
  uint64_t number = 0;
  bool flag = false;
  if (field == nullptr || field->type() == Field::TYPE_STRING)
    return ToUtf8(text);
  if (field->type() == Field::TYPE_BOOL && absl::SimpleAtob(text, &flag))
    return flag;
  return absl::SimpleAtoi(text, &number) ? Json(number) : Json(ToUtf8(text));
}

}  // namespace

absl::Status ReadCall(const HttpCall& call,
                      google::protobuf::Message& request) {
  if (!absl::StripAsciiWhitespace(call.body).empty()) {
    ASSIGN_OR_RETURN(const Json body, ParseJson(call.body));
    RETURN_IF_ERROR(MergeJson(body, request));
  }
  Json given = Json::object();
  for (const auto& [name, value] : call.query) {
    given[ToUtf8(name)] =
        AsTypeOf(request.GetDescriptor()->FindFieldByName(name), value);
  }
  if (!call.tail.empty()) given["task_id"] = ToUtf8(call.tail);
  return MergeJson(given, request);
}

}  // namespace agentvault::gateway
