#ifndef CLI_OSV_ADVISORIES_H_
#define CLI_OSV_ADVISORIES_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "cli/osv/database.h"
#include "cli/osv/source.h"
#include "lib/base/files.h"

namespace agentvault::cli {

// Gathers OSV records, and changes only as much of the databases as their
// sources cover.
class Advisories {
 public:
  // What a load did to one ecosystem's database, in records.
  struct Change {
    uint64_t before = 0;
    uint64_t loaded = 0;
    // Those that it had, and still has, since no source has a copy as new.
    uint64_t kept = 0;
    bool replaced = false;
    // A source has the ecosystem's records, but too few to be a whole copy.
    bool too_few = false;
    bool partial = false;
  };

  // Of two copies of a record, the one that was modified later counts.
  void Add(OsvSource source);

  // By ecosystem. Those that are absent were left alone.
  absl::StatusOr<std::map<std::string, Change>> Write(
      const Path& directory) const;

 private:
  // What the sources hold for one ecosystem.
  struct Update {
    // The records to add, to change or to remove.
    std::set<std::string> ids;
    bool covered = false;
    // Only a zip shows that nothing is missing from it.
    bool covered_by_zip = false;
    // Of the sources that cover it.
    std::string newest;
  };

  Change Apply(const std::string& ecosystem, const Update& update,
               OsvDatabase& database) const;

  std::map<std::string, OsvRecord> records_;
  std::map<std::string, Update> updates_;
};

}  // namespace agentvault::cli

#endif  // CLI_OSV_ADVISORIES_H_
