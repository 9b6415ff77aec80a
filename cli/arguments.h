#ifndef CLI_ARGUMENTS_H_
#define CLI_ARGUMENTS_H_

#include <string>

namespace agentvault::cli {

// Empty stays empty.
std::string AbsolutePath(const std::string& path);

// A URL as it is, and a path made absolute. As in Git, the text alone says
// which it is, so a folder named "https:" cannot stand in for a host.
std::string RepositoryArgument(const std::string& text);

}  // namespace agentvault::cli

#endif  // CLI_ARGUMENTS_H_
