// Programs ask for their own user, or for root, by reading /etc/passwd. That is
// no attempt on the file, so they are given one with only the usual names.

#ifndef SERVICES_EXECUTOR_WARDEN_USER_LOOKUP_H_
#define SERVICES_EXECUTOR_WARDEN_USER_LOOKUP_H_

#include <cstdint>
#include <string>

#include "services/executor/warden/caller.h"

namespace agentvault::warden {

// The file to open instead, if this open of `name`, which is at `address`,
// looks like a C library's or Go's lookup of a user or a group. Otherwise null.
// A program can pose as one, and then gets the same file.
const char* StandInForLookup(const Caller& caller, const std::string& name,
                             uint64_t address, uint64_t flags);

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_USER_LOOKUP_H_
