// What a request to submit a task comes with.

#ifndef LIB_CATALOG_REQUEST_H_
#define LIB_CATALOG_REQUEST_H_

#include <string>

#include "agentvault/v1/gateway.pb.h"

namespace agentvault {

const std::string& ContextOf(const v1::SubmitRequest& request);

// It names a ref or a pull request, or its context is a diff.
bool HasChange(const v1::SubmitRequest& request);

}  // namespace agentvault

#endif  // LIB_CATALOG_REQUEST_H_
