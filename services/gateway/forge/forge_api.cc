#include "services/gateway/forge/forge_api.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "lib/base/masker.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace agentvault::gateway {
namespace {

constexpr int kTries = 3;
constexpr int kMaxPages = 200;
constexpr std::chrono::seconds kLongestWait{90};

// Nothing if the response is no rate limit.
std::optional<std::chrono::seconds> RateLimitIn(const HttpResponse& response) {
  if (response.status != 403 && response.status != 429) return std::nullopt;
  int64_t number = 0;
  if (absl::SimpleAtoi(response.Header("retry-after"), &number))
    return std::chrono::seconds(number);
  if (response.Header("x-ratelimit-remaining") == "0" &&
      absl::SimpleAtoi(response.Header("x-ratelimit-reset"), &number)) {
    return std::chrono::seconds(std::max<int64_t>(number, 0) -
                                std::time(nullptr) + 1);
  }
  if (response.status == 429 || absl::StrContains(response.body, "rate limit"))
    return std::chrono::seconds(60);
  return std::nullopt;
}

std::vector<std::string> HeadersFor(const Location& location) {
  std::vector<std::string> headers = {"Accept: application/json"};
  if (location.forge == v1::FORGE_GITHUB) {
    headers = {"Accept: application/vnd.github+json",
               "X-GitHub-Api-Version: 2022-11-28"};
  }
  if (!location.remote.token.empty()) {
    headers.push_back((location.forge == v1::FORGE_GITLAB
                           ? "PRIVATE-TOKEN: "
                           : "Authorization: Bearer ") +
                      location.remote.token);
  }
  return headers;
}

}  // namespace

ForgeApi::ForgeApi(const Location& location, ForgeControl control)
    : location_(location), control_(std::move(control)) {}

absl::StatusOr<Json> ForgeApi::Call(const char* method, const std::string& url,
                                    const Json& body, Effect effect) {
  HttpRequest request{
      .method = method,
      .url = url,
      .headers = HeadersFor(location_),
      .body = body.is_null() ? "" : DumpJson(body),
      .ca_file = location_.remote.ca_file,
      .cancelled = [this] { return control_.stop.stop_requested(); }};
  if (effect == Effect::kWrites) request.timeout = kWriteTimeout;
  for (int tries = 1;; ++tries) {
    const absl::StatusOr<HttpResponse> response = Fetch(request);
    if (response.ok() && response->status / 100 == 2) {
      return response->body.empty() ? Json()
                                    : ParseJson(ToUtf8(response->body));
    }
    absl::Status error =
        response.ok() ? ErrorOf(request, *response)
                      : Annotate(response.status(), "the forge did not answer");
    std::optional<Millis> wait =
        response.ok() ? RateLimitIn(*response) : std::nullopt;
    if (!wait && absl::IsUnavailable(error) && effect == Effect::kReads)
      wait = Millis(500 * tries);
    if (!wait || *wait > kLongestWait || tries == kTries ||
        !SleepFor(control_.stop, *wait))
      return error;
    if (effect == Effect::kWrites && control_.may_still_write)
      RETURN_IF_ERROR(control_.may_still_write());
  }
}

absl::StatusOr<Json> ForgeApi::Query(const std::string& query) {
  // GitHub Enterprise Server has /api/graphql beside /api/v3.
  const std::string url =
      absl::StrCat(absl::StripSuffix(location_.api, "/v3"), "/graphql");
  ASSIGN_OR_RETURN(const Json answer,
                   Call("POST", url, {{"query", query}}, Effect::kReads));
  return Member(answer, "data");
}

absl::Status ForgeApi::ErrorOf(const HttpRequest& request,
                               const HttpResponse& response) const {
  const std::string said = absl::StrCat(
      "the forge answered HTTP ", response.status, " to ", request.method, " ",
      request.url, ": ",
      OneLine(Masker({location_.remote.token}).Mask(response.body)));
  if (response.status >= 500) return Unavailable(said);
  if (response.status == 404)
    return NotFound(said, " (it may exist, but be hidden from the token)");
  if (response.status / 100 == 3)
    return Precondition(said, " (redirects are not followed)");
  if (RateLimitIn(response)) return Precondition(said, " (a rate limit)");
  return response.status == 401 || response.status == 403
             ? absl::PermissionDeniedError(said)
             : Precondition(said);
}

// Servers differ in their page size and in how they name the next page. All end
// with an empty one.
absl::Status ForgeApi::List(const std::string& path,
                            const std::function<void(const Json&)>& visit) {
  const char* size =
      location_.forge == v1::FORGE_GITEA ? "limit=50" : "per_page=100";
  for (int page = 1; page <= kMaxPages; ++page) {
    ASSIGN_OR_RETURN(
        const Json items,
        Get(absl::StrCat(path, absl::StrContains(path, '?') ? "&" : "?", size,
                         "&page=", page)));
    if (!items.is_array() && !items.is_null())
      return Precondition("the forge did not answer ", path, " with a list");
    if (items.empty()) return absl::OkStatus();
    for (const Json& item : items) visit(item);
  }
  return Precondition("the forge lists more than ", kMaxPages, " pages at ",
                      path);
}

}  // namespace agentvault::gateway
