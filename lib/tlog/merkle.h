// The RFC 6962 Merkle tree. Hashes are raw bytes.

#ifndef LIB_TLOG_MERKLE_H_
#define LIB_TLOG_MERKLE_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace agentvault::merkle {

using Hashes = std::vector<std::string>;

// Gives the hash of the `index`th aligned block of 2^level leaves. Once such a
// block is complete its hash never changes, so these are what a log stores.
using NodeReader =
    std::function<absl::StatusOr<std::string>(int level, uint64_t index)>;

// The leaf is `data` followed by `more`.
std::string LeafHash(absl::string_view data, absl::string_view more = "");

// The right edge of a tree: enough to append to it and to know its root.
class Frontier {
 public:
  static absl::StatusOr<Frontier> Load(uint64_t size, const NodeReader& read);

  // The tree of the leaves before `index`, from that leaf's inclusion proof in
  // a tree of `size`. It is as trustworthy as the proof.
  static absl::StatusOr<Frontier> Before(uint64_t index, uint64_t size,
                                         Hashes proof);

  // Returns the blocks that this leaf completes, from level 0 up.
  Hashes Append(std::string leaf_hash);

  uint64_t size() const { return size_; }
  std::string Root() const;

 private:
  uint64_t size_ = 0;
  Hashes blocks_;  // One for each set bit of the size, largest first.
};

// Both are OutOfRange unless the first number fits the second.
absl::StatusOr<Hashes> InclusionProof(uint64_t index, uint64_t size,
                                      const NodeReader& read);
absl::StatusOr<Hashes> ConsistencyProof(uint64_t old_size, uint64_t new_size,
                                        const NodeReader& read);

// A proof does not vouch for a size: take each size and root together from one
// signed checkpoint.
bool VerifyInclusion(uint64_t index, uint64_t size,
                     const std::string& leaf_hash, Hashes proof,
                     const std::string& root);
// False for an `old_size` of 0, which has no proof.
bool VerifyConsistency(uint64_t old_size, uint64_t new_size,
                       const std::string& old_root, const std::string& new_root,
                       Hashes proof);

}  // namespace agentvault::merkle

#endif  // LIB_TLOG_MERKLE_H_
