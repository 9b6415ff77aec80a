// Adding, listing and removing repositories, and what tasks then know of them.

#include "services/gateway/tasks/repo_api.h"

#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/access/roles.h"
#include "lib/catalog/added_repos.h"
#include "services/gateway/config/config.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/vault/test_vault.h"

namespace agentvault::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

v1::Caller CallerWith(v1::Role role) {
  v1::Caller caller;
  caller.set_name("local");
  caller.add_roles(role);
  return caller;
}

template <typename Message>
Message From(const Json& json) {
  return Must(ParseJsonAs<Message>(DumpJson(json)));
}

class AddedRepos : public ::testing::Test {
 protected:
  absl::StatusOr<v1::SubmitResponse> Add(Json request,
                                         const char* token = "Bearer admin") {
    if (!request.contains("repo")) request["repo"] = repo;
    return api.AddRepo(From<v1::AddRepoRequest>(request), admin, token);
  }

  // For a repository that cannot be fetched.
  void Pin(const std::string& name) const {
    Must(vault.gateway().peers.AcceptPin(
        RepoPin(From<v1::AddedRepo>({{"repo", name}})), "Bearer admin"));
  }

  absl::Status Remove(const std::string& named) {
    return api
        .RemoveRepo(From<v1::RemoveRepoRequest>({{"repo", named}}), admin,
                    "Bearer admin")
        .status();
  }

  // As for a submitter.
  absl::StatusOr<gateway::Location> Locate(const std::string& named) const {
    return vault.gateway().Locate(Must(gateway::LoadConfig(vault.settings)),
                                  named, /*any_local=*/false);
  }

