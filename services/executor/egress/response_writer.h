#ifndef SERVICES_EXECUTOR_EGRESS_RESPONSE_WRITER_H_
#define SERVICES_EXECUTOR_EGRESS_RESPONSE_WRITER_H_

#include <string>

#include "absl/strings/string_view.h"
#include "lib/base/masker.h"
#include "services/executor/policy/request.h"
#include "services/executor/sandbox/stream.h"

namespace agentvault::executor {

// Writes one response to a step, with every secret masked. Its arguments must
// outlive it.
class ResponseWriter {
 public:
  ResponseWriter(Stream& stream, const ProxyRequest& request,
                 const Masker& masker)
      : stream_(stream), request_(request), masker_(masker), body_(masker) {}

  // `headers` are in lower case. Nothing is sent until a flush.
  void Start(int status, const Headers& headers);
  // These three return false once the step has stopped reading.
  bool Add(absl::string_view bytes);
  bool Flush();
  bool Finish();

  // A whole response of our own.
  bool Answer(int status, const std::string& body,
              const std::string& content_type = "text/plain; charset=utf-8");

  bool started() const { return started_; }

 private:
  void Frame(const std::string& bytes);

  Stream& stream_;
  const ProxyRequest& request_;
  const Masker& masker_;
  Masker::Stream body_;
  std::string unmasked_;
  std::string unsent_;
  bool started_ = false;
  bool has_body_ = true;
  bool chunked_ = false;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_EGRESS_RESPONSE_WRITER_H_
