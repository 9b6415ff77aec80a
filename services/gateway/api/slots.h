#ifndef SERVICES_GATEWAY_API_SLOTS_H_
#define SERVICES_GATEWAY_API_SLOTS_H_

#include <atomic>
#include <memory>

namespace agentvault::gateway {

// Bounds how many of the server's threads one kind of call can hold, so that it
// never starves the API. Thread-safe.
class Slots {
 public:
  explicit Slots(int count) : free_(count) {}

  // Null if none is free.
  std::shared_ptr<void> Take() {
    if (free_.fetch_sub(1) > 0)
      return {this, [](Slots* slots) { ++slots->free_; }};
    ++free_;
    return nullptr;
  }

 private:
  std::atomic<int> free_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_API_SLOTS_H_
