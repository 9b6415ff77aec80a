// lib/base/text.h and lib/config/text_file.h, against the Unicode standard's
// own definitions, written out here without ICU.

#include "lib/base/text.h"

#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "lib/base/json.h"
#include "lib/base/subprocess.h"
#include "lib/config/text_file.h"
#include "re2/re2.h"
#include "tests/support/random.h"

namespace agentvault::testing {
namespace {

using std::string_literals::operator""s;

// The well-formed sequences of the standard's table 3-7.
size_t ExpectedUtf8Length(const std::string& bytes) {
  static const RE2 kCharacter(
      R"(([\x00-\x7f]|[\xc2-\xdf][\x80-\xbf]|\xe0[\xa0-\xbf][\x80-\xbf]|)"
      R"([\xe1-\xec\xee\xef][\x80-\xbf]{2}|\xed[\x80-\x9f][\x80-\xbf]|)"
      R"(\xf0[\x90-\xbf][\x80-\xbf]{2}|[\xf1-\xf3][\x80-\xbf]{3}|)"
      R"(\xf4[\x80-\x8f][\x80-\xbf]{2}))",
      RE2::Latin1);
  re2::StringPiece rest(bytes);
  return RE2::Consume(&rest, kCharacter) ? bytes.size() - rest.size() : 0;
}

bool IsWellFormed(std::string bytes) {
  while (const size_t length = ExpectedUtf8Length(bytes))
    bytes.erase(0, length);
  return bytes.empty();
}

// Whole characters, and the bytes at the edges of the table's ranges.
std::string MostlyText(Random& random) {
  static const std::vector<std::string> kPieces = {
      "a",          "é",    "中",     "😀",     "\n",     "\t",     "\0"s,
      "\x1b",       "\x7f", "\u0085", "\u200b", "\u2028", "\ufeff", "\uffff",
      "\U000e0041", "\x80", "\x8f",   "\x90",   "\x9f",   "\xa0",   "\xbf",
      "\xc0",       "\xc1", "\xc2",   "\xe0",   "\xed",   "\xef",   "\xf0",
      "\xf4",       "\xf5", "\xff"};
  return random.Text(kPieces, 6);
}

TEST(Utf8, ValidationAgreesWithTheStandard) {
  ForEachSeed(1, [](Random& random) {
    for (int round = 0; round < 5000; ++round) {
      const std::string bytes = MostlyText(random);
      ASSERT_EQ(Utf8Length(bytes), ExpectedUtf8Length(bytes))
          << absl::CEscape(bytes);
      ASSERT_EQ(IsUtf8(bytes), IsWellFormed(bytes)) << absl::CEscape(bytes);
    }
  });
}

TEST(Utf8, TheEdgesOfEachRange) {
  for (const char* good :
       {"", "\xc2\x80", "\xe0\xa0\x80", "\xed\x9f\xbf", "\xee\x80\x80",
        "\xef\xbf\xbe", "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"}) {
    EXPECT_TRUE(IsUtf8(good)) << absl::CEscape(good);
    EXPECT_EQ(ToUtf8(good), good);
  }
  // Overlong forms, surrogates, more than U+10FFFF, and a truncated character.
  for (const char* bad :
       {"\xc1\xbf", "\xe0\x9f\xbf", "\xf0\x8f\xbf\xbf", "\xed\xa0\x80",
        "\xed\xa0\xbd\xed\xb8\x80", "\xf4\x90\x80\x80", "\xf0\x9f\x98"}) {
    EXPECT_FALSE(IsUtf8(bad)) << absl::CEscape(bad);
    EXPECT_EQ(Utf8Length(bad), 0) << absl::CEscape(bad);
  }
}

TEST(Utf8, RepairAgreesWithTheJsonLibrarys) {
  ForEachSeed(1000, [](Random& random) {
    const std::string bytes = MostlyText(random);
    EXPECT_EQ(ToUtf8(bytes), Json::parse(DumpJson(bytes)).get<std::string>());
  });
}

TEST(Text, EscapedTextHasNothingInvisibleAndIsStable) {
  const RE2 invisible(R"([\p{Cc}\p{Cf}\p{Zl}\p{Zp}])");
  ForEachSeed(1000, [&](Random& random) {
    const std::string bytes = MostlyText(random);
    const std::string line = OneLine(bytes);
    EXPECT_TRUE(IsWellFormed(line) && !RE2::PartialMatch(line, invisible))
        << absl::CEscape(line);
    EXPECT_EQ(OneLine(line), line);
    EXPECT_EQ(
        absl::StrReplaceAll(Printable(bytes), {{"\n", "\\n"}, {"\t", "\\t"}}),
        line);

    const size_t limit = random.Below(12);
    const std::string cut = OneLine(bytes, limit);
    EXPECT_TRUE(IsWellFormed(cut) && IsWellFormed(Abridge(bytes, limit)));
    // The character that crosses the limit, at worst \u{e0041}, is kept whole.
    EXPECT_TRUE(cut == line ||
                (cut.ends_with("…") &&
                 line.starts_with(cut.substr(0, cut.size() - 3)) &&
                 cut.size() < limit + 9 + 3))
        << cut;
  });
}

TEST(Text, AShellSplitsJoinedArgumentsBackIntoTheSame) {
  ForEachSeed(1, [](Random& random) {
    // The pieces cannot spell a command, should the quoting ever break.
    const std::vector<std::string> pieces = {"é", " ", "'", "\"", "\\", "$0",
                                             "*", "~", "#", "\t", "=",  "%"};
    std::vector<std::string> command = {"printf", "<%s>"};
    std::string expected;
    for (int i = 0; i < 500; ++i) {
      command.push_back(random.Text(pieces, 4));
      absl::StrAppend(&expected, "<", command.back(), ">");
    }
    EXPECT_EQ(agentvault::Run({.arguments = {"sh", "-c", ShellJoin(command)}})
                  .value_or(""),
              expected);
  });
}

TEST(Text, OnlyAStarIsSpecialInAPattern) {
  ForEachSeed(1000, [](Random& random) {
    const std::vector<std::string> pieces = {"a", "a", "*",   "*", "/",
                                             ".", "?", "[a]", "\\"};
    const std::string pattern = random.Text(pieces, 3);
    const std::string text = random.Text(pieces, 3);
    const std::string regex = absl::StrReplaceAll(
        RE2::QuoteMeta(pattern), {{"\\\\", "\\\\"}, {"\\*", ".*"}});
    EXPECT_EQ(MatchesPattern(pattern, text), RE2::FullMatch(text, regex))
        << pattern << " " << text;
  });
}

std::string Utf16Bytes(const std::u16string& text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    for (const int shift : {0, 8})
      bytes += static_cast<char>(unit >> (big_endian ? 8 - shift : shift));
  }
  return bytes;
}

TEST(TextFile, EachByteOrderMarkGivesTheSameText) {
  const std::vector<std::pair<std::string, std::u16string>> characters = {
      {"A", u"A"},           {"é", u"é"},           {"中", u"中"},
      {"😀", u"😀"},         {"\n", u"\n"},         {"\r", u"\r"},
      {"\u0d0a", u"\u0d0a"}, {"\u0100", u"\u0100"}, {"+/v8", u"+/v8"}};
  ForEachSeed(300, [&](Random& random) {
    std::string text;
    std::u16string wide = u"\ufeff";
    for (size_t left = random.Below(8); left > 0; --left) {
      const auto& [utf8, utf16] = random.Pick(characters);
      text += utf8;
      wide += utf16;
    }
    std::string with_lf = text;
    RE2::GlobalReplace(&with_lf, "\r\n?", "\n");
    for (const std::string& file :
         {text, "\ufeff" + text, Utf16Bytes(wide, false),
          Utf16Bytes(wide, true)}) {
      EXPECT_EQ(DecodeTextFile(file), text) << absl::CEscape(file);
      EXPECT_EQ(NormalizeTextFile(file), with_lf) << absl::CEscape(file);
    }
  });
}

TEST(TextFile, WithoutAMarkNothingIsGuessedOrRepaired) {
  // The first four start like UTF-7 with a signature.
  for (const std::string& file :
       {"+/v8-a"s, "+/v9a"s, "+/v+a"s, "+/v/a"s, ""s, "\xff"s, "\xef\xbb"s,
        "caf\xe9"s, "A\0=\0b\0"s, "\xfb\xee(abc"s, "\x0e\xfe\xff"s}) {
    EXPECT_EQ(DecodeTextFile(file), file);
    EXPECT_EQ(DecodeTextFile("\ufeff" + file), file);
  }
}

TEST(TextFile, IllFormedUtf16IsReplaced) {
  EXPECT_EQ(DecodeTextFile("\xff\xfex\0\x3d\xd8y\0"s),
            "x\ufffdy");                                   // Half a pair.
  EXPECT_EQ(DecodeTextFile("\xfe\xff\0x\0"s), "x\ufffd");  // Half a code unit.
  ForEachSeed(300, [](Random& random) {
    const std::string mark = random.OneOf({"\xff\xfe", "\xfe\xff"});
    EXPECT_TRUE(IsWellFormed(
        DecodeTextFile(mark + "a" + random.Bytes(random.Below(9)))));
  });
}

}  // namespace
}  // namespace agentvault::testing
