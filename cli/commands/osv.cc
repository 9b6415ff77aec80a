#include <utility>

#include "cli/commands/commands.h"
#include "cli/osv/advisories.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/ecosystems.h"
#include "lib/net/http_client.h"

namespace agentvault::cli {
namespace {

absl::StatusOr<std::vector<OsvSource>> ReadOrDownload(const std::string& name) {
  if (!name.starts_with("https://") && !name.starts_with("http://"))
    return ReadOsvPath(name);
  Say("Downloading " + name);
  const absl::StatusOr<HttpResponse> response =
      Fetch({.url = name,
             .timeout = std::chrono::hours(1),
             .max_response_bytes = size_t{2} << 30});
  RETURN_IF_ERROR(Annotate(response.status(), name));
  if (response->status != 200)
    return Invalid(name, " answered HTTP ", response->status);
  std::vector<OsvSource> sources;
  ASSIGN_OR_RETURN(sources.emplace_back(), ReadOsvZip(response->body, name));
  return sources;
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
                    " it had, and kept the rest.");
  }
  if (change.too_few) {
    absl::StrAppend(
        &text,
        " The sources lack most of that database, so its date is unchanged.");
  }
  if (change.partial) {
    absl::StrAppend(&text, " No source has covered all of ", ecosystem,
                    ", so its audits are incomplete.");
  }
  return text + "\n";
}

struct OsvFlags : Flags {
  const Strings& sources = Option<Strings>(
      "SOURCE",
      "Zips, their URLs, or directories of records (default: OSV's zips)");
};

Exit LoadAdvisories(const Invocation& invocation, const OsvFlags& flags) {
  std::vector<std::string> wanted = flags.sources;
  if (wanted.empty()) {
    for (const std::string& ecosystem : OsvEcosystems()) {
      wanted.push_back(
          absl::StrCat("https://storage.googleapis.com/osv-vulnerabilities/",
                       ecosystem, "/all.zip"));
    }
  }
  // Nothing is written until every source is read, so a bad source loses
  // nothing.
  Advisories advisories;
  for (const std::string& name : wanted) {
    ASSIGN_OR_RETURN(std::vector<OsvSource> sources, ReadOrDownload(name));
    for (OsvSource& source : sources) advisories.Add(std::move(source));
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

}  // namespace

void AddOsvCommands(Subcommand& program) {
  program.Add("osv", "Manage the advisories that the audit chore reads")
      .Add("load", "Load or refresh advisories; run it on the executor's host",
           LoadAdvisories);
}

}  // namespace agentvault::cli
