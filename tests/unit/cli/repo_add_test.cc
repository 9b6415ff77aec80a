// How `repo add` chooses its sources, against a made-up network.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/repo/choices.h"
#include "cli/repo/repo_text.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/catalog/ecosystems.h"
#include "lib/catalog/package_sources.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"

namespace agentvault::testing {
namespace {

using cli::RepoChoices;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

template <typename Message>
Message From(const char* json) {
  return Must(ParseJsonAs<Message>(json));
}

HttpResponse Page(const std::string& text) { return {200, {}, text}; }
HttpResponse MovedTo(const std::string& url) {
  return {302, {{"location", url}}, ""};
}

class RepoAddSources : public ::testing::Test {
 protected:
  absl::StatusOr<cli::ChosenSources> Choose(const RepoChoices& choices) {
    return cli::ChooseSources(
        choices, earlier, plan, [this](const SourceKind&) { return managers; },
        {.fetch = [this](const HttpRequest& request)
             -> absl::StatusOr<HttpResponse> {
           asked.push_back(request.url);
           if (is_down) return Unavailable("no route");
           return pages.contains(request.url) ? pages[request.url]
                                              : HttpResponse{404, {}, ""};
         },
         .resolve =
             [this](const std::string& host) {
               const std::string address =
                   dns.contains(host) ? dns[host] : "11.0.0.1";
               return std::vector{
                   IpAddress::Parse(address).value_or(IpAddress())};
             }});
  }

  v1::PackageSource One(const std::string& flag) {
    plan.Clear();
    const cli::ChosenSources chosen = Must(Choose({.sources = {flag}}));
    warnings = chosen.warnings;
    return chosen.sources.at(0);
  }

