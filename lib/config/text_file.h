#ifndef LIB_CONFIG_TEXT_FILE_H_
#define LIB_CONFIG_TEXT_FILE_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/base/files.h"

namespace agentvault {

// Removes a byte-order mark, and converts UTF-16 that has one to UTF-8.
std::string DecodeTextFile(absl::string_view bytes);
// The same, and CR and CRLF line ends become LF.
std::string NormalizeTextFile(absl::string_view bytes);

// Returns `absent` if there is no such file. A dangling link is an error, since
// the settings in its target would silently be lost.
absl::StatusOr<std::string> ReadFileOr(const Path& path, std::string absent);

}  // namespace agentvault

#endif  // LIB_CONFIG_TEXT_FILE_H_
