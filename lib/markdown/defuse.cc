#include "lib/markdown/defuse.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "lib/base/regex.h"
#include "lib/base/text.h"
#include "lib/config/credentials.h"
#include "lib/markdown/code.h"
#include "re2/re2.h"

namespace agentvault {
namespace {

enum class Kind : uint8_t {
  kCloses,
  kCommit,
  kMention,
  kMarkup,
  kStyle,
  kHeading,
  kProof,
  kOther
};

struct Trigger {
  Kind kind;
  // Its one group is what `rewrite` replaces.
  RE2 pattern;
  std::string (*rewrite)(absl::string_view);
};

std::string Escape(absl::string_view text) { return absl::StrCat("\\", text); }

std::string EscapeEach(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"[", "\\["}, {"*", "\\*"}});
}

std::string Part(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"@", "@ "}, {"<", "< "}});
}

std::string Attribute(absl::string_view /*colon*/) {
  return ", says the agent:";
}

// Where two overlap, the first in the text wins.
std::span<const Trigger> Triggers() {
  static const std::string kIssue =
      R"((?:(?:[\w.-]+/)*[\w.-]*[#!]\d+|gh-\d+|https?://[\w.:/-]+/(?:issues|pulls?|merge_requests|work_items)/\d+))";
  static const std::string kProofHeading =
      R"((?im:^[^\pL\n`]*(?:(?:not\pZ+)?proved|checks(?:\pZ*\(.*\))?)[*_\pZ]*))";
  static const std::array<Trigger, 17> kTriggers = {{
      {Kind::kCloses,
       {absl::StrCat(
           R"((?i)\b(?:clos|fix|resolv|implement|reopen)(?:e|s|es|ed|ing)?[\s\p{Zs}:*_\\]+(?:issues?\s+)?\[?()",
           kIssue, R"((?:[ ,]*(?:and +)?(?:issues? +)?)", kIssue, ")*)")},
       [](absl::string_view text) { return absl::StrCat("(see ", text, ")"); }},
      {Kind::kCommit,
       {R"((?i)(\[(?:skip|ci|no|actions)[ _-](?:skip|ci|actions)\]))"},
       [](absl::string_view text) {
         return absl::StrReplaceAll(text, {{"[", "("}, {"]", ")"}});
       }},
      {Kind::kCommit,
       {R"((?im)^[ \t]*(skip-checks|co-authored-by|signed-off-by|agent-vault-\w+):)"},
       [](absl::string_view text) { return absl::StrCat("(", text, ")"); }},
      {Kind::kOther,
       {R"(https?://[^\s`]*?/(@))"},
       [](absl::string_view /*text*/) { return std::string("%40"); }},
      {Kind::kMention,
       {R"((?:^|[^A-Za-z0-9\\])(\\*@[\pL\pN_](?:[\pL\pN_./@-]*[\pL\pN])?))"},
       [](absl::string_view text) { return absl::StrCat("`", text, "`"); }},
      // A chat's mentions, and comments that could pass for our marker.
      {Kind::kOther, {R"((<)[!@#])"}, Part},
      {Kind::kMarkup,
       {R"((<https?://[^\s<>`@]*>))"},
       [](absl::string_view text) {
         return std::string(text.substr(1, text.size() - 2));
       }},
      {Kind::kMarkup,
       {R"((?:^|[^\\])(?:\\\\)*(<)(?:[\pL/?]|[^\s<>]*@))"},
       Escape},
      {Kind::kMarkup, {R"(!(\[))"}, Escape},
      // Within a footnote, what looks like indented code is prose.
      {Kind::kMarkup, {R"((?:^|[^\\])(?:\\\\)*(\[)\^)"}, Escape},
      {Kind::kHeading,
       {R"((?im)^[*_#> ]*(?:(?:not )?examined|audit(?: \(.*\))?)[*_]*(:))"},
       Attribute},
      {Kind::kProof, {absl::StrCat(kProofHeading, "(:)")}, Attribute},
      {Kind::kProof,
       {absl::StrCat("(?m)(", kProofHeading, R"()[#.\pZ\t]*$)")},
       [](absl::string_view text) {
         return absl::StrCat(text, Attribute(text));
       }},
      {Kind::kStyle, {R"((?:^|[^\\])(?:\\\\)*([\[*]+))"}, EscapeEach},
      // An entity could spell any of these.
      {Kind::kMarkup, {R"((?:^|[^\\])(?:\\\\)*(&)(?:#|\w+;))"}, Escape},
      {Kind::kMarkup, {R"((?im)^[ \t]*(/)[a-z_]+(?:\s|$))"}, Escape},
      // Joiners are part of emoji and of many scripts.
      {Kind::kOther,
       {R"(([\x01-\x08\x0b-\x1f\x7f-\x9f\x{61c}\x{200b}\x{200e}\x{200f}\x{2028}-\x{202e}\x{2060}-\x{2069}\x{feff}\x{e0000}-\x{e007f}]))"},
       Printable},
  }};
  return kTriggers;
}

struct Hit {
  const Trigger* trigger;
  absl::string_view text;
  bool in_code = false;
};

