#include "cli/arguments.h"

#include <filesystem>

namespace agentvault::cli {

std::string AbsolutePath(const std::string& path) {
  std::error_code ignored;
  return path.empty() ? path
                      : std::filesystem::absolute(path, ignored).string();
}

std::string RepositoryArgument(const std::string& text) {
  return text.find(':') < text.find('/') ? text : AbsolutePath(text);
}

}  // namespace agentvault::cli
