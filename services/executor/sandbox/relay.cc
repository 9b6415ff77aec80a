#include "services/executor/sandbox/relay.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "lib/base/status.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {

class Relay::Connection : public Stream {
 public:
  Connection(uint32_t id, Relay& relay, const Handler& handler)
      : id_(id),
        relay_(relay),
        handler_(handler),
        stop_(relay.step_ended_.get_token()) {}

  // False if it is more than the window allows.
  bool Take(const warden::Traffic& traffic) {
    const std::scoped_lock lock(mutex_);
    received_ += traffic.data();
    credit_ += traffic.credit();
    ended_ |= traffic.end();
    reset_ |= traffic.reset();
    changed_.notify_one();
    return received_.size() <= warden::kProxyWindow;
  }

  bool done() const { return done_; }

  std::string Read() override {
    // So that idle connections do not keep others waiting for their turn.
    constexpr std::chrono::seconds kIdleLimit{30};
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop_, kIdleLimit,
                      [this] { return !received_.empty() || ended_; });
    std::string bytes = std::exchange(received_, {});
    lock.unlock();
    uncredited_ += bytes.size();
    if (uncredited_ >= warden::kProxyWindow / 4) {
      warden::Order order = NewOrder();
      order.mutable_traffic()->set_credit(std::exchange(uncredited_, 0));
      relay_.send_(order);
    }
    return bytes;
  }

  bool Write(absl::string_view bytes) override {
    warden::Order order = NewOrder();
    while (!bytes.empty()) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, stop_, [this] { return credit_ > 0 || reset_; });
      if (reset_ || stop_.stop_requested()) return false;
      const absl::string_view piece = bytes.substr(0, credit_);
      credit_ -= piece.size();
      lock.unlock();
      bytes.remove_prefix(piece.size());
      order.mutable_traffic()->set_data(piece.data(), piece.size());
      if (!relay_.send_(order)) return false;
    }
    return true;
  }

 private:
  warden::Order NewOrder() const {
    warden::Order order;
    order.mutable_traffic()->set_connection(id_);
    return order;
  }

  void Serve() {
    handler_(*this, stop_);
    warden::Order order = NewOrder();
    order.mutable_traffic()->set_end(true);

    relay_.send_(order);
    done_ = true;
  }

  const uint32_t id_;
  Relay& relay_;
  const Handler& handler_;
  const std::stop_token stop_;
  size_t uncredited_ = 0;

  std::atomic<bool> done_ = false;

  std::mutex mutex_;  // Guards what follows.
  std::condition_variable_any changed_;
  std::string received_;
  size_t credit_ = warden::kProxyWindow;
  bool ended_ = false;
  bool reset_ = false;

  std::jthread thread_{[this] { Serve(); }};  // Last, so that it ends first.
};

Relay::Relay(Handler for_proxy, Handler for_model, Sender send)
    : for_proxy_(std::move(for_proxy)),
      for_model_(std::move(for_model)),
      send_(std::move(send)) {}

Relay::~Relay() { step_ended_.request_stop(); }

absl::Status Relay::Take(const warden::Traffic& traffic) {
  if (traffic.connection() > last_id_) {
    last_id_ = traffic.connection();
    std::erase_if(connections_,
                  [](const auto& entry) { return entry.second->done(); });
    const Handler& handler = traffic.to_model() ? for_model_ : for_proxy_;
    // There are two ports, and some may be ending just now.
    if (handler == nullptr ||
        connections_.size() >= 3 * warden::kMaxProxyConnections) {
      return Unavailable("the warden exceeded its limit on proxy connections");
    }
    connections_[last_id_] =
        std::make_unique<Connection>(last_id_, *this, handler);
  }
  const auto found = connections_.find(traffic.connection());
  if (found == connections_.end() || found->second->Take(traffic)) {
    return absl::OkStatus();
  }
  return Unavailable("the warden exceeded its flow-control window");
}

void Relay::SendSoon(const warden::Order& order) {
  sending_ = std::async(std::launch::async, send_, order);
}

}  // namespace agentvault::executor
