#include "lib/base/text.h"

#include <fnmatch.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "re2/re2.h"
#include "unicode/unistr.h"
#include "unicode/ustring.h"
#include "unicode/utf8.h"

namespace agentvault {
namespace {

// The character that `bytes` starts with. Negative if it is not UTF-8.
UChar32 FirstCharacter(absl::string_view bytes) {
  if (bytes.empty()) return U_SENTINEL;
  size_t length = 0;
  UChar32 code = 0;
  // NOLINTNEXTLINE(bugprone-*): it is ICU's macro.
  U8_NEXT(bytes.data(), length, bytes.size(), code);
  return code;
}

// True if a terminal would act on it, or a reader could not see it.
bool IsDeceptive(UChar32 code) {
  const auto within = [code](UChar32 low, UChar32 high) {
    return code >= low && code <= high;
  };
  return code < 0x20 || within(0x7f, 0x9f) || code == 0x61c ||
         within(0x200b, 0x200f) || within(0x2028, 0x202e) ||
         within(0x2060, 0x2069) || code == 0xfeff || within(0xe0000, 0xe007f);
}

bool StartsVisibleAndNotAscii(absl::string_view bytes) {
  const UChar32 code = FirstCharacter(bytes);
  return code >= 0x80 && !IsDeceptive(code);
}

std::string Escape(absl::string_view bytes, size_t max_bytes,
                   bool keep_layout) {
  std::string text;
  absl::string_view previous;
  while (!bytes.empty()) {
    if (text.size() >= max_bytes) return text + "…";
    const size_t length = Utf8Length(bytes);
    const absl::string_view character =
        bytes.substr(0, std::max<size_t>(length, 1));
    bytes.remove_prefix(character.size());
    const UChar32 code = FirstCharacter(character);
    // Emoji and many scripts are spelled with joiners.
    const bool joins = (code == 0x200c || code == 0x200d) &&
                       StartsVisibleAndNotAscii(previous) &&
                       StartsVisibleAndNotAscii(bytes);
    previous = character;
    if (code == '\n') {
      text += keep_layout ? "\n" : "\\n";
    } else if (code == '\t') {
      text += keep_layout ? "\t" : "\\t";
    } else if (joins || !IsDeceptive(code)) {
      absl::StrAppend(&text, character);
    } else if (length <= 1) {
      absl::StrAppendFormat(&text, "\\x%02x",
                            static_cast<unsigned char>(character[0]));
    } else {
      absl::StrAppendFormat(&text, "\\u{%x}", code);
    }
  }
  return text;
}

}  // namespace

size_t Utf8Length(absl::string_view bytes) {
  const UChar32 code = FirstCharacter(bytes);
  return code < 0 ? 0 : U8_LENGTH(code);
}

bool IsUtf8(absl::string_view bytes) {
  UErrorCode error = U_ZERO_ERROR;
  u_strFromUTF8(nullptr, 0, nullptr, bytes.data(),
                static_cast<int32_t>(bytes.size()), &error);
  return error != U_INVALID_CHAR_FOUND;
}

std::string ToUtf8(absl::string_view bytes) {
  std::string text;
  return icu::UnicodeString::fromUTF8(bytes).toUTF8String(text);
}

std::string OneLine(absl::string_view bytes, size_t max_bytes) {
  return Escape(bytes, max_bytes, /*keep_layout=*/false);
}

std::string Printable(absl::string_view bytes) {
  return Escape(bytes, std::string::npos, /*keep_layout=*/true);
}

std::string Abridge(absl::string_view bytes, size_t max_bytes) {
  if (bytes.size() <= max_bytes) return ToUtf8(bytes);
  const size_t tail = max_bytes / 4;
  return absl::StrCat(ToUtf8(bytes.substr(0, max_bytes - tail)), "\n[",
                      bytes.size() - max_bytes, " bytes left out]\n",
                      ToUtf8(bytes.substr(bytes.size() - tail)));
}

std::string ShellJoin(const std::vector<std::string>& arguments) {
  return absl::StrJoin(
      arguments, " ", [](std::string* line, const std::string& argument) {
        const bool plain =
            !argument.empty() && std::ranges::all_of(argument, [](char c) {
              return absl::ascii_isalnum(c) ||
                     absl::StrContains("%+,-./:=@_", c);
            });
        if (plain) return absl::StrAppend(line, argument);
        absl::StrAppend(line, "'",
                        absl::StrReplaceAll(argument, {{"'", "'\\''"}}), "'");
      });
}

std::string Plural(uint64_t count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

bool IsLoopbackUrl(const std::string& url) {
  static const LazyRE2 kLoopback = {
      R"(^\w+://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(/|$))"};
  return RE2::PartialMatch(url, *kLoopback);
}

bool MatchesPattern(absl::string_view pattern, absl::string_view text) {
  const std::string stars_only = absl::StrReplaceAll(
      pattern, {{"?", "\\?"}, {"[", "\\["}, {"\\", "\\\\"}});
  return !absl::StrContains(text, '\0') &&
         fnmatch(stars_only.c_str(), std::string(text).c_str(), 0) == 0;
}

bool IsName(absl::string_view text) {
  return !text.empty() && text.size() <= 63 && absl::ascii_isalnum(text[0]) &&
         std::ranges::all_of(text, [](char c) {
           return absl::ascii_islower(c) || absl::ascii_isdigit(c) ||
                  absl::StrContains("._-", c);
         });
}

}  // namespace agentvault
