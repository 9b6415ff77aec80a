// Turns untrusted bytes into text that is safe to show. Bytes stay bytes
// everywhere else.

#ifndef LIB_BASE_TEXT_H_
#define LIB_BASE_TEXT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace agentvault {

// The length of the well-formed UTF-8 character that `bytes` starts with, or 0.
size_t Utf8Length(absl::string_view bytes);

bool IsUtf8(absl::string_view bytes);

// Replaces what is not UTF-8 with U+FFFD.
std::string ToUtf8(absl::string_view bytes);

// One harmless line. Control codes, invisible and reordering characters, and
// bytes that are not UTF-8 become escapes. Past `max_bytes` it ends in "…".
std::string OneLine(absl::string_view bytes, size_t max_bytes = 300);

// Like OneLine, but keeps newlines and tabs, and cuts nothing.
std::string Printable(absl::string_view bytes);

// Keeps about `max_bytes` from the two ends, and says how much lay between.
std::string Abridge(absl::string_view bytes, size_t max_bytes);

// The arguments as one would type them into a shell.
std::string ShellJoin(const std::vector<std::string>& arguments);

// "1 commit", "2 commits".
std::string Plural(uint64_t count, absl::string_view noun);

// True for a letter or digit in lower case, then up to 62 of those, '.', '_' or
// '-'. Such a name is safe in a path, a log and a commit.
bool IsName(absl::string_view text);

// True if its host is localhost or a loopback address.
bool IsLoopbackUrl(const std::string& url);

// In `pattern`, `*` matches anything, slashes too.
bool MatchesPattern(absl::string_view pattern, absl::string_view text);

}  // namespace agentvault

#endif  // LIB_BASE_TEXT_H_
