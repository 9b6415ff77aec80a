#include "services/planner/relay/agents_request.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lib/base/json.h"
#include "lib/base/regex.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "services/planner/api/adapter.h"
#include "services/planner/api/screening.h"
#include "services/planner/llm/window.h"

namespace agentvault::planner {
namespace {

// So many new ones still fit in a commit.
constexpr size_t kMaxAgentsMessages = 8000;
constexpr uint64_t kUncappedReplyTokens = 128'000;

bool IsForwarded(const std::string& header) {
  static const LazyRE2 kForwarded = {
      "(anthropic-version|anthropic-beta|openai-beta|accept|user-agent|x-app|"
      "originator|session-id|thread-id|"
      "x-(claude-code|codex|openai-internal-codex|openai-subagent)[a-z-]*)"
      ": [ -~]+"};
  return RE2::FullMatch(header, *kForwarded);
}

uint64_t MostReplyTokens(const Json& request) {
  const uint64_t cap = std::max({CountOf(request, "max_tokens"),
                                 CountOf(request, "max_output_tokens"),
                                 CountOf(request, "max_completion_tokens")});
  return cap == 0 ? kUncappedReplyTokens : std::min<uint64_t>(cap, INT32_MAX);
}

// Takes that member out of the request.
std::string TakeMember(Json& request, const char* name) {
  const auto found = request.find(name);
  if (*name == '\0' || found == request.end()) return "";
  std::string text = DumpJson(*found);
  request.erase(found);
  return text;
}

WireRequest PiecesOf(LlmApi api, Json request) {
  const Adapter& adapter = Adapter::For(api);
  WireRequest pieces{.api = api, .options = "", .messages = {}};
  if (!ListOf(request, adapter.list_name()).empty()) {
    for (Json& message : request[adapter.list_name()]) {
      adapter.Unmark(message);
      pieces.messages.push_back(DumpJson(message));
    }
    request.erase(adapter.list_name());
  }
  pieces.tools = TakeMember(request, "tools");
  pieces.instructions = TakeMember(request, adapter.instructions_name());
  pieces.options = DumpJson(request);
  return pieces;
}

}  // namespace

absl::StatusOr<AgentsRequest> AgentsRequest::Read(
    const v1::RelayCallRequest& call, const ModelClient& client,
    RequestMasker& credentials) {
  const LlmSettings& settings = client.settings();
  const Adapter& adapter = Adapter::For(settings.api);
  const std::pair<std::string, std::string> target =
      absl::StrSplit(call.target(), absl::MaxSplits('?', 1));
  if (target.first != absl::StrCat("/v1", adapter.path()) ||
      (!target.second.empty() && target.second != "beta=true")) {
    return Invalid("only POST /v1", adapter.path(), " is relayed to the model");
  }

  AgentsRequest read;
  read.query = target.second;
  read.body = client.masker().Mask(call.body());
  absl::StatusOr<Json> request = ParseJson(read.body);
  if (!request.ok())
    return Invalid("the request is malformed: ", request.status().message());
  RETURN_IF_ERROR(ScreenRequest(adapter, *request));
  if (ListOf(*request, adapter.list_name()).size() > kMaxAgentsMessages) {
    return Invalid("the request has more than ", kMaxAgentsMessages,
                   " messages");
  }
  if (CountOf(*request, "n") > 1)
    return Invalid("the request asks for more than one reply");
  credentials.Mask(adapter, *request, read.body);
  if (TextOf(*request, "model") != settings.model) {
    (*request)["model"] = settings.model;
    read.body = DumpJson(*request);
  }

  read.worst_case = {.prompt_tokens = read.body.size() / kBytesPerToken,
                     .completion_tokens = MostReplyTokens(*request)};
  read.pieces = PiecesOf(settings.api, *std::move(request));
  for (const std::string& header : call.headers()) {
    if (IsForwarded(header))
      read.headers.push_back(client.masker().Mask(header));
  }
  read.pieces.headers = absl::StrJoin(read.headers, "\n");
  return read;
}

}  // namespace agentvault::planner
