#ifndef CLI_OSV_DATABASE_H_
#define CLI_OSV_DATABASE_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "lib/base/files.h"

namespace agentvault::cli {

// One ecosystem's advisories, as the chores read them: a gzipped file with a
// line of JSON about itself, and then a line "PACKAGE<tab>RECORD" for each
// package of each record.
struct OsvDatabase {
  // NotFound if there is none.
  static absl::StatusOr<OsvDatabase> Read(const Path& directory,
                                          const std::string& ecosystem);
  absl::Status Write(const Path& directory, const std::string& ecosystem) const;

  // By the record's id.
  std::map<std::string, std::string> lines;
  // When each was modified, as read. Empty where its line does not say.
  std::map<std::string, std::string> modified;
  // The time up to which it is current.
  std::string newest;
  // It holds only single records, so it can clear no package.
  bool partial = false;
};

}  // namespace agentvault::cli

#endif  // CLI_OSV_DATABASE_H_
