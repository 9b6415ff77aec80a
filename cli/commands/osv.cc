#include "absl/strings/match.h"
#include "cli/commands/commands.h"
#include "cli/osv/advisories.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/net/http_client.h"

namespace agentvault::cli {
namespace {

absl::Status Download(const std::string& url, Advisories& advisories) {
  Say("Downloading " + url);
  const absl::StatusOr<HttpResponse> response =
      Fetch({.url = url,
             .timeout = std::chrono::hours(1),
             .max_response_bytes = size_t{2} << 30});
  RETURN_IF_ERROR(Annotate(response.status(), url));
  if (response->status != 200)
    return Invalid(url, " answered HTTP ", response->status);
  return advisories.AddZip(response->body, url);
}

}  // namespace

Exit LoadAdvisories(const Invocation& invocation,
                    const std::vector<std::string>& sources) {
  std::vector<std::string> wanted = sources;
  if (wanted.empty()) {
    for (const char* ecosystem : Advisories::kEcosystems) {
      wanted.push_back(
          absl::StrCat("https://storage.googleapis.com/osv-vulnerabilities/",
                       ecosystem, "/all.zip"));
    }
  }
  // Nothing is written until all is read, so a bad source loses nothing.
  Advisories advisories;
  for (const std::string& source : wanted) {
    const bool is_url =
        source.starts_with("https://") || source.starts_with("http://");
    RETURN_IF_ERROR(is_url ? Download(source, advisories)
                           : advisories.AddPath(source));
  }
  ASSIGN_OR_RETURN(
      const auto counts,
      advisories.Write(invocation.settings.DataDirectory() / "osv"));
  std::string text;
  for (const auto& [ecosystem, count] : counts) {
    absl::StrAppend(&text, "Loaded ", Plural(count, "record"), " for ",
                    ecosystem, ".\n");
  }
  return invocation.Show({{"records", counts}}, text);
}

}  // namespace agentvault::cli
