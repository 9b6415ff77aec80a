#include "lib/base/defuse.h"

#include <array>

#include "absl/strings/str_replace.h"
#include "lib/base/text.h"
#include "re2/re2.h"

namespace agentvault {
namespace {

// The space goes between each pattern's two groups.
const std::array<LazyRE2, 7> kTriggers = {{
    {R"(((?:^|[^A-Za-z0-9])@)([^\s\x{200b}]))"},
    {R"((!)(\[))"},
    {R"((<)([\pL!/?@#]))"},
    // An entity could spell any of these.
    {R"((&)(#|\w+;))"},
    {R"((?i)\b(c|f|r|i)((?:los|ix|esolv|mplement)\w{0,3}\W{1,9}?(?:issues?\s+)?(?:\S*#\d|gh-\d|https?://)))"},
    {R"((?i)(\[)((?:skip|ci|no|actions)[ _-](?:skip|ci|actions)\]))"},
    {R"((?im)^(s|c)(kip-checks:|o-authored-by:))"},
}};

}  // namespace

std::string Defuse(absl::string_view text) {
  // GitLab drops carriage returns before it looks for quick actions.
  std::string safe = Printable(absl::StrReplaceAll(text, {{"\r", ""}}));
  for (const LazyRE2& trigger : kTriggers) {
    // Twice, since one match can take the first character of the next.
    for (int round = 0; round < 2; ++round) {
      RE2::GlobalReplace(&safe, *trigger, "\\1\u200b\\2");
    }
  }
  static const LazyRE2 kQuickAction = {R"((?m)^([ \t]*)/)"};
  RE2::GlobalReplace(&safe, *kQuickAction, R"(\1\\/)");
  return safe;
}

}  // namespace agentvault
