#ifndef SERVICES_EXECUTOR_WARDEN_FILTER_H_
#define SERVICES_EXECUTOR_WARDEN_FILTER_H_

#include <linux/filter.h>
#include <sched.h>

#include <cstdint>
#include <string>
#include <vector>

#include "services/executor/warden/syscalls.h"
#include "services/executor/warden/warden.pb.h"

namespace agentvault::warden {

inline constexpr uint64_t kNamespaceFlags =
    CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC |
    CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;

// The step's seccomp filter.
class Filter {
 public:
  explicit Filter(const Setup& setup);

  // Puts the calling thread under it, and returns the listener.
  int Install();

  // Null for a call of another ABI, such as a 32-bit one.
  const WatchedCall* Find(uint32_t architecture, int number) const;

  static std::string NameOf(uint32_t architecture, int number);

 private:
  std::vector<sock_filter> program_;
  std::vector<const WatchedCall*> by_number_;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_FILTER_H_
