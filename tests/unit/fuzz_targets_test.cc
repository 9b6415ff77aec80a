#include <random>
#include <string>

#include "gtest/gtest.h"
#include "tests/fuzz/targets.h"

namespace agentvault::testing {
namespace {

// No substitute for scripts/fuzz, but it keeps the targets working.
TEST(FuzzTargets, SurviveMutationsOfTheirSeeds) {
  std::mt19937 random(GTEST_FLAG_GET(random_seed));
  ASSERT_FALSE(FuzzTargets().empty());
  for (const FuzzTarget& target : FuzzTargets()) {
    target.run(target.seed);
    for (int round = 0; round < 200; ++round) {
      std::string input = target.seed;
      input.replace(random() % input.size(), random() % 4, random() % 3,
                    static_cast<char>(random()));
      target.run(input);
    }
  }
}

}  // namespace
}  // namespace agentvault::testing
