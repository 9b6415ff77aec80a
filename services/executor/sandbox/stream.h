#ifndef SERVICES_EXECUTOR_SANDBOX_STREAM_H_
#define SERVICES_EXECUTOR_SANDBOX_STREAM_H_

#include <string>

#include "absl/strings/string_view.h"

namespace agentvault::executor {

// A connection from a step. Both calls wait. One thread at a time.
class Stream {
 public:
  virtual ~Stream() = default;

  // Some bytes, or "" once there will be no more.
  virtual std::string Read() = 0;
  // False once the step has stopped reading.
  virtual bool Write(absl::string_view bytes) = 0;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_SANDBOX_STREAM_H_
