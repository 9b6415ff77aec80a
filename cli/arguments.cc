#include "cli/arguments.h"

#include <filesystem>

#include "absl/strings/str_split.h"
#include "lib/base/files.h"
#include "lib/base/status.h"

namespace agentvault::cli {

std::string AbsolutePath(const std::string& path) {
  std::error_code ignored;
  return path.empty() ? path
                      : std::filesystem::absolute(path, ignored).string();
}

std::string RepositoryArgument(const std::string& text) {
  return text.find(':') < text.find('/') ? text : AbsolutePath(text);
}

std::pair<std::string, std::string> SplitAssignment(const std::string& text) {
  return absl::StrSplit(text, absl::MaxSplits('=', 1));
}

absl::Status CheckNewDirectory(const std::string& path) {
  const auto entries = ListDirectory(path);
  if (entries.ok() && entries->empty()) return absl::OkStatus();
  return Invalid(path, " already exists; name a new directory");
}

}  // namespace agentvault::cli
