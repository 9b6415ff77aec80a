#include "services/executor/warden/channel.h"

#include <unistd.h>

#include <array>
#include <cerrno>

#include "services/executor/warden/system.h"

namespace agentvault::warden {

std::optional<Order> Channel::Buffered() {
  Order order;
  const FrameReader::Result result = frames_.Next(order);
  Require(result != FrameReader::Result::kMalformed,
          "the executor sent a malformed message");
  if (result == FrameReader::Result::kNeedMore) return std::nullopt;
  return order;
}

Order Channel::Receive() {
  while (true) {
    if (std::optional<Order> order = Buffered()) return *std::move(order);
    Fill();
  }
}

void Channel::Fill() {
  std::array<char, 256 << 10> buffer;
  const ssize_t size =
      TEMP_FAILURE_RETRY(read(STDIN_FILENO, buffer.data(), buffer.size()));
  if (size <= 0) _exit(0);
  frames_.Add({buffer.data(), static_cast<size_t>(size)});
}

void Channel::Send(const Report& report) {
  WriteFully(STDOUT_FILENO, Frame(report));
}

}  // namespace agentvault::warden
