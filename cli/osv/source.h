#ifndef CLI_OSV_SOURCE_H_
#define CLI_OSV_SOURCE_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/base/files.h"

namespace agentvault::cli {

struct OsvRecord {
  std::string id;
  std::string modified;
  bool withdrawn = false;
  // All that it names, in AuditedEcosystems() or not.
  std::set<std::string> ecosystems;
  // Its lines in each ecosystem's database. None if it is withdrawn.
  std::map<std::string, std::string> lines;
};

// Records that came together.
struct OsvSource {
  enum class Kind : std::uint8_t { kZip, kDirectory, kSingleRecords };

  // The ecosystems of which it is a whole copy. A record is in OSV's zip of
  // each ecosystem that it names, so naming one is not covering it.
  std::set<std::string> Covered() const;

  // A path or a URL.
  std::string name;
  Kind kind = Kind::kZip;
  std::vector<OsvRecord> records;
};

// An error names the record that is malformed, or the source that is empty.
absl::StatusOr<OsvSource> ReadOsvZip(absl::string_view bytes,
                                     const std::string& name);

// The same for a zip, one record's JSON file, or a directory of either.
absl::StatusOr<std::vector<OsvSource>> ReadOsvPath(const Path& path);

}  // namespace agentvault::cli

#endif  // CLI_OSV_SOURCE_H_
