#ifndef SERVICES_EXECUTOR_WARDEN_CHANNEL_H_
#define SERVICES_EXECUTOR_WARDEN_CHANNEL_H_

#include <optional>

#include "services/executor/warden/frames.h"
#include "services/executor/warden/warden.pb.h"

namespace agentvault::warden {

// The warden's standard input and output. No step ever holds them.
class Channel {
 public:
  // Waits for the next order. If the executor has gone, the warden exits, and
  // the sandbox with it.
  Order Receive();
  // Reads once, and exits as Receive does.
  void Fill();

  // Returns an order only if one has been read already.
  std::optional<Order> Buffered();

  static void Send(const Report& report);

 private:
  FrameReader frames_;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_CHANNEL_H_
