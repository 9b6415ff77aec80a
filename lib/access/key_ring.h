#ifndef LIB_ACCESS_KEY_RING_H_
#define LIB_ACCESS_KEY_RING_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/record/commit.h"
#include "lib/tlog/signed_note.h"

namespace agentvault {

// Which key may sign what at which positions: a fold over the "keys" topic.
class KeyRing {
 public:
  static constexpr uint64_t kForever = UINT64_MAX;

  struct Grant {
    v1::Role role;
    // It may sign at these positions, and at those between.
    uint64_t first;
    uint64_t last = kForever;
    bool revoked = false;
    std::string name = {};  // Of an approver.
  };

  // A fault (fault.h) unless the record's author may write it there.
  absl::Status Check(const Record& record) const;

  // Checks the topic's next record, then takes it.
  absl::Status Add(const Record& record);

  // Unspecified if the key is unknown, or not valid at that position.
  v1::Role RoleAt(const std::string& key, uint64_t position) const;

  // The keys that may sign a checkpoint of this size.
  std::vector<VerifierKey> LogKeys(uint64_t size) const;

  // These are empty before commit 0.
  const std::string& origin() const { return genesis_.origin(); }
  const std::optional<VerifierKey>& root() const { return root_; }
  const v1::Genesis& genesis() const { return genesis_; }
  // The id that the root's next commit cites.
  const std::string& head() const { return head_; }
  const std::map<std::string, Grant>& grants() const { return grants_; }

  // False while a loss that commit 0 names has not been reconciled.
  bool ReconciledAt(uint64_t position) const;

 private:
  absl::Status CheckChange(const Record& record) const;

  v1::Genesis genesis_;
  std::optional<VerifierKey> root_;
  std::string head_;
  std::map<std::string, Grant> grants_;
  uint64_t reconciliation_ = kForever;
};

}  // namespace agentvault

#endif  // LIB_ACCESS_KEY_RING_H_
