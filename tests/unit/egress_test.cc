#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/json.h"
#include "lib/base/masker.h"
#include "lib/base/status.h"
#include "lib/net/addresses.h"
#include "services/executor/egress/request_reader.h"
#include "services/executor/policy/egress_rules.h"
#include "services/executor/policy/policy.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"
#include "tests/support/text_stream.h"

namespace agentvault::testing {
namespace {

using executor::Policy;
using executor::ProxyRequest;

bool IsPublic(const char* text) {
  return IpAddress::Parse(text).value_or(IpAddress()).IsPublic();
}

ProxyRequest Request(const char* method, const char* host, const char* target,
                     bool tls = true) {
  return {.method = method,
          .target = target,
          .origin = Must(executor::Origin::Parse(host, tls))};
}

absl::StatusOr<std::optional<ProxyRequest>> Read(
    const std::string& text, int64_t bytes_of_room = 1 << 20) {
  TextStream stream(text, 4096);
  std::atomic<int64_t> room = bytes_of_room;
  return executor::RequestReader(stream, room).Next();
}

// No connection is made: these are judged as numbers.
TEST(Addresses, OnlyTheOpenInternetIsPublic) {
  for (const char* address : {"127.0.0.1",
                              "0.0.0.0",
                              "10.1.2.3",
                              "172.31.255.255",
                              "192.168.0.1",
                              "169.254.169.254",
                              "100.100.100.200",
                              "168.63.129.16",
                              "198.18.0.1",
                              "224.0.0.1",
                              "255.255.255.255",
                              "::",
                              "::1",
                              "::ffff:127.0.0.1",
                              "::ffff:a9fe:a9fe",
                              "::10.0.0.1",
                              "64:ff9b::a00:1",
                              "2002:7f00:1::",
                              "2001::1",
                              "fd00:ec2::254",
                              "fe80::1",
                              "ff02::1"}) {
    ASSERT_TRUE(IpAddress::Parse(address));
    EXPECT_FALSE(IsPublic(address)) << address;
  }
  for (const char* address : {"11.0.0.0", "172.32.0.0", "100.128.0.0",
                              "::ffff:11.0.0.1", "2a00::1"}) {
    EXPECT_TRUE(IsPublic(address)) << address;
  }
}

TEST(Targets, APathThatServersCouldReadTwoWaysIsRefused) {
  for (const char* path :
       {"/a/../b", "/a/..", "/a/./b", "/a/%2e%2E/b", "/a%2f..%2fb", "/a/..;x/b",
        "/a/%252e%252e/b", "/a\\b", "/a%5cb", "/a%00", "/a#b", "a", "/é"}) {
    EXPECT_FALSE(executor::CheckTarget(path).ok()) << path;
  }
  for (const char* path : {"/@scope%2fname", "/a..b/.well-known/c",
                           "/a?next=../b%25", "/100%25"}) {
    EXPECT_THAT(executor::CheckTarget(path), IsOk()) << path;
  }
}

TEST(RequestReader, RefusesWhatIsAmbiguousOrEndless) {
  const std::string start = "POST / HTTP/1.1\r\nHost: a\r\n";
  const std::string chunked = start + "Transfer-Encoding: chunked\r\n\r\n";
  EXPECT_EQ(Must(Read(chunked + "2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"))
                .value_or(ProxyRequest())
                .body,
            "abc");
  EXPECT_THAT(Read(start + "Host: b\r\n\r\n"), FailsWith("more than one Host"));
  EXPECT_THAT(Read(chunked + "0\r\nHost: b\r\n\r\n"), FailsWith("trailers"));
  EXPECT_THAT(Read(start + "Content-Length: 9000000\r\n\r\n"),
              FailsWith("8 MiB"));
  EXPECT_THAT(Read(start + "Content-Length: 9\r\n\r\nabc"),
              FailsWith("truncated"));
  EXPECT_THAT(Read(start + "Content-Length: 3\r\n\r\nabc", 2),
              FailsWith("too many large bodies"));
  for (const std::string& text :
       {start + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        start +
            "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        start + "Transfer-Encoding: gzip\r\n\r\n",
        start + "X: " + std::string(1 << 20, 'x'),
        chunked + "1;" + std::string(1 << 20, 'x')}) {
    EXPECT_FALSE(Read(text).ok()) << text.substr(0, 100);
  }
}

TEST(RequestReader, NoWayOfCuttingGetsPastItsLimits) {
  const std::string line = ": " + std::string(15'995, 'x') + "\r\nA";
  const std::string many_headers =
      "GET / HTTP/1.1\r\nA" + line + line + line + line + ": x\r\n\r\n";
  const std::string long_trailer =
      "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nX: " +
      std::string(70'000, 'x') + "\r\n\r\n";
  for (const size_t piece : {17, 16'000, 16'017, 30'000, 40'000, 100'000}) {
    for (const std::string& text : {many_headers, long_trailer}) {
      TextStream stream(text, piece);
      std::atomic<int64_t> room = 0;
      EXPECT_THAT(executor::RequestReader(stream, room).Next(),
                  FailsWith("32 KiB"))
          << piece;
    }
  }
}

class Rules : public ::testing::Test {
 protected:
  absl::StatusOr<Policy> With(const std::string& more) const {
    return Policy::Parse(R"([[egress]]
profile = "index"
host = "*.a.invalid"
paths = ["/simple/*", "/r.git/*"]
)" + more,
                         "policy.toml");
  }

  std::string Secret(const std::string& content) const {
    return absl::StrCat(
        "[[secrets]]\nname = \"TOKEN\"\nprofile = \"index\"\nhost = "
        "\"x.a.invalid\"\npaths = [\"/simple/*\"]\nfile = \"",
        scratch.Write("token", content).string(), "\"\n");
  }

  Scratch scratch;
  const std::vector<std::string> profiles = {"index"};
};

TEST_F(Rules, AllowOnlyWhatTheyName) {
  const Policy policy = Must(With(""));
  const auto allows = [&](const ProxyRequest& request) {
    return executor::FindRule(policy.file(), profiles, request) != nullptr;
  };
  EXPECT_TRUE(allows(Request("GET", "X.a.invalid.:443", "/simple/b/?q=1")));
  EXPECT_EQ(executor::FindRule(policy.file(), {"other"},
                               Request("GET", "x.a.invalid", "/simple/")),
            nullptr);
  for (const ProxyRequest& request :
       {Request("GET", "a.invalid", "/simple/"),
        Request("GET", "xa.invalid", "/simple/"),
        Request("GET", "x.a.invalid.b.invalid", "/simple/"),
        Request("GET", "x.a.invalid:444", "/simple/"),
        Request("GET", "x.a.invalid:443", "/simple/", false),
        Request("GET", "x.a.invalid", "/other?/simple/"),
        Request("PUT", "x.a.invalid", "/simple/"),
        Request("GET", "x.a.invalid",
                "/r.git/info/refs?service=git-receive-pack"),
        Request("POST", "x.a.invalid", "/r.git/git-receive-pack"),
        Request("POST", "x.a.invalid",
                "/r.git/git-receive-pack?/git-upload-pack")}) {
    EXPECT_FALSE(allows(request))
        << request.method << " " << request.origin.Url() << request.target;
  }
}

TEST_F(Rules, TheNarrowestOneAllowsThatRequestAlone) {
  const ProxyRequest request = Request("PUT", "b.invalid:8443", "/a\"[b]?c");
  const Policy policy = Must(Policy::Parse(
      "egress = [" + executor::NarrowestRule(request, "index") + "]",
      "policy.toml"));
  EXPECT_NE(executor::FindRule(policy.file(), profiles, request), nullptr);
  EXPECT_EQ(executor::FindRule(policy.file(), profiles,
                               Request("PUT", "b.invalid:8443", "/a\"b")),
            nullptr);
  EXPECT_EQ(executor::NarrowestRule(Request("GET", "b.invalid", "/*"), "index"),
            "");
}

TEST_F(Rules, AMistakeNamesItsLineAndNoSecret) {
  EXPECT_THAT(With("methods = [\"get\"]"),
              FailsWith("policy.toml:5: egress[0].methods[0]"));
  EXPECT_THAT(With("addresses = [\"10.0.0.0/33\"]"),
              FailsWith("policy.toml:5: egress[0].addresses[0]"));
  EXPECT_THAT(With("[[egress]]\nprofile = \"p\"\nhost = \"https://b.invalid\""),
              FailsWith("policy.toml:7: egress[1].host"));
  EXPECT_THAT(With("[[grants]]\nchore = \"exec\"\nany_step = [\"idnex\"]"),
              FailsWith("policy.toml:7: grants[0].any_step"));
  EXPECT_THAT(With("[[grants]]\nchore = \"review\""),
              FailsWith("policy.toml:5: grants[0].hash"));
  EXPECT_THAT(
      With(Secret("short")),
      FailsWith(
          "policy.toml:10: secrets[0].file: the secret must be one word"));
  EXPECT_THAT(With(Secret("a-made-up-token") + "# a-made-up-token"),
              FailsWith("contains a secret's value"));
}

TEST_F(Rules, ASecretGoesOnlyWhereItIsBound) {
  const Policy policy = Must(With(Secret("a-made-up-token\r\n")));
  const std::string placeholder = executor::PlaceholderFor("TOKEN");
  const auto send =
      [&](ProxyRequest request, const char* name,
          const std::string& value) -> absl::StatusOr<std::string> {
    executor::Headers headers = request.headers = {{name, value}};
    RETURN_IF_ERROR(
        policy.secrets().Insert(request, profiles, headers).status());
    return headers[0].second;
  };
  const ProxyRequest bound = Request("GET", "x.a.invalid", "/simple/");
  EXPECT_EQ(Must(send(bound, "authorization", "Bearer " + placeholder)),
            "Bearer a-made-up-token");
  EXPECT_EQ(Must(send(bound, "authorization",
                      "Basic " + absl::Base64Escape("me:" + placeholder))),
            "Basic " + absl::Base64Escape("me:a-made-up-token"));
  EXPECT_THAT(send(bound, "user-agent", placeholder), FailsWith("not bound"));
  EXPECT_THAT(send(bound, "authorization", "a-made-up-token"),
              FailsWith("real value"));
  for (const ProxyRequest& other :
       {Request("GET", "y.a.invalid", "/simple/"),
        Request("PUT", "x.a.invalid", "/simple/"),
        Request("GET", "x.a.invalid", "/r.git/"),
        Request("GET", "x.a.invalid:443", "/simple/", false)}) {
    EXPECT_THAT(send(other, "authorization", placeholder),
                FailsWith("not bound"));
  }
}

TEST(Masker, FindsAnEchoAcrossAnyCutAndInAnyBase64) {
  const std::string secret = "a/made+up\"token";
  const Masker masker({secret});
  const std::string text = "before " + secret + " after";
  for (size_t cut = 0; cut <= text.size(); ++cut) {
    Masker::Stream stream(masker);
    std::string masked = stream.Add(text.substr(0, cut));
    masked += stream.Add(text.substr(cut));
    EXPECT_EQ(masked + stream.Finish(), "before *************** after");
    EXPECT_TRUE(masker.Finds(absl::Base64Escape(std::string(cut, 'x') + text)));
  }
  EXPECT_TRUE(masker.Finds(DumpJson(text)));
  EXPECT_TRUE(masker.Finds("a%2Fmade%2Bup%22token"));
  EXPECT_FALSE(masker.Finds(secret.substr(1)));
}

}  // namespace
}  // namespace agentvault::testing
