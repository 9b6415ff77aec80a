#ifndef TESTS_SUPPORT_RANDOM_H_
#define TESTS_SUPPORT_RANDOM_H_

#include <cstdint>
#include <functional>
#include <iterator>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"

namespace agentvault::testing {

// Random inputs for property tests. A seed gives the same values everywhere.
class Random {
 public:
  explicit Random(uint32_t seed) : seed_(seed), engine_(seed) {}

  uint32_t seed() const { return seed_; }

  uint64_t Bits() { return engine_(); }
  // From 0 up to, and not including, `limit`.
  size_t Below(size_t limit) { return Bits() % limit; }
  int Between(int least, int most) {
    return least + static_cast<int>(Below(most - least + 1));
  }
  bool OneIn(size_t count) { return Below(count) == 0; }

  template <typename Range>
  const auto& Pick(const Range& range) {
    return *std::next(std::begin(range), Below(std::size(range)));
  }
  std::string OneOf(const std::vector<std::string>& choices) {
    return Pick(choices);
  }

  std::string Bytes(size_t size) {
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(Bits());
    return bytes;
  }

  // Joins up to `most` of the pieces, with repeats.
  std::string Text(const std::vector<std::string>& pieces, size_t most) {
    std::string text;
    for (size_t left = Below(most + 1); left > 0; --left) text += Pick(pieces);
    return text;
  }

  // Inserts, deletes or replaces a few bytes. The result always differs.
  std::string Mutate(const std::string& text) {
    std::string changed = text;
    while (changed == text) {
      const size_t at = Below(text.size() + 1);
      const size_t removed = Below(3);
      // Bytes of the text itself are likelier to leave it well-formed.
      const std::string added =
          OneIn(2) ? Bytes(1) : text.substr(Below(text.size() + 1), 1);
      changed.replace(at, removed, OneIn(3) ? "" : added);
    }
    return changed;
  }

 private:
  uint32_t seed_;
  std::mt19937_64 engine_;
};

inline std::string SeedTrace(uint32_t seed) {
  return absl::StrCat("to repeat this: --gtest_random_seed=", seed);
}

// Checks a property with each of `count` seeds, from --gtest_random_seed on. It
// stops at the first failure, and prints the seed.
inline void ForEachSeed(int count, const std::function<void(Random&)>& check) {
  for (int i = 0; i < count && !::testing::Test::HasFailure(); ++i) {
    Random random(GTEST_FLAG_GET(random_seed) + i);
    SCOPED_TRACE(SeedTrace(random.seed()));
    check(random);
  }
}

}  // namespace agentvault::testing

#endif  // TESTS_SUPPORT_RANDOM_H_
