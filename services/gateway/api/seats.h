#ifndef SERVICES_GATEWAY_API_SEATS_H_
#define SERVICES_GATEWAY_API_SEATS_H_

#include <atomic>
#include <memory>

namespace agentvault::gateway {

// Bounds how many of the server's threads one kind of call can hold, so that it
// never starves the API. Thread-safe.
class Seats {
 public:
  explicit Seats(int count) : free_(count) {}

  // Null if none is free.
  std::shared_ptr<void> Take() {
    if (free_.fetch_sub(1) > 0)
      return {this, [](Seats* seats) { ++seats->free_; }};
    ++free_;
    return nullptr;
  }

 private:
  std::atomic<int> free_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_API_SEATS_H_
