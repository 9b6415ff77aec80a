#ifndef LIB_CONFIG_TEXT_FILE_H_
#define LIB_CONFIG_TEXT_FILE_H_

#include <string>

#include "absl/strings/string_view.h"

namespace agentvault {

// Decodes a file by its byte-order mark. A file with none is left as it is.
std::string DecodeTextFile(absl::string_view bytes);
// The same, and CR and CRLF line ends become LF.
std::string NormalizeTextFile(absl::string_view bytes);

}  // namespace agentvault

#endif  // LIB_CONFIG_TEXT_FILE_H_