  cli::ListedRepo earlier;
  v1::SetupPlan plan = From<v1::SetupPlan>(
      R"({"sources": [{"kind": "python", "url": "https://sandbox.invalid/s/"}]})");
  std::optional<cli::FoundSource> managers;
  std::map<std::string, HttpResponse> pages;
  std::map<std::string, std::string> dns;
  bool is_down = false;
  std::vector<std::string> asked;
  std::vector<std::string> warnings;
};

TEST_F(RepoAddSources, AFlagBeatsASettingAManagerAndTheDefault) {
  const auto url = [this](const RepoChoices& choices = {}) {
    return Must(Choose(choices)).sources.at(0).url();
  };
  EXPECT_EQ(url(), "https://sandbox.invalid/s");
  managers = {"https://manager.invalid/", "its configuration"};
  EXPECT_EQ(url(), "https://manager.invalid");
  plan.mutable_sources(0)->set_url("https://setting.invalid");
  plan.mutable_sources(0)->set_origin(
      SettingOrigin(SourceKinds().at("python")));
  EXPECT_EQ(url(), "https://setting.invalid");
  *earlier.add_sources() =
      Must(Choose({.sources = {"python=https://old.invalid"}})).sources.at(0);
  EXPECT_EQ(url(), "https://old.invalid");
  EXPECT_EQ(url({.sources = {"python=https://new.invalid"}}),
            "https://new.invalid");
  EXPECT_EQ(url({.sources = {"python="}}), "https://setting.invalid");
}

TEST_F(RepoAddSources, AManagersPasswordIsNeitherUsedNorShown) {
  managers = {"https://me:hunter2@manager.invalid/simple", "its configuration"};
  const cli::ChosenSources chosen = Must(Choose({}));
  EXPECT_EQ(chosen.sources.at(0).url(), "https://manager.invalid/simple");
  EXPECT_THAT(chosen.warnings.at(0),
              (AllOf(HasSubstr("[[secrets]]"), Not(HasSubstr("hunter2")))));
  EXPECT_THAT(asked, Each(Not(HasSubstr("hunter2"))));
  managers = {"https://manager.invalid/simple?key=hunter2",
              "its configuration"};
  const absl::Status status = Choose({}).status();
  EXPECT_THAT(
      std::string(status.message()),
      AllOf(HasSubstr("--source python=URL"), Not(HasSubstr("hunter2"))));
}

TEST_F(RepoAddSources, WhatIsUnknownOrSilentIsOnlyAWarning) {
  is_down = true;
  EXPECT_THAT(Must(Choose({})).warnings, ElementsAre(HasSubstr("no route")));
  plan.mutable_sources(0)->clear_url();
  const cli::ChosenSources chosen = Must(Choose({}));
  EXPECT_THAT(chosen.sources, IsEmpty());
  EXPECT_THAT(chosen.warnings, ElementsAre(HasSubstr("--source python=URL")));
}

TEST_F(RepoAddSources, AnIndexSaysWhereItsFilesAre) {
  pages["https://a.invalid/simple/pip/"] = Page(
      R"(<a href="https://files.invalid/packages/ab/cd/pip-1.whl#sha256=0">)");
  pages["https://files.invalid/packages/ab/cd/pip-1.whl#sha256=0"] =
      pages["https://files.invalid/packages/ab/cd/pip-1.whl"] =
          MovedTo("https://store.invalid/bucket/1/2?signature=3");
  EXPECT_THAT(One("python=https://a.invalid/simple").file_urls(),
              ElementsAre("https://files.invalid/packages",
                          "https://store.invalid/bucket"));

  pages["https://b.invalid/team/simple/"] = Page(R"(<a href="own/">own</a>)");
  pages["https://b.invalid/team/simple/own/"] =
      Page(R"(<a href="../../files/own/own-1.tar.gz">)");
  EXPECT_THAT(One("python=https://b.invalid/team/simple/").file_urls(),
              ElementsAre("https://b.invalid/team/files"));
}

TEST_F(RepoAddSources, ARegistrySaysWhereItsFilesAre) {
  const auto places = [this](const std::string& dl) {
    pages["https://a.invalid/index/config.json"] = Page(DumpJson({{"dl", dl}}));
    return One("cargo=sparse+https://a.invalid/index/").file_urls();
  };
  EXPECT_THAT(places("https://b.invalid/crates"),
              ElementsAre("https://b.invalid/crates"));
  EXPECT_THAT(places("https://b.invalid"), ElementsAre("https://b.invalid"));
  EXPECT_THAT(places("https://a.invalid/dl/{crate}/{version}.crate"),
              ElementsAre("https://a.invalid/dl"));
  EXPECT_THAT(places("https://a.invalid:443/index/api/crates"), IsEmpty());

  pages["https://n.invalid/ms"] =
      Page(R"({"tarball":"https://cdn.invalid/ms/-/ms-1.tgz"})");
  EXPECT_THAT(One("npm=https://n.invalid").file_urls(),
              ElementsAre("https://cdn.invalid"));
}

TEST_F(RepoAddSources, ASourceLeadsNowhereMorePrivateThanItself) {
  pages["https://a.invalid/noarch/repodata.json"] =
      MovedTo("http://b.invalid/x/y");
  const std::vector<std::pair<const char*, const char*>> refused = {
      {"11.0.0.1", "10.0.0.2"},
      {"10.0.0.1", "127.0.0.1"},
      {"127.0.0.1", "169.254.169.254"}};
  for (const auto& [own, other] : refused) {
    dns = {{"a.invalid", own}, {"b.invalid", other}};
    EXPECT_THAT(One("conda=https://a.invalid").file_urls(), IsEmpty());
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("left out")));
  }
  EXPECT_THAT(asked, Each(Not(HasSubstr("b.invalid"))));
  dns = {{"a.invalid", "10.0.0.1"}, {"b.invalid", "10.0.0.2"}};
  EXPECT_THAT(One("conda=https://a.invalid").addresses(),
              ElementsAre("10.0.0.1", "10.0.0.2"));

  asked.clear();
  dns["a.invalid"] = "169.254.169.254";
  EXPECT_THAT(Choose({.sources = {"conda=https://a.invalid"}}),
              FailsWith("link-local"));
  EXPECT_THAT(asked, IsEmpty());
}

TEST(RepoAddFlags, ReplaceOnlyWhatTheyName) {
  const auto earlier = From<v1::RepoSettings>(R"({"test": "t", "setup": "s",
      "checks": [{"name": "a", "command": "1"}, {"name": "b", "command": "2"}],
      "packages": ["x=1", "y"]})");
  const RepoChoices choices{
      .setup = "", .checks = {"a=p=q", "c="}, .packages = {"x>=2"}};
  EXPECT_EQ(ToCompactJson(choices.SettingsOver(earlier)),
            Json::parse(R"({"test": "t",
      "checks": [{"name": "b", "command": "2"}, {"name": "a", "command": "p=q"}, {"name": "c"}],
      "packages": ["y", "x>=2"]})"));
  EXPECT_THAT(RepoChoices{.packages = {""}}.SettingsOver(earlier).packages(),
              IsEmpty());
}

TEST(RepoAddFlags, AreCheckedBeforeAnythingIsSent) {
  EXPECT_THAT(RepoChoices{.checks = {"lint"}}.Check(),
              FailsWith("NAME=COMMAND"));
  EXPECT_THAT(RepoChoices{.sources = {"https://a.invalid"}}.Check(),
              FailsWith("KIND=URL"));
  EXPECT_THAT(RepoChoices{.sources = {"go=https://a:b@a.invalid"}}.Check(),
              FailsWith("[[secrets]]"));
  EXPECT_THAT(RepoChoices{.addresses = {"169.254.1.1"}}.Check(),
              FailsWith("--address"));
}

TEST(RepoAddText, ARepositoryCannotWriteALineOfThePlan) {
  const auto task = From<v1::Task>(R"({"setup": {
      "toolchains": ["a\u001b[2J"], "notes": ["b\n\nIt will fetch nothing."],
      "checks": [{"name": "test", "command": "c\r\nd"}]}})");
  const std::string text = cli::DescribePlan(
      task, {}, {{From<v1::PackageSource>(R"({"kind": "go"})")}, {}});
  EXPECT_THAT(text, AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\r")),
                          Not(HasSubstr("\nIt will fetch nothing")),
                          Not(HasSubstr("\nd"))));
}

}  // namespace
}  // namespace agentvault::testing
