#ifndef LIB_DROP_DROP_LOG_H_
#define LIB_DROP_DROP_LOG_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/drop/note.h"
#include "lib/git/branch.h"

namespace agentvault {

// The branch `drop` of a workflow repository, as a log that only grows. Each
// note is a file named by its id, so no two writers can conflict. One thread at
// a time.
class DropLog {
 public:
  using FaultKind = v1::DropEvent::Fault::Kind;
  struct Visitor {
    std::function<absl::Status(const SignedNote& note,
                               const std::string& commit)>
        on_note;
    std::function<absl::Status(FaultKind kind, const std::string& detail,
                               const std::string& commit)>
        on_fault;
  };

  DropLog(const Path& clone, GitRemote remote, uint64_t max_bytes);

  // Visits what is new since the commit `known`, and returns the commit that it
  // read up to. Nothing of a history that was rewritten is visited: it pushes a
  // merge that puts the known history back, which takes no force.
  absl::StatusOr<std::string> ReadSince(const std::string& known,
                                        const Visitor& visitor) const;

  // Adds those that `tip` lacks, on top of it, and says how many. Aborted if
  // someone else has pushed first: read again, and then try again.
  absl::StatusOr<uint64_t> Add(const std::string& tip,
                               const std::vector<SignedNote>& notes) const;

 private:
  absl::StatusOr<std::string> Restore(const std::string& known,
                                      const std::string& tip,
                                      const Visitor& visitor) const;
  absl::Status Visit(const std::string& commit, const std::string& change,
                     const std::string& path, const Visitor& visitor) const;

  const RemoteBranch branch_;
  const uint64_t max_bytes_;
};

}  // namespace agentvault

#endif  // LIB_DROP_DROP_LOG_H_
