#include "services/planner/api/screening.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "lib/base/regex.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace agentvault::planner {
namespace {

struct RefusedMember {
  // Folded.
  std::string_view name;
  const char* asks_for;
};

constexpr const char* kProvidersTool = "a tool that the provider runs";
constexpr const char* kStoredContent = "content that the provider has stored";
constexpr const char* kOtherModel = "another model or server";

// The makers' own, and those of routers and proxies that speak their APIs.
constexpr auto kRefusedMembers = std::to_array<RefusedMember>({
    {"mcpservers", kProvidersTool},
    {"container", kProvidersTool},
    {"websearchoptions", kProvidersTool},
    {"searchparameters", kProvidersTool},
    {"enablesearch", kProvidersTool},
    {"datasources", kProvidersTool},
    {"plugins", kProvidersTool},
    {"previousresponseid", kStoredContent},
    {"conversation", kStoredContent},
    {"prompt", kStoredContent},
    {"preset", kStoredContent},
    {"background", "a reply that cannot be metered"},
    {"models", kOtherModel},
    {"fallbacks", kOtherModel},
    {"apibase", kOtherModel},
    {"baseurl", kOtherModel},
    {"extrabody", kOtherModel},
});

// Schemas, labels and the arguments of calls, which a provider does not act on.
constexpr auto kOpaqueMembers = std::to_array<std::string_view>(
    {"arguments", "parameters", "input_schema", "input_examples", "schema",
     "output_schema", "metadata", "client_metadata"});

// What the rules read by name.
constexpr auto kJudgedMembers = std::to_array<std::string_view>(
    {"model", "type", "tools", "execution", "environment"});

// Some servers ignore the case of a name, or also take it in camel case.
std::string Folded(const std::string& name) {
  std::string folded = absl::AsciiStrToLower(name);
  std::erase(folded, '_');
  return folded;
}

absl::Status AsksFor(const char* what, const std::string& which) {
  return Invalid("the request asks for ", what, " (", OneLine(which, 200), ")");
}

absl::Status ScreenType(const std::string& type) {
  static const LazyRE2 kByProvider = {
      "(web_search|web_fetch|file_search|code_execution|code_interpreter|"
      "image_generation|mcp)(_.*)?"};
  if (type == "item_reference") return AsksFor(kStoredContent, type);
  return RE2::FullMatch(type, *kByProvider) ? AsksFor(kProvidersTool, type)
                                            : absl::OkStatus();
}

absl::Status ScreenText(const std::string& name, const std::string& text) {
  if (name == "type") return ScreenType(text);
  if (name == "fileid") return AsksFor(kStoredContent, text);
  // Base64 has no colon.
  const bool is_url = name.ends_with("url") || name.ends_with("uri") ||
                      (name == "filedata" && absl::StrContains(text, ':'));
  return is_url && !text.empty() && !text.starts_with("data:")
             ? AsksFor("content by URL", text)
             : absl::OkStatus();
}

absl::Status ScreenTools(const Adapter& adapter, const Json& tools) {
  if (!tools.is_array() && !tools.is_null())
    return Invalid("the request's tools are not a list");
  for (const Json& tool : tools) {
    if (!adapter.RunsInClient(tool))
      return AsksFor(kProvidersTool, TextOf(tool, "type"));
  }
  return absl::OkStatus();
}

// Tools and images can be anywhere, such as in a message or in a tool's result.
// `name` is that of the member that holds `value`, folded.
absl::Status ScreenValue(const Adapter& adapter, const std::string& name,
                         const Json& value) {
  if (value.is_string())
    return ScreenText(name, value.get_ref<const std::string&>());
  if (value.is_array()) {
    for (const Json& item : value)
      RETURN_IF_ERROR(ScreenValue(adapter, name, item));
  }
  if (!value.is_object()) return absl::OkStatus();
  for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) {
    if (std::ranges::count(kOpaqueMembers, key) > 0 ||
        (key == "input" && !name.empty() &&
         TextOf(value, "type") == "tool_use")) {
      continue;
    }
    const std::string folded = Folded(key);
    if (!std::ranges::all_of(key, absl::ascii_isprint) ||
        (folded != key && std::ranges::count(kJudgedMembers, folded) > 0)) {
      return Invalid("the request has the ambiguous member '", OneLine(key, 80),
                     "'");
    }
    if (key == "tools") RETURN_IF_ERROR(ScreenTools(adapter, member));
    RETURN_IF_ERROR(ScreenValue(adapter, folded, member));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ScreenRequest(const Adapter& adapter, const Json& request) {
  if (!request.is_object()) return Invalid("the request is not a JSON object");
  for (const auto& [key, value] : request.get_ref<const Json::object_t&>()) {
    const auto* refused =
        std::ranges::find(kRefusedMembers, Folded(key), &RefusedMember::name);
    const bool is_off = value.is_null() || value == false ||
                        (value.is_array() && value.empty());
    if (refused != kRefusedMembers.end() && !is_off)
      return AsksFor(refused->asks_for, key);
  }
  for (const Json& item : ListOf(request, adapter.list_name())) {
    // Responses takes a bare id as a reference.
    if (TextOf(item, "type").empty() && TextOf(item, "role").empty())
      return AsksFor(kStoredContent, "an item with no type or role");
  }
  return ScreenValue(adapter, "", request);
}

}  // namespace agentvault::planner
