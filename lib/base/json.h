// JSON without exceptions. The readers take any value, so that code which
// walks a stranger's document needs no type checks of its own.

#ifndef LIB_BASE_JSON_H_
#define LIB_BASE_JSON_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "nlohmann/json.hpp"

namespace agentvault {

using Json = nlohmann::json;

// Refuses duplicate names, text that is not UTF-8, nesting past 64 levels, and
// more than 1,000,000 values.
absl::StatusOr<Json> ParseJson(absl::string_view text);

// Bytes that are not UTF-8 become U+FFFD. An indent of -1 means one line.
std::string DumpJson(const Json& value, int indent = -1);

// Replaces each string in `json`, which must be valid, that is a key of
// `replacements`. Every other byte stays, which DumpJson cannot promise.
std::string ReplaceJsonStrings(
    absl::string_view json,
    const std::map<std::string, std::string>& replacements);

// RFC 8785. Refuses text that is not UTF-8, and numbers that are not finite.
absl::StatusOr<std::string> CanonicalJson(const Json& value);

// Null, "" and 0 stand for a member that is absent or of another type.
const Json& Member(const Json& object, const char* name);
std::string TextOf(const Json& object, const char* name);
uint64_t CountOf(const Json& object, const char* name);

}  // namespace agentvault

#endif  // LIB_BASE_JSON_H_
