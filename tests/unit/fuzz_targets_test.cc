#include <unistd.h>

#include <csignal>
#include <string>

#include "absl/strings/escaping.h"
#include "gtest/gtest.h"
#include "tests/fuzz/targets.h"
#include "tests/support/random.h"

namespace agentvault::testing {
namespace {

// A target that fails aborts, so a signal handler has to print what it was
// given.
const std::string* current_case = nullptr;

void PrintCurrentCase(int /*signal*/) {
  if (write(STDERR_FILENO, current_case->data(), current_case->size()) < 0)
    _exit(1);
}

// No substitute for scripts/fuzz, but it keeps the targets working.
TEST(FuzzTargets, SurviveMutationsOfTheirSeeds) {
  ASSERT_FALSE(FuzzTargets().empty());
  for (const FuzzTarget& target : FuzzTargets()) target.run(target.seed);
  std::string description;
  current_case = &description;
  const auto previous = std::signal(SIGABRT, PrintCurrentCase);
  ForEachSeed(200, [&description](Random& random) {
    for (const FuzzTarget& target : FuzzTargets()) {
      const std::string input = random.Mutate(target.seed);
      description = absl::StrCat(SeedTrace(random.seed()), "\n", target.name,
                                 ": ", absl::CEscape(input), "\n");
      target.run(input);
    }
  });
  std::signal(SIGABRT, previous);
}

}  // namespace
}  // namespace agentvault::testing
