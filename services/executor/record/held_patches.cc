#include "services/executor/record/held_patches.h"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "lib/crypto/crypto.h"
#include "lib/task/task_reader.h"

namespace agentvault::executor {
namespace {

constexpr const char* kDirectory = "executor/held";

bool ErasesAll(const Record& record) {
  return record.commit.has_erasure() && record.commit.erasure().blobs().empty();
}

}  // namespace

Path HeldPatchFile(const Path& home, const std::string& task_id) {
  return home / kDirectory / (task_id + ".patch");
}

void RemoveErasedPatches(const Path& home, LedgerApi& ledger) {
  for (const Path& file :
       ListDirectory(home / kDirectory).value_or(std::vector<Path>())) {
    if (file.extension() != ".patch" || !IsUuid(file.stem().string())) continue;
    if (TaskReader task(ledger, file.stem());
        task.Refresh().ok() &&
        std::ranges::any_of(task.trail().records(), ErasesAll)) {
      unlink(file.c_str());
    }
  }
}

}  // namespace agentvault::executor
