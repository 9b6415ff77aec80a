#include "lib/tlog/merkle.h"

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "tests/support/must.h"

namespace agentvault::testing {
namespace {

class Merkle : public ::testing::Test {
 protected:
  static constexpr uint64_t kLeaves = 40;

  Merkle() {
    merkle::Frontier tree;
    roots.push_back(tree.Root());
    for (uint64_t leaf = 0; leaf < kLeaves; ++leaf) {
      int level = 0;
      for (const std::string& hash :
           tree.Append(merkle::LeafHash(absl::StrCat(leaf)))) {
        nodes[{level, leaf >> level}] = hash;
        ++level;
      }
      roots.push_back(tree.Root());
    }
  }

  std::map<std::pair<int, uint64_t>, std::string> nodes;
  merkle::Hashes roots;
  merkle::NodeReader read = [this](int level, uint64_t index) {
    return nodes.at({level, index});
  };
};

TEST_F(Merkle, AProofShowsOneLeafAtOnePlace) {
  for (uint64_t size = 1; size <= kLeaves; ++size) {
    EXPECT_EQ(Must(merkle::Frontier::Load(size, read)).Root(), roots[size]);
    for (uint64_t index = 0; index < size; ++index) {
      const merkle::Hashes proof =
          Must(merkle::InclusionProof(index, size, read));
      const std::string& leaf = nodes[{0, index}];
      EXPECT_TRUE(
          merkle::VerifyInclusion(index, size, leaf, proof, roots[size]));
      EXPECT_FALSE(
          merkle::VerifyInclusion(index ^ 1, size, leaf, proof, roots[size]));
      EXPECT_EQ(Must(merkle::Frontier::Before(index, size, proof)).Root(),
                roots[index]);
    }
  }
}

TEST_F(Merkle, AProofJoinsATreeToItsOwnPastOnly) {
  for (uint64_t size = 1; size <= kLeaves; ++size) {
    for (uint64_t old = 1; old <= size; ++old) {
      const merkle::Hashes proof =
          Must(merkle::ConsistencyProof(old, size, read));
      EXPECT_TRUE(
          merkle::VerifyConsistency(old, size, roots[old], roots[size], proof));
      EXPECT_FALSE(merkle::VerifyConsistency(old, size, roots[old - 1],
                                             roots[size], proof));
      EXPECT_FALSE(merkle::VerifyConsistency(old, size, roots[old],
                                             roots[size - 1], proof));
    }
  }
}

}  // namespace
}  // namespace agentvault::testing