std::vector<Hit> FindHits(const std::string& text,
                          const DefuseOptions& options) {
  std::vector<Hit> all;
  for (const Trigger& trigger : Triggers()) {
    if ((trigger.kind == Kind::kMarkup && options.is_title) ||
        (trigger.kind == Kind::kStyle && !options.is_plain) ||
        (trigger.kind == Kind::kHeading && !options.is_summary) ||
        (trigger.kind == Kind::kProof && !options.is_beside_checks))
      continue;
    for (const absl::string_view found : FindAll(trigger.pattern, text)) {
      if (trigger.kind != Kind::kCloses || !options.may_close ||
          !options.may_close(found))
        all.push_back({&trigger, found});
    }
  }
  std::ranges::stable_sort(all, {},
                           [](const Hit& hit) { return hit.text.data(); });
  std::vector<Hit> hits;
  std::vector<absl::string_view> parts;
  for (const Hit& hit : all) {
    if (!parts.empty() && hit.text.begin() < parts.back().end()) continue;
    hits.push_back(hit);
    parts.push_back(hit.text);
  }
  const std::vector<bool> in_code = AreInCode(text, parts);
  for (size_t i = 0; i < hits.size(); ++i) hits[i].in_code = in_code[i];
  return hits;
}

std::string Rewrite(const std::string& text, const std::vector<Hit>& hits,
                    bool with_backticks) {
  std::string rewritten;
  const char* rest = text.data();
  for (const Hit& hit : hits) {
    rewritten.append(rest, hit.text.data());
    rewritten += hit.trigger->kind == Kind::kMention && !with_backticks
                     ? Part(hit.text)
                     : hit.trigger->rewrite(hit.text);
    rest = hit.text.data() + hit.text.size();
  }
  return rewritten.append(rest, text.data() + text.size());
}

// A mention reads best as a code span, but a stray backtick could pair with one
// of the new ones.
std::string RewriteProse(const std::string& text,
                         const std::vector<Hit>& hits) {
  std::string parted = Rewrite(text, hits, /*with_backticks=*/false);
  std::string quoted = Rewrite(text, hits, /*with_backticks=*/true);
  std::vector<std::string> expected = FindCode(parted).pieces;
  for (const Hit& hit : hits) {
    if (hit.trigger->kind == Kind::kMention) expected.emplace_back(hit.text);
  }
  std::vector<std::string> found = FindCode(quoted).pieces;
  std::ranges::sort(expected);
  std::ranges::sort(found);
  return found == expected ? quoted : parted;
}

// GitLab's releases differ on which code may hold a quick action, but none runs
// one that is indented. Markdown takes a fence's indent off its lines again.
std::string IndentQuickActions(const std::string& text) {
  static const LazyRE2 kAction = {R"((?i)^/[a-z_]+(\s|$))"};
  std::vector<std::string> lines = absl::StrSplit(text, '\n');
  const auto acts = [](const std::string& line) {
    return RE2::PartialMatch(line, *kAction);
  };
  for (const Fence& fence : FindCode(text).fences) {
    const std::span<std::string> block = std::span(lines).subspan(
        fence.first_line,
        std::min(fence.last_line + 1, lines.size()) - fence.first_line);
    if (fence.is_indented || std::ranges::none_of(block, acts)) continue;
    for (std::string& line : block.first(block.size() - 1)) line.insert(0, " ");
    // With a fourth space, the closing mark would be content.
    if (!block.back().starts_with(' ')) block.back().insert(0, " ");
  }
  for (std::string& line : lines) {
    if (acts(line)) line.insert(0, " ");
  }
  return absl::StrJoin(lines, "\n");
}

// AreInCode reads a text from which the triggers are gone, and one could itself
// decide where code begins.
bool AreReallyInCode(const std::string& text, const std::vector<Hit>& hits) {
  const std::string code = absl::StrJoin(FindCode(text).pieces, "\n");
  size_t from = 0;
  return std::ranges::all_of(hits, [&](const Hit& hit) {
    const size_t at = code.find(std::string(hit.text), from);
    from = at + hit.text.size();
    return at != std::string::npos;
  });
}

// GitLab drops carriage returns before it looks for quick actions, and Git
// takes no NUL in a message.
std::string Clean(absl::string_view markdown) {
  return MaskCredentials(absl::StrReplaceAll(
      ToUtf8(markdown), {{"\r", ""}, {absl::string_view("\0", 1), "\\x00"}}));
}

}  // namespace

std::string Defuse(absl::string_view markdown, const DefuseOptions& options) {
  constexpr int kMaxRounds = 12;
  std::string text = Clean(markdown);
  // One change can uncover the next trigger.
  for (int round = 0; round < kMaxRounds; ++round) {
    std::vector<Hit> hits = FindHits(text, options);
    if (!std::ranges::all_of(hits, &Hit::in_code)) {
      std::erase_if(hits, [](const Hit& hit) { return hit.in_code; });
      text = RewriteProse(text, hits);
    } else if (!AreReallyInCode(text, hits)) {
      text = Rewrite(text, hits, /*with_backticks=*/false);
    } else {
      if (options.is_title) return text;
      std::string last = CloseFence(text);
      if (options.is_for_gitlab) last = IndentQuickActions(last);
      if (last == text) return text;
      text = std::move(last);
    }
  }
  return "[This text could not be made safe to post. The task's record has "
         "it.]";
}

std::vector<std::string> CodeThatActsInACommit(absl::string_view markdown) {
  const std::string text = Defuse(markdown);
  std::vector<std::string> found;
  for (const Hit& hit : FindHits(text, {})) {
    if (hit.trigger->kind == Kind::kCloses) {
      found.push_back(absl::StrCat("closes ", hit.text));
    } else if (hit.trigger->kind == Kind::kCommit) {
      found.emplace_back(hit.text);
    }
  }
  return found;
}

}  // namespace agentvault
