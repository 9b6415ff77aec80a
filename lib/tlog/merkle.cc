#include "lib/tlog/merkle.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "lib/base/status.h"
#include "lib/crypto/crypto.h"

namespace agentvault::merkle {
namespace {

std::string NodeHash(absl::string_view left, absl::string_view right) {
  return Sha256({"\x01", left, right});
}

// The size of the left subtree of a tree with two or more leaves.
uint64_t Split(uint64_t size) { return std::bit_floor(size - 1); }

absl::StatusOr<std::string> RangeHash(uint64_t begin, uint64_t end,
                                      const NodeReader& read) {
  const uint64_t size = end - begin;
  if (std::has_single_bit(size)) {
    const int level = std::countr_zero(size);
    return read(level, begin >> level);
  }
  const uint64_t middle = begin + Split(size);
  ASSIGN_OR_RETURN(const std::string left, RangeHash(begin, middle, read));
  ASSIGN_OR_RETURN(const std::string right, RangeHash(middle, end, read));
  return NodeHash(left, right);
}

// Narrows [begin, end) to the half that holds `index`, and returns the hash of
// the other half.
absl::StatusOr<std::string> Descend(uint64_t index, uint64_t& begin,
                                    uint64_t& end, const NodeReader& read) {
  const uint64_t middle = begin + Split(end - begin);
  return index < middle ? RangeHash(middle, std::exchange(end, middle), read)
                        : RangeHash(std::exchange(begin, middle), middle, read);
}

std::optional<std::string> TakeLast(Hashes& proof) {
  if (proof.empty() || proof.back().size() != kHashSize) return std::nullopt;
  std::string last = std::move(proof.back());
  proof.pop_back();
  return last;
}

std::optional<std::string> RootFrom(uint64_t index, uint64_t size,
                                    const std::string& leaf, Hashes& proof) {
  if (size == 1) return leaf;
  const std::optional<std::string> sibling = TakeLast(proof);
  if (!sibling) return std::nullopt;
  const uint64_t split = Split(size);
  const bool left = index < split;
  const std::optional<std::string> below =
      left ? RootFrom(index, split, leaf, proof)
           : RootFrom(index - split, size - split, leaf, proof);
  if (!below) return std::nullopt;
  return left ? NodeHash(*below, *sibling) : NodeHash(*sibling, *below);
}

// The old and the new root. `old_root` is null once the path has turned right,
// and the old tree is no longer a whole subtree of the new one.
std::optional<std::pair<std::string, std::string>> RootsFrom(
    uint64_t old_size, uint64_t size, const std::string* old_root,
    Hashes& proof) {
  if (old_size == size && old_root != nullptr) {
    return std::pair(*old_root, *old_root);
  }
  const std::optional<std::string> hash = TakeLast(proof);
  if (!hash) return std::nullopt;
  if (old_size == size) return std::pair(*hash, *hash);
  const uint64_t split = Split(size);
  if (old_size <= split) {
    const auto below = RootsFrom(old_size, split, old_root, proof);
    if (!below) return std::nullopt;
    return std::pair(below->first, NodeHash(below->second, *hash));
  }
  const auto below = RootsFrom(old_size - split, size - split, nullptr, proof);
  if (!below) return std::nullopt;
  return std::pair(NodeHash(*hash, below->first),
                   NodeHash(*hash, below->second));
}

}  // namespace

std::string LeafHash(absl::string_view data, absl::string_view more) {
  return Sha256({absl::string_view("\0", 1), data, more});
}

absl::StatusOr<Frontier> Frontier::Load(uint64_t size, const NodeReader& read) {
  Frontier frontier;
  while (frontier.size_ < size) {
    const uint64_t end = frontier.size_ + std::bit_floor(size - frontier.size_);
    ASSIGN_OR_RETURN(frontier.blocks_.emplace_back(),
                     RangeHash(frontier.size_, end, read));
    frontier.size_ = end;
  }
  return frontier;
}

absl::StatusOr<Frontier> Frontier::Before(uint64_t index, uint64_t size,
                                          Hashes proof) {
  Frontier frontier;
  for (uint64_t end = size; frontier.size_ < index;) {
    std::optional<std::string> sibling = TakeLast(proof);
    if (!sibling || index >= size) {
      return Invalid("the proof does not match the tree's size");
    }
    const uint64_t middle = frontier.size_ + Split(end - frontier.size_);
    if (index < middle) {
      end = middle;
    } else {
      frontier.blocks_.push_back(*std::move(sibling));
      frontier.size_ = middle;
    }
  }
  return frontier;
}

Hashes Frontier::Append(std::string leaf_hash) {
  Hashes completed = {std::move(leaf_hash)};
  for (int merges = std::countr_one(size_++); merges > 0; --merges) {
    completed.push_back(NodeHash(blocks_.back(), completed.back()));
    blocks_.pop_back();
  }
  blocks_.push_back(completed.back());
  return completed;
}

std::string Frontier::Root() const {
  if (blocks_.empty()) return Sha256({});
  std::string root = blocks_.back();
  for (auto block = blocks_.rbegin() + 1; block != blocks_.rend(); ++block) {
    root = NodeHash(*block, root);
  }
  return root;
}

absl::StatusOr<Hashes> InclusionProof(uint64_t index, uint64_t size,
                                      const NodeReader& read) {
  if (index >= size) {
    return absl::OutOfRangeError(
        absl::StrCat("a log of ", size, " has no position ", index));
  }
  Hashes proof;
  for (uint64_t begin = 0, end = size; end - begin > 1;) {
    ASSIGN_OR_RETURN(proof.emplace_back(), Descend(index, begin, end, read));
  }
  std::ranges::reverse(proof);
  return proof;
}

absl::StatusOr<Hashes> ConsistencyProof(uint64_t old_size, uint64_t new_size,
                                        const NodeReader& read) {
  if (old_size == 0 || old_size > new_size) {
    return absl::OutOfRangeError(
        absl::StrCat("there is no consistency proof from size ", old_size,
                     " to ", new_size));
  }
  Hashes proof;
  uint64_t begin = 0;
  uint64_t end = new_size;
  while (end != old_size) {
    ASSIGN_OR_RETURN(proof.emplace_back(),
                     Descend(old_size - 1, begin, end, read));
  }
  if (begin > 0) {
    ASSIGN_OR_RETURN(proof.emplace_back(), RangeHash(begin, end, read));
  }
  std::ranges::reverse(proof);
  return proof;
}

bool VerifyInclusion(uint64_t index, uint64_t size,
                     const std::string& leaf_hash, Hashes proof,
                     const std::string& root) {
  return index < size && leaf_hash.size() == kHashSize &&
         RootFrom(index, size, leaf_hash, proof) == root && proof.empty();
}

bool VerifyConsistency(uint64_t old_size, uint64_t new_size,
                       const std::string& old_root, const std::string& new_root,
                       Hashes proof) {
  return old_size > 0 && old_size <= new_size && old_root.size() == kHashSize &&
         RootsFrom(old_size, new_size, &old_root, proof) ==
             std::pair(old_root, new_root) &&
         proof.empty();
}

}  // namespace agentvault::merkle
