#ifndef CLI_OSV_ADVISORIES_H_
#define CLI_OSV_ADVISORIES_H_

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/base/files.h"

namespace agentvault::cli {

// Gathers OSV records, and writes them as the `audit` chore reads them: for
// each ecosystem a gzipped file with a line of JSON about itself, and then a
// line "PACKAGE<tab>RECORD" for each package of each record.
class Advisories {
 public:
  static constexpr std::array kEcosystems = {"PyPI", "npm", "crates.io", "Go"};

  // A zip as OSV publishes them, one record's JSON file, or a directory of
  // either. An error names the record that is malformed.
  absl::Status AddPath(const Path& path);
  absl::Status AddZip(absl::string_view bytes, const std::string& name);

  // Replaces the file of each ecosystem that has records, and returns how many.
  absl::StatusOr<std::map<std::string, uint64_t>> Write(
      const Path& folder) const;

 private:
  struct Shelf {
    // By the record's id.
    std::map<std::string, std::string> lines;
    std::string newest;
  };

  absl::Status AddRecord(absl::string_view text);

  std::map<std::string, Shelf> shelves_;
};

}  // namespace agentvault::cli

#endif  // CLI_OSV_ADVISORIES_H_
