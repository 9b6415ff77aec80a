#ifndef SERVICES_EXECUTOR_RECORD_HELD_PATCHES_H_
#define SERVICES_EXECUTOR_RECORD_HELD_PATCHES_H_

#include <string>

#include "lib/base/files.h"
#include "lib/record/ledger_api.h"

namespace agentvault::executor {

// Where a task's patch is kept if it holds a secret, and so is not in the
// ledger.
Path HeldPatchFile(const Path& home, const std::string& task_id);

// Deletes the held patch of each task whose whole content has been erased.
void RemoveErasedPatches(const Path& home, LedgerApi& ledger);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_RECORD_HELD_PATCHES_H_
