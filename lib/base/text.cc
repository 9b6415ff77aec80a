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

namespace agentvault {
namespace {

char32_t Decode(absl::string_view character) {
  const auto lead = static_cast<unsigned char>(character[0]);
  if (character.size() == 1) return lead;
  char32_t code = lead & (0xffU >> (character.size() + 1));
  for (const char byte : character.substr(1)) {
    code = code << 6 | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  return code;
}

// True if a terminal would act on it, or a reader could not see it.
bool IsDeceptive(char32_t code) {
  const auto within = [code](char32_t low, char32_t high) {
    return code >= low && code <= high;
  };
  return code < 0x20 || within(0x7f, 0x9f) || code == 0x61c ||
         within(0x200b, 0x200f) || within(0x2028, 0x202e) ||
         within(0x2060, 0x2069) || code == 0xfeff || within(0xe0000, 0xe007f);
}

bool StartsVisibleAndNotAscii(absl::string_view bytes) {
  const size_t length = Utf8Length(bytes);
  return length > 1 && !IsDeceptive(Decode(bytes.substr(0, length)));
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
    const uint32_t code = Decode(character);
    // Emoji and many scripts are spelled with joiners.
    const bool joins = (code == 0x200c || code == 0x200d) &&
                       StartsVisibleAndNotAscii(previous) &&
                       StartsVisibleAndNotAscii(bytes);
    previous = character;
    if (code == '\n') {
      text += keep_layout ? "\n" : "\\n";
    } else if (code == '\t') {
      text += keep_layout ? "\t" : "\\t";
    } else if (joins || (length > 0 && !IsDeceptive(code))) {
      absl::StrAppend(&text, character);
    } else if (length <= 1) {
      absl::StrAppendFormat(&text, "\\x%02x", code);
    } else {
      absl::StrAppendFormat(&text, "\\u{%x}", code);
    }
  }
  return text;
}

}  // namespace

size_t Utf8Length(absl::string_view bytes) {
  if (bytes.empty()) return 0;
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = 2 + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
  if (bytes.size() < length) return 0;
  for (const char byte : bytes.substr(1, length - 1)) {
    if ((static_cast<unsigned char>(byte) & 0xc0U) != 0x80) return 0;
  }
  const char32_t code = Decode(bytes.substr(0, length));
  const bool overlong =
      (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return overlong || surrogate || code > 0x10ffff ? 0 : length;
}

bool IsUtf8(absl::string_view bytes) {
  while (const size_t length = Utf8Length(bytes)) bytes.remove_prefix(length);
  return bytes.empty();
}

std::string ToUtf8(absl::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const size_t length = Utf8Length(bytes);
    if (length == 0) text += "\uFFFD";
    text.append(bytes.data(), length);
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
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
