// Tells a picture or a font in a patch from code that only has its name.

#ifndef SERVICES_PLANNER_AUDIT_PICTURES_H_
#define SERVICES_PLANNER_AUDIT_PICTURES_H_

#include "absl/strings/string_view.h"

namespace agentvault::planner {

// `rest` is a DiffFile's `binary`. True if the new content is
// empty, or begins as a picture or a font does. A delta does not show how it
// begins, so it is false for one.
bool IsPictureOrNothing(absl::string_view rest);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AUDIT_PICTURES_H_
