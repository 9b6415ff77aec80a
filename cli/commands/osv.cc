#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/commands/commands.h"
#include "cli/osv/advisories.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/ecosystems.h"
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
  ASSIGN_OR_RETURN(OsvSource source, ReadOsvZip(response->body, url));
  advisories.Add(std::move(source));
  return absl::OkStatus();
}

absl::Status Read(const Path& path, Advisories& advisories) {
  ASSIGN_OR_RETURN(std::vector<OsvSource> sources, ReadOsvPath(path));
  for (OsvSource& source : sources) advisories.Add(std::move(source));
  return absl::OkStatus();
}

std::string Describe(const std::string& ecosystem,
                     const Advisories::Change& change) {
  std::string text = absl::StrCat("Loaded ", Plural(change.loaded, "record"),
                                  " for ", ecosystem, ".");
  if (change.before > 0 && change.replaced) {
    absl::StrAppend(&text, " Replaced its database of ",
                    Plural(change.before, "record"), ".");
  } else if (change.before > 0) {
    absl::StrAppend(&text, " Replaced or withdrew ",
                    change.before - change.kept, " of the ",
                    Plural(change.before, "record"),
                    " that it had, and kept the rest.");
  }
  if (change.fell_short) {
    absl::StrAppend(&text, " The sources lack most of that database, so it is ",
                    "as old as before.");
  }
  if (change.partial) {
    absl::StrAppend(&text, " No source has covered all of ", ecosystem,
                    ", so its audits are incomplete.");
  }
  return text + "\n";
}

}  // namespace

Exit LoadAdvisories(const Invocation& invocation,
                    const std::vector<std::string>& sources) {
  std::vector<std::string> wanted = sources;
  if (wanted.empty()) {
    for (const std::string& ecosystem : OsvEcosystems()) {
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
                           : Read(source, advisories));
  }
  ASSIGN_OR_RETURN(
      const auto changes,
      advisories.Write(invocation.settings.DataDirectory() / "osv"));
  Json json = {{"records", Json::object()},
               {"replaced", Json::array()},
               {"kept", Json::object()},
               {"partial", Json::array()}};
  std::string text;
  for (const auto& [ecosystem, change] : changes) {
    json["records"][ecosystem] = change.loaded;
    json["kept"][ecosystem] = change.kept;
    if (change.replaced) json["replaced"].push_back(ecosystem);
    if (change.partial) json["partial"].push_back(ecosystem);
    text += Describe(ecosystem, change);
  }
  return invocation.Show(json, text);
}

}  // namespace agentvault::cli