  std::vector<std::string> Listed() {
    std::vector<std::string> names;
    v1::ListReposRequest request;
    request.set_page_size(2);
    do {
      const v1::ListReposResponse page = Must(api.ListRepos(request, admin));
      for (const auto& entry : page.repos()) names.push_back(entry.repo());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return names;
  }

  TestVault vault;
  gateway::RepoApi api{vault.gateway(), vault.scheduler()};
  const v1::Caller admin = CallerWith(v1::ROLE_ADMIN);
  const std::string repo{absl::StripAsciiWhitespace(vault.InRepo("pwd -P"))};
};

TEST_F(AddedRepos, CountAsListedUnderEverySpellingUntilRemoved) {
  const Scratch scratch;
  const std::string link = scratch.path() / "link";
  std::filesystem::create_directory_symlink(repo, link);
  EXPECT_THAT(Locate(repo), FailsWith("repo add"));

  const v1::Task task = vault.Run(Must(Add({{"repo", link + "/"}})).task_id());
  EXPECT_EQ(task.chore(), "repo-setup");
  EXPECT_EQ(task.state(), v1::TASK_STATE_DONE) << task.error();
  EXPECT_THAT(Listed(), ElementsAre(repo));
  for (const std::string& name :
       {repo, repo + "/", repo + "/.git", "file://" + repo, link})
    EXPECT_TRUE(Must(Locate(name)).is_added) << name;
  EXPECT_THAT(Locate(repo + "/sub"),
              HasCode(absl::StatusCode::kPermissionDenied));

  EXPECT_THAT(Remove(link), IsOk());
  EXPECT_THAT(Locate(repo), HasCode(absl::StatusCode::kPermissionDenied));
  EXPECT_THAT(Listed(), IsEmpty());
  EXPECT_THAT(Remove(repo), HasCode(absl::StatusCode::kNotFound));
}

TEST_F(AddedRepos, HaveTheirSettingsBetweenTheDefaultsAndTheirOwnEntry) {
  vault.Write("gateway.toml",
              absl::StrCat("[defaults]\nsetup = 'default'\ntest = 'default'\n"
                           "packages = ['default']\n"
                           "npm_registry = 'https://set.invalid'\n"
                           "[[repos]]\nurl = '",
                           repo, "'\nsettings.test = 'entry'"));
  Must(Add({{"settings", {{"test", "pin"}, {"packages", {"pin"}}}},
            {"sources", Json::parse(R"([
               {"kind": "python", "url": "https://index.invalid/simple"},
               {"kind": "npm", "url": "https://source.invalid"}])")}}));
  EXPECT_EQ(ToCompactJson(Must(Locate(repo)).settings), Json::parse(R"({
      "setup": "default", "test": "entry", "packages": ["pin"],
      "python_index": "https://index.invalid/simple",
      "npm_registry": "https://set.invalid"})"));
}

TEST_F(AddedRepos, GetTheirHostsTokenOrElseNone) {
  vault.Write("token", "a-made-up-token");
  vault.Write("gateway.toml",
              absl::StrCat("[[hosts]]\nurl = 'https://forge.invalid'\n"
                           "forge = 'github'\nrepos = []\ntoken_file = '",
                           vault.settings.home.string(), "/token'"));
  Pin("https://forge.invalid/acme/app");
  Pin("https://plain.invalid/acme/app.git");
  for (const char* name : {"https://FORGE.invalid/acme/app.git/",
                           "https://forge.invalid/acme/app/pull/7/files"}) {
    const gateway::Location location = Must(Locate(name));
    EXPECT_TRUE(location.is_added);
    EXPECT_EQ(location.forge, v1::FORGE_GITHUB);
    EXPECT_EQ(location.remote.token, "a-made-up-token");
  }
  const gateway::Location plain =
      Must(Locate("https://plain.invalid/acme/app"));
  EXPECT_EQ(plain.forge, v1::FORGE_UNSPECIFIED);
  EXPECT_EQ(plain.remote.token, "");
  EXPECT_THAT(Locate("https://plain.invalid/acme/app/pull/7"),
              FailsWith("[[hosts]]"));
  for (const char* name :
       {"https://forge.invalid/acme/other", "http://plain.invalid/acme/app",
        "https://plain.invalid/acme/app/x",
        "https://plain.invalid/a/b/pull/7"}) {
    EXPECT_THAT(Locate(name), HasCode(absl::StatusCode::kPermissionDenied))
        << name;
  }
}

TEST_F(AddedRepos, AreListedByNameInPages) {
  for (const char* name : {"/c", "/a", "/e", "/b", "/d"}) Pin(name);
  EXPECT_THAT(Listed(), ElementsAre("/a", "/b", "/c", "/d", "/e"));
  EXPECT_THAT(
      api.ListRepos(From<v1::ListReposRequest>({{"page_token", "%"}}), admin),
      FailsWith("page_token"));
}

TEST_F(AddedRepos, NeedTheExecutorToAcceptTheCallersOwnToken) {
  EXPECT_THAT(Add(Json::object(), "Bearer other"),
              HasCode(absl::StatusCode::kPermissionDenied));
  EXPECT_THAT(Listed(), IsEmpty());
  for (const v1::Role role :
       {v1::ROLE_SUBMITTER, v1::ROLE_APPROVER, v1::ROLE_GATEWAY}) {
    for (const char* rpc : {"Gateway.InspectRepo", "Gateway.AddRepo",
                            "Gateway.RemoveRepo", "Executor.AcceptPin"}) {
      EXPECT_FALSE(Authorize(CallerWith(role), rpc).ok()) << rpc;
    }
    EXPECT_EQ(Authorize(CallerWith(role), "Gateway.ListRepos").ok(),
              role == v1::ROLE_APPROVER);
  }
}

TEST_F(AddedRepos, StayAsTheyWereIfTheSetUpCannotStart) {
  Must(Add({{"settings", {{"test", "first"}}}}));
  vault.InRepo("rm -rf .git");
  EXPECT_THAT(Add({{"settings", {{"test", "second"}}}}), FailsWith("repo: "));
  EXPECT_EQ(Must(Locate(repo)).settings.test(), "first");
  EXPECT_THAT(Add({{"repo", repo + "/absent"}}), FailsWith("repo: "));
  EXPECT_THAT(Listed(), ElementsAre(repo));
}

TEST_F(AddedRepos, AreInspectedWithoutBeingAdded) {
  const v1::Task task =
      vault.Run(Must(api.InspectRepo(
                         From<v1::InspectRepoRequest>({{"repo", repo}}), admin))
                    .task_id());
  ASSERT_EQ(task.steps_size(), 1);
  EXPECT_EQ(task.steps(0).job().kind(), v1::Job::KIND_PLAN);
  EXPECT_THAT(Listed(), IsEmpty());
}

TEST_F(AddedRepos, AreRefusedWithTheFieldAtFault) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {R"({"repo": "relative"})", "repo: expected"},
      {R"({"repo": "https://me:word@a.invalid/x"})", "no user or password"},
      {R"({"sources": [{"kind": "cobol", "url": "https://a.invalid"}]})",
       "sources[0].kind: expected cargo, conda"},
      {R"({"sources": [{"kind": "go", "url": "https://a.invalid"},
                       {"kind": "go", "url": "https://b.invalid"}]})",
       "may have one source"},
      {R"({"sources": [{"kind": "go", "url": "https://me:word@a.invalid"}]})",
       "sources[0].url: it holds a password"},
      {R"({"settings": {"sources": [{}]}})",
       "settings.sources: is not a setting"},
      {R"({"settings": {"checks": [{"name": "A b"}]}})",
       "settings.checks[0].name"},
      {R"({"settings": {"packages": ["other::x"]}})", "settings.packages[0]"},
      {R"({"settings": {"packages": ["--help"]}})", "settings.packages[0]"}};
  for (const auto& [request, complaint] : cases)
    EXPECT_THAT(Add(Json::parse(request)), FailsWith(complaint));
  EXPECT_THAT(Listed(), IsEmpty());
}

TEST(RepoSettingsInTheFile, AreCheckedWithTheirLine) {
  const auto parse = [](const std::string& line) {
    return gateway::ParseConfig("[defaults]\n" + line, "gateway.toml");
  };
  EXPECT_THAT(
      parse("checks = [{ name = 'lint', command = 'x' }, { name = 'docs' }]\n"
            "packages = ['postgresql=17', 'zlib >=1.2,<2']\n"
            "python_index = 'https://me:$TOKEN@a.invalid/simple'"),
      IsOk());
  EXPECT_THAT(parse("checks = [{ name = 'a' }, { name = 'a' }]"),
              FailsWith("gateway.toml:2: defaults.checks[0].name"));
  EXPECT_THAT(parse("sources = [{ kind = 'go' }]"),
              FailsWith("gateway.toml:2: defaults.sources"));
  EXPECT_THAT(
      parse("python_index = 'https://me:word@a.invalid/simple'"),
      FailsWith("gateway.toml:2: defaults.python_index: it holds a password"));
  std::string many;
  for (int i = 0; i < 17; ++i) absl::StrAppend(&many, "{ name = 'c", i, "' },");
  EXPECT_THAT(parse("checks = [" + many + "]"), FailsWith("at most 16"));
}

}  // namespace
}  // namespace agentvault::testing
