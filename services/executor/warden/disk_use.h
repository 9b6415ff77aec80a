#ifndef SERVICES_EXECUTOR_WARDEN_DISK_USE_H_
#define SERVICES_EXECUTOR_WARDEN_DISK_USE_H_

#include <cstdint>
#include <string>

namespace agentvault::warden {

struct DiskUse {
  uint64_t bytes = 0;
  // False if a directory could not be read, or lay too deep.
  bool is_complete = true;
};

// What a tree takes on its disk. It follows no link. With `unlock`, the owner
// gets back the right to read each directory, so that no mode hides anything;
// ask for that only when no process of the step is left.
DiskUse MeasureTree(const std::string& root, bool unlock = false);

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_DISK_USE_H_
