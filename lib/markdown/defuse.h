#ifndef LIB_MARKDOWN_DEFUSE_H_
#define LIB_MARKDOWN_DEFUSE_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace agentvault {

struct DefuseOptions {
  // No forge renders HTML or images in a title, or runs its quick actions.
  bool is_title = false;
  // Links and emphasis show as the text that they are, so that none passes for
  // the vault's own.
  bool is_plain = false;
  // It stands beside the vault's own lists, whose headings it must not use.
  bool is_summary = false;
  // It stands where a reader looks for the vault's word on the checks, which it
  // must not imitate.
  bool is_beside_checks = false;
  // GitLab can run a quick action even in code, so code with a line that looks
  // like one is indented by a space.
  bool is_for_gitlab = false;
  // Given what follows a closing keyword, such as "#1, #2": may those close?
  std::function<bool(absl::string_view)> may_close = nullptr;
};

// Makes untrusted Markdown safe to post on a forge or in a chat: no mention
// notifies, no quick action runs, no image or HTML loads, no issue closes, no
// CI run is skipped, and no credential shows. Each change is one that a reader
// can see. Code stays as it is, but for a credential.
std::string Defuse(absl::string_view markdown,
                   const DefuseOptions& options = {});

// What Defuse leaves alone as code, and a forge would still obey in a commit's
// message, which is not Markdown.
std::vector<std::string> CodeThatActsInACommit(absl::string_view markdown);

}  // namespace agentvault

#endif  // LIB_MARKDOWN_DEFUSE_H_
