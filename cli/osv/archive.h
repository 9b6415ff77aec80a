#ifndef CLI_OSV_ARCHIVE_H_
#define CLI_OSV_ARCHIVE_H_

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/base/files.h"

namespace agentvault::cli {

using EntrySink = std::function<absl::Status(const std::string& where,
                                             absl::string_view content)>;

// Gives each JSON file in a zip to `sink`. A truncated zip is an error.
// `name` is for errors.
absl::Status ReadJsonInZip(absl::string_view bytes, const std::string& name,
                           size_t max_entry_bytes, const EntrySink& sink);

absl::StatusOr<std::string> ReadGzip(const Path& path, size_t max_bytes);

// Replaces the file whole or not at all.
absl::Status WriteGzip(const Path& path,
                       const std::vector<absl::string_view>& pieces);

}  // namespace agentvault::cli

#endif  // CLI_OSV_ARCHIVE_H_
