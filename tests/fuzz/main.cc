// libFuzzer's entry points. scripts/fuzz builds and runs this.
//
// Usage: fuzz                       lists the targets
//        fuzz TARGET CORPUS [FLAG...]

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>

#include "lib/base/files.h"
#include "tests/fuzz/targets.h"
#include "tests/support/must.h"

namespace agentvault::testing {
namespace {

const FuzzTarget* target = nullptr;

void Choose(int argc, char** argv) {
  for (const FuzzTarget& candidate : FuzzTargets()) {
    if (argc < 3) {
      std::cout << candidate.name << "\n";
    } else if (candidate.name == argv[1]) {
      target = &candidate;
    }
  }
  if (target == nullptr) std::exit(argc == 1 ? 0 : 2);
  if (std::filesystem::is_regular_file(argv[2])) return;  // A crash to repeat.
  Must(MakeDirectories(argv[2]));
  Must(WriteFile(Path(argv[2]) / "seed", target->seed));
}

}  // namespace

}  // namespace agentvault::testing

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  agentvault::testing::Choose(*argc, *argv);
  // The target's name is not for libFuzzer.
  (*argv)[1] = (*argv)[0];
  ++*argv;
  --*argc;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  agentvault::testing::target->run(std::string(data, size));
  return 0;
}
