#ifndef CLI_ARGUMENTS_H_
#define CLI_ARGUMENTS_H_

#include <string>
#include <utility>

#include "absl/status/status.h"

namespace agentvault::cli {

// Empty stays empty.
std::string AbsolutePath(const std::string& path);

// A URL as it is, and a path made absolute. As in Git, the text alone says
// which it is, so a directory named "https:" cannot be mistaken for a host.
std::string RepositoryArgument(const std::string& text);

// Splits "NAME=VALUE". With no "=", the value is empty.
std::pair<std::string, std::string> SplitAssignment(const std::string& text);

// An output directory must be absent or empty.
absl::Status CheckNewDirectory(const std::string& path);

}  // namespace agentvault::cli

#endif  // CLI_ARGUMENTS_H_
