#ifndef LIB_BASE_DEFUSE_H_
#define LIB_BASE_DEFUSE_H_

#include <string>

#include "absl/strings/string_view.h"

namespace agentvault {

// Makes text safe to post on a forge or in a chat: no mention notifies, no
// quick action runs, no image or HTML loads, no issue closes, and no CI run is
// skipped. Each trigger gains a zero-width space, which works in code spans and
// commit messages too. Hidden characters of the text's own become escapes.
std::string Defuse(absl::string_view text);

}  // namespace agentvault

#endif  // LIB_BASE_DEFUSE_H_
