#ifndef CLI_DROP_CHECKED_NOTE_H_
#define CLI_DROP_CHECKED_NOTE_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"
#include "cli/drop/sender.h"
#include "lib/base/json.h"

namespace agentvault::cli {

// A note, with the result of checking its signature and receipt.
struct CheckedNote {
  // Checks a result's receipt offline. `task` is then made from that alone.
  static CheckedNote Of(const Sender& sender, SignedNote note);

  // For an agent, a held note has no text until a person has released it.
  Json ToJson(bool for_agent) const;
  // One line.
  std::string Headline() const;
  std::string Describe() const;

  SignedNote note;
  // Why it is not trusted. Empty if it is.
  std::string problem;
  // It is not trusted, or the audit agent holds it.
  bool held = false;
  bool released = false;
  v1::Task task;
  std::string checkpoint;
};

// What a task, a comment or an approval says.
std::string DescribeBody(const v1::DropNote& note);

// The latest note that `id` names: by a prefix of its own id or, for a trusted
// result, of its task's or its task note's.
absl::StatusOr<CheckedNote> FindNote(const Sender& sender,
                                     const std::string& id);

}  // namespace agentvault::cli

#endif  // CLI_DROP_CHECKED_NOTE_H_
