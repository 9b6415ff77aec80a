#ifndef LIB_CONFIG_DOTENV_H_
#define LIB_CONFIG_DOTENV_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace agentvault {

using Environment = std::map<std::string, std::string>;

// This process's own.
Environment CurrentEnvironment();

// Reads a `.env` file as its author meant it: with `export`, quotes, spaces
// around `=`, comments, CRLF or a BOM. Outside single quotes, `${NAME}`,
// `${NAME:-default}`, `$NAME` and a leading `~/` come from earlier lines or
// from `outer`; any other `$` is kept, since keys can hold one. An error names
// the line, never its value.
absl::StatusOr<Environment> ParseDotenv(absl::string_view text,
                                        const Environment& outer);

}  // namespace agentvault

#endif  // LIB_CONFIG_DOTENV_H_
