// The image's C library finds users without /etc/passwd. Go and musl do not use
// it, and open that file whenever a program asks for its own user.

#ifndef SERVICES_EXECUTOR_WARDEN_USER_LOOKUP_H_
#define SERVICES_EXECUTOR_WARDEN_USER_LOOKUP_H_

#include <cstdint>

#include "services/executor/warden/caller.h"

namespace agentvault::warden {

inline constexpr const char* kUsersFile = "/etc/passwd";
// It has only the agent's own line.
inline constexpr const char* kOwnUserFile = "/var/lib/extrausers/passwd";

// True if an open of kUsersFile, whose name is at `address`, looks like one of
// those. A program can pose as one, and then gets kOwnUserFile too.
bool IsUserLookup(const Caller& caller, uint64_t address, uint64_t flags);

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_USER_LOOKUP_H_
