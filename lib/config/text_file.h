#ifndef LIB_CONFIG_TEXT_FILE_H_
#define LIB_CONFIG_TEXT_FILE_H_

#include <string>

#include "absl/strings/string_view.h"

namespace agentvault {

// Undoes what editors do to a settings file: a BOM, UTF-16, and CR or CRLF line
// ends.
std::string NormalizeTextFile(absl::string_view bytes);
// The same, but line ends stay as they are.
std::string DecodeTextFile(absl::string_view bytes);

}  // namespace agentvault

#endif  // LIB_CONFIG_TEXT_FILE_H_
