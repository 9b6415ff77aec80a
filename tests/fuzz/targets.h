#ifndef TESTS_FUZZ_TARGETS_H_
#define TESTS_FUZZ_TARGETS_H_

#include <functional>
#include <string>
#include <vector>

namespace agentvault::testing {

// A parser of ours, run on any bytes. It ends the program if a promise is
// broken.
struct FuzzTarget {
  std::string name;
  std::function<void(const std::string& input)> run;
  // A valid input, for mutations to start from.
  std::string seed;
};

const std::vector<FuzzTarget>& FuzzTargets();

}  // namespace agentvault::testing

#endif  // TESTS_FUZZ_TARGETS_H_
