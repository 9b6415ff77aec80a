#ifndef CLI_ALETHECH_IDENTITIES_H_
#define CLI_ALETHECH_IDENTITIES_H_

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/files.h"
#include "lib/base/json.h"

namespace agentvault::cli::alethech {

// Who may sign in a store: plain identities, and those that a root key governs.
class Identities {
 public:
  // Takes one error, which starts with alethech's own code for it.
  using ErrorSink = std::function<void(const std::string&)>;

  struct Key {
    Json jwk;
    // For a revoked key: the last commit that it may have signed.
    std::optional<std::string> cutoff = std::nullopt;
  };

  // Checks each against its key and, where it has one, its root's history.
  static Identities Read(const Path& store, const ErrorSink& on_error);

  // NotFound, with alethech's code, if the store has no key for that record.
  absl::StatusOr<Key> KeyFor(const Json& body) const;

  // Those that a record's `agent_id` may name.
  std::vector<std::string> Agents() const;

  // True if `agent` is `pinned`, or either migrated to the other.
  bool AreSame(const std::string& agent, const std::string& pinned) const;

  // The commits that rotations name as the old key's last.
  const std::set<std::string>& cutoffs() const { return cutoffs_; }

 private:
  void CheckGoverned(const Path& store, const ErrorSink& on_error);
  void CheckEvents(const Path& store, const Json& root,
                   const ErrorSink& on_error);

  std::map<std::string, Json> plain_;
  std::map<std::string, Json> governed_;
  std::set<std::pair<std::string, std::string>> migrations_;
  std::set<std::string> cutoffs_;
};

// A regular file of at most 50 MiB that holds a JSON object.
absl::StatusOr<Json> ReadRecord(const Path& file);

// Visits the directory's *.json files, and reports those that cannot be read.
void ForEachRecord(const Path& directory, const Identities::ErrorSink& on_error,
                   const std::function<void(const Json&)>& visit);

}  // namespace agentvault::cli::alethech

#endif  // CLI_ALETHECH_IDENTITIES_H_
