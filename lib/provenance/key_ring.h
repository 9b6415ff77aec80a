#ifndef LIB_PROVENANCE_KEY_RING_H_
#define LIB_PROVENANCE_KEY_RING_H_

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/provenance/commit.h"
#include "lib/provenance/note.h"

namespace agentvault {

// `record` is null for a fault that is in no one commit.
v1::Fault MakeFault(v1::Fault::Kind kind, const Record* record,
                    absl::string_view reason);

// Which key may sign what at which positions: a fold over the "keys" topic.
class KeyRing {
 public:
  // Says why the record's author may not write it there, or nothing if they
  // may.
  std::optional<v1::Fault> Check(const Record& record) const;

  // Takes checked records in order, and ignores those that are not about keys.
  void Add(const Record& record);

  // Unspecified if the key is unknown, or not valid at that position.
  v1::Role RoleAt(const std::string& key, uint64_t position) const;

  // The keys that may sign a checkpoint of this size.
  std::vector<VerifierKey> LogKeys(uint64_t size) const;

  // Both are empty before commit 0.
  const std::string& origin() const { return origin_; }
  const std::optional<VerifierKey>& root() const { return root_; }

 private:
  struct Grant {
    v1::Role role;
    uint64_t first;
    uint64_t last = std::numeric_limits<uint64_t>::max();
  };

  std::optional<v1::Fault> CheckKeyChange(const Record& record) const;

  std::string origin_;
  std::optional<VerifierKey> root_;
  std::map<std::string, Grant> grants_;
};

}  // namespace agentvault

#endif  // LIB_PROVENANCE_KEY_RING_H_
