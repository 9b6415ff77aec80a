#include "lib/base/json.h"

#include <chrono>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "agentvault/v1/chore.pb.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"

namespace agentvault::testing {
namespace {

std::string Canonical(absl::string_view text) {
  return Must(CanonicalJson(Must(ParseJson(text))));
}

TEST(CanonicalJson, SortsByUtf16AndEscapesLittle) {
  EXPECT_EQ(Canonical(R"({"\ufb33":1, "\ud83d\ude00":2, "a":"\u007f\u001f/"})"),
            "{\"a\":\"\x7f\\u001f/\",\"😀\":2,\"\xef\xac\xb3\":1}");
  EXPECT_EQ(Canonical("[1e21, 1e20, 1e-7, 0.000001, -0.0, 1.50]"),
            "[1e+21,100000000000000000000,1e-7,0.000001,0,1.5]");
  EXPECT_THAT(CanonicalJson("\xff"), FailsWith("not UTF-8"));
}

TEST(ParseJson, RefusesWhatTwoReadersCouldReadDifferently) {
  EXPECT_THAT(ParseJson(R"({"a":1,"b":{"a":1},"a":2})"),
              FailsWith("appears twice"));
  EXPECT_THAT(ParseJson(R"("\ud800")"), FailsWith("malformed JSON"));
  EXPECT_THAT(ParseJson("1e999"), FailsWith("malformed JSON"));
  EXPECT_THAT(ParseJson("{} {}"), FailsWith("malformed JSON"));
  EXPECT_THAT(ParseJson(std::string("{}\0{}", 5)), FailsWith("malformed JSON"));
  EXPECT_THAT(ParseJson(std::string(1'000'000, '[')),
              FailsWith("deeper than 64"));
  const std::string objects =
      absl::StrJoin(std::vector<std::string>(1'000'000, "{}"), ",");
  EXPECT_THAT(ParseJson("[" + objects + "]"),
              FailsWith("more than 1,000,000 values"));
  EXPECT_THAT(ParseJson("[" + objects.substr(3) + "]"), IsOk());
}

TEST(ParseJson, BuildsWhatTheLibraryBuilds) {
  const std::string deepest = std::string(64, '[') + std::string(64, ']');
  for (const std::string& text : std::vector<std::string>{
           "null", "-1", R"("a")", deepest,
           R"([[], {}, [1, [2.5, {"a": [true]}, 3], 18446744073709551615], 4])",
           R"({"b": {"a": null, "b": [{}, {"b": "é"}]}, "": [], "a": 1})"}) {
    EXPECT_EQ(DumpJson(Must(ParseJson(text))), Json::parse(text).dump());
  }
  EXPECT_THAT(ParseJson("[" + deepest + "]"), FailsWith("deeper than 64"));
  EXPECT_THAT(ParseJson(R"({"a": null, "a": null})"), FailsWith("twice"));
}

TEST(ProtoJson, NamesThePathToAMistake) {
  EXPECT_THAT(ParseJsonAs<v1::Proposal>(R"({"findings":[{},{"line":"7"}]})"),
              FailsWith("findings[1].line: "));
  EXPECT_THAT(ParseJsonAs<v1::Proposal>(R"({"findings":[{"line":-1}]})"),
              FailsWith("findings[0].line: "));
  EXPECT_THAT(ParseJsonAs<v1::Proposal>(R"({"findings":[{"severity":"bad"}]})"),
              FailsWith("info, low, medium"));
  EXPECT_THAT(ParseJsonAs<v1::Proposal>(R"({"sumary":""})"),
              FailsWith("sumary: unknown name"));
}

TEST(ProtoJson, StoresNoDefaultsAndShowsAll) {
  const auto finding = Must(
      ParseJsonAs<v1::Finding>(R"({"severity":"high","path":"","line":3})"));
  EXPECT_EQ(ToStoredJson(finding), R"({"line":3,"severity":"high"})");
  EXPECT_EQ(ToFullJson(finding)["path"], "");
}

TEST(Text, OneLineLeavesNothingThatATerminalActsOn) {
  const std::string line =
      OneLine("a\nb\x1b[2J\xe2\x80\xae\xe2\x80\xac\xc2\x9b\xff中");
  for (const char* harmful : {"\n", "\x1b", "\xe2\x80", "\xc2\x9b", "\xff"}) {
    EXPECT_FALSE(absl::StrContains(line, harmful)) << line;
  }
  EXPECT_TRUE(line.ends_with("中"));
}

TEST(Json, ReplacingStringsKeepsEveryOtherByte) {
  EXPECT_EQ(ReplaceJsonStrings(
                R"({"z" : 1.50, "a\\":["\u0061\"", "caf\u00e9","a\"", "a"]} )",
                {{"a\"", "b\n"}}),
            R"({"z" : 1.50, "a\\":["b\n", "caf\u00e9","b\n", "a"]} )");
}

TEST(Text, CutsFallBetweenCharacters) {
  for (size_t limit = 1; limit < 20; ++limit) {
    EXPECT_TRUE(IsUtf8(OneLine("中文中文中文😀", limit)));
  }
}

TEST(Time, DurationsHaveUnitsAndBounds) {
  EXPECT_EQ(Must(ParseDuration("1m30s")), Millis(90'000));
  EXPECT_EQ(Must(ParseDuration("2")), Millis(2000));
  EXPECT_EQ(Must(ParseDuration("30d")), std::chrono::hours(720));
  for (const char* bad :
       {"", "0", "-1s", "inf", "nan", "soon", "1e400", "99999999d"}) {
    EXPECT_FALSE(ParseDuration(bad).ok()) << bad;
  }
}

}  // namespace
}  // namespace agentvault::testing
