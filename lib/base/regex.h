#ifndef LIB_BASE_REGEX_H_
#define LIB_BASE_REGEX_H_

#include <array>
#include <vector>

#include "absl/strings/string_view.h"
#include "re2/re2.h"

namespace agentvault {

// What the first group of `regex` matches, each time. It must not be empty.
// Each search starts where that group ended, and still sees what came before.
inline std::vector<absl::string_view> FindAll(const RE2& regex,
                                              absl::string_view text) {
  std::vector<absl::string_view> found;
  const re2::StringPiece whole(text.data(), text.size());
  std::array<re2::StringPiece, 2> match;
  for (size_t from = 0; regex.Match(whole, from, whole.size(), RE2::UNANCHORED,
                                    match.data(), match.size());
       from = match[1].end() - whole.begin()) {
    found.emplace_back(match[1].data(), match[1].size());
  }
  return found;
}

}  // namespace agentvault

#endif  // LIB_BASE_REGEX_H_
