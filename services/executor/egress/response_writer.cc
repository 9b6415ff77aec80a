#include "services/executor/egress/response_writer.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace agentvault::executor {

void ResponseWriter::Start(int status, const Headers& headers) {
  started_ = true;
  has_body_ = request_.method != "HEAD" && status != 204 && status != 304;
  const auto has = [&headers](const char* name) {
    return std::ranges::count(headers, name, &Headers::value_type::first) > 0;
  };
  // Beside a transfer encoding, a length means nothing.
  const bool has_length = has("content-length") && !has("transfer-encoding");
  chunked_ = has_body_ && !has_length && request_.keep_alive;

  std::string head = absl::StrCat("HTTP/1.1 ", status, " \r\n");
  for (const auto& [name, value] : headers) {
    if (!IsHopByHop(name) && name != "alt-svc" &&
        (has_length || name != "content-length")) {
      absl::StrAppend(&head, name, ": ", value, "\r\n");
    }
  }
  absl::StrAppend(&head, chunked_ ? "transfer-encoding: chunked\r\n" : "",
                  request_.keep_alive ? "" : "connection: close\r\n", "\r\n");
  unsent_ = masker_.Mask(head);
}

bool ResponseWriter::Add(absl::string_view bytes) {
  // Each write crosses the sandbox's boundary, so few large ones are much
  // cheaper.
  constexpr size_t kWriteBytes = size_t{128} << 10;
  if (has_body_) absl::StrAppend(&unmasked_, bytes);
  return unmasked_.size() < kWriteBytes || Flush();
}

void ResponseWriter::Frame(const std::string& bytes) {
  if (bytes.empty()) return;
  chunked_ ? absl::StrAppend(&unsent_, absl::Hex(bytes.size()), "\r\n", bytes,
                             "\r\n")
           : absl::StrAppend(&unsent_, bytes);
}

bool ResponseWriter::Flush() {
  Frame(body_.Add(unmasked_));
  unmasked_.clear();
  const bool sent = stream_.Write(unsent_);
  unsent_.clear();
  return sent;
}

bool ResponseWriter::Finish() {
  Frame(body_.Add(std::exchange(unmasked_, {})));
  Frame(body_.Finish());
  if (chunked_) unsent_ += "0\r\n\r\n";
  return Flush();
}

bool ResponseWriter::Answer(int status, const std::string& body,
                            const std::string& content_type) {
  Start(status, {{"content-type", content_type},
                 {"content-length", absl::StrCat(body.size())}});
  return Add(body) && Finish();
}

}  // namespace agentvault::executor
