// The hash by which a grant in policy.toml names a chore.

#ifndef LIB_CATALOG_CHORE_HASH_H_
#define LIB_CATALOG_CHORE_HASH_H_

#include <string>

#include "agentvault/v1/chore.pb.h"

namespace agentvault {

// Covers the chore and its tools' definitions. One that is built in, in this
// release or an earlier one, counts only by its name, so an upgrade changes no
// hash. Built in means equal in content to a copy that is embedded in the
// calling program: nothing that comes with the chore can claim it.
std::string ChoreHash(const v1::Chore& chore);

// True if the chore and its tools are built in, and none is modified.
bool IsBuiltIn(const v1::Chore& chore);

}  // namespace agentvault

#endif  // LIB_CATALOG_CHORE_HASH_H_
