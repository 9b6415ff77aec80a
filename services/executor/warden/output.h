#ifndef SERVICES_EXECUTOR_WARDEN_OUTPUT_H_
#define SERVICES_EXECUTOR_WARDEN_OUTPUT_H_

#include <cstdint>
#include <string>

#include "lib/base/unique_fd.h"
#include "services/executor/warden/warden.pb.h"

namespace agentvault::warden {

// One of the step's two output streams. The head is sent on as it comes, the
// tail is kept, and what lies between is only counted, so a flood never leaves
// the sandbox.
class Output {
 public:
  Output(const Setup& setup, bool is_error);

  int read_end() const { return read_end_.get(); }
  int write_end() const { return write_end_.get(); }

  // False if nothing was waiting.
  bool Pump();

  // Call once no writer is left.
  Finished::Tail Finish();

 private:
  void TrimTail();

  const bool is_error_;
  const uint64_t tail_bytes_;
  uint64_t head_room_;
  uint64_t dropped_ = 0;
  std::string tail_;
  UniqueFd read_end_;
  UniqueFd write_end_;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_OUTPUT_H_
