#include "services/executor/policy/request.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "re2/re2.h"

namespace agentvault::executor {
namespace {

uint32_t DefaultPort(bool tls) { return tls ? 443 : 80; }

std::string PercentDecoded(const std::string& text) {
  int size = 0;
  const std::unique_ptr<char, void (*)(void*)> decoded(
      curl_easy_unescape(nullptr, text.c_str(), static_cast<int>(text.size()),
                         &size),
      curl_free);
  return {decoded.get(), static_cast<size_t>(size)};
}

}  // namespace

absl::StatusOr<Origin> Origin::Parse(absl::string_view authority, bool tls) {
  static const LazyRE2 kForm = {
      R"((\[[0-9a-f:.]{2,45}\]|[a-z0-9_-]+(?:\.[a-z0-9_-]+)*)\.?(?::(\d{1,5}))?)"};
  Origin origin{.port = DefaultPort(tls), .tls = tls};
  std::string port;
  if (authority.size() > 260 ||
      !RE2::FullMatch(absl::AsciiStrToLower(authority), *kForm, &origin.host,
                      &port) ||
      (!port.empty() && !absl::SimpleAtoi(port, &origin.port)) ||
      origin.port < 1 || origin.port > 65535) {
    return Invalid("'", OneLine(authority, 100), "' is not a host and a port");
  }
  return origin;
}

std::string Origin::Url() const {
  return absl::StrCat(tls ? "https://" : "http://", host,
                      port == DefaultPort(tls) ? "" : absl::StrCat(":", port));
}

std::string ProxyRequest::Header(const std::string& name) const {
  const auto found =
      std::ranges::find(headers, name, &Headers::value_type::first);
  return found == headers.end() ? "" : found->second;
}

std::string ProxyRequest::HeaderLines() const {
  std::string lines;
  for (const auto& [name, value] : headers) {
    absl::StrAppend(&lines, name, ": ", value, "\n");
  }
  return lines;
}

absl::Status CheckTarget(const std::string& target) {
  constexpr size_t kMaxTargetBytes = 8192;
  if (!target.starts_with('/') || target.size() > kMaxTargetBytes ||
      absl::StrContains(target, '#') ||
      !std::ranges::all_of(target, absl::ascii_isgraph)) {
    return Invalid("the request's path is malformed, or longer than 8 KiB");
  }
  // Servers differ in how often they decode, and in what they take to end a
  // segment.
  static const LazyRE2 kAmbiguous = {
      R"([/\\]\.\.?([/\\;? ]|$)|[\x00-\x1f\\]|%[[:xdigit:]]{2})"};
  const std::string path =
      ToUtf8(PercentDecoded(target.substr(0, target.find('?'))));
  if (!RE2::PartialMatch(path, *kAmbiguous)) return absl::OkStatus();
  return Invalid(
      "the request's path is ambiguous: it has a dot segment, a backslash, a "
      "control character or a double escape");
}

bool IsHopByHop(absl::string_view lower_case_name) {
  constexpr auto kNames = std::to_array<absl::string_view>(
      {"connection", "keep-alive", "te", "trailer", "transfer-encoding",
       "upgrade"});
  return absl::StartsWith(lower_case_name, "proxy-") ||
         std::ranges::count(kNames, lower_case_name) > 0;
}

}  // namespace agentvault::executor
