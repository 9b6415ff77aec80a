#ifndef SERVICES_EXECUTOR_EGRESS_REQUEST_READER_H_
#define SERVICES_EXECUTOR_EGRESS_REQUEST_READER_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "services/executor/policy/request.h"
#include "services/executor/sandbox/stream.h"

namespace agentvault::executor {

inline constexpr size_t kMaxRequestBodyBytes = size_t{8} << 20;

// Reads HTTP/1.1 requests from a connection, each whole. Its arguments must
// outlive it.
class RequestReader {
 public:
  // All of a step's readers share `budget`: how many more bytes of bodies they
  // may hold.
  RequestReader(Stream& stream, std::atomic<int64_t>& budget,
                size_t max_body_bytes = kMaxRequestBodyBytes)
      : stream_(stream), budget_(budget), max_body_bytes_(max_body_bytes) {}
  ~RequestReader() { budget_ += held_; }

  // Nothing if the connection ends between requests. InvalidArgument if one is
  // malformed, truncated or too large.
  absl::StatusOr<std::optional<ProxyRequest>> Next();

  // What was read past the last request.
  std::string TakeRest() { return std::exchange(buffer_, {}); }

 private:
  Stream& stream_;
  std::atomic<int64_t>& budget_;
  const size_t max_body_bytes_;
  int64_t held_ = 0;
  std::string buffer_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_EGRESS_REQUEST_READER_H_
