#include "lib/config/dotenv.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/config/env_files.h"
#include "lib/config/text_file.h"
#include "re2/re2.h"

namespace agentvault {
namespace {

// Takes the value off the front of `rest`, and leaves the line's end.
absl::StatusOr<std::string> TakeQuoted(absl::string_view& rest) {
  const char quote = rest[0];
  std::string value;
  for (size_t i = 1; i < rest.size(); ++i) {
    if (rest[i] == quote) {
      rest.remove_prefix(i + 1);
      return value;
    }
    if (quote == '"' && rest[i] == '\\' && i + 1 < rest.size() &&
        absl::StrContains("\"\\", rest[i + 1])) {
      ++i;
    }
    value += rest[i];
  }
  return Invalid("the quote is never closed");
}

absl::string_view TakeLine(absl::string_view& rest) {
  const absl::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(line.size());
  return line;
}

// Sets `has_hole` if a reference that is not set leaves the value without one
// of its parts.
std::string Expand(std::string value, const Environment& known,
                   bool& has_hole) {
  static const LazyRE2 kReference = {
      R"((\$\{(\w+)(?:(:?-)((?:[^{}]|\{\w+\})*))?\}|\$([A-Z_][A-Z0-9_]+)\b))"};
  if (absl::StartsWith(value, "~/")) value.replace(0, 1, "${HOME}");
  std::string expanded;
  re2::StringPiece rest(value);
  re2::StringPiece whole;
  std::string braced;
  std::string sign;
  std::string fallback;
  std::string bare;
  const char* copied = rest.data();
  while (RE2::FindAndConsume(&rest, *kReference, &whole, &braced, &sign,
                             &fallback, &bare)) {
    const auto found = known.find(braced + bare);
    const bool is_set =
        found != known.end() && (sign != ":-" || !found->second.empty());
    const bool is_alone =
        whole.data() == value.data() && (rest.empty() || rest[0] == '/');
    // A key can hold a `$`.
    if (!is_set && !bare.empty() && !is_alone) continue;
    expanded.append(copied, whole.data());
    copied = rest.data();
    if (is_set) {
      expanded += found->second;
    } else if (!sign.empty()) {
      expanded += Expand(fallback, known, has_hole);
    } else if (whole.size() < value.size()) {
      has_hole = true;
    }
  }
  return expanded.append(copied, rest.data() + rest.size());
}

absl::StatusOr<std::pair<std::string, std::string>> Expanded(
    const std::string& name, const std::string& value,
    const Environment& known) {
  bool has_hole = false;
  std::string expanded = Expand(value, known, has_hole);
  if (has_hole && LooksLikeSetting(name)) {
    return Invalid(name,
                   " refers to a variable that is not set; set it, give a "
                   "default as in ${NAME:-default}, or use single quotes");
  }
  return std::pair(name, std::move(expanded));
}

absl::StatusOr<std::pair<std::string, std::string>> TakeAssignment(
    absl::string_view& rest, const Environment& known) {
  static const LazyRE2 kName = {
      R"((?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=([ \t]*))"};
  re2::StringPiece input(rest.data(), rest.size());
  std::string name;
  std::string gap;
  if (!RE2::Consume(&input, *kName, &name, &gap)) {
    return Invalid("expected NAME=value");
  }
  rest.remove_prefix(rest.size() - input.size());
  if (absl::StartsWith(rest, "“") || absl::StartsWith(rest, "‘")) {
    return Invalid("use straight quotes, not curly ones");
  }
  if (!absl::StartsWith(rest, "\"") && !absl::StartsWith(rest, "'")) {
    static const LazyRE2 kComment = {R"([ \t]#.*)"};
    std::string value = absl::StrCat(gap, TakeLine(rest));
    RE2::Replace(&value, *kComment, "");
    absl::StripAsciiWhitespace(&value);
    return Expanded(name, value, known);
  }
  const bool literal = rest[0] == '\'';
  ASSIGN_OR_RETURN(const std::string value, TakeQuoted(rest));
  const absl::string_view after = absl::StripAsciiWhitespace(TakeLine(rest));
  if (!after.empty() && after[0] != '#') {
    return Invalid("there is text after the closing quote");
  }
  if (literal) return std::pair(name, value);
  return Expanded(name, value, known);
}

// Docker and others take a line such as `DEBUG`, with no value.
bool IsAnothersBareName(absl::string_view rest) {
  static const LazyRE2 kBare = {
      R"((?:export[ \t]+)?([A-Z_][A-Z0-9_]*)[ \t]*(?:[ \t]#.*)?)"};
  std::string name;
  return RE2::FullMatch(std::string(TakeLine(rest)), *kBare, &name) &&
         !LooksLikeSetting(name);
}

}  // namespace

Environment CurrentEnvironment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    environment.insert(absl::StrSplit(*entry, absl::MaxSplits('=', 1)));
  }
  return environment;
}

absl::StatusOr<Environment> ParseDotenv(absl::string_view text,
                                        const Environment& outer) {
  const std::string clean = NormalizeTextFile(text);
  absl::string_view rest = clean;
  Environment settings;
  Environment known = outer;
  while (!(rest = absl::StripLeadingAsciiWhitespace(rest)).empty()) {
    if (rest[0] == '#' || IsAnothersBareName(rest)) {
      TakeLine(rest);
      continue;
    }
    const auto line = 1 + std::count(clean.data(), rest.data(), '\n');
    const auto assignment = TakeAssignment(rest, known);
    if (!assignment.ok()) {
      return Annotate(assignment.status(), absl::StrCat("line ", line));
    }
    settings[assignment->first] = known[assignment->first] = assignment->second;
  }
  return settings;
}

}  // namespace agentvault
