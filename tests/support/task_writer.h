#ifndef TESTS_SUPPORT_TASK_WRITER_H_
#define TESTS_SUPPORT_TASK_WRITER_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agentvault/v1/ledger.pb.h"
#include "lib/config/settings.h"
#include "lib/crypto/crypto.h"
#include "lib/record/commit.h"
#include "lib/task/trail.h"

namespace agentvault::testing {

using RoleKeys = std::map<v1::Role, SigningKey>;
using Appends = std::vector<v1::AppendRequest>;

RoleKeys LoadKeys(const Settings& settings);

// Signs one task's commits as the services would, with fields of real size.
// Each call adds to `appends`, and ends the program if it breaks a rule.
class TaskWriter {
 public:
  // Writes the submission and the claim. `keys` must outlive it. Every commit
  // has `time`, if that is given.
  explicit TaskWriter(const RoleKeys& keys,
                      const std::string& text = "review this",
                      std::string time = "",
                      const std::optional<v1::Setup>& setup = std::nullopt);

  // Each returns the id of its last commit.
  std::string AskModel();
  std::string Intend(const std::string& command = "true");
  std::string Start();
  std::string Block(const std::string& target = "/etc/cron.d/x");
  std::string Report(const std::string& output = "ok\n");
  std::string Propose(const std::string& summary = "Nothing is wrong.",
                      const std::string& tree = "");
  std::string ProposeAndApprove(const std::string& tree);
  std::string Seal(v1::TaskState state = v1::TASK_STATE_DONE);

  // Intend, Start and Report.
  void Step(const std::string& output = "ok\n");

  // A commit of this task, with no body yet.
  Draft Next(const std::vector<std::string>& parents) const;
  Draft Publication(const std::string& approval, const std::string& tree) const;
  std::string Add(Draft draft, v1::Role signer);

  const std::string& task_id() const { return task_id_; }
  const Trail& trail() const { return trail_; }
  const Appends& appends() const { return appends_; }

 private:
  const RoleKeys& keys_;
  const std::string time_;
  const std::string task_id_ = NewUuid();
  Trail trail_;
  Appends appends_;
};

// A sealed task of 15 commits: two steps, of which the first has a block.
TaskWriter WholeTask(const RoleKeys& keys,
                     const std::string& text = "review this",
                     const std::string& time = "");

}  // namespace agentvault::testing

#endif  // TESTS_SUPPORT_TASK_WRITER_H_
