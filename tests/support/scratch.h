#ifndef TESTS_SUPPORT_SCRATCH_H_
#define TESTS_SUPPORT_SCRATCH_H_

#include <filesystem>
#include <fstream>
#include <string>

#include "lib/base/files.h"
#include "lib/crypto/crypto.h"
#include "tests/support/must.h"

namespace agentvault::testing {

// A temporary directory, removed with this object.
class Scratch {
 public:
  Scratch()
      : path_(std::filesystem::temp_directory_path() /
              ("agent-vault-" + NewUuid())) {
    Must(MakeDirectories(path_));
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { RemoveTree(path_).IgnoreError(); }

  const Path& path() const { return path_; }

  // Without a sync, which tests that write thousands of files cannot afford.
  Path Write(const Path& name, const std::string& content) const {
    Must(MakeDirectories((path_ / name).parent_path()));
    // On ext4, overwriting a file waits for the disk, and a new file does not.
    std::filesystem::remove(path_ / name);
    std::ofstream(path_ / name, std::ios::binary) << content;
    return path_ / name;
  }

 private:
  Path path_;
};

}  // namespace agentvault::testing

#endif  // TESTS_SUPPORT_SCRATCH_H_
