// What a source may be, and what it allows. No connection is made.

#include "lib/catalog/package_sources.h"

#include <algorithm>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/catalog/added_repos.h"
#include "lib/catalog/catalog.h"
#include "lib/catalog/chore_hash.h"
#include "services/executor/policy/egress_rules.h"
#include "services/executor/policy/policy.h"
#include "services/executor/policy/source_rules.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"

namespace agentvault::testing {
namespace {

using executor::Policy;
using executor::ProxyRequest;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

v1::PackageSource Source(const Json& fields) {
  Json all = {{"kind", "python"}, {"url", "https://index.invalid/simple"}};
  all.update(fields);
  return Must(ParseJsonAs<v1::PackageSource>(DumpJson(all)));
}

ProxyRequest Request(const char* host, const char* target,
                     const char* method = "GET", bool tls = true) {
  return {.method = method,
          .target = target,
          .origin = Must(executor::Origin::Parse(host, tls))};
}

executor::PolicyFile PolicyWith(const std::string& text) {
  return Must(Policy::Parse(text, "policy.toml")).file();
}

TEST(SourceUrls, HaveOneSpelling) {
  EXPECT_EQ(
      Must(SourceUrl::Parse("HTTPS://Index.Invalid.:443/A/b//")).ToString(),
      "https://index.invalid/A/b");
  EXPECT_EQ(Must(SourceUrl::Parse("http://me:$T@[::1]:8080/")).ToString(),
            "http://me:$T@[::1]:8080");
  for (const char* url :
       {"", "a.invalid/x", "ftp://a.invalid", "file:///x", "https://*.invalid",
        "https://a.invalid/*", "https://a.invalid/x/../y",
        "https://a.invalid/%2E%2e", "https://a.invalid/a%2fb",
        "https://a.invalid/?token=x", "https://a.invalid/#x",
        "https://a.invalid/a b", "https://a.invalid:0",
        "https://a.invalid:65536", "https://a.invalid/$X",
        "https://a.invalid/\n"}) {
    EXPECT_THAT(SourceUrl::Parse(url),
                HasCode(absl::StatusCode::kInvalidArgument))
        << url;
  }
}

TEST(SourceUrls, MayNameASecretButNeverHoldOne) {
  for (const char* user :
       {"me:$TOKEN", ":$TOKEN", "$TOKEN", "me@corp:${T_1}"}) {
    EXPECT_THAT(CheckPackageSource(Source(
                    {{"url", absl::StrCat("https://", user, "@a.invalid")}})),
                IsOk())
        << user;
  }
  for (const Json& fields :
       std::vector<Json>{{{"url", "https://me:hunter2@a.invalid"}},
                         {{"url", "https://hunter2@a.invalid"}},
                         {{"url", "https://me:hunter2$T@a.invalid"}},
                         {{"file_urls", {"https://:hunter2@a.invalid/f"}}},
                         {{"kind", "conda"},
                          {"url", "https://a.invalid/t/hunter2/channel"}}}) {
    const absl::Status status = CheckPackageSource(Source(fields));
    EXPECT_THAT(status, FailsWith("[[secrets]]")) << fields;
    EXPECT_THAT(std::string(status.message()), Not(HasSubstr("hunter2")));
  }
}

TEST(SourceAddresses, ArePrivateButNeverLinkLocalOrMetadata) {
  for (const char* range : {"127.0.0.1", "::1", "10.0.0.0/8", "192.168.1.0/24",
                            "100.64.0.0/10", "fd12::/16", "::ffff:10.0.0.1"}) {
    EXPECT_THAT(CheckPackageSource(Source({{"addresses", {range}}})), IsOk())
        << range;
  }
  for (const char* range :
       {"169.254.169.254", "169.254.0.0/16", "::ffff:169.254.169.254",
        "fe80::1", "168.63.129.16", "100.100.100.200", "192.0.0.192",
        "fd00:ec2::254", "64:ff9b::a9fe:a9fe", "2002:a9fe:a9fe::", "0.0.0.0",
        "0.0.0.0/0", "::/0", "10.0.0.0/1", "224.0.0.1", "a.invalid"}) {
    EXPECT_THAT(CheckPackageSource(Source({{"addresses", {range}}})),
                FailsWith("addresses: "))
        << range;
  }
}

TEST(SourceRules, AllowOnlyTheConfirmedAddresses) {
  const auto rules = executor::RulesForSources(
      PolicyWith(""),
      {Source({{"addresses", {"10.1.0.0/16", "100.64.0.0/10", "fc00::/7"}}})});
  const auto allows = [&](const char* address) {
    return executor::AllowsAddress(
        rules.at(0), IpAddress::Parse(address).value_or(IpAddress()));
  };
  for (const char* address : {"10.1.2.3", "100.64.0.1", "fd12::1", "11.0.0.1"})
    EXPECT_TRUE(allows(address)) << address;
  for (const char* address : {"10.2.0.1", "127.0.0.1", "169.254.169.254",
                              "100.100.100.200", "fd00:ec2::254"}) {
    EXPECT_FALSE(allows(address)) << address;
  }
}

TEST(SourceRules, AllowOnlyReadingBelowTheUrls) {
  const std::vector sources = {
      Source({{"file_urls", {"http://files.invalid:8080/packages"}}}),
      Source({{"kind", "npm"}, {"url", "https://registry.invalid"}})};
  const auto rules = executor::RulesForSources(PolicyWith(""), sources);
  const auto allows = [&](const ProxyRequest& request) {
    return executor::CheckTarget(request.target).ok() &&
           std::ranges::any_of(rules, [&](const auto& rule) {
             return executor::Allows(rule, request);
           });
  };
  for (const ProxyRequest& request :
       {Request("index.invalid", "/simple/a/"),
        Request("index.invalid", "/simple"),
        Request("files.invalid:8080", "/packages/a.whl?sig=1", "HEAD", false),
        Request("registry.invalid", "/@scope%2fname"),
        Request("registry.invalid",
                "/x.invalid/!a/@v/v1.0.0+incompatible.zip")}) {
    EXPECT_TRUE(allows(request)) << request.target;
  }
  for (const ProxyRequest& request :
       {Request("index.invalid", "/simple2/a/"), Request("index.invalid", "/"),
        Request("index.invalid", "/simple/..%2fadmin"),
        Request("index.invalid", "/simple/a/", "POST"),
        Request("index.invalid:444", "/simple/a/"),
        Request("index.invalid:443", "/simple/a/", "GET", false),
        Request("x.index.invalid", "/simple/a/"),
        Request("files.invalid:8080", "/packages/a.whl")}) {
    EXPECT_FALSE(allows(request)) << request.origin.Url() << request.target;
  }
  EXPECT_THAT(executor::RulesForSources(
                  PolicyWith("sources_grant_egress = false"), sources),
              IsEmpty());
}

TEST(SourceRules, ARefusalNamesTheFlagThatWouldAllowIt) {
  const auto remedy = [](const ProxyRequest& request,
                         const char* address = "") {
    return executor::SourceRemedy("/srv/my app", request, address);
  };
  EXPECT_EQ(remedy(Request("cdn.invalid", "/files/ab/a.whl?x")),
            "agent-vault repo add '/srv/my app' --source "
            "files=https://cdn.invalid/files");
  EXPECT_EQ(remedy(Request("cdn.invalid", "/a"), "10.0.0.1"),
            "agent-vault repo add '/srv/my app' --address 10.0.0.1");
  EXPECT_EQ(remedy(Request("cdn.invalid", "/a"), "169.254.169.254"), "");
  EXPECT_EQ(remedy(Request("169.254.169.254", "/a/b")), "");
  EXPECT_EQ(remedy(Request("cdn.invalid", "/a", "POST")), "");
  EXPECT_EQ(remedy(Request("cdn.invalid", "/$(x)/a")), "");
}

TEST(SourceRules, ASecretForFetchesNeedsNoRule) {
  const Scratch scratch;
  Must(WriteFile(scratch.path() / "token", "a-made-up-token"));
  const auto with = [&](const char* profile) {
    return Policy::Parse(
        absl::StrCat(
            "[[secrets]]\nname = 'T'\nhost = 'a.invalid'\npaths = ['/*']\n",
            "file = '", scratch.path().string(), "/token'\nprofile = '",
            profile, "'"),
        "policy.toml");
  };
  EXPECT_THAT(with("environment"), IsOk());
  EXPECT_THAT(with("other"), FailsWith("no egress rule has this profile"));
}

TEST(SourceRules, OnlyAnUnmodifiedChoreIsBuiltIn) {
  const v1::Chore bump = Must(ChooseChore(ShippedCatalog(), "bump", ""));
  EXPECT_TRUE(IsBuiltIn(bump));
  v1::Chore changed = bump;
  changed.mutable_definitions(0)->add_command("--more");
  EXPECT_FALSE(IsBuiltIn(changed));
  changed = bump;
  changed.mutable_steps(1)->set_fetch(true);
  EXPECT_FALSE(IsBuiltIn(changed));
  changed = bump;
  changed.set_name("mine");
  EXPECT_FALSE(IsBuiltIn(changed));
}

TEST(RepoPins, AreTheSameForEachSpelling) {
  for (const char* name :
       {"/srv/a/", "/srv/a.git", "/srv/a/.git", "file:///srv/a"})
    EXPECT_EQ(RepoPinName(name), RepoPinName("/srv/a")) << name;
  EXPECT_NE(RepoPinName("/srv/ab"), RepoPinName("/srv/a"));
}

}  // namespace
}  // namespace agentvault::testing
