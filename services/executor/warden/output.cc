#include "services/executor/warden/output.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "services/executor/warden/channel.h"
#include "services/executor/warden/system.h"

namespace agentvault::warden {

Output::Output(const Setup& setup, bool is_error)
    : is_error_(is_error),
      tail_bytes_(setup.output_tail_bytes()),
      head_room_(is_error || setup.report_bytes() == 0
                     ? setup.output_head_bytes()
                     : setup.report_bytes()) {
  std::array<int, 2> ends;
  Require(pipe2(ends.data(), O_CLOEXEC) == 0 &&
              fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0,
          "pipe");
  read_end_.Reset(ends[0]);
  write_end_.Reset(ends[1]);
}

bool Output::Pump() {
  std::array<char, 65536> buffer;
  const ssize_t size = read(read_end(), buffer.data(), buffer.size());
  if (size <= 0) return false;
  const std::string_view bytes(buffer.data(), size);
  const std::string_view head = bytes.substr(0, head_room_);
  if (!head.empty()) {
    head_room_ -= head.size();
    Report report;
    *(is_error_ ? report.mutable_stderr() : report.mutable_stdout()) = head;
    Channel::Send(report);
  }
  tail_ += bytes.substr(head.size());
  if (tail_.size() > 2 * tail_bytes_) TrimTail();
  return true;
}

void Output::TrimTail() {
  const size_t excess = tail_.size() - std::min(tail_.size(), tail_bytes_);
  tail_.erase(0, excess);
  dropped_ += excess;
}

Finished::Tail Output::Finish() {
  while (Pump()) {
  }
  TrimTail();
  Finished::Tail tail;
  tail.set_data(std::move(tail_));
  tail.set_dropped_bytes(dropped_);
  return tail;
}

}  // namespace agentvault::warden
