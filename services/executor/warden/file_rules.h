#ifndef SERVICES_EXECUTOR_WARDEN_FILE_RULES_H_
#define SERVICES_EXECUTOR_WARDEN_FILE_RULES_H_

#include <optional>
#include <string>
#include <vector>

#include "services/executor/warden/verdict.h"
#include "services/executor/warden/warden.pb.h"

namespace agentvault::warden {

// Judges the calls that name a file.
class FileRules {
 public:
  // `setup` must outlive it.
  explicit FileRules(const Setup& setup);

  Verdict Judge(const Trap& trap) const;

  // Judges the making of, or a connection to, a Unix socket at `path`.
  Verdict JudgeSocket(const Trap& trap, const std::string& path) const;

  // Resolved.
  const std::vector<std::string>& denied_reads() const { return denied_reads_; }

 private:
  bool MayChange(const std::string& path) const;
  Verdict JudgeOpen(const Trap& trap) const;
  Verdict JudgeRead(const std::string& path) const;
  Verdict JudgeSensitive(const std::string& path) const;
  Verdict JudgeMove(const Trap& trap) const;
  Verdict JudgeChange(const Trap& trap, const std::string& path) const;
  // The refusal, unless the policy calls this a routine probe.
  Verdict RefuseUnlessRoutine(int error, Refusal refusal) const;
  bool CouldBeDenied(const std::string& name) const;

  const Setup& setup_;
  std::vector<std::string> denied_reads_;
  bool denies_a_directory_ = false;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_FILE_RULES_H_
